import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigh

import hybridlab as hl

USUAL = {"masses": [2e4, 2e4], "stiffnesses": 2e7, "heights": 3.0}


@given(st.integers(1, 12), st.floats(0, 0.2))
def test_equal_storeys_have_the_textbook_periods_and_the_damping_asked_for(n, ratio):
    building = hl.ShearBuilding([2e4] * n, 2e7, 3.0, ratio)
    omega = 2 * np.sqrt(1e3) * np.sin((2 * np.arange(n) + 1) * np.pi / (4 * n + 2))
    np.testing.assert_allclose(building.periods, 2 * np.pi / omega)
    modes = eigh(building.stiffness, building.mass)[1]
    ratios = np.diag(modes.T @ building.damping @ modes) / (2 * omega)
    np.testing.assert_allclose(ratios[:2], ratio, atol=1e-12)


def test_a_storey_traces_the_bilinear_loop_and_its_neighbour_stays_linear():
    storeys = hl.ShearBuilding(**USUAL, yield_forces=[2e5, None], hardening=0.1).substructure()
    storeys.trial(np.array([0.2, 0.2]), 0.1)  # leaves no trace
    for drift, shear in [(0.005, 1e5), (0.03, 2.4e5), (0.01, -1.6e5), (-0.03, -2.4e5), (0, 1.8e5)]:
        force = storeys.step(np.array([drift, 2 * drift]), 0.1)
        np.testing.assert_allclose([force.sum(), force[1]], [shear, 2e7 * drift], atol=1e-6)


@pytest.mark.parametrize(
    "wrong",
    [
        {"masses": []},
        {"masses": [2e4, -1]},
        {"masses": "heavy"},
        {"stiffnesses": [2e7] * 3},
        {"heights": 3000},
        {"damping_ratio": 5},
        {"yield_forces": [1e5, np.nan]},
        {"collapse_drift": 10},
    ],
    ids=str,
)
def test_bad_input_is_named(wrong):
    with pytest.raises(hl.InputError, match=next(iter(wrong))):
        hl.ShearBuilding(**USUAL | wrong)


@pytest.mark.parametrize("slip", [{"masses": [20, 20]}, {"stiffnesses": 20}, {"yield_forces": 200}])
def test_a_slip_of_units_is_warned_of(slip):
    with pytest.warns(UserWarning, match="slip of units"):
        hl.ShearBuilding(**USUAL | slip)
