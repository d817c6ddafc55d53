"""A response that jumps at failure, as the load does when a specimen snaps through."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist, pdist

from hybridlab.arrays import Array

FEWEST_TESTS = 10  # to show how steep the response is
FEWEST = 3  # results on a side, to show where its values end
NEAR = 0.2  # of the ranges: with the sides this close, two will do. One alone may be a slip
AT_THE_EDGE = 1.25  # times the least gap, within which those must lie
AT_THE_THRESHOLD = 0.1  # the same, for those of the opposite side
WIDER = 1.25  # times the spread of its side's results, which a jump exceeds
STEEPER = 2.0  # how many times steeper than within the sides a jump is


def beyond_a_jump(points: Array, gaps: Array, failed: NDArray[np.bool_]) -> set[bool]:
    """The sides, True for failed, whose results stop short of the threshold by these `gaps`.

    The boundary passes between the nearest safe and failed tests. Over that distance a continuous
    response can close no more of a gap than its steepest slope allows. Scatter may leave a gap too,
    and so may tests that have all come at the boundary from one side. But that gap is not wide for
    the results' spread, with several results at one of its edges.
    """
    if len(gaps) < FEWEST_TESTS or failed.all() or not failed.any():
        return set()
    across = max(cdist(points[failed], points[~failed]).min(), 1e-12)
    edge, reach, spread = {}, {}, {}
    for side in (True, False):
        rows = np.flatnonzero(failed == side)
        rows = rows[gaps[rows].argsort()][: max(len(rows) - 1, FEWEST)]  # the last may be a slip
        own = gaps[rows]
        changes = pdist(own[:, None]) * across / np.maximum(pdist(points[rows]), across)
        reach[side] = max(STEEPER * changes.max(initial=0), own.std() / 2)
        spread[side] = WIDER * np.ptp(own)
        piled_here = np.sum(own <= AT_THE_EDGE * own[0]) >= FEWEST
        piled_opposite = np.sum(gaps[failed != side] <= AT_THE_THRESHOLD * own[0]) >= FEWEST
        if piled_here or (piled_opposite and len(own) >= (2 if across < NEAR else FEWEST)):
            edge[side] = own[0]
    if not any(edge[side] > max(spread[side], *reach.values()) for side in edge):
        return set()
    return {side for side in edge if edge[side] > reach[side]}
