"""The studies of the networks, away from their defaults."""

import pytest

import hybridlab as hl


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("live_link", {"capacity_factors": []}),
        ("live_link", {"slack_factors": [0.005]}),
        ("live_link", {"drift_factor": 0.0}),
        ("live_link", {"delays_ms": [-5.0]}),
        ("journal", {"window": "all"}),
        ("journal", {"seeds": 0}),
        ("own_twin", {"tested_kN": [5.0]}),
    ],
    ids=str,
)
def test_impossible_values_are_refused_by_name(run_notebook, name, parameters):
    with pytest.raises(hl.InputError, match=next(iter(parameters))):
        run_notebook(f"studies/{name}", **parameters)
