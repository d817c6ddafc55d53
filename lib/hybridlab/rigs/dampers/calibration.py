"""Fit a constant LuGre law or the emulator to a friction damper's tests."""

from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np
from scipy import signal, stats
from scipy.optimize import least_squares

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.mechanics.lugre import LuGre, lugre_force
from hybridlab.rigs.dampers.emulator import DamperParameters, Emulator
from hybridlab.rigs.dampers.measurement import DamperTest

RINGING_BAND = (30.0, 100.0)  # Hz
SLIPPING = 0.75  # of the capacity
ONE_CAPACITY = 1.5  # the most by which the slip forces of tests at one pretension differ
FULL_LOOP = 0.4  # of the energy of a rectangular loop

# Start and bounds of the emulator's parameters. Those that hold a force are per unit of slip force.
_FORCE_LIKE = {
    "capacity_negative": (1, 0.2, 2),
    "capacity_positive": (1, 0.2, 2),
    "stiffness_negative": (400, 10, 1e4),
    "stiffness_positive": (400, 10, 1e4),
    "loosening_force": (0.15, 0.01, 0.5),
    "drag": (0.04, 1e-4, 0.2),
    "viscosity": (1, 1e-3, 10),
}
_FITTED = _FORCE_LIKE | {
    "grip_loss_negative": (0.6, 1e-3, 0.95),
    "grip_loss_positive": (0.6, 1e-3, 0.95),
    "loosening_speed": (0.05, 0.01, 0.5),
    "loosening_time": (0.01, 2e-3, 1),
    "gripping_time": (0.05, 5e-3, 1),
    "slack": (5e-3, 1e-5, 5e-2),
    "take_up_negative": (5e-4, 2e-5, 5e-3),
    "take_up_positive": (5e-4, 2e-5, 5e-3),
    "slip_exponent": (5, 1.5, 20),
    "drag_travel": (1e-3, 2e-5, 5e-3),
}


def fit_lugre(tests: Sequence[DamperTest], scales: Sequence[float] | None = None) -> LuGre:
    """The constant LuGre law with the least mean square NRMSE over the tests.

    Test i ran at `scales[i]` times the capacity of the returned law; by default all ran at it.
    """
    factors = np.ones(len(tests)) if scales is None else np.asarray(scales)
    level = slip_level(tests)
    start = np.log([300 * level, 0.5 * level, level, level, level, level, 0.025])

    def residuals(logs: Array) -> Array:
        law, errors = LuGre(*np.exp(logs)), []
        for test, factor in zip(tests, factors, strict=True):
            force = lugre_force(law.scaled(factor), test.deformation, test.dt, test.force[0])
            errors.append(weighted_error(test, force))
        return np.concatenate(errors)

    reach = np.log([100, 1000, 2, 2, 2, 2, 5])
    fit = least_squares(residuals, start, bounds=(start - reach, start + reach), ftol=1e-6)
    return LuGre(*np.exp(fit.x).tolist())


def fit_emulator(
    tests: Sequence[DamperTest],
    guess: DamperParameters | None = None,
    callback: Callable[[], object] | None = None,
) -> DamperParameters:
    """Fit the emulator to tests that share one pretension.

    The noise-free force is fitted for the least mean square NRMSE. What least squares cannot see
    comes from statistics: the ringing, the test-to-test scatter and the sensor noise.
    """
    fitted = fit_loops(tests, None, guess, callback)
    # Where each test slips in each direction, by the model.
    capacities = np.array([[-fitted.capacity_negative], [fitted.capacity_positive]])
    slipping = [_replay(fitted, test) / capacities > SLIPPING for test in tests]
    fitted = _with_ringing(fitted, tests, slipping)
    fitted = fitted._replace(**_scatter(fitted, tests, slipping), **_sensors(tests))
    return DamperParameters(*map(float, fitted))


def fit_loops(
    tests: Sequence[DamperTest],
    weights: Sequence[float] | None = None,
    guess: DamperParameters | None = None,
    callback: Callable[[], object] | None = None,
) -> DamperParameters:
    """The noise-free emulator with the least weighted sum of squared NRMSE, sought from `guess`.

    `callback` is called at each evaluation.
    """
    level = slip_level(tests)
    start, low, high = np.log(list(_FITTED.values())).T
    units = np.array([level if name in _FORCE_LIKE else 1.0 for name in _FITTED])
    if guess is not None:
        guessed = np.log([getattr(guess, name) for name in _FITTED] / units)
        start = np.clip(guessed, low + 0.01, high - 0.01)
    blank = DamperParameters(*np.zeros(len(DamperParameters._fields)))
    roots = np.ones(len(tests)) if weights is None else np.sqrt(weights)

    def device(logs: Array) -> DamperParameters:
        return blank._replace(**dict(zip(_FITTED, units * np.exp(logs), strict=True)))

    def residuals(logs: Array) -> Array:
        if callback:
            callback()
        errors = [weighted_error(test, _replay(device(logs), test)) for test in tests]
        return np.concatenate([root * error for root, error in zip(roots, errors, strict=True)])

    tolerance = 1e-4 if guess is None else 3e-3  # from a good guess, later steps improve little
    return device(least_squares(residuals, start, bounds=(low, high), ftol=tolerance).x)


def check_one_capacity(tests: Sequence[DamperTest]) -> None:
    """Refuse friction tests whose slip forces differ so widely that a fit would describe none.

    Only a full loop shows its slip force. A small one may show no more than the drag in the slack.
    """
    slipping = []
    for test in tests:
        level, travel = slip_level([test]), np.gradient(test.deformation)
        if travel @ test.force > FULL_LOOP * level * np.abs(travel).sum():
            slipping.append((test.name, level, np.ptp(test.deformation)))
    for (weak, low, stroke), (strong, high, its_stroke) in permutations(slipping, 2):
        if high > ONE_CAPACITY * low and stroke > its_stroke / 2:
            raise InputError(
                f"{strong} slips at {high:.0f} N and {weak} at {low:.0f} N, so the tests are not "
                "at one capacity: check their units, or fit each capacity by itself"
            )


def ringing(force: Array, dt: float) -> Array:
    """The part of a force history inside `RINGING_BAND`."""
    if 2 * RINGING_BAND[1] * dt >= 1:  # sampled too slowly to show it
        return np.zeros_like(force)
    band_pass = signal.butter(4, RINGING_BAND, "bandpass", fs=1 / dt, output="sos")
    return signal.sosfiltfilt(band_pass, force)


def slip_level(tests: Sequence[DamperTest]) -> float:
    """The typical peak force (N) of the tests, once they prove fit to use."""
    if not tests:
        raise InputError("a fit needs at least one test")
    for test in tests:
        if len(test.force) < 100 or np.ptp(test.force) == 0 or np.ptp(test.deformation) == 0:
            raise InputError(f"{test.name} needs 100 samples or more, in which the damper moves")
        if np.gradient(test.deformation) @ test.force < 0:
            raise InputError(f"{test.name} gives out energy: reverse the sign of its force")
    return float(np.median([np.percentile(np.abs(test.force), 99) for test in tests]))


def weighted_error(test: DamperTest, force: Array) -> Array:
    """Errors whose squares add up to the test's squared NRMSE."""
    return (force - test.force) / (np.ptp(test.force) * np.sqrt(len(force)))


def _replay(parameters: DamperParameters, test: DamperTest, seed: int | None = None) -> Array:
    rig = Emulator(parameters).substructure(seed=seed, initial_force=test.force[0])
    return rig.run(test.deformation, test.dt)[0]


def _with_ringing(
    device: DamperParameters, tests: Sequence[DamperTest], slipping: Sequence[Array]
) -> DamperParameters:
    """Match the frequency, the decay and, in each direction, the rms of the ringing in slip."""
    measured = [ringing(test.force, test.dt) for test in tests]
    frequencies, decays = [], []
    for test, ring, slips in zip(tests, measured, slipping, strict=True):
        in_slip = ring * slips.any(axis=0)
        if in_slip.any():
            segment = min(len(ring), round(1 / test.dt))
            grid, power = signal.welch(ring, 1 / test.dt, nperseg=segment)
            frequencies.append(np.clip(grid[power.argmax()], *RINGING_BAND))
            # One period on, a resonance's autocorrelation has fallen by exp(−2πζ).
            lag = round(1 / (frequencies[-1] * test.dt))
            decays.append(in_slip[lag:] @ in_slip[:-lag] / (in_slip @ in_slip))
    if not frequencies:
        return device
    damping = -np.log(np.clip(np.median(decays), 0.1, 0.95)) / (2 * np.pi)
    device = device._replace(ring_frequency=np.median(frequencies), ring_damping=damping)

    # The ringing is linear in the roughness, so one run at unit roughness gives the factors.
    unit = device._replace(roughness_negative=1.0, roughness_positive=1.0)
    wanted, got = np.zeros(2), np.full(2, np.finfo(float).tiny)
    for seed, (test, ring, slips) in enumerate(zip(tests, measured, slipping, strict=True)):
        wanted += slips @ ring**2
        got += slips @ ringing(_replay(unit, test, seed), test.dt) ** 2
    negative, positive = np.sqrt(wanted / got)
    return device._replace(roughness_negative=negative, roughness_positive=positive)


def _scatter(
    device: DamperParameters, tests: Sequence[DamperTest], slipping: Sequence[Array]
) -> dict[str, float]:
    """The spread of measured over modelled slip force, among tests that slip for half a second."""
    models, scatter = [_replay(device, test) for test in tests], {}
    for side, name in enumerate(("scatter_negative", "scatter_positive")):
        ratios = [
            test.force[slips[side]].mean() / model[slips[side]].mean()
            for test, model, slips in zip(tests, models, slipping, strict=True)
            if slips[side].sum() * test.dt >= 0.5
        ]
        # A robust spread: one test that the model misses is not scatter of the device.
        scatter[name] = stats.median_abs_deviation(ratios, scale="normal") if ratios else 0.0
    return scatter


def _sensors(tests: Sequence[DamperTest]) -> dict[str, float]:
    """Sensor noise, and the band tensions as straight lines in the force."""

    def noise(histories: Sequence[Array]) -> float:
        # Second differences of white noise have six times its variance; tests start at rest.
        return float(np.median([np.diff(h[:100], 2, axis=0).std() for h in histories]) / np.sqrt(6))

    found = {
        "force_noise": noise([test.force for test in tests]),
        "deformation_noise": noise([test.deformation for test in tests]),
    }
    pairs = [(test.force, test.tensions) for test in tests if test.tensions is not None]
    if pairs:
        force, tensions = (np.concatenate(column) for column in zip(*pairs, strict=True))
        ratio_1, rest_1 = np.polyfit(np.maximum(-force, 0), tensions[:, 0], 1)
        ratio_2, rest_2 = np.polyfit(np.maximum(force, 0), tensions[:, 1], 1)
        found |= {
            "tension_ratio_1": ratio_1,
            "tension_ratio_2": ratio_2,
            "pretension": (rest_1 + rest_2) / 2,
            "tension_noise": noise([both for _, both in pairs]),
        }
    return found
