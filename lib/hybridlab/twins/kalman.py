"""The journal paper's rival: an unscented Kalman filter fits LuGre to the watched device."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.jit import jit
from hybridlab.mechanics.lugre import LuGre, lugre_step
from hybridlab.mechanics.unit_slips import check_motion
from hybridlab.simulation.substructure import Bounds
from hybridlab.twins.architecture import Scales
from hybridlab.twins.link import MEASURED, Watched, reader, watched_columns, watched_histories


@jit()
def sigma_points(mean: Array, covariance: Array) -> Array:
    """2n points of equal weight, √n along each column of the covariance's Cholesky factor.

    Each row is a state of n numbers, and then a place for the force that it gives.
    """
    n, root = len(mean), np.linalg.cholesky(covariance)
    points = np.empty((2 * n, n + 1))
    for k in range(n):
        for a in range(n):
            points[k, a] = mean[a] + math.sqrt(n) * root[a, k]
            points[n + k, a] = mean[a] - math.sqrt(n) * root[a, k]
    return points


@jit()
def update(
    mean: Array, covariance: Array, points: Array, force: float,
    variance: float, process: Array, limits: Array,
) -> None:  # fmt: skip
    """Correct the state by a measured `force` of this `variance`, once the points have stepped.

    With P the points' covariance, the gain is K = P_xF / (P_FF + variance). The mean is then kept
    within its `limits`, and the covariance gains the `process` noise of the next step.
    """
    count, n = len(points), len(mean)
    centre, joint = np.zeros(n + 1), np.empty((n + 1, n + 1))
    for a in range(n + 1):
        for k in range(count):
            centre[a] += points[k, a]
        centre[a] /= count
        for b in range(a + 1):
            total = 0.0
            for k in range(count):
                total += (points[k, a] - centre[a]) * (points[k, b] - centre[b])
            joint[a, b] = joint[b, a] = total / count
    for a in range(n):
        gain = joint[a, n] / (joint[n, n] + variance)
        mean[a] = min(max(centre[a] + gain * (force - centre[n]), limits[0, a]), limits[1, a])
        for b in range(n):
            covariance[a, b] = joint[a, b] - gain * joint[n, b] + process[a, b]


class KalmanDamper:
    """A LuGre damper whose σ0 and σ1 are identified on the watched device as the test runs.

    The filter is an unscented Kalman filter on a random walk of the two parameters, with its sigma
    points clipped to bounds. Its noise levels are those of Malik, Cao, Ricles and Downey (2025).

    Parameters
    ----------
    law
        The friction levels, and the starting values of σ0 and σ1.
    watched
        The device that it watches, for `measured_force` (N) and `measured_deformation` (m), as a
        `NetworkDamper` does. List that device first in a simulation. `force` needs none.
    bounds
        The largest σ0 (N/m) and σ1 (N s/m); by default, those of the shipped networks.

    Examples
    --------
    The constant law knows no slack, so the filter softens it.

    >>> import hybridlab as hl
    >>> import numpy as np
    >>> device, law = hl.load_damper("emulator").substructure(), hl.load_damper("lugre").law
    >>> twin = hl.KalmanDamper(law, watched=device)
    >>> for x in np.linspace(0, 0.002, 500):
    ...     forces = [damper.step(np.array([x]), 1 / 1024) for damper in (device, twin)]
    >>> print(twin.sigmas[0] < law.sigma0)
    True
    """

    evidence = "emulated"
    PROCESS_NOISE = 3e-4  # standard deviation per step of σ0 and σ1, over their starting values
    FORCE_VARIANCE = 1e6  # N²
    FLOOR = 0.01  # the lower bound of σ0 and σ1, over their starting values

    def __init__(
        self, law: LuGre, watched: Watched | None = None, *, bounds: Bounds | None = None
    ) -> None:
        self.watched, self.bounds = watched, Bounds(*(bounds or (Scales().sigma0, Scales().sigma1)))
        self._read: Callable[[], Array] | None = None  # a device may have no readings yet
        self._law = tuple(map(float, law))
        # The filter's state is σ0 and σ1 over their starting values.
        self._limits = np.array([[self.FLOOR] * 2, np.divide(self.bounds, self._law[:2])])
        self._process = self.PROCESS_NOISE**2 * np.eye(2)
        self._mean, self._covariance = np.ones(2), 2 * self._process
        self._state = np.zeros(4)  # x and z of the watched device, and of this one

    @property
    def sigmas(self) -> Array:
        """The present estimates of σ0 (N/m) and σ1 (N s/m)."""
        return self._mean * self._law[:2]

    def step(self, deformation: Array, dt: float) -> float:
        """Advance by `dt` (s) to `deformation` (m, an array of one); return the force (N)."""
        if self.watched is None:
            raise InputError("in a simulation, this filter needs a `watched` device")
        self._read = self._read or reader(MEASURED[:2], self.watched)
        return self._advance(self._read(), deformation, dt)[0]

    def force(self, deformation: ArrayLike, dt: float, watched: Any) -> Array:
        """The force (N) on along a history (m), while a test is `watched`, as for a network."""
        x, dt = check_motion(deformation, dt)
        measured = watched_columns(MEASURED[:2], watched_histories(watched, dt), len(x))
        return self._advance(measured, x, dt)

    def _advance(self, measured: Array, deformation: Array, dt: float) -> Array:
        return _filter_lugre(
            self._law, self._limits, self._process, self.FORCE_VARIANCE,
            self._mean, self._covariance, self._state, measured, deformation, dt,
        )  # fmt: skip


@jit()
def _filter_lugre(
    packed: tuple, limits: Array, process: Array, variance: float, mean: Array, covariance: Array,
    state: Array, measured: Array, deformation: Array, dt: float,
) -> Array:  # fmt: skip
    law, force = LuGre(*packed), np.empty(len(deformation))
    for i, x in enumerate(deformation):
        points, v = sigma_points(mean, covariance), (measured[i, 1] - state[0]) / dt
        for point in points:
            for a in range(2):
                point[a] = min(max(point[a], limits[0, a]), limits[1, a])
            sigma0, sigma1 = point[0] * law.sigma0, point[1] * law.sigma1
            point[2] = lugre_step(law, sigma0, sigma1, state[1], v, dt)[1]
        update(mean, covariance, points, measured[i, 0], variance, process, limits)
        sigma0, sigma1 = mean[0] * law.sigma0, mean[1] * law.sigma1
        state[1] = lugre_step(law, sigma0, sigma1, state[1], v, dt)[0]
        state[3], force[i] = lugre_step(law, sigma0, sigma1, state[3], (x - state[2]) / dt, dt)
        state[0], state[2] = measured[i, 1], x
    return force
