"""Our frame against the stored results of the same frame in OpenSees."""

import numpy as np
import pytest

from hybridlab.experiments.earthquake import ground_motion, shake_frame
from hybridlab.files import bundled
from hybridlab.laboratory.records.catalogue import load_record
from hybridlab.mechanics.frame import Frame
from hybridlab.mechanics.frame_design import FrameDesign
from hybridlab.mechanics.statics import cyclic_stress, moment_curvature, pushover
from hybridlab.simulation.metrics import force_errors

OPENSEES, DESIGN = dict(np.load(bundled("data", "opensees.npz"))), FrameDesign()
THREE_BAYS = FrameDesign(
    (2.0, 1.8, 1.8), floor_masses=(40e3, 40e3, 30e3), beams=(DESIGN.beams[0], *DESIGN.beams), bays=3
)


def assert_follows(ours, theirs, share):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=share * np.abs(theirs).max())


@pytest.mark.parametrize(("index", "name"), list(enumerate(["cover", "core", "steel"])))
def test_materials_under_cyclic_strain(index, name):
    strains = OPENSEES["steel_strain" if name == "steel" else "concrete_strain"]
    assert_follows(
        cyclic_stress(DESIGN.materials()[index], strains), OPENSEES[f"{name}_stress"], 1e-9
    )


def test_moment_curvature():
    loading = OPENSEES["axial_force"], OPENSEES["curvature"]
    moments = moment_curvature(DESIGN.column, DESIGN.materials(), *loading)
    assert_follows(moments, OPENSEES["moment"], 1e-3)


@pytest.mark.parametrize(("design", "prefix"), [(DESIGN, ""), (THREE_BAYS, "wide_")])
def test_periods_and_pushover(design, prefix):
    np.testing.assert_allclose(Frame(design).periods, OPENSEES[f"{prefix}periods"], rtol=1e-3)
    shears = pushover(design, OPENSEES["pushover_roof"])
    assert_follows(shears, OPENSEES[f"{prefix}pushover_shear"], 0.01)


@pytest.mark.parametrize("name", OPENSEES["records"].tolist())
def test_an_earthquake_that_yields_the_frame(name):
    run = shake_frame(ground_motion(load_record(name)))
    assert (
        force_errors(OPENSEES[f"{name}_roof"], run["sway"][:: int(OPENSEES["stride"]), -1]).nrmse
        < 1
    )
    peaks = [float(abs(run[f"frame_{hinge}_curvature"]).max()) for hinge in ("column", "beam")]
    np.testing.assert_allclose(peaks, OPENSEES[f"{name}_curvatures"], rtol=0.05)
    # Priestley's yield curvatures: 2.1 εy / h for a column, and 1.7 εy / h for a beam.
    steel = DESIGN.materials()[2]
    depths = np.array([DESIGN.column.depth, DESIGN.beams[0].depth])
    assert (peaks > 1.5 * np.array([2.1, 1.7]) * steel.yield_stress / steel.modulus / depths).all()
