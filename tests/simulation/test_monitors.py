import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from hybridlab import InputError
from hybridlab.simulation.metrics import deviation, equivalent_delay, tracking

DT = 1e-3
T = np.arange(4000) * DT


@given(st.floats(-0.02, 0.02), st.floats(1, 15), st.floats(0, 3))
def test_a_shift_is_found_between_samples_whatever_the_residual_drift(delay, hertz, drift):
    def motion(t):
        return np.sin(2 * np.pi * hertz * t) + drift * np.tanh(t - 2)

    assert equivalent_delay(motion(T), motion(T - delay), DT) == pytest.approx(delay, abs=2e-5)


def test_the_errors_of_a_late_sine():
    errors = deviation(np.sin(2 * np.pi * T), np.sin(2 * np.pi * (T - 0.01)))
    assert errors == pytest.approx([200 * np.sin(np.pi * 0.01)] * 2, rel=1e-4)
    assert deviation([3, 4], [3, 5]) == pytest.approx((20, 25))
    assert deviation([[3], [4]], [[3], [5]]) == pytest.approx((20, 25))  # a part's own force


def test_what_cannot_be_compared_is_named():
    with pytest.raises(InputError, match="3 values"):
        deviation([1, 2], [1, 2, 3])
    with pytest.raises(InputError, match="zero throughout"):
        deviation([0, 0], [1, 2])
    with pytest.raises(InputError, match="do not line up"):
        equivalent_delay(np.sin(T), np.sin(T - 0.5), DT)
    with pytest.raises(InputError, match="no part 'rig'"):
        tracking(xr.Dataset(), "rig")
