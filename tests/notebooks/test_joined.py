"""The stored runs of the joined study and of the fragility curves, and how they are scored."""

import math

import numpy as np
import pandas as pd
import pytest

import fragility_runs
import hybridlab as hl
from joined_study import Study, stored

STUDY = Study()


def test_a_stopped_test_is_a_bound_that_the_finished_test_respects():
    whole, tripped = (STUDY.outcome(2.5, 18, rig) for rig in ("ideal", "limited"))
    assert tripped["note"] == "interlock"
    assert tripped["at_least"] < whole["result"]
    collapsed = STUDY.outcome(5, 13)
    assert collapsed == {"at_least": pytest.approx(math.log(10), abs=0.01), "note": "collapse"}


@pytest.mark.parametrize("second", ["twin", "linked network", "constant LuGre"])
def test_a_stored_boundary_is_where_the_drift_meets_the_limit(second):
    row = stored("boundaries").query("second == @second").iloc[-1]
    case = {"second": second, "seed": int(row.seed), "strength": row.strength}
    drift = STUDY.drift(row.intensity, row.capacity_kN, **case)
    assert drift == pytest.approx(STUDY.drift_limit_percent, rel=0.005)


def test_the_dense_sweep_puts_the_boundary_where_root_finding_does():
    dense, found = stored("sweep"), stored("boundaries")
    found = found.query("second == 'network' and seed == 0 and strength == 1")
    assert len(found) == 3
    for row in found.itertuples():
        line = dense[dense.capacity_kN == row.capacity_kN]
        assert np.interp(row.intensity, line.intensity, line.drift) == pytest.approx(2, rel=0.01)


def test_the_truth_and_bisection_find_a_boundary_that_is_known():
    """With a drift of 18 intensity / capacity, the failed share is the area of a trapezium."""
    dense = stored("sweep").eval("drift = 18 * intensity / capacity_kN")
    truth, asked = STUDY.truth(dense), []
    assert truth.mean() == pytest.approx((5 - 2) / 4.5, abs=0.002)

    def experiment(intensity, capacity_kN):
        asked.append(intensity)
        return {"result": math.log(18 * intensity / capacity_kN)}

    assert (STUDY.bisect(experiment) != truth).mean() < 0.003
    assert len(asked) == STUDY.tests


def test_every_stored_design_cost_the_same():
    counts = stored("scores").groupby(["rig", "design"]).tests.agg(["size", "min", "max"])
    assert counts.to_numpy().tolist() == [[STUDY.seeds, STUDY.tests, STUDY.tests]] * 6


def test_the_survivors_mean_falls_where_the_fragility_rises():
    records = ["RSN829a", "RSN1086a", "RSN767a", "RSN828a", "RSN752a"]
    drift = fragility_runs.stored_drifts(records).sel(dampers="without")
    assert drift.mean("record").sel(intensity=[2, 3]).diff("intensity") < 0
    fit = hl.fragility(drift.intensity, demand=drift, limit=4)
    assert pd.Series(fit.failures).is_monotonic_increasing


def test_fragility_with_too_few_failures_says_so_and_draws_the_rest(run_notebook):
    run = run_notebook("studies/fragility", intensities=[0.5, 0.75, 1], drift_limits_percent=[1])
    assert "Collapse, at 10 %, with dampers: no run failed" in run.printed
    assert len(run.variables["rows"]) == 2


def test_one_record_at_another_rate_gives_its_drifts_and_no_curve(run_notebook):
    run = run_notebook("studies/fragility", records=["RSN767a"], intensities=[1], steps_per_s=512)
    stored = fragility_runs.stored_drifts(["RSN767a"], [1])
    assert run.variables["drift"].values == pytest.approx(stored.values, rel=0.05)
    assert run.variables["rows"] == []
