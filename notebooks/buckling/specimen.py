"""The plate and its load ramp, from the parameters that the paper's notebooks share."""

import hybridlab as hl
from hybridlab.compendium.report import require
from hybridlab.units import MM, MPA

PLATE = "modulus_MPa length_mm width_mm thickness_mm"
PAPERS_RAMP = 2000.0  # N


def specimen(
    modulus_mpa: float, length_mm: float, width_mm: float, thickness_mm: float
) -> hl.Plate:
    require(thickness_mm < length_mm, "thickness_mm must be less than length_mm")
    return hl.Plate(length_mm * MM, width_mm * MM, thickness_mm * MM, modulus_mpa * MPA)


def ramp_end(load: float, plate: hl.Plate) -> float:
    """The `load` (N). The paper's ramp suits its own plate, so it is scaled to suit another."""
    if load != PAPERS_RAMP or plate == hl.Plate():
        return load
    scaled = float(f"{load * hl.newmark_load(0, 0, plate) / hl.newmark_load(0, 0):.3g}")
    print(f"For this plate the ramp ends at {scaled:g} N. Set load_N to choose another.")
    return scaled
