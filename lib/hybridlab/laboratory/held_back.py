"""The end of each test is kept from a training, to judge the network by afterwards."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hybridlab.laboratory.pairs import Pair, as_pairs, held_channels
from hybridlab.rigs.dampers.calibration import slip_level
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.network import Network

KEPT = 0.8  # of a test's travel, and not of its time, which may end in a long rest
FEWEST = 100  # samples that a fit needs


def without_ends(tests: Sequence[DamperTest | Pair]) -> list[Any]:
    """The tests or pairs, less the end of each test that is to be predicted."""
    predicted = [own for _, own in as_pairs(tests)]
    slip_level(predicted)  # refuses a useless test as it was given
    cut = {test: test.until(_kept(test)) for test in predicted}
    return [
        cut[each] if isinstance(each, DamperTest) else tuple(cut.get(test, test) for test in each)
        for each in tests
    ]


def errors_on_ends(network: Network, tests: Sequence[DamperTest | Pair]) -> dict[str, float]:
    """The RMS error on each end, over that test's range of force: the mean of the tests, in %."""
    errors, network = [], network.without_shadow()
    for watched, own in as_pairs(tests):
        x, end = own.deformation - own.deformation[0], np.s_[:, _kept(own) :]
        seen = held_channels(None if watched is own else watched, len(x), own.dt)
        forces = np.array([network.force(x, own.dt, seen), network.baseline_force(x, own.dt)])
        if (misses := (forces - own.force)[end]).size:
            errors.append(100 * np.sqrt(np.mean(misses**2, axis=1)) / np.ptp(own.force))
    means = np.mean(errors, axis=0).tolist() if errors else []
    return dict(zip(("network", "constant law"), means, strict=False))


def _kept(test: DamperTest) -> int:
    travel = np.cumsum(np.abs(np.diff(test.deformation)))
    return max(int(np.searchsorted(travel, KEPT * travel[-1])), FEWEST)
