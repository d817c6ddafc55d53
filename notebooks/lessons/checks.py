"""The checks of the lessons' exercises, and their hints. Students: the hints are in here.

A check sees only the answer. It finds the truth by a trial of its own, never by the solution.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import bisect, brentq
from scipy.signal import find_peaks

import hybridlab as hl
from hybridlab.arrays import Array
from hybridlab.compendium.exercises import Exercises, check
from hybridlab.units import KN, MM

Function = Callable[..., Any]
exercises = Exercises()


# 1. A hybrid simulation in twenty lines

BUILDING = {"m": 10e3, "k": 1.5 * KN / MM, "dt": 0.002}
BUILDING["c"] = 2 * 0.02 * np.sqrt(BUILDING["k"] * BUILDING["m"])


class Steel:
    """The lesson's specimen, which counts its own heat as it yields."""

    stiffness = 3 * KN / MM

    def __init__(self, strength: float = 15 * KN) -> None:
        self.strength, self.yielded, self.heat = strength, 0.0, 0.0

    def step(self, deformation: Any, dt: float) -> Any:
        elastic = self.stiffness * (deformation - self.yielded)
        force = np.minimum(np.maximum(elastic, -self.strength), self.strength)
        self.yielded += (elastic - force) / self.stiffness
        self.heat += self.strength * abs(elastic - force) / self.stiffness
        return force


def building_motion(specimen: Any, ground: Array, start: float = 0.0) -> Array:
    m, c, k, dt = (BUILDING[name] for name in ("m", "c", "k", "dt"))
    parts = [hl.Part("frame", hl.Springs(k), 1), hl.Part("damper", specimen, 1)]
    load, integrator = -m * ground[:, None], hl.ExplicitNewmark()
    run = hl.simulate(hl.Model(m, c, k), parts, load, dt, integrator, displacement=start)
    return run.displacement.values[:, 0]


@exercises.add("1.1", **BUILDING)
def period_with_the_damper(period: float) -> None:
    crests = find_peaks(building_motion(Steel(), np.zeros(1000), start=1 * MM))[0]
    hint = "The frame and the damper share one displacement."
    check(period, np.diff(crests).mean() * BUILDING["dt"], hint)


@exercises.add("1.2")
def heat_in_the_specimen(heat: Function) -> None:
    witness, cycles = Steel(), np.linspace(0, 2.2, 2000)
    deformation = 8 * MM * cycles * np.sin(2 * np.pi * cycles)
    force = np.array([witness.step(x, 1) for x in deformation])
    check(
        heat,
        witness.heat,
        "Integrate force over deformation (np.trapezoid), then take off what the spring holds.",
        trial=lambda function: function(deformation, force, witness.stiffness),
        tolerance=0.005,
    )


@exercises.add("1.3", **BUILDING)
def design_the_damper(strength: float) -> None:
    record = hl.load_record("Gilroy")
    ground = np.interp(np.arange(7500) * BUILDING["dt"], record.time, record)
    bare = abs(building_motion(hl.Springs(0.0), ground)).max()
    check(
        strength,
        0.5,
        "Start from a few kN, and go up if the building moves too much. The answer is in N.",
        trial=lambda strength: abs(building_motion(Steel(strength), ground)).max() / bare,
        outcome="the peak over that of the bare frame",
        tolerance=0.02,
    )


# 2. Why explicit integrators

FAST, VERY_FAST = 2 * np.pi * 82.0 / 256, 2 * np.pi * 10


def growth(model: Any, true_stiffness: Any, step: float, integrator: Any) -> float:
    """The largest factor by which a plucked structure's motion grows in a step (Prony's method)."""
    identity, order = np.eye(len(model.mass)), 3 * len(model.mass)
    springs = hl.Part("springs", hl.Springs(true_stiffness), identity)
    no_load = np.zeros((2 * order + 2, len(identity)))
    try:
        run = hl.simulate(model, [springs], no_load, step, integrator, displacement=identity[-1])
    except hl.SimulationError:
        return np.inf
    rows = np.lib.stride_tricks.sliding_window_view(run.displacement.values[:, -1], order + 1)
    recurrence = np.linalg.lstsq(rows[:, :-1], rows[:, -1])[0]
    return abs(np.roots([1, *-recurrence[::-1]])).max()


@exercises.add("2.1")
def the_longest_step(longest_step: float) -> None:
    M, K = np.diag([10e3, 50.0]), np.array([[1.5e6 + 2e8, -2e8], [-2e8, 2e8]])

    def excess(step: float) -> float:
        return growth(hl.Model(M, 0 * M, K), K, step, hl.ExplicitNewmark()) - 1.01

    hint = "The eigenvalues of inv(M) @ K are ω², one for each mode. Which reaches the limit first?"
    check(longest_step, bisect(excess, 3e-4, 3e-3, rtol=1e-4), hint)


@exercises.add("2.2", fast=FAST)
def choose_rho_inf(chosen_rho_inf: float) -> None:
    model = hl.Model(mass=1, damping=0, stiffness=FAST**2)
    check(
        chosen_rho_inf,
        5.0,
        "ρ reaches ρ∞ only as Ω → ∞, and this mode is far from that. MKR-α needs modified=True.",
        trial=lambda rho_inf: 100 * (1 - growth(model, model.stiffness, 1, hl.MKRAlpha(rho_inf))),
        outcome="the loss in one step, in %,",
        tolerance=0.04,
    )


@exercises.add("2.3", very_fast=VERY_FAST)
def how_wrong_the_model_may_be(stiffest_ratio: float) -> None:
    model = hl.Model(mass=1, damping=0, stiffness=VERY_FAST**2)

    def excess(ratio: float) -> float:
        return growth(model, ratio * model.stiffness, 1, hl.MKRAlpha(0.75)) - 1

    hint = "Find the `stiffer` at which kr_alpha(0.75, True, stiffer) has a spectral radius of 1."
    check(stiffest_ratio, bisect(excess, 1, 2, rtol=1e-4), hint)


# 3. Actuator delay as negative damping

OMEGA = 2 * np.pi * 2.0
OSCILLATOR = {"m": 1000.0, "c": 2 * 0.03 * 1000.0 * OMEGA, "k": 1000.0 * OMEGA**2}


def late_spring(stiffness: float, delay: float, compensator: Any = None) -> Any:
    actuator = hl.Actuator(delay=delay, lag=0, stroke=None, speed=None, transducer=hl.Sensor())
    return actuator.drive(hl.Springs(stiffness), compensator)


@exercises.add("3.1", **OSCILLATOR)
def less_of_it_tested(critical_delay: float) -> None:
    m, c, k = OSCILLATOR.values()

    def rise(delay: float) -> float:
        """From the second crest of a free vibration to the third."""
        rig, frame = late_spring(0.4 * k, delay), hl.Springs(0.6 * k)
        parts = [hl.Part("rig", rig, 1), hl.Part("frame", frame, 1)]
        run = hl.simulate(hl.Model(m, c, k), parts, np.zeros((750, 1)), 0.002, velocity=0.05)
        return np.diff(run.displacement.values.reshape(3, -1).max(axis=1))[-1]

    hint = "Only a force that comes through the actuator is late. Which stiffness is in c − kτ?"
    check(critical_delay, brentq(rise, 0, 0.03, rtol=1e-3), hint, tolerance=0.02)


@exercises.add("3.2")
def a_cubic(cubic_weights: Array) -> None:
    cubics = [np.polynomial.Polynomial(c) for c in np.random.default_rng(0).normal(size=(6, 4))]

    def predictions(weights: Array) -> list[float]:
        if np.shape(weights) != (4,):
            raise ValueError("it should be a list of four numbers")
        return [cubic(-np.arange(4)) @ weights for cubic in cubics]

    hint = (
        "Set t = 0 and τ = 1. Asking that u = 1, t, t² and t³ come out right gives four equations."
    )
    check(cubic_weights, [cubic(1) for cubic in cubics], hint, trial=predictions)


@exercises.add("3.3")
def where_compensation_adds_energy(turning_frequency: float) -> None:
    def work(frequency: float) -> float:
        rig = late_spring(1e5, 0.016, hl.PolynomialExtrapolation(0.016))
        target = MM * np.sin(2 * np.pi * frequency * np.arange(1000) * 0.002)
        force = np.array([rig.step([x], 0.002) for x in target]).ravel()
        return (force * np.gradient(target)) @ np.hanning(1000)  # the window hides the two ends

    hint = (
        "Plot transfer(PARABOLA, f, 0.016).imag, and find where it first goes from plus to minus."
    )
    check(turning_frequency, brentq(work, 4, 25, rtol=1e-3), hint, tolerance=0.02)


# 4. Buckling with elastic restraints

PLATE = {"L": 460 * MM, "EI": 69.5e9 * (200 * MM) * (2 * MM) ** 3 / 12}
PLATE["euler"] = np.pi**2 * PLATE["EI"] / PLATE["L"] ** 2


@exercises.add("4.1", **PLATE)
def size_the_springs(needed_stiffness: float) -> None:
    check(
        needed_stiffness,
        1200,
        "Find the root of exact(K, K) − 1200. Newmark's formula is not close enough here.",
        trial=lambda K: hl.exact_load(K, K),
        outcome="the critical load in N",
        tolerance=0.002,
    )


@exercises.add("4.2", **PLATE)
def the_effective_length(effective_length: Function) -> None:
    springs, span = [(5, 5), (100, 600), (0, 1e5), (1e5, 1e5)], np.linspace(0, 1, 4001)
    check(
        effective_length,
        [np.mean(np.diff(hl.buckled_shape(*pair, span), 2) < 0) for pair in springs],
        "Divide the two formulas for the load: the ratio of lengths is a square root.",
        trial=lambda function: [function(*pair) for pair in springs],
        tolerance=0.003,
    )


@exercises.add("4.3")
def the_load_without_reaching_it(southwell_load: Function) -> None:
    springs = [(25, 120), (90, 70)]

    def stopped_early(K1: float, K2: float) -> tuple[Array, Array]:
        test = hl.plate_test(K1, K2, bow=0.4 * MM, seed=None)
        early = (test.force.values > 300) & (test.force.values < 700)
        return test.force.values[early], test.u4.values[early]

    check(
        southwell_load,
        [hl.exact_load(*pair) for pair in springs],
        "Multiply out and divide by P. Then plot δ against δ/P, and look at the slope.",
        trial=lambda function: [function(*stopped_early(*pair)) for pair in springs],
        tolerance=0.02,
    )


# 5. Kriging from one dimension up

SIX_TESTS = np.array([[-1.0], [0.0], [1.2], [1.8], [2.4], [4.2]])


@exercises.add("5.1")
def a_known_scatter(known_nugget: float) -> None:
    def noise(nugget: float) -> float:
        kriging = hl.Kriging(length_scale=2, variance=300**2, nugget=nugget)
        return kriging.fit([[0.0], [1.0], [2.0], [3.0]], [900, 1000, 1400, 1600]).noise_

    hint = "The nugget is a ratio of variances, and has no units."
    check(known_nugget, 15.0, hint, trial=noise, outcome="the noise in N")


@exercises.add("5.2", X=SIX_TESTS)
def will_it_hold(chance_of_failure: float) -> None:
    kriging = hl.Kriging(scale="linear", length_scale=2.2)
    kriging.fit(SIX_TESTS, hl.exact_load(10 ** SIX_TESTS[:, 0], 600))
    mean, std = kriging.predict([[np.log10(1000)]], return_std=True)
    check(
        chance_of_failure,
        np.mean(np.random.default_rng(0).normal(mean, std, 1_000_000) < 1500),
        "The input is log10 of K1, not K1. You want the lower tail of the load there, so z is "
        "how many standard deviations 1500 N lies above the mean; it may be negative.",
        tolerance=0.03,
    )


@exercises.add("5.3")
def check_without_more_tests(leave_one_out: Function) -> None:
    X, y = np.array([[0.0], [0.8], [1.5], [2.4], [3.0]]), np.array([900, 980, 1200, 1550, 1600.0])
    # Dubrule's shortcut gives the same errors with no loop.
    s = np.sqrt(5) * abs(X - X.T) / 2.0
    inverse = np.linalg.inv((1 + s + s**2 / 3) * np.exp(-s))
    precision = inverse - np.outer(inverse.sum(axis=0), inverse.sum(axis=0)) / inverse.sum()
    check(
        leave_one_out,
        precision @ y / precision.diagonal(),
        "Drop test i from both X and y, predict at X[[i]], and keep only the mean from krige.",
        trial=lambda function: function(X, y, 2.0),
    )


# 6. Active learning


@exercises.add("6.1")
def when_to_stop(least_u: float) -> None:
    draws = np.random.default_rng(0).standard_normal(1_000_000)
    check(
        least_u,
        1.0,
        "Only one tail of the distribution is the wrong side, and U is never negative.",
        trial=lambda u: 100 * np.mean(draws > u),
        outcome="the chance of the wrong side, in %,",
        tolerance=0.05,
    )


@exercises.add("6.2", threshold=1200)
def how_much_of_the_box_fails(failed_shares: Function) -> None:
    ranges = {"k1": (10, 1000), "k2": (20, 1200)}
    points = np.random.default_rng(0).uniform(*zip(*ranges.values(), strict=True), (4096, 2))
    rough = hl.Kriging(scale="linear", kernel="matern52", nugget=1e-10)
    rough.fit(points[:8], hl.newmark_load(*points[:8].T))
    share = hl.Classifier(rough, 1200, "below", ranges).failed_share(points)
    check(
        failed_shares,
        [share.lower, share.estimate, share.upper],
        "A point fails at or below the threshold, so the highest load gives the smallest share.",
        trial=lambda function: function(*rough.predict(points, return_std=True)),
        tolerance=0.005,
    )


@exercises.add("6.3")
def a_campaign_of_your_own(softest_k1: float) -> None:
    check(
        softest_k1,
        1000,
        "Predict along a fine row of points [K1, 600], and take the first above 1000 N.",
        trial=lambda stiffness: hl.newmark_load(stiffness, 600),
        outcome="the critical load in N",
    )


# 7. Friction


def pulled(force: float, stiffness: float, distance: float) -> float:
    """The LuGre law's force after a steady pull at 0.1 m/s, with one level and no dashpot."""
    law, pull = hl.LuGre(stiffness, 0.0, *[force] * 4, 25 * MM), np.linspace(0, distance, 2001)
    return hl.lugre_force(law, pull, abs(pull[1]) / 0.1)[-1]


@exercises.add("7.1")
def the_area_of_the_rectangle(coulomb_energy: Function) -> None:
    cases = (10 * MM, 12 * KN, 18 * KN), (25 * MM, 5 * KN, 6 * KN)
    travel = np.diff(np.sin(np.linspace(0, 2 * np.pi, 401)))
    check(
        coulomb_energy,
        [np.where(travel >= 0, up, -down) @ (size * travel) for size, up, down in cases],
        "Sketch the rectangle. How far does the damper travel in each direction?",
        trial=lambda function: [function(*case) for case in cases],
    )


@exercises.add("7.2")
def how_far_to_full_force(distance: float) -> None:
    check(
        distance,
        95,
        "What is missing from the force, g − F, decays exponentially with x.",
        trial=lambda distance: 100 * pulled(12 * KN, 4 * KN / MM, distance) / (12 * KN),
        outcome="the force, in % of the sliding force,",
        tolerance=0.002,
    )


@exercises.add("7.3")
def too_small_to_damp(least_amplitude: float) -> None:
    gap, spring, positive, negative = 4.3 * MM, 6.4 * KN / MM, 13 * KN, 18 * KN

    def slip(amplitude: float) -> float:
        """How far the slider moves in the last of four strokes."""
        stretch = 0.0
        for stroke in amplitude * np.array([1, -2, 2, -2]):
            free = stretch + stroke
            stretch = np.clip(free, -gap / 2 - negative / spring, gap / 2 + positive / spring)
        return abs(free - stretch)

    check(
        least_amplitude,
        bisect(lambda amplitude: slip(amplitude) - 1e-9, 0, 20 * MM, rtol=1e-4),
        "To keep slipping, a stroke must unload the spring, cross the gap, and load it again.",
    )


# 8. A network with physics inside


@exercises.add("8.1")
def count_the_parameters(trained_numbers: Function) -> None:
    def weights(neurons: int) -> list[Array]:
        return [np.zeros(shape) for shape in ((2, neurons), neurons, neurons, (), 2)]

    widths = 1, 8, 50
    check(
        trained_numbers,
        [sum(map(np.size, weights(neurons))) for neurons in widths],
        "Count the entries of W, b and w for one neuron. Then add what all the neurons share.",
        trial=lambda function: [function(neurons) for neurons in widths],
        tolerance=1e-6,
    )


@exercises.add("8.2")
def a_gradient_by_hand(slope: Function) -> None:
    def loss(weights: dict[str, Array]) -> float:
        return np.exp(3 * weights["c"]) + weights["w"].sum()

    places = 0.0, 0.4
    check(
        slope,
        [3 * np.exp(3 * c) for c in places],
        'Nudge c a little either way from weights["c"], and divide by the whole change in c.',
        trial=lambda function: [
            function(loss, {"w": np.ones(8), "c": np.array(c)}) for c in places
        ],
    )


@exercises.add("8.3")
def what_the_physics_guarantees(settled_force: float) -> None:
    hint = "Set z' = z in the layer. Which of the weights are left in the force?"
    check(settled_force, pulled(15 * KN * np.exp(0.3), 4 * KN / MM, -0.8), hint)


# 9. What the twin learns by watching


@exercises.add("9.1")
def the_price_of_a_wrong_label(blind_error: Function) -> None:
    sliding, factors = np.tile([23 * KN, -23 * KN], 50), (0.6, 0.75, 1.3)
    check(
        blind_error,
        [hl.force_errors(c * sliding, sliding).nrmse for c in factors],
        "The error has the same size at every instant. The range runs from −cF to cF.",
        trial=lambda function: [function(c) for c in factors],
    )


@exercises.add("9.2")
def a_factor_by_least_squares(best_factor: Function) -> None:
    # What is added to each multiple of the model is orthogonal to it, but has a mean of its own.
    angle, factors = np.linspace(0, 2 * np.pi, 200, endpoint=False), (0.6, 1.0, 1.4)
    model, rest = 0.5 + np.sin(angle), 0.5 - 0.5 * np.sin(angle) + np.cos(3 * angle)
    check(
        best_factor,
        factors,
        "Differentiate the sum of (measured − k model)² with respect to k, and set that to zero.",
        trial=lambda function: [function(k * model + rest, model.copy()) for k in factors],
    )


@exercises.add("9.3")
def build_a_shadow(twin: Function) -> None:
    # The devices give 0.7 of the model's force. The load cell adds a ripple, of 300 N root mean
    # square, that the model's force has no part in.
    angle = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    watched, own = 20 * MM * np.sin(angle), 8 * MM * np.cos(3 * angle) * angle / np.pi

    def model(deformation: Array) -> Array:
        return 20 * KN * np.tanh(deformation / (5 * MM))

    def shares(function: Function) -> Array:
        measured = 0.7 * model(watched) + 300 * np.sqrt(2) * np.cos(8 * angle)
        result = function(model, watched.copy(), measured, own.copy())
        if not isinstance(result, tuple | list) or [np.size(x) for x in result] != [len(own), 1]:
            raise ValueError("it should return a history of force, and then one number")
        return np.append(np.divide(result[0], 14 * KN), result[1] / 300)

    check(
        twin,
        np.append(0.7 * model(own) / (14 * KN), 1),
        "Run the model twice. Only the run on the watched motion can be compared with `measured`.",
        trial=shares,
    )


@exercises.add("9.4")
def the_price_of_a_long_memory(overestimate: float) -> None:
    time = np.arange(0, 60, 0.01)
    falling, weight = 1 - 0.02 * time, np.exp(-(time[-1] - time) / 3)
    hint = "The estimate is a weighted mean of the past. How old is that past, on average?"
    check(overestimate, np.average(falling, weights=weight) - falling[-1], hint)
