"""How a network learns a device's setting, such as a current, from the live link.

A law that follows the setting is fitted to the tests. The network is then trained on pairs of them,
measured or emulated, which share a setting that it is not told.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.optimize import least_squares
from scipy.special import expit

from hybridlab.arrays import Array
from hybridlab.experiments.records import resample
from hybridlab.laboratory.networks import Plan
from hybridlab.mechanics.law import Law
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.architecture import Scales
from hybridlab.twins.examples import Example
from hybridlab.twins.initialisation import untrained_on
from hybridlab.twins.link import RATE
from hybridlab.twins.network import Network
from hybridlab.twins.recipe import Recipe

LONGEST = 28.0  # s of a measured test that one example holds


def moving_average(values: Array, dt: float, span: float) -> Array:
    """The centred mean over about `span` seconds: an odd number of samples, so with no delay."""
    return uniform_filter1d(values, 2 * round(span / dt / 2) + 1, mode="nearest")


class Trial(NamedTuple):
    """A measured test, with its motion's name, the device's setting, and its smoothing (s)."""

    test: DamperTest
    motion: str
    setting: float
    smoothing: float = 0.0

    @property
    def duration(self) -> float:
        return len(self.test.force) * self.test.dt

    def smoothed(self, force: Array) -> Array:
        """A prediction, smoothed as this test's measurements were."""
        return moving_average(force, self.test.dt, self.smoothing)

    def with_histories(self, deformation: Array, force: Array, dt: float) -> "Trial":
        test = replace(self.test, dt=dt, deformation=deformation, force=force, tensions=None)
        return self._replace(test=test)

    def resampled(self, dt: float) -> "Trial":
        x, force = (resample(v, self.test.dt, dt) for v in (self.test.deformation, self.test.force))
        return self.with_histories(x, force, dt)


class AdjustableLaw(NamedTuple):
    """A law whose parameters are smooth functions of the setting.

    Each is a polynomial in the setting, which a sigmoid brings within the law's bounds. The
    polynomial's variable runs from −1 to 1 over `span`, the lowest and highest setting tested.
    """

    law: Law
    span: tuple[float, float]
    coefficients: Array  # (power, parameter), from the constant up

    def values(self, setting: float) -> Array:
        """The law's parameters at this setting."""
        low, high = self.span
        variable = (2 * setting - low - high) / (high - low)
        return self.law.between(expit(np.polyval(self.coefficients[::-1], variable)))

    def force(self, deformation: Array, dt: float, setting: float) -> Array:
        """The force (N) from rest, when the law is told the setting."""
        values = self.values(setting)[None]
        return self.law.run(values, deformation, dt, self.law.rest, deformation[0])[0]


def fit_adjustable(law: Law, trials: Sequence[Trial], degree: int) -> AdjustableLaw:
    """The least mean square NRMSE over the trials, sought from the middle of the law's bounds."""
    settings = [trial.setting for trial in trials]
    span, shape = (min(settings), max(settings)), (degree + 1, len(law.parameters))

    def residuals(coefficients: Array) -> Array:
        model = AdjustableLaw(law, span, coefficients.reshape(shape))
        errors = [0.002 * coefficients]  # what the tests do not settle stays in the middle
        for trial in trials:
            test = trial.test
            force = model.force(test.deformation, test.dt, trial.setting)
            error = trial.smoothed(force) - test.force
            error = error[:: len(error) // 500 + 1]  # a sample is as good, and far quicker to solve
            errors.append(error / (np.ptp(test.force) * np.sqrt(len(error))))
        return np.concatenate(errors)

    fit = least_squares(residuals, np.zeros(shape).ravel(), ftol=1e-3)
    return AdjustableLaw(law, span, fit.x.reshape(shape))


def side_by_side(watched: Trial, own: Trial, lead: float = 0.0) -> tuple[Trial, Array, int]:
    """Two tests on the clock of `own`, which rests for the first `lead` seconds.

    Returns the watched test, which repeats if it is the shorter; the deformation to predict the
    force for; and the sample at which `own` begins.
    """
    dt, x, first = own.test.dt, own.test.deformation, round(lead / own.test.dt)
    test = (watched if watched.test.dt == dt else watched.resampled(dt)).test
    # The travel repeats, and not the deformation, which would jump.
    travel = np.resize(np.diff(test.deformation, prepend=test.deformation[0]), first + len(x))
    repeated = watched.with_histories(travel.cumsum(), np.resize(test.force, len(travel)), dt)
    return repeated, np.pad(x, (first, 0), "edge"), first


def measured_pairs(
    trials: Sequence[Trial], fitted: AdjustableLaw, count: int, rng: np.random.Generator
) -> Iterator[Example]:
    """Random pairs of two different motions at one setting. Half give the watched a head start."""
    durations = np.array([min(trial.duration, LONGEST) for trial in trials])
    # Each test counts alike: a long one is drawn less often, and its samples weigh less.
    shares = durations**-0.5 / np.mean(durations**-0.5)
    targets = [_sharpened(trial, fitted) for trial in trials]
    for i in rng.choice(len(trials), count, p=shares / len(trials)):
        own = trials[i]
        others = [t for t in trials if t.setting == own.setting and t.motion != own.motion]
        other = others[rng.integers(len(others))]
        lead = max(rng.uniform(-0.4, 0.4), 0) * min(other.duration, LONGEST)
        watched, x, first = side_by_side(other, own, lead)
        weight = np.where(np.arange(len(x)) < first, 0, shares[i] / np.ptp(own.test.force) ** 2)
        force, end = np.pad(targets[i], (first, 0)), first + round(LONGEST / own.test.dt)
        channels = {"measured_force": watched.test.force}
        channels["measured_deformation"] = watched.test.deformation
        name = f"{own.test.name}, watching {other.test.name}"
        yield Example.of(name, 1.0, own.test.dt, channels, x[:end], force, weight)


def _sharpened(trial: Trial, fitted: AdjustableLaw) -> Array:
    """The measured force, with what the smoothing took from the law's force put back.

    Otherwise the network would learn the smoothing as if the device did it.
    """
    force = fitted.force(trial.test.deformation, trial.test.dt, trial.setting)
    return trial.test.force + force - trial.smoothed(force)


def random_motion(samples: int, dt: float, highest: float, rng: np.random.Generator) -> Array:
    """A band of noise about 0.1 Hz to `highest` Hz that swells and fades, within 45 mm."""
    frequency = np.fft.rfftfreq(samples, dt).clip(1e-3)
    centre, width = _log_uniform(rng, 0.1, highest), rng.uniform(0.15, 1.3)
    spectrum = np.exp(-0.5 * (np.log(frequency / centre) / width) ** 2) / frequency**1.5
    spectrum[(frequency < 0.05) | (frequency > 15)] = 0
    x = np.fft.irfft(spectrum * np.exp(2j * np.pi * rng.random(len(spectrum))), samples)
    knots = np.linspace(0, samples, round(samples * dt / 4) + 2)
    levels = rng.uniform(-0.25, 1, len(knots)).clip(0.002) ** 1.5
    levels[rng.integers(len(knots))] = 1
    x *= gaussian_filter1d(np.interp(np.arange(samples), knots, levels), 0.1 / dt)
    speed = _log_uniform(rng, 0.015, 0.25)  # m/s, at the peak
    x *= min(speed * dt / np.abs(np.diff(x)).max(), 0.035 / np.abs(x).max())
    return x + rng.uniform(-0.01, 0.01)


def mr_pairs(fitted: AdjustableLaw, dt: float, count: int, rng: np.random.Generator) -> Iterator:
    """Emulated pairs of random motions, on the MR damper's law near its fit, at any current.

    They teach what sines cannot: irregular and unsmoothed motion, rests, noisy sensors, and a
    current that changes. A third are smoothed, as laboratories often publish their tests.
    """
    law, (low, high) = fitted.law, fitted.span
    for number in range(count):
        samples = round(rng.choice([12.8, 12.8, 12.8, 38.4]) / dt)
        settings = low + (high - low) * rng.uniform(-0.05, 1.1, 2)
        switch = rng.integers(samples) if rng.random() < 0.1 else samples
        scatter = np.exp(rng.normal(0, [0.05, 0.3, 0.2, 0.3, 0.3, 0]))
        rows = np.array([fitted.values(setting) * scatter for setting in settings])
        values = rows[(np.arange(samples) >= switch).astype(int)]
        span = rng.uniform(0.05, 0.4) if rng.random() < 1 / 3 else 0.0
        motions = [random_motion(samples, dt, 2.0 if span else 6.0, rng) for _ in range(2)]
        watched, force = (law.run(values, x, dt, law.rest, x[0])[0] for x in motions)
        # The force to predict stays sharp: whoever scores it smooths the prediction.
        seen, x, watched = (moving_average(h, dt, span) for h in (*motions, watched))
        noise = rng.normal(size=(2, samples)) * (0 if span else rng.random() ** 2)
        seen, watched = seen + 4e-5 * noise[0], watched + 25 * noise[1] + rng.normal(0, 10)
        weight = 1 / (2.4 * values[:, 0]) ** 2  # about the range of the force in slip
        channels = {"measured_force": watched, "measured_deformation": seen}
        yield Example.of(f"emulated pair {number}", 1.0, dt, channels, x, force, weight)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


class LinkRecipe(NamedTuple):
    """How a network is trained for one device.

    The scales and the law's bounds are round numbers, so one compilation serves any set of tests.
    """

    law: Law
    degree: int  # of the law's parameters in the setting
    dt: float  # of the training, s
    tick: float
    scales: Scales
    credit: str
    epochs: int
    measured: int  # pairs in an epoch
    emulated: int = 0  # likewise, on the MR damper's law
    primed: bool = False  # whether the measured branch starts as running means of the force's size

    def fit(self, trials: Sequence[Trial]) -> AdjustableLaw:
        """The law that follows the setting, fitted to these trials alone."""
        return fit_adjustable(self.law, [t.resampled(self.dt) for t in trials], self.degree)

    def plan(
        self, trials: Sequence[Trial], fitted: AdjustableLaw, seed: int, linked: bool = True
    ) -> Plan:
        """Train on pairs of the trials. An offline network only lacks the measured branch.

        The network watches force and speed. It never sees a friction damper's band tensions, which
        at rest would state the pretension.
        """
        rng, scales = np.random.default_rng(seed), self.scales
        pairs = chain(
            measured_pairs([t.resampled(self.dt) for t in trials], fitted, self.measured, rng),
            mr_pairs(fitted, self.dt, self.emulated, rng),
        )
        examples = [
            replace(pair, capacity=scales.force, weight=pair.weight * (2 * scales.force) ** 2)
            for pair in pairs
        ]
        middle = dict(zip(self.law.parameters, fitted.values(sum(fitted.span) / 2), strict=True))
        channels = {"measured_force": scales.force / 2, RATE: scales.speed}
        start = untrained_on(
            self.law, middle, examples[:1], watch=list(channels), tick=self.tick,
            widths=(16, 12, 24, 16), capacity=scales.force, seed=seed,
        )  # fmt: skip
        notes = {"credit": self.credit, "fitted_to": [trial.test.name for trial in trials]}
        scales = scales._replace(sigma0=start.scales.sigma0, sigma1=start.scales.sigma1)
        start = replace(start, scales=scales, channels=channels, training=notes)
        recipe = Recipe(self.epochs, 1e-2, dropout=0.0, batch=16, window=128, seed=seed)
        ticks = sum(len(example.force) for example in examples) * self.dt / self.tick
        start = _primed(start, rng) if self.primed else start
        start = start if linked else start.watching(())
        return Plan(start, examples, recipe.annealed(ticks))


def _primed(network: Network, rng: np.random.Generator) -> Network:
    """Give the measured branch long memories, and input gates that open to a large force.

    A setting shows in the size of the force, and not in its sign. An LSTM with small weights is
    nearly linear, so where the settings differ little, its training may never find the link.
    """
    layer, width = network.weights["measured"].copy(), network.widths[0]
    memory = rng.uniform(2, 6, width)  # the logarithm of a time constant, in ticks
    layer[-1, : 3 * width] = np.concatenate([-memory - 2, memory, rng.choice([-1, 1], width)])
    layer[0, :width] = rng.uniform(1.5, 3, width) * rng.choice([-1, 1], width)
    return replace(network, weights=network.weights | {"measured": layer})
