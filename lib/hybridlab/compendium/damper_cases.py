"""When a test of the damper leaves the paper's case, the device's limits or the training."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from hybridlab.experiments.device_tests import CAPACITIES
from hybridlab.experiments.earthquake import DT
from hybridlab.laboratory.records.catalogue import ORIGINALS
from hybridlab.rigs.actuator import Actuator
from hybridlab.twins.network import Network
from hybridlab.units import KN, MM

# The limits of the real damper's rig, which are the emulated actuator's defaults.
STROKE, SPEED = Actuator.stroke or np.inf, Actuator.speed or np.inf
# The shipped networks' earthquakes peak above 110 mm/s, and their variations at a fifth of that.
SLOWEST_TRAINING = 20 * MM  # per second


def is_stand_in(record: str, records: str) -> bool:
    """Whether another station's record takes the place of the one that is named."""
    return records == "bundled" and record in ORIGINALS


def implausible(capacity: float, sds_g: float = 1.0, sd1_g: float = 0.6) -> list[str]:
    """The assumed parameters that have left what the paper may have used, and so end its case.

    The capacity (N) must lie among those of the authors' journal paper, and the design spectrum
    within a factor of 1.5 of ours.
    """
    plausible = {
        "capacity_kN": min(CAPACITIES) <= capacity <= max(CAPACITIES),
        "sds_g": 1 / 1.5 <= sds_g / 1.0 <= 1.5,
        "sd1_g": 1 / 1.5 <= sd1_g / 0.6 <= 1.5,
    }
    return [name for name, holds in plausible.items() if not holds]


def beyond_training(capacity: float, trained: Sequence[float] = CAPACITIES) -> list[str]:
    """A sentence if the capacity (N) lies outside those at which a network was `trained`."""
    if 0.99 * min(trained) <= capacity <= 1.01 * max(trained):
        return []
    span = " to ".join(f"{each / KN:.3g}" for each in sorted({min(trained), max(trained)}))
    return [f"The network was trained at {span} kN, so at {capacity / KN:g} kN it extrapolates."]


def beyond_rig(subject: str, peak: float, speed: float) -> list[str]:
    """A sentence for a `peak` (m) beyond the real rig's stroke, and one for a `speed` (m/s)."""
    too_far = f"{peak / MM:.1f} mm, beyond the device's stroke of ±{STROKE / MM:g} mm"
    too_fast = f"{speed / MM:.0f} mm/s, beyond the rig's top speed of {SPEED / MM:g} mm/s"
    return [
        f"{subject} reaches {excess}: no laboratory test backs the models there."
        for excess, is_beyond in ((too_far, peak > STROKE), (too_fast, speed > SPEED))
        if is_beyond
    ]


def cautions(network: Network, capacity: float, motions: Mapping[str, ArrayLike]) -> list[str]:
    """A sentence for each way in which a test leaves the device's limits or the network's training.

    `motions` are deformations (m) on the controller's clock, by the subject of their sentences.
    """
    sentences = beyond_training(capacity, network.training.get("capacities", [network.capacity]))
    for subject, motion in motions.items():
        peak, speed = np.abs(motion).max(), np.abs(np.diff(motion)).max() / DT
        sentences += beyond_rig(subject, peak, speed)
        if speed < SLOWEST_TRAINING:
            sentences.append(
                f"{subject} peaks at {speed / MM:.2g} mm/s, which is slower than the earthquakes "
                "that the shipped networks were trained on."
            )
    return sentences
