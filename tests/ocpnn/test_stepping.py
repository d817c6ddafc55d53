from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import hybridlab as hl
from hybridlab.mechanics.lugre import lugre_force
from hybridlab.twins.forward import forward_force
from hybridlab.twins.network import MEASURED, load_network
from hybridlab.twins.stepping import NetworkDamper, predict


@pytest.mark.parametrize("name", ["physics-based", "incremental", "data-driven", "offline"])
def test_one_step_at_a_time_equals_the_plain_equations(name, example):
    network, device, stepped = load_network(name), SimpleNamespace(), []
    damper = NetworkDamper(network, example.capacity, device)
    readings = np.column_stack([example.measured[channel] for channel in MEASURED])
    for device.readings, x in zip(readings, example.deformation, strict=True):
        stepped.append(damper.step(np.array([x]), example.dt))
    assert np.ptp(stepped) > 20e3
    # Training is in single precision.
    np.testing.assert_allclose(stepped, forward_force(network, example), atol=2.0)
    whole = predict(network, example.measured, example.deformation, example.capacity)
    np.testing.assert_array_equal(stepped, whole["force"])


@pytest.mark.parametrize("present", [1000, 1001, 1007])
def test_the_future_changes_nothing_in_the_past(example, present):
    def force(measured, deformation):
        return predict(load_network(), measured, deformation, example.capacity)["force"].values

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
    network = load_network()
    network = replace(network, kind=kind, weights=network.weights | {"dense": np.zeros((49, 2))})
    law = network.friction.scaled(example.capacity / network.capacity)
    law = law._replace(sigma0=network.scales.sigma0 / 2, sigma1=network.scales.sigma1 / 2)
    predicted = predict(network, example.measured, example.deformation, example.capacity)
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


def test_four_readings_under_other_names_are_still_read_by_place():
    device = SimpleNamespace(channels=dict.fromkeys(["F", "x", "T1", "T2"]), readings=np.zeros(4))
    with pytest.warns(UserWarning, match="are read as"):
        NetworkDamper(load_network(), 20e3, device)


def test_slips_of_units_are_noticed(example):
    network, x = load_network("offline"), example.deformation
    with pytest.warns(UserWarning, match="must be in N"):
        network.force(x, example.dt, capacity=23)
    with pytest.warns(UserWarning, match="in mm"):
        network.force(1e3 * x, example.dt)
    with pytest.warns(UserWarning, match="1 / 1024"), pytest.raises(hl.InputError, match="step"):
        network.force(x, 1024)
    with pytest.raises(hl.InputError, match="watched test has a time step"):
        load_network().force(x, 0.002, example.measured)
