"""Train the paper's network for the laboratory's earthquakes, by way of the drum model.

The public tests are all sampled at the network's own 1024 Hz, and none has a second storey. So the
network always watches an unrelated test: one that watched itself would be handed its answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy.interpolate import CubicSpline

from damper_fits import fit_measured, opening
from hybridlab.arrays import Array
from hybridlab.experiments.earthquake import DT
from hybridlab.laboratory.brfd import CREDIT, EARTHQUAKES
from hybridlab.laboratory.networks import Plan, load_network
from hybridlab.laboratory.pairs import LEAD_IN, held_channels, led_in, led_in_example
from hybridlab.rigs.dampers.drum import Drum
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.examples import Example
from hybridlab.twins.network import Network
from hybridlab.twins.recipe import Recipe

LENGTH = 12 * 1024 - LEAD_IN  # steps of an emulated test
RECIPE = Recipe(dropout=0.0, batch=8, window=192)


def pretrain_on_sines(sines: Sequence[DamperTest], progress: bool = False) -> Network:
    """The network from which every fold starts. Neither it nor its drum has met an earthquake."""
    start = load_network("sines")
    # The slack matters to a fraction of a millimetre, so magnify the network's own deformation.
    own = start.weights["own"].copy()
    own[0] /= 4
    start = replace(
        start,
        weights=start.weights | {"own": own},
        scales=start.scales._replace(deformation=start.scales.deformation / 4),
        channels=start.input_sizes(),
        training={"credit": CREDIT, "fitted_to": [test.name for test in sines]},
    )
    examples = _emulated(start, fit_measured(sines), sines, 1000, seed=0)
    recipe = replace(RECIPE, epochs=3, learning_rate=4e-3).annealed(1000 * 12 / start.tick, to=0.1)
    return Plan(start, examples, recipe).run(progress=progress)


def train_on_fold(start: Network, drum: Drum, known: Sequence[DamperTest], seed: int) -> Network:
    """Train on the known tests, among so many emulated ones that it cannot learn them by heart."""
    examples = chain(_emulated(start, drum, known, 300, seed), _measured(start, drum, known))
    recipe = replace(RECIPE, epochs=1, learning_rate=1.5e-3, seed=seed)
    return Plan(start, examples, recipe.annealed(300 * 12 / start.tick)).run()


def tune_on_tests(drum: Drum, known: Sequence[DamperTest], seed: int) -> Network:
    """The control: the network "sines", tuned to the known tests. The drum only starts them."""
    start = load_network("sines")
    recipe = replace(RECIPE, epochs=15, learning_rate=3e-4, decay_steps=5, seed=seed)
    return Plan(start, _measured(start, drum, known), recipe).run()


def network_force(network: Network, deformation: Array, start: float, watched: DamperTest) -> Array:
    """The network's force (N) for a test that begins `start` (m) from the middle of the slack."""
    x = led_in(deformation - deformation[0], start)
    return network.force(x, DT, held_channels(watched, len(x))).values[LEAD_IN:]


def _measured(network: Network, drum: Drum, known: Sequence[DamperTest]) -> Iterator[Example]:
    for i, test in enumerate(map(opening, known)):
        watched, stretch = known[i - len(known) // 2], drum.stretch_at(test.force[0])
        yield led_in_example(watched, test, stretch, drum, network.capacity)


def _emulated(
    network: Network, drum: Drum, known: Sequence[DamperTest], count: int, seed: int
) -> Iterator[Example]:
    """Tests of the drum that start anywhere in the slack, and often lie quiet for seconds."""
    rng = np.random.default_rng(seed)
    shaken = [opening(test).deformation[::8] for test in known if test.name in EARTHQUAKES]
    splines = [CubicSpline(8 * np.arange(len(x)), x) for x in shaken]
    partners = [held_channels(test, LEAD_IN + LENGTH) for test in known]
    for _ in range(count):
        x = _burst(rng)
        if splines and rng.uniform() < 0.7:
            x = 0.2 * x + _variation(splines[rng.integers(len(splines))], rng)
        x = led_in(x - x[0], rng.uniform(-3e-3, 3e-3))
        watched = partners[rng.integers(len(known))]
        yield Example.of("emulated", network.capacity, DT, watched, x, drum.force(x, DT))


def _burst(rng: np.random.Generator) -> Array:
    """A storey's random sway, which swells and dies away: 2 to 25 mm, at 200 mm/s at most."""
    time, frequency = DT * np.arange(LENGTH), np.fft.rfftfreq(LENGTH, DT)
    ratio = frequency / rng.uniform(0.8, 3)
    spectrum = np.exp(2j * np.pi * rng.uniform(size=len(ratio)) - (frequency / 5) ** 2)
    x = np.fft.irfft(spectrum / (1 - ratio**2 + 0.6j * ratio))
    swell = (time - rng.uniform(2, 10)) / rng.uniform(1, 4)
    x *= 0.02 + np.exp(-(swell**2))
    peak = np.exp(rng.uniform(np.log(2e-3), np.log(25e-3)))
    return x * min(peak / np.abs(x).max(), 0.2 * DT / np.abs(np.diff(x)).max())


def _variation(earthquake: CubicSpline, rng: np.random.Generator) -> Array:
    """A known deformation at another sign, size and pace, from some time in its quiet start."""
    gain, pace = np.exp(rng.uniform(np.log([0.4, 0.7]), np.log([1.4, 1.3])))
    end = earthquake.x[-1]
    steps = np.minimum(end * rng.uniform(0, 0.45) + pace * np.arange(LENGTH), end)
    return rng.choice([-1, 1]) * gain * earthquake(steps)
