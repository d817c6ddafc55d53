"""Rebuild data/opensees.npz. It needs OpenSeesPy, and takes about half a minute."""

import numpy as np
import opensees_model as opensees
from test_opensees import THREE_BAYS
from tqdm import tqdm

from hybridlab.experiments.earthquake import DT, ground_motion
from hybridlab.files import atomic_write, bundled
from hybridlab.laboratory.records.catalogue import load_record
from hybridlab.mechanics.frame_design import FrameDesign

RECORDS = ("RSN829a", "RSN1086a", "RSN828a")
STRIDE = 16  # every 16th step is kept; the peaks are of all steps
AXIAL_FORCE = -60e3  # the first-storey column's gravity load, N


def cycles(peaks, steps):
    corners = np.arange(len(peaks) + 1)
    return np.interp(np.arange(1, steps * len(peaks) + 1) / steps, corners, [0, *peaks])


design = FrameDesign()
concrete_strain = cycles(
    np.array([-1, 0.5, -2.5, -0.5, -4, 1, -8, -3, -16, -5, -40, -30]) / 1e3, 150
)
steel_strain = cycles(np.array([1, -1, 5, -4, 12, 8, 16, -10, 25, -15, 5]) / 1e3, 40)
curvature = cycles([0.01, -0.01, 0.04, -0.04, 0.1, -0.1, 0.2, -0.2, 0.0], 80)
# Past the earthquakes' peaks. Further on the hinges snap back, and the path is not unique.
roof = np.linspace(0, 0.12, 241)[1:]
results = {
    "opensees_version": opensees.ops.version(),
    "concrete_strain": concrete_strain,
    "cover_stress": opensees.material_stress(design, opensees.COVER, concrete_strain),
    "core_stress": opensees.material_stress(design, opensees.CORE, concrete_strain),
    "steel_strain": steel_strain,
    "steel_stress": opensees.material_stress(design, opensees.STEEL, steel_strain),
    "axial_force": AXIAL_FORCE,
    "curvature": curvature,
    "moment": opensees.section_moment(design, AXIAL_FORCE, curvature),
    "periods": opensees.OpenSeesFrame(design).periods,
    "pushover_roof": roof,
    "pushover_shear": opensees.OpenSeesFrame(design).pushover(roof),
    "records": RECORDS,
    "stride": STRIDE,
}

frame = opensees.OpenSeesFrame(THREE_BAYS)
results |= {"wide_periods": frame.periods, "wide_pushover_shear": frame.pushover(roof)}

for name in tqdm(RECORDS, unit="record"):
    ground = ground_motion(load_record(name))
    sway, column, beam = opensees.OpenSeesFrame(design).shake(ground.values, DT)
    results[f"{name}_roof"] = np.append(0, sway)[::STRIDE].astype(np.float32)
    results[f"{name}_curvatures"] = np.abs([column, beam]).max(axis=1)

with atomic_write(bundled("data", "opensees.npz")) as draft:
    np.savez_compressed(draft, **results)
