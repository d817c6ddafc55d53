"""Pairs of tests that share a setting which the network is not told: measured, and emulated."""

from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter1d

from hybridlab.arrays import Array, clock
from hybridlab.laboratory.adjustable import AdjustableLaw, Trial, moving_average
from hybridlab.twins.examples import Example

LONGEST = 28.0  # s of a measured test that one example holds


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
        histories = watched.test.deformation, watched.test.force, x, np.pad(targets[i], (first, 0))
        end = first + round(LONGEST / own.test.dt)
        name = f"{own.test.name}, watching {other.test.name}"
        yield _example(name, own.test.dt, *(h[:end] for h in (*histories, weight)))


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
        yield _example(f"emulated pair {number}", dt, seen, watched, x, force, weight)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def _example(
    name: str, dt: float, seen: Array, watched: Array, x: Array, force: Array, weight: Array
) -> Example:
    channels = {"measured_deformation": ("time", seen), "measured_force": ("time", watched)}
    return Example(name, 1.0, xr.Dataset(channels, clock(len(x), dt)), x, force, weight)
