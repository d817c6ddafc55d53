"""Results of the same frame in OpenSees, kept so that a comparison needs no OpenSees."""

import numpy as np

from hybridlab.arrays import Array
from hybridlab.files import bundled
from hybridlab.mechanics.frame_design import FrameDesign

FORMAT_VERSION = 1  # of data/opensees.npz, which always ships with the code that reads it

# The frame behind the results named `wide_...`; the others are of the default design.
WIDE_FRAME = FrameDesign(
    storey_heights=(2.0, 1.8, 1.8),
    floor_masses=(40e3, 40e3, 30e3),
    beams=(FrameDesign.beams[0], *FrameDesign.beams),
    bays=3,
)


def opensees_reference() -> dict[str, Array]:
    """The inputs and results that tests/verification/opensees_reference.py wrote, in SI."""
    with np.load(bundled("data", "opensees.npz")) as file:
        return dict(file)
