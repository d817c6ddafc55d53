"""The networks' rivals: twins whose law an unscented Kalman filter fits to the watched device."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_positive
from hybridlab.jit import jit
from hybridlab.mechanics.backends import for_numba
from hybridlab.mechanics.backlash import BACKLASH, backlash
from hybridlab.mechanics.lugre import LuGre, lugre_step
from hybridlab.mechanics.unit_slips import check_motion
from hybridlab.simulation.substructure import Bounds
from hybridlab.twins.architecture import Scales
from hybridlab.twins.link import MEASURED, Watched, reader, watched_columns, watched_histories
from hybridlab.twins.network import Network


@jit()
def sigma_points(mean: Array, covariance: Array) -> Array:
    """2n points of equal weight, √n along each column of the covariance's Cholesky factor.

    Each row is a state of n numbers, and then a place for the force that it gives.
    """
    n, root = len(mean), np.linalg.cholesky(covariance)
    points = np.empty((2 * n, n + 1))
    for k, a in np.ndindex(n, n):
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
    centre, joint = np.zeros(n + 1), np.zeros((n + 1, n + 1))
    for k, a in np.ndindex(count, n + 1):
        centre[a] += points[k, a] / count
    for k, a, b in np.ndindex(count, n + 1, n + 1):
        joint[a, b] += (points[k, a] - centre[a]) * (points[k, b] - centre[b]) / count
    for a in range(n):
        gain = joint[a, n] / (joint[n, n] + variance)
        mean[a] = min(max(centre[a] + gain * (force - centre[n]), limits[0, a]), limits[1, a])
        for b in range(n):
            covariance[a, b] = joint[a, b] - gain * joint[n, b] + process[a, b]


class KalmanTwin(ABC):
    """A twin that watches a device's force and deformation, and steps a law with what it finds."""

    evidence = "emulated"

    def __init__(self, watched: Watched | None, bounds: Bounds) -> None:
        self.watched, self.bounds = watched, bounds
        self._read: Callable[[], Array] | None = None  # a device may have no readings yet

    def step(self, deformation: Array, dt: float) -> float:
        """Advance by `dt` (s) to `deformation` (m, an array of one); return the force (N)."""
        if self.watched is None:
            raise InputError("in a simulation, this filter needs a `watched` device")
        self._read = self._read or reader(MEASURED[:2], self.watched)
        return self._advance(self._read(), deformation, dt)[0]

    def force(self, deformation: ArrayLike, dt: float, watched: Any) -> Array:
        """Go on along a whole history (m), while a device gives the `watched` histories.

        They are as for a network's `force`. Returns the force (N).
        """
        x, dt = check_motion(deformation, dt)
        measured = watched_columns(MEASURED[:2], watched_histories(watched, dt), len(x))
        return self._advance(measured, x, dt)

    @abstractmethod
    def _advance(self, measured: Array, deformation: Array, dt: float) -> Array:
        """The force at each deformation. The rows of `measured` are a force and a deformation."""


class KalmanDamper(KalmanTwin):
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

    PROCESS_NOISE = 3e-4  # standard deviation per step of σ0 and σ1, over their starting values
    FORCE_VARIANCE = 1e6  # N²
    FLOOR = 0.01  # the lower bound of σ0 and σ1, over their starting values

    def __init__(
        self, law: LuGre, watched: Watched | None = None, *, bounds: Bounds | None = None
    ) -> None:
        super().__init__(watched, Bounds(*(bounds or (Scales().sigma0, Scales().sigma1))))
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


class BacklashKalman(KalmanTwin):
    """A twin whose slack and two slip forces an unscented Kalman filter finds on the device.

    The filter's state is their logarithms and the watched device's stretch. The two noise levels
    are the best of a grid, on other components of the records that the networks were trained on.

    Parameters
    ----------
    network
        A network on the backlash law. The filter takes its constant law and its bounds.
    capacity
        The nominal slip force, N.
    watched
        The device that it watches in a simulation, as for `NetworkDamper`.
    wander
        The standard deviation of a slip force's logarithm after one second of its random walk.
    force_noise
        That of a measured force about the law (N), which has to cover what the law leaves out.
    """

    # Of the logarithms of the slack and the two slip forces. Their spread is that of the network's
    # training, and the slip forces wander together, as the capacity does.
    PRIOR = np.array([[0.085, 0, 0], [0, 0.074, 0.07], [0, 0.07, 0.074]])
    WANDER = np.array([[0.01, 0, 0], [0, 1, 0.9], [0, 0.9, 1]])

    def __init__(
        self,
        network: Network,
        capacity: float,
        watched: Watched | None = None,
        wander: float = 0.3,
        force_noise: float = 1e3,
    ) -> None:
        if network.law is None or network.law.step is not backlash:
            raise InputError("this filter needs a network on the backlash law, such as 'linked'")
        super().__init__(watched, network.bounds)
        ratio = network.stated(capacity) / network.capacity
        factors = np.array([ratio if n in BACKLASH.levels else 1.0 for n in BACKLASH.parameters])
        values = factors * network.law.ordered(network.baseline)
        self._fixed = values[3:]
        ends = np.log(factors[:3] * np.array([*network.law.parameters.values()])[:3].T)
        self._limits = np.column_stack([ends, [-np.inf, np.inf]])  # the stretch is free
        self._mean, self._covariance = np.append(np.log(values[:3]), 0.0), 1e-10 * np.eye(4)
        self._covariance[:3, :3] = self.PRIOR
        self._process = 1e-9 * np.eye(4)  # a second
        self._process[:3, :3] = check_positive("wander", wander) ** 2 * self.WANDER
        self._variance = check_positive("force_noise", force_noise) ** 2
        # The device's x and drag, and the twin's x, stretch and drag. No x is known yet.
        self._state = np.array([np.nan, 0, np.nan, 0, 0])

    @property
    def estimates(self) -> Array:
        """The present slack (m), and the negative and the positive slip force (N)."""
        return np.exp(self._mean[:3])

    def _advance(self, measured: Array, deformation: Array, dt: float) -> Array:
        if np.isnan(self._state[0]):  # both are at rest, wherever they start
            self._state[[0, 2]] = measured[0, 1], deformation[0]
        return _filter_backlash(
            self._fixed, self._limits, self._process * dt, self._variance,
            self._mean, self._covariance, self._state, measured, deformation, dt,
        )  # fmt: skip


_law = for_numba(backlash)


@jit()
def _backlash(logs: Array, fixed: Array, stretch: float, drag: float, v: float, dt: float) -> tuple:
    return _law(
        (stretch, drag), 0.0, v, dt, np.exp(logs[0]), np.exp(logs[1]), np.exp(logs[2]),
        fixed[0], fixed[1], fixed[2], fixed[3], fixed[4],
    )  # fmt: skip


@jit()
def _filter_backlash(
    fixed: Array, limits: Array, process: Array, variance: float, mean: Array, covariance: Array,
    state: Array, measured: Array, deformation: Array, dt: float,
) -> Array:  # fmt: skip
    force = np.empty(len(deformation))
    for i, x in enumerate(deformation):
        points, v, drag = sigma_points(mean, covariance), (measured[i, 1] - state[0]) / dt, state[1]
        for point in points:
            (point[3], state[1]), point[4] = _backlash(point, fixed, point[3], drag, v, dt)
        update(mean, covariance, points, measured[i, 0], variance, process, limits)
        own = (x - state[2]) / dt
        (state[3], state[4]), force[i] = _backlash(mean, fixed, state[3], state[4], own, dt)
        state[0], state[2] = measured[i, 1], x
    return force
