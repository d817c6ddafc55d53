"""Whether a twin was far off, by its own estimate of its error."""

import numpy as np

from hybridlab.arrays import Array

ERROR = ("N", "estimated RMS error of the force")  # the label of a twin's channel `error`
FAR_OFF = 0.06  # of the force's range. An estimate can be low, and an error of 9 % must not pass
LEAST_MOTION = 1e-3  # m: a twin that has hardly moved has no range to speak of


def verdict(name: str, deformation: Array, force: Array, error: Array) -> tuple[float, str]:
    """The estimated NRMSE (%), and a sentence if the twin may have been far off.

    A force that is too large flatters its own NRMSE, so the judgement is against the range that
    remains once the error is taken off.
    """
    rms, span = float(np.sqrt(np.mean(error**2))), float(np.ptp(force))
    nrmse, sure = 100 * rms / span if span else 0.0, np.max(force - error) - np.min(force + error)
    if np.ptp(deformation) < LEAST_MOTION or rms <= FAR_OFF * max(sure, 0):
        return nrmse, ""
    return nrmse, (
        f"{name} may be far off: its estimated error is {nrmse:.0f} % of its force's range"
    )
