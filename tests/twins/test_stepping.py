from dataclasses import replace
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import hybridlab as hl
from hybridlab import NetworkDamper, load_network
from hybridlab.laboratory.training import bounded_law
from hybridlab.mechanics.lugre import lugre_force
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.examples import Signals, arrange
from hybridlab.twins.forward import Fixed, forward, rest_state, trainables
from hybridlab.twins.initialisation import untrained_on
from hybridlab.twins.link import MEASURED


def plain_force(network, example):
    """What training computes. It runs only once, so it is not worth optimising."""
    lane = Signals(*(array[:, None] for array in arrange(example, network)))
    run = jax.jit(forward, static_argnums=0, compiler_options={"xla_backend_optimization_level": 0})
    force, _ = run(Fixed.of(network, example.dt), trainables(network), lane, rest_state(network, 1))
    return np.ravel(force)[: len(example.force)]


@pytest.mark.parametrize("name", ["physics-based", "smooth-incremental", "offline", "linked"])
def test_one_step_at_a_time_equals_the_plain_equations(name, example):
    network, device, stepped = load_network(name), SimpleNamespace(), []
    damper = NetworkDamper(network, example.capacity, device)
    readings = np.column_stack([example.measured[channel] for channel in MEASURED])
    for device.readings, x in zip(readings, example.deformation, strict=True):
        stepped.append(damper.step(np.array([x]), example.dt))
    assert np.ptp(stepped) > 20e3
    # Training is in single precision.
    np.testing.assert_allclose(stepped, plain_force(network, example), atol=3.0)
    whole = network.predict(example.measured, example.deformation, example.capacity)
    np.testing.assert_array_equal(stepped, whole["force"])


@pytest.mark.parametrize(("name", "offline"), [("lugre", 0), ("viscous", 1), ("bouc-wen", 0)])
def test_on_a_named_law_the_fast_form_equals_the_plain_one(name, offline, example, tmp_path):
    test = DamperTest("test", 8 * example.dt, example.deformation[::8], example.force[::8])
    law, start, capacity = bounded_law(name, [test])
    network = untrained_on(law, start, [example], capacity=capacity)
    network.weights["dense"][:-1] *= 30
    (network.watching(()) if offline else network).save(tmp_path / "network.json")
    network = load_network(tmp_path / "network.json")
    example = replace(example, capacity=network.capacity * (1.3 if law.levels else 1))
    fast = network.force(example.deformation, example.dt, example.measured, example.capacity)
    assert np.abs(fast - network.baseline_force(example.deformation, example.dt)).max() > 500
    np.testing.assert_allclose(fast, plain_force(network, example), atol=2e-4 * np.ptp(fast.values))


@pytest.mark.parametrize("present", [1000, 1001, 1007])
def test_the_future_changes_nothing_in_the_past(example, present):
    def force(measured, deformation):
        return load_network().predict(measured, deformation, example.capacity)["force"].values

    later = np.arange(len(example.force)) >= present
    usual = force(example.measured, example.deformation)
    other_device = example.measured.map(lambda channel: channel * np.where(later, -1, 1))
    for changed in (
        force(other_device, example.deformation),
        force(example.measured, example.deformation + 0.002 * later),
    ):
        np.testing.assert_array_equal(changed[:present], usual[:present])
        assert np.abs(changed - usual).max() > 100


@pytest.mark.parametrize("kind", ["physics-based", "incremental"])
def test_with_constant_outputs_the_layer_is_plain_lugre(kind, example):
    network = load_network(kind)
    network = replace(network, weights=network.weights | {"dense": np.zeros((49, 2))})
    law = network.friction.scaled(example.capacity / network.capacity)
    law = law._replace(sigma0=network.scales.sigma0 / 2, sigma1=network.scales.sigma1 / 2)
    predicted = network.predict(example.measured, example.deformation, example.capacity)
    np.testing.assert_allclose(
        predicted["force"], lugre_force(law, example.deformation, example.dt), atol=1e-6
    )


@pytest.mark.parametrize("name", ["physics-based", "data-driven"])
@pytest.mark.parametrize("dt", [1 / 3000, 0.001, 0.005, 0.01])
def test_a_network_runs_at_a_step_that_does_not_divide_its_tick(name, dt):
    def run(dt):
        t, network = np.arange(0, 3, dt), load_network(name)
        x = 0.012 * np.sin(np.pi * t / 3) * np.sin(7 * t)
        watched = hl.load_damper("emulator").substructure().impose(1.5 * x, dt)
        device = SimpleNamespace()
        twin, readings = network.substructure(watched=device), watched.to_array().values.T
        force = network.force(x, dt, watched)
        for i, device.readings in enumerate(readings[:200]):
            assert twin.step(x[[i]], dt) == force.values[i]
        return force

    other = run(dt)[:-3]
    assert hl.force_errors(run(1 / 1024).interp(time=other.time), other).nrmse < 0.8


def test_watched_channels_are_matched_by_name(example):
    network, x = load_network(), example.deformation[:300]
    expected = network.force(x, example.dt, example.measured.isel(time=slice(300)))
    names = ["tension_2", "measured_deformation", "tension_1", "measured_force"]
    device = SimpleNamespace(channels=dict.fromkeys(["heat", *names]), readings=np.zeros(5))
    twin = network.substructure(watched=device)
    for i, row in enumerate(example.measured[names].to_array().values.T[:300]):
        device.readings = [20.0, *row]
        assert twin.step(x[[i]], example.dt) == expected.values[i]
    assert twin.watched is device


@pytest.mark.parametrize(
    ("device", "lacks"),
    [
        (SimpleNamespace(readings=np.zeros(1)), "measured_deformation, tension_1"),
        (SimpleNamespace(readings=np.zeros(2)), "tension_1, tension_2"),
        (SimpleNamespace(readings={"measured_force": 0.0}), "measured_deformation"),
        (hl.Viscous(1e5).substructure(), "tension_1"),
    ],
)
def test_a_device_that_lacks_a_channel_is_refused_by_name(device, lacks):
    with pytest.raises(hl.InputError, match=f"lacks {lacks}"):
        NetworkDamper(load_network(), 20e3, device).step(np.zeros(1), 0.001)


class Rig:
    """The emulator, with its stroke read before its load."""

    def __init__(self, names):
        self.device, self.readings = hl.load_damper("emulator").substructure(18e3), np.zeros(4)
        if names:
            self.channels = dict.fromkeys(names, ("", ""))

    def step(self, x, dt):
        force = self.device.step(x, dt)
        self.readings = np.asarray(self.device.readings)[[1, 0, 2, 3]]
        return force


@pytest.mark.parametrize(
    ("names", "error", "cause"),
    [
        (["stroke", "load", "t1", "t2"], hl.InputError, "lacks measured_force.*has stroke.*rename"),
        (None, hl.SimulationError, "no deformation in metres.*`channels`"),
    ],
)
@pytest.mark.parametrize("kalman", [False, True])
def test_channels_in_another_order_are_never_read_by_place(names, error, cause, kalman):
    def run():
        rig, network = Rig(names), load_network()
        twin = hl.KalmanDamper(network.friction, rig) if kalman else network.substructure(18e3, rig)
        for x in np.linspace(0, 1e-3, 10)[:, None]:
            rig.step(x, 1 / 1024)
            twin.step(x, 1 / 1024)

    with pytest.raises(error, match=cause):
        run()


def test_a_capacity_that_a_network_cannot_use_is_refused(example):
    network, x = load_network("mr"), example.deformation
    for use in (
        lambda: network.force(x, example.dt, example.measured, 3e3),
        lambda: network.predict(example.measured, x, 3e3),
        lambda: network.baseline_force(x, example.dt, 3e3),
        lambda: network.substructure(3e3, hl.Viscous(1e3).substructure()),
    ):
        with pytest.raises(hl.InputError, match="leave `capacity` out"):
            use()


def test_slips_of_units_are_noticed(example):
    network, x = load_network("offline"), example.deformation
    with pytest.warns(UserWarning, match="in N"):
        network.force(x, example.dt, capacity=23)
    with pytest.warns(UserWarning, match="in m"):
        network.force(1e3 * x, example.dt)
    with pytest.raises(hl.InputError, match="time step"):
        network.force(x[:3], 2.0)
    with pytest.raises(hl.InputError, match="watched test has a time step"):
        load_network().force(x, 0.002, example.measured)
