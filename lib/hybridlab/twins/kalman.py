"""The network's rival for the live link: parameter identification by a Kalman filter."""

import math
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np
import xarray as xr

from hybridlab.arrays import Array
from hybridlab.jit import jit
from hybridlab.mechanics.lugre import LuGre, lugre_step
from hybridlab.simulation.substructure import Bounds
from hybridlab.twins.architecture import Scales
from hybridlab.twins.watching import MEASURED, Watched, reader, watched_columns

PROCESS_NOISE = 3e-4  # standard deviation per step of σ0 and σ1, over their starting values
PROCESS_VARIANCE = PROCESS_NOISE**2
FORCE_VARIANCE = 1e6  # N²
FLOOR = 0.01  # the lower bound of σ0 and σ1, over their starting values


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
        `NetworkDamper` does. List that device first in a simulation.
    ceilings
        `bounds` in the form of release 0.1.0.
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

    def __init__(
        self,
        law: LuGre,
        watched: Watched,
        ceilings: Scales | None = None,
        *,
        bounds: Bounds | None = None,
    ) -> None:
        scales = ceilings or Scales()
        self._law, self.watched = tuple(map(float, law)), watched
        self.bounds = Bounds(*(bounds or (scales.sigma0, scales.sigma1)))
        self._read: Callable[[], Array] | None = None
        self._highest = np.divide(self.bounds, self._law[:2])
        self._mean, self._covariance = np.ones(2), PROCESS_VARIANCE * np.eye(2)
        self._state = np.zeros(4)  # x and z of the watched device, and of this one

    @property
    def sigmas(self) -> Array:
        """The present estimates of σ0 (N/m) and σ1 (N s/m)."""
        return self._mean * self._law[:2]

    def step(self, deformation: Array, dt: float) -> float:
        """Advance by `dt` (s) to `deformation` (m, an array of one); return the force (N)."""
        self._read = self._read or reader(MEASURED[:2], self.watched)
        force, x = self._read()
        return _step(
            self._law, self._highest, self._mean, self._covariance, self._state,
            force, x, deformation[0], dt,
        )  # fmt: skip


def kalman_force(law: LuGre, measured: xr.Dataset, deformation: Array) -> Array:
    """The filter's force for a deformation history, while the device gives `measured`."""
    device, dt = SimpleNamespace(), float(measured["time"][1] - measured["time"][0])
    damper, force = KalmanDamper(law, device), np.empty(len(deformation))
    for i, readings in enumerate(watched_columns(MEASURED[:2], measured, len(deformation))):
        device.readings = readings
        force[i] = damper.step(deformation[i : i + 1], dt)
    return force


@jit()
def _step(
    packed: tuple,
    highest: Array,
    mean: Array,
    covariance: Array,
    state: Array,
    measured_force: float,
    measured_x: float,
    x: float,
    dt: float,
) -> float:
    law, speed = LuGre(*packed), (measured_x - state[0]) / dt
    # Four sigma points of equal weight, along the columns of the covariance's Cholesky factor.
    a = math.sqrt(covariance[0, 0] + PROCESS_VARIANCE)
    b = covariance[0, 1] / a
    c = math.sqrt(max(covariance[1, 1] + PROCESS_VARIANCE - b**2, 0.0))
    offsets = math.sqrt(2) * np.array([[a, b], [-a, -b], [0.0, c], [0.0, -c]])
    points, forces = np.minimum(np.maximum(mean + offsets, FLOOR), highest), np.empty(4)
    for i in range(4):
        sigma0, sigma1 = points[i, 0] * law.sigma0, points[i, 1] * law.sigma1
        forces[i] = lugre_step(law, sigma0, sigma1, state[1], speed, dt)[1]

    centre, expected = points.sum(axis=0) / 4, forces.mean()
    points -= centre
    forces -= expected
    variance = (forces**2).mean() + FORCE_VARIANCE
    gain = (points.T * forces).sum(axis=1) / (4 * variance)
    mean[:] = np.minimum(np.maximum(centre + gain * (measured_force - expected), FLOOR), highest)
    for i in range(2):
        for j in range(2):
            covariance[i, j] = (points[:, i] * points[:, j]).mean() - gain[i] * gain[j] * variance

    sigma0, sigma1 = mean[0] * law.sigma0, mean[1] * law.sigma1
    state[1] = lugre_step(law, sigma0, sigma1, state[1], speed, dt)[0]
    state[3], force = lugre_step(law, sigma0, sigma1, state[3], (x - state[2]) / dt, dt)
    state[0], state[2] = measured_x, x
    return force
