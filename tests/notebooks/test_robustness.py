"""The stored reruns belong to the scorecard that quotes them."""

import pandas as pd
import pytest

from hybridlab.files import checkout
from robustness_runs import ASSUMPTIONS, settings, stored_runs


@pytest.mark.parametrize(("notebook", "records"), ASSUMPTIONS)
def test_the_first_of_the_reruns_is_the_reference_run(notebook, records):
    case = "notebook == @notebook and records == @records"
    scores = pd.read_csv(checkout() / "figures/scorecard.csv").fillna({"records": "bundled"})
    scores = scores.query(f"{case} and evidence == 'emulated'")
    assert len(scores)
    for varied in ("seed", "assumption"):
        runs = stored_runs().query(f"{case} and varied == @varied")
        assert list(runs.quantity) == list(scores.quantity)
        assert set(runs.runs) == {len(list(settings(notebook, records, varied)))}
        assert [agreed[0] for agreed in runs.agreed] == [agrees[0] for agrees in scores.agrees]
        first = [ours[0] for ours in runs.ours]
        assert first == pytest.approx(scores.ours.astype(float), rel=0.06, abs=0.005)  # as rounded
