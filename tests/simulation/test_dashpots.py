"""The forces that dashpots will give at the end of a step, against the equations they solve."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hybridlab as hl
from hybridlab.simulation import dashpots


@given(st.integers(1, 40), st.floats(0.05, 2.5), st.floats(-6, 0), st.integers(0, 999))
def test_the_forces_obey_their_laws_in_any_row_of_dashpots(n, exponent, log_speed, seed):
    rng = np.random.default_rng(seed)
    coupling = (np.eye(n) - np.eye(n, k=-1))[[*range(n), 0]]  # the last stands beside the first
    rows = np.array([coupling, coupling / rng.uniform(1e4, 3e4, n)])
    W, laws = 1e-3 * rows[0] @ rows[1].T, np.c_[rng.uniform(1e5, 2e6, n + 1), [exponent] * (n + 1)]
    vectors = np.zeros((5, n))
    vectors[1] = 10**log_speed * rng.normal(size=n).cumsum()
    force, speed = np.zeros(n + 1), coupling @ vectors[1]
    assert dashpots._exchange_forces(vectors, rows, W, n, laws, force, 1e-3)
    left = coupling @ (vectors[1] + 1e-3 * vectors[2])
    # Each lies between its law's forces at speeds a little either side of the one that is left.
    pushed, slack = -np.cumsum(vectors[3][::-1])[::-1], 1e-5 * np.abs(speed).max()
    total = np.r_[laws[0, 0] + laws[-1, 0], laws[1:-1, 0]]
    ends = left[:-1] - slack, left[:-1] + slack
    low, high = (total * np.sign(v) * np.abs(v) ** exponent for v in ends)
    assert np.all((low <= pushed) & (pushed <= high))


def test_fifty_storeys_that_stick_settle_and_a_failure_is_not_silent(monkeypatch):
    building = hl.ShearBuilding([2e4] * 50, 5e9, 3.0)
    record = hl.load_record("Gilroy")[600:620]
    run = hl.shake(building, record, [hl.Viscous(2e6, 0.3)] * 50)
    assert abs(run["drift"][:, -1]).max() < 1e-3 * abs(run["drift"][:, 0]).max()
    monkeypatch.setattr(dashpots, "_exchange_forces", lambda *arguments: False)
    with pytest.raises(hl.SimulationError, match="could not be solved"):
        hl.shake(building, record, [hl.Viscous(2e6, 0.3)] * 50)
