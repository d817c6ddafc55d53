"""The linked network's rival: a Kalman filter on the same law, free to update the same three."""

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_positive
from hybridlab.jit import jit
from hybridlab.mechanics.backends import for_numba
from hybridlab.mechanics.backlash import BACKLASH, backlash
from hybridlab.twins.kalman import KalmanTwin, sigma_points, update
from hybridlab.twins.link import Watched
from hybridlab.twins.network import Network

_law = for_numba(backlash)
_kernel = jit("hybridlab.twins.kalman", "hybridlab.mechanics.backlash")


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


@_kernel
def _backlash(logs: Array, fixed: Array, stretch: float, drag: float, v: float, dt: float) -> tuple:
    return _law(
        (stretch, drag), 0.0, v, dt, np.exp(logs[0]), np.exp(logs[1]), np.exp(logs[2]),
        fixed[0], fixed[1], fixed[2], fixed[3], fixed[4],
    )  # fmt: skip


@_kernel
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
