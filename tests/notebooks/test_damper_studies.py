from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import damper_studies_folds as folds
import hybridlab as hl
import stored_cases
from hybridlab.files import bundled
from hybridlab.laboratory.brfd import EARTHQUAKES
from hybridlab.rigs.dampers.measurement import DamperTest

DT = 1 / 1024
START = bundled("data", "measured-start.json")


@pytest.fixture
def tests():
    """Made-up tests under the laboratory's names."""
    made = {}
    for i, name in enumerate([*EARTHQUAKES, "1Hz36lbtension1amplitude"]):
        x = 0.01 * np.sin((4 + i) * DT * np.arange(2000))
        made[name] = DamperTest(name, DT, x, 500 + 1e6 * x, 500 + np.outer(x, [4e4, -4e4]))
    return made


@pytest.mark.parametrize(("fold", "kept"), [("KocaeliDBE", 4), ("ImperialValley", 3)])
def test_no_fit_meets_what_its_fold_leaves_out(fold, kept, tests, monkeypatch):
    met = []

    def fit(*arguments):
        met.extend([test.name for test in each] for each in arguments if isinstance(each, list))
        return hl.load_damper("measured")

    fits = ["fit_loops", "fit_ensemble", "fit_measured"]
    for name in [*fits, "tune_on_tests", "train_on_fold"]:
        monkeypatch.setattr(folds, name, fit)
    monkeypatch.setattr(hl, "fit_damper", fit)
    list(folds.fit_fold(tests, fold))
    assert [len(names) for names in met] == [kept] * 6
    assert not any(name.startswith(fold) for names in met for name in names)


def test_the_network_that_every_fold_starts_from_has_met_only_sines():
    for network in (hl.load_network(START), hl.load_network("sines")):
        assert all("Hz" in name for name in network.training["fitted_to"])


@pytest.mark.parametrize("network", [False, True])
def test_a_prediction_sees_only_the_first_force_and_the_past_deformation(network, tests):
    drum, name = hl.load_damper("measured"), "KocaeliDBE"
    model, test = (hl.load_network(START), drum) if network else drum, tests[name]
    force, later = folds.predict(model, tests, name), np.arange(2000) >= 1000
    tests[name] = replace(
        test,
        deformation=test.deformation + 2e-3 * later,
        force=np.append(test.force[0], -test.force[1:]),
    )
    changed = folds.predict(model, tests, name)
    np.testing.assert_array_equal(changed[~later], force[~later])
    assert np.abs(changed - force).max() > 1e3
    assert np.abs(folds.predict(model, tests, name, first_force=-500.0) - changed).max() > 1e3


class Case(NamedTuple):
    record: str
    seed: int


def test_stored_cases_are_read_and_rechecked_and_the_rest_are_run(tmp_path, monkeypatch):
    monkeypatch.setattr(stored_cases, "bundled", lambda *parts: tmp_path / parts[-1])
    ran, cases = [], [Case("Kobe", seed) for seed in range(4)]

    def run(case, gain=1):
        ran.append(case.seed)
        return pd.DataFrame({"error": [gain * (1 + case.seed)]}, pd.Index(["a"], name="model"))

    stored_cases.rebuild(tmp_path / "runs.csv", cases[1:], run)
    ran.clear()
    assert stored_cases.results("runs.csv", cases, run).error.tolist() == [1, 2, 3, 4]
    assert ran == [1, 0]
    changed = stored_cases.results("runs.csv", cases, lambda case: run(case, gain=2))
    assert changed.error.tolist() == [2, 4, 6, 8]
