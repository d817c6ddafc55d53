import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hybridlab.compendium.differences import paired


@pytest.mark.parametrize("seed", range(8))
def test_it_is_students_paired_test_and_repeated_runs_add_no_certainty(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.normal([[1.5], [0]], 1, (2, 5))
    records = pd.Index(np.arange(5), name="record")
    found = paired(*(pd.Series(each, records).repeat(3) for each in (first, second)), "record")
    expected = stats.ttest_rel(first, second)
    assert found.mean / found.error == pytest.approx(expected.statistic)
    assert found.is_clear == (expected.pvalue < 0.05)


def test_one_unit_has_no_standard_error():
    errors = pd.Series([1.0, 2.0], pd.Index(["Kobe", "Kobe"], name="record"))
    assert str(paired(2 * errors, errors, "record")) == "1.50, with no standard error"
