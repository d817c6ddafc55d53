"""The viscous damper, the Bouc–Wen device and a user's own law, against independent solutions."""

import json
import math
from contextlib import nullcontext
from dataclasses import astuple

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import gamma

import hybridlab as hl
from hybridlab.rigs.dampers.measurement import DamperTest

DT = 1 / 512
TIME = np.arange(1537) * DT
DEVICES = {
    "viscous": hl.Viscous(2e5, 0.4),
    "bouc-wen": hl.BoucWen(8e6, 2e4, hardening=0.05, exponent=3, beta=0.7, damping=2e4),
}


def sine(amplitude, frequency):
    return amplitude * np.sin(np.pi * TIME / 3) * np.sin(2 * np.pi * frequency * TIME)


def relaxed(force, share):
    return force * math.exp(-share)


def maxwell(state, x, v, dt, stiffness, damping):
    """A spring and a dashpot in series, in the many spellings that a user may choose."""
    force, peak = state
    force = relaxed(force - damping * v, stiffness * dt / damping) + damping * v
    return (np.clip(force, -1e9, 1e9), np.where(x > peak, x, max(peak, 0))), force


MAXWELL = hl.Law(maxwell, {"damping": (1e3, 1e7), "stiffness": (1e4, 1e9)}, rest=(0, 0))
RAMP = DamperTest("ramp", DT, TIME / 100, TIME)


@pytest.mark.parametrize("exponent", [0.3, 1, 2])
def test_a_viscous_cycle_dissipates_the_energy_of_the_closed_form(exponent):
    x = 0.02 * np.sin(2 * np.pi * TIME[:513])
    force = hl.Viscous(2e5, exponent).force(x, DT).values
    shape = 2 ** (2 + exponent) * gamma(1 + exponent / 2) ** 2 / gamma(2 + exponent)
    energy = shape * 2e5 * (2 * np.pi) ** exponent * 0.02 ** (1 + exponent)
    assert force[1:] @ np.diff(x) == pytest.approx(energy, rel=1e-3)


@pytest.mark.parametrize(("n", "beta"), [(1, 0.5), (2, 0.9), (8, 0.2)])
def test_bouc_wen_follows_its_differential_equation(n, beta):
    def rate(t, z):
        v = 0.012 * 7 * np.cos(7 * t)
        return (v - beta * abs(v) * abs(z) ** (n - 1) * z - (1 - beta) * v * abs(z) ** n) / 0.0025

    z = solve_ivp(rate, (0, 3), [0.0], t_eval=TIME, rtol=1e-7, max_step=0.005).y[0]
    x, device = 0.012 * np.sin(7 * TIME), hl.BoucWen(8e6, 2e4, 0.05, n, beta)
    force = device.force(x, DT).values
    np.testing.assert_allclose(force, 0.05 * 8e6 * x + 0.95 * 2e4 * z, atol=40)
    assert (np.diff(force) / np.diff(x)).max() <= device.bounds.stiffness * 1.001
    assert np.abs(hl.BoucWen(8e9, 2e4, 0, n, beta).force(x[::50], 1.0)).max() <= 2e4


@pytest.mark.parametrize("name", DEVICES)
def test_a_device_steps_tries_and_saves_alike(name, tmp_path):
    model, x = DEVICES[name], sine(0.01, 1)[:400]
    device = model.substructure()
    forces = [(device.trial(x[[i]], DT), device.step(x[[i]], DT)) for i in range(len(x))]
    np.testing.assert_array_equal(np.transpose(forces), [model.force(x, DT)] * 2)
    assert device.bounds == model.bounds
    model.save(tmp_path / "device.json")
    assert hl.load_damper(tmp_path / "device.json") == model


@pytest.mark.parametrize("name", DEVICES)
def test_a_fit_finds_the_device_through_noise(name):
    noise, motions = np.random.default_rng(0).normal(0, 100, len(TIME)), [(0.02, 0.7), (0.008, 3)]
    tests = [
        DamperTest("test", DT, sine(*each), DEVICES[name].force(sine(*each), DT) + noise)
        for each in motions
    ]
    assert astuple(hl.fit_damper(tests, name)) == pytest.approx(astuple(DEVICES[name]), rel=0.05)


def test_a_law_of_ones_own_is_fitted_saved_and_known_again(tmp_path):
    x, path = sine(0.01, 2), tmp_path / "own.json"
    force = MAXWELL.force(x, DT, stiffness=2e6, damping=1e5)
    fitted = hl.fit_damper([DamperTest("test", DT, x, force)], MAXWELL)
    assert fitted.values == pytest.approx({"stiffness": 2e6, "damping": 1e5}, rel=1e-3)
    assert fitted.bounds.stiffness == pytest.approx(2e6, rel=0.05)
    assert fitted.bounds.damping < 100
    fitted.save(path)
    assert hl.load_damper(path, law=MAXWELL) == fitted
    with pytest.raises(hl.InputError, match=r"own\.json was made with the law 'maxwell'"):
        hl.load_damper(path)
    other = hl.Law(lambda s, x, v, dt, stiffness, damping: (s, stiffness * x), MAXWELL.parameters)
    with pytest.raises(hl.InputError, match="other forces"):
        hl.load_damper(path, law=other)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: hl.Viscous(-1, 0.4), "coefficient"),
        (lambda: hl.BoucWen(1e6, 1e3, hardening=5), "hardening"),
        (lambda: hl.Viscous(1e5).substructure(2e4), "no capacity"),
        (lambda: hl.Law(maxwell, {"stiffness": (1, 2)}), "takes.*damping"),
        (lambda: MAXWELL.within(damping=(2, 1)), "upper bound of damping"),
        (lambda: hl.fit_damper([RAMP], MAXWELL.within(stiffness=1, damping=1)), "is fixed"),
        (lambda: MAXWELL.force([0, 1], DT, stiffness=1), "damping"),
        (lambda: hl.Law(lambda s, x, v, dt, k: k * x, {"k": 1}).force([0], DT), "must return"),
    ],
)
def test_bad_input_is_named(make, cause):
    with pytest.raises(hl.InputError, match=cause):
        make()


@pytest.mark.parametrize("name", ["measured", "emulator", "lugre"])
def test_slips_of_units_are_noticed(name):
    model = hl.load_damper(name)
    with pytest.warns(UserWarning, match="must be in N"):
        model.substructure(23)
    with pytest.warns(UserWarning, match="Is it in mm"):
        model.force(sine(2, 1)[:300], DT)
    refusal = nullcontext() if name == "lugre" else pytest.raises(hl.InputError, match="days")
    with pytest.warns(UserWarning, match="give 1 / 1024"), refusal:
        model.force(sine(0.01, 1), 1024)


@pytest.mark.parametrize(
    ("name", "entry", "value"),
    [
        ("emulator", "slip_exponent", -1),
        ("emulator", "slack", -0.005),
        ("emulator", "grip_loss_negative", 1.5),
        ("lugre", "coulomb_negative", -1e4),
        ("lugre", "sigma1", -1e4),
        ("viscous", "exponent", -0.4),
        ("bouc-wen", "yield_force", 0),
    ],
)
def test_a_stored_model_with_an_impossible_value_is_damaged(name, entry, value, tmp_path):
    path = tmp_path / "model.json"
    (DEVICES.get(name) or hl.load_damper(name)).save(path)
    content = json.loads(path.read_text())
    content["parameters"][entry] = value
    path.write_text(json.dumps(content))
    with pytest.raises(hl.InputError, match=f"damaged.*{entry}"):
        hl.load_damper(path)
