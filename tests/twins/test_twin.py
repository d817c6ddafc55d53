import warnings
from types import SimpleNamespace

import numpy as np
import pytest

import hybridlab as hl
from hybridlab.twins import friction

DT = 1 / 1024
T = DT * np.arange(6144)
SEEN, OWN = 0.02 * np.sin(np.pi * T), 0.015 * np.sin(1.4 * np.pi * T)
BRACE = hl.BoucWen(stiffness=5e6, yield_force=1e4)
MODELS = {"default": None, "network": hl.load_network(), "law": BRACE}


def emulated(x, capacity=18e3, seed=None):
    return hl.load_damper("emulator").substructure(capacity, seed).impose(x, DT)


def watching(x, force):
    return {"measured_deformation": x, "measured_force": force}


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def stepped(twin, x, watched):
    """The force and the error, one step at a time."""
    device = SimpleNamespace()
    damper, rows = twin.substructure(watched=device), []
    for i, row in enumerate(np.transpose([watched[name] for name in watched])[: len(x)]):
        device.readings = dict(zip(watched, row, strict=True))
        rows.append((damper.step(x[[i]], DT), damper.readings[-1]))
    return np.transpose(rows)


@pytest.mark.parametrize("factor", [0.2, 1.0, 4.0])
def test_the_gain_finds_a_device_that_is_a_multiple_of_its_model(factor):
    seen, own = (factor * BRACE.force(x, DT).values for x in (SEEN, OWN))
    twin = hl.Twin(BRACE).predict(OWN, DT, watching(SEEN, seen)).sel(time=slice(5, None))
    assert rms(twin.force - own[T >= 5]) < 0.05 * rms(own)
    assert rms(twin.error) < 0.2 * rms(own)


def test_a_list_of_models_finds_what_no_gain_could():
    models = [hl.BoucWen(5e6, force) for force in (3e3, 6e3, 12e3, 24e3, 48e3)]
    seen, own = (models[3].force(x, DT).values for x in (SEEN, OWN))
    listed, single = (
        hl.force_errors(own[T > 2], hl.Twin(m).force(OWN, DT, watching(SEEN, seen))[T > 2]).nrmse
        for m in (models, models[1])
    )
    assert listed < 1
    assert single > 10


class Dashpot:
    """A user's own model, which only steps."""

    x = 0.0

    def step(self, deformation, dt):
        speed, self.x = (deformation - self.x) / dt, deformation.item()
        return 1e5 * speed


def test_a_users_substructure_is_copied_and_acts_as_the_same_law_does():
    model, watched = Dashpot(), watching(SEEN, hl.Viscous(3e5).force(SEEN, DT))
    own, law = (hl.Twin(each).predict(OWN, DT, watched) for each in (model, hl.Viscous(1e5)))
    np.testing.assert_allclose(own.to_array(), law.to_array(), rtol=1e-6, atol=1e-6)
    assert model.x == 0


def test_the_compiled_candidates_follow_their_law():
    forces = friction.Candidates(23e3)(None, 0.1 + OWN, DT)
    for k in (0, 30):
        values, level = dict(friction.nominal().values), friction.CAPACITIES[k] * 23 / 18
        values["slack"] *= friction.SLACKS[k]
        values["slip_negative"] *= level
        values["slip_positive"] *= level
        np.testing.assert_allclose(forces[:, k], friction.LAW.force(OWN, DT, **values), atol=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_steps_give_what_whole_histories_do_so_nothing_looks_ahead(model):
    twin, watched = hl.Twin(MODELS[model]), emulated(SEEN, 10e3, seed=0)
    whole = twin.predict(OWN, DT, watched)[["force", "error"]].to_array()
    np.testing.assert_array_equal(stepped(twin, OWN[:1200], watched), whole[:, :1200])


def test_a_networks_shadow_catches_up_every_32_steps_and_its_estimate_holds_between():
    network, watched = hl.load_network(), emulated(SEEN, 10e3, seed=0)
    whole, (force, error) = network.predict(watched, OWN), stepped(network, OWN[:1024], watched)
    np.testing.assert_array_equal(force, whole.force[:1024])
    np.testing.assert_array_equal(error[31:-1], np.repeat(whole.error.values[31:1000:32], 32))


@pytest.mark.parametrize("factor", [0.2, 2.5])
def test_far_out_of_range_the_twin_is_right_and_the_network_knows_that_it_is_not(factor):
    watched, true = (emulated(x, factor * 18e3) for x in (SEEN, OWN))
    true = true.measured_force[2048:]
    twin = hl.Twin().predict(OWN, DT, watched)
    assert rms(twin.force[2048:]) == pytest.approx(rms(true), rel=0.2)
    network = hl.load_network().predict(watched, OWN)
    assert 0.5 < rms(network.error[2048:]) / rms(network.force[2048:] - true) < 2
    assert "far off" in network.caution


def quiet_tail():
    """Shaking that dies out with the storey leaning, and its last five seconds."""
    t = DT * np.arange(25 * 1024)
    x = 0.025 * np.sin(6.3 * t) * np.exp(-((t / 3) ** 2)) + 0.012 * (1 - np.exp(-t / 4))
    return x + 3e-4 * np.sin(9 * t), t > 20


def test_in_a_quiet_tail_the_twin_keeps_its_force_and_the_network_sees_its_shadow_relax():
    x, tail = quiet_tail()
    watched = emulated(0.8 * x)
    true = emulated(x).measured_force.values[tail]
    assert rms(hl.Twin().force(x, DT, watched)[tail]) == pytest.approx(true.mean(), rel=0.2)
    network = hl.load_network().predict(emulated(1.1 * x), x).isel(time=tail)
    assert 0.5 * rms(true) < rms(network.force - true) < 2 * rms(network.error)


@pytest.mark.parametrize("model", ["lugre", "physics-based", "smooth-incremental", "linked"])
def test_witnesses_see_a_lost_force_though_the_watched_device_holds_far_less(model):
    x, tail = quiet_tail()
    watched, true = emulated(0.8 * x), emulated(x).measured_force.values[tail]
    if model == "lugre":
        twin = hl.Twin(hl.load_damper(model)).predict(x, DT, watched, 18e3)
    else:
        twin = hl.load_network(model).predict(watched, x, 18e3)
    assert 0.4 * rms(true) < rms(twin.force[tail] - true) < 2 * rms(twin.error[tail])
    assert "far off" in twin.caution


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("capacity", [20, 4e3, 1e6])
def test_witnesses_neither_move_nor_doubt_a_right_model_of_another_damper(capacity):
    with warnings.catch_warnings(action="ignore"):  # it stands for a fit to a damper of that size
        model = hl.load_damper("lugre").at(capacity)
    watched = {"measured_deformation": SEEN, "measured_force": model.force(SEEN, DT).values}
    # A list of models has no witnesses.
    twin, alone = (hl.Twin(each).predict(OWN, DT, watched) for each in (model, [model, model]))
    np.testing.assert_allclose(twin.force, model.force(OWN, DT), atol=1e-9 * capacity)
    assert twin.estimated_nrmse == pytest.approx(alone.estimated_nrmse, rel=0.05)


@pytest.mark.parametrize("model", [None, BRACE])
def test_it_holds_what_it_has_learnt_while_the_watched_device_rests(model):
    t = DT * np.arange(30 * 1024)
    x = 0.015 * np.sin(2 * np.pi * t)
    watched = emulated(0.02 * np.sin(np.pi * np.minimum(t, 6)), 9e3, seed=1)  # with noise
    twin = hl.Twin(model).predict(x, DT, watched)[["force", "error"]].to_array().values
    np.testing.assert_allclose(twin[:, -1024:], twin[:, 8192:9216], atol=1)
    assert twin[0, -1024:].max() < 8e3


def test_a_networks_shadow_leaves_its_forces_alone():
    network, watched = hl.load_network(), emulated(SEEN, 9e3)
    checked, bare = (each.predict(watched, OWN) for each in (network, network.without_shadow()))
    np.testing.assert_array_equal(checked.force, bare.force)
    assert set(checked) - set(bare) == {"error"}


def test_a_twin_that_has_seen_nothing_says_that_it_does_not_know():
    twin = hl.Twin(BRACE).predict(OWN, DT, watching(0 * T, 0 * T))
    np.testing.assert_allclose(twin.force, BRACE.force(OWN, DT))
    assert "far off" in twin.caution


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda values: 1e3 * values, "spans"),
        (lambda values: values / 1e3, "spans"),
        (lambda values: 0 * values, "is stuck"),
        (lambda values: values.where(T < 1.2, values[1229]), "is stuck"),
        (lambda values: values.where(T < 0.1), "is not finite"),
    ],
    ids=["thousandfold", "thousandth", "dead", "freezes", "nan"],
)
@pytest.mark.parametrize(
    ("model", "channel"),
    [(model, name) for model in MODELS for name in ("measured_force", "measured_deformation")]
    + [("network", "tension_2")],
)
def test_a_bad_channel_is_refused_by_name(model, channel, fault, cause):
    watched = emulated(SEEN, seed=0)
    watched[channel] = fault(watched[channel])
    with pytest.raises(hl.InputError, match=f"{channel} {cause}"):
        hl.Twin(MODELS[model]).predict(OWN, DT, watched)


@pytest.mark.parametrize(
    ("factor", "cause"), [(1e-3, "spans"), (0, "is stuck"), (np.nan, "is not")]
)
def test_a_bad_channel_stops_the_papers_network_in_a_run(factor, cause):
    watched = emulated(SEEN)
    watched["measured_force"] *= factor
    with pytest.raises(hl.SimulationError, match=f"measured_force {cause}"):
        stepped(hl.load_network(), OWN, watched)


def test_a_run_records_the_error_and_says_if_its_twin_was_far_off(tmp_path):
    ground = hl.ground_motion(hl.load_record("Gilroy"))[2500:11000]

    def run(model, **options):
        device = hl.Condition(capacity=0.5).substructure(18e3, seed=0)
        run = hl.hybrid_simulation(ground, model, 18e3, device=device, **options)
        again = hl.Condition(capacity=0.5).substructure(18e3, seed=1)
        true = again.impose(run.damper2_deformation, DT).measured_force
        assert 0.5 < rms(run.damper2_error) / rms(run.damper2_force - true) < 2
        return run

    assert "caution" not in run(hl.Twin()).attrs
    with pytest.warns(UserWarning, match="'damper2' may be far off"):
        wrong = run(hl.load_network(), log=tmp_path / "log")
    assert wrong.damper2_estimated_nrmse > 6
    assert hl.open_run(tmp_path / "log").caution == wrong.caution


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda: hl.Twin("linked"), "takes one network"),
        (lambda: hl.Twin([]), "takes one network"),
        (lambda: hl.Twin(Dashpot), "takes one network"),
        (lambda: hl.Twin(friction.LAW), "fit_damper"),
        (lambda: hl.Twin().substructure(18e3), "needs a `watched`"),
        (lambda: hl.Twin().predict(OWN, DT, {"measured_force": T}), "lacks measured_deformation"),
        (lambda: hl.Twin(Dashpot()).predict(OWN, DT, watching(T, T), 1e3), "no capacity"),
    ],
)
def test_bad_input_is_named(use, cause):
    with pytest.raises(hl.InputError, match=cause):
        use()


def test_a_watched_test_that_starts_in_mid_slide_is_no_slip_of_units():
    t = np.arange(2000) / 1000
    x, v = 0.01 * np.sin(6 * t), 0.06 * np.cos(6 * t)
    force = 750 * v / (abs(v) + 0.003) + 4e3 * v
    network, own = hl.load_network("mr"), 0.003 * np.sin(15 * t)
    watched = {"measured_deformation": x, "measured_force": force}
    assert network.force(own, 0.001, watched)[1000:].max() == pytest.approx(900, rel=0.1)
    with pytest.raises(hl.InputError, match="measured_force"):
        network.force(own, 0.001, watched | {"measured_force": force / 1000})
