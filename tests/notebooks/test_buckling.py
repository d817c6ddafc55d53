"""The buckling paper's notebooks, and the two studies that follow it, away from their defaults."""

import json
from contextlib import redirect_stdout
from io import StringIO

import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr

import hybridlab as hl
from hybridlab.files import bundled

CAMPAIGN, PLATE_TESTS = "buckling/campaign", "buckling/plate_tests"
PROTOTYPE, RIG = "buckling/prototype", "buckling/rig"
FEWER, MEMBERS = "studies/fewer_specimens", "studies/members"


def quantities(run):
    return [line.split(": theirs")[0] for line in run.verdicts]


@pytest.fixture
def formula_rig(monkeypatch):
    """The exact load in place of the hybrid simulations, which it matches within a percent."""

    def plate_test(k1, k2, **settings):
        return xr.Dataset({"critical_load": hl.exact_load(k1, k2), "buckled": True})

    monkeypatch.setattr(hl, "plate_test", plate_test)
    monkeypatch.setattr(hl, "emulator_load", lambda **settings: hl.exact_load)


def test_a_lower_threshold_gets_its_own_numbers_and_no_verdict(run_notebook):
    run = run_notebook(CAMPAIGN, y_adm_N=1000.0, total_tests=16)
    assert not run.variables["tests"].failed[:10].any()  # Fig. 6a has no failed test
    assert run.verdicts == []
    assert "ours 32932, reference run 98995" in run.printed
    assert "Misclassified: " in run.printed
    assert "threshold 1000 N" in run.words


@pytest.mark.parametrize("seed", range(2))
def test_the_campaign_at_drawn_settings(run_notebook, formula_rig, seed):
    rng = np.random.default_rng(seed)
    ranges = 10 ** rng.uniform([3, 5.5], [5, 7], (2, 2))
    run = run_notebook(
        CAMPAIGN,
        y_adm_N=rng.uniform(700, 1500),
        k1_range_Nmm=ranges[0].tolist(),
        k2_range_Nmm=ranges[1].tolist(),
        initial_tests=int(rng.integers(2, 8)),
        total_tests=int(rng.integers(8, 13)),
        design=str(rng.choice(["sobol", "lhs"])),
        trend=str(rng.choice(["constant", "linear", "quadratic"])),
        kernel=str(rng.choice(["matern32", "gaussian"])),
        estimation=str(rng.choice(["likelihood", "leave-one-out"])),
        seed=seed,
    )
    assert run.verdicts == []


def test_a_narrowed_box_holds_its_sections(run_notebook, formula_rig):
    run = run_notebook(CAMPAIGN, k1_range_Nmm=[5e4, 2e5], total_tests=12)
    assert "section_k1_Nmm = 500000 is outside k1_range_Nmm" in run.printed
    assert "$K_1$ = 125000" in run.words
    assert run.warnings == []
    # Fig. 8a is still the paper's section, so the formula's answer on it keeps its verdict.
    assert quantities(run) == ["Fig. 8: Newmark's K1 at the boundary, N·mm/rad"]
    assert "agrees" in run.verdicts[0]


@pytest.mark.parametrize(
    ("settings", "outcome"),
    [
        ({"y_adm_N": 1700.0, "total_tests": 10}, "fails"),
        ({"k1_range_Nmm": [4e5, 1e6], "k2_range_Nmm": [5e5, 1e6], "total_tests": 11}, "is safe"),
    ],
)
def test_a_box_with_no_boundary_says_so(run_notebook, formula_rig, settings, outcome):
    run = run_notebook(CAMPAIGN, **settings)
    assert "no boundary" in run.printed
    assert f"every plate {outcome}" in run.printed
    assert "accurate classifier: ours none" in run.printed
    assert run.verdicts == []


def verdict_on_the_choice_of_tests(seed):
    """What the campaign prints about Eq. 9 at this seed, and what nbval compares that with."""
    cells = json.loads(bundled("notebooks", f"{CAMPAIGN}.ipynb").read_bytes())["cells"]
    variables = {}
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        with redirect_stdout(StringIO()) as printed:
            exec("".join(cell["source"]), variables)
        if "parameters" in cell["metadata"].get("tags", ()):
            variables["seed"] = seed
        if "report" in variables:
            variables["report"].changed = {}  # as if this seed were that of the reference run
        if cell["id"] == "near-boundary":
            return printed.getvalue(), "".join(cell["outputs"][0]["text"])
    raise AssertionError("the notebook has no verdict on the choice of tests")


@pytest.mark.parametrize("seed", range(8))
def test_nbval_notices_a_random_choice_in_place_of_eq_9(formula_rig, monkeypatch, seed):
    rng, ask_batch = np.random.default_rng(seed), hl.Campaign.ask_batch

    def at_random(campaign, count):
        if len(campaign) < 10:
            return ask_batch(campaign, count)
        return [dict(zip(campaign.inputs, rng.choice(campaign.population), strict=True))]

    monkeypatch.setattr(hl.Campaign, "ask_batch", at_random)
    with plt.rc_context():
        printed, stored = verdict_on_the_choice_of_tests(seed)
    assert printed == stored.replace("True", "False") != stored


@pytest.mark.parametrize("seed", [1, 2])
def test_a_sound_campaign_on_another_path_prints_the_stored_verdict(formula_rig, seed):
    with plt.rc_context():
        printed, stored = verdict_on_the_choice_of_tests(seed)
    assert printed == stored


@pytest.mark.parametrize("seed", range(3))
def test_the_plate_tests_at_drawn_settings(run_notebook, seed):
    rng = np.random.default_rng(seed)
    k1, k2 = (10 ** rng.uniform(3, 7, (2, 1 + 3 * seed))).tolist()
    run = run_notebook(
        PLATE_TESTS,
        repeated_Nmm=(10 ** rng.uniform(3, 7, 2)).tolist(),
        k1_Nmm=k1,
        k2_Nmm=k2,
        load_N=rng.uniform(1000, 4000),
        ramp_s=rng.uniform(2, 8),
        bow_mm=10 ** rng.uniform(-2, 0),
        scatter_percent=rng.uniform(0, 5),
    )
    assert run.verdicts == []
    assert run.printed.count("(emulated); Newmark") == len(k1)


def test_a_large_bow_has_no_plateau(run_notebook):
    run = run_notebook(PLATE_TESTS, bow_mm=3.0)
    assert "In 6 of the 6 tests the force reaches no plateau" in run.printed
    assert run.verdicts == []


def test_another_seed_is_still_the_papers_case(run_notebook):
    run = run_notebook(PLATE_TESTS, seed=7)
    assert quantities(run) == ["Fig. 5: plateau over Newmark's load, furthest test"]


@pytest.mark.parametrize(
    ("name", "judged"),
    [
        ("modulus_MPa", ["Area", "Second", "Pinned effective", "Fixed effective"]),
        ("length_mm", ["Area", "Second"]),
        ("thickness_mm", ["Pinned effective", "Fixed effective"]),
    ],
)
def test_a_formula_keeps_its_verdict_unless_the_change_touches_it(run_notebook, name, judged):
    rng = np.random.default_rng(len(name))
    usual = {"modulus_MPa": 69500, "length_mm": 460, "thickness_mm": 2}[name]
    soft, stiff = 10 ** rng.uniform([0, 5], [5, 10])
    run = run_notebook(
        PROTOTYPE, **{name: usual * 4 ** rng.uniform(-1, 1)}, soft_Nmm=soft, stiff_Nmm=stiff
    )
    assert len(run.verdicts) == len(judged)
    for line, start in zip(run.verdicts, judged, strict=True):
        assert line.startswith(start)
        assert "agrees" in line


@pytest.mark.parametrize("seed", range(3))
def test_the_rig_at_drawn_settings(run_notebook, seed):
    ramp, scale = np.random.default_rng(seed).integers([2, 60], [30, 200]).tolist()
    run = run_notebook(RIG, ramp_s=ramp, time_scale=scale)
    assert f"ours {ramp * scale}, reference run 500" in run.printed
    assert run.verdicts == []


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        ({"y_adm_N": 300.0, "storeys": 3, "bays": 80}, "no boundary"),
        ({"rail_width_mm": 1e6, "storeys": 1, "bays": 1}, "No member lies inside"),
    ],
)
def test_a_wall_with_nothing_to_judge(run_notebook, formula_rig, settings, sentence):
    assert sentence in run_notebook(MEMBERS, total_tests=10, **settings).printed


@pytest.mark.parametrize(
    ("notebook", "name", "value"),
    [
        (CAMPAIGN, "y_adm_N", 0),
        (CAMPAIGN, "y_adm_N", [1000.0, 1200.0]),
        (CAMPAIGN, "k1_range_Nmm", [0, 1e6]),
        (CAMPAIGN, "k2_range_Nmm", [1e6, 1e4]),
        (CAMPAIGN, "k2_range_Nmm", [1e6]),
        (CAMPAIGN, "total_tests", 8),
        (CAMPAIGN, "initial_tests", 2.5),
        (CAMPAIGN, "section_k1_Nmm", -1.0),
        (CAMPAIGN, "kernel", "matern"),
        (CAMPAIGN, "load_N", 1500.0),
        (CAMPAIGN, "ramp_s", 0.1),
        (CAMPAIGN, "bow_mm", 3.0),
        (CAMPAIGN, "scatter_percent", 50.0),
        (CAMPAIGN, "seed", -1),
        (PLATE_TESTS, "k1_Nmm", [1e4]),
        (PLATE_TESTS, "k2_Nmm", [1e4, -1.0, 1e5]),
        (PLATE_TESTS, "repeated_Nmm", 1e5),
        (PLATE_TESTS, "bow_mm", 0),
        (PLATE_TESTS, "load_N", float("nan")),
        (PROTOTYPE, "thickness_mm", 0),
        (PROTOTYPE, "soft_Nmm", -1.0),
        (RIG, "time_scale", -50),
        (RIG, "ramp_s", 0),
        (FEWER, "total_tests", 8),
        (FEWER, "rig_seeds", 0),
        (FEWER, "candidates", 5),
        (FEWER, "k1_range_Nmm", [0, 1e6]),
        (MEMBERS, "total_tests", 8),
        (MEMBERS, "bays", 0),
        (MEMBERS, "span_mm", [0, 1200.0]),
        (MEMBERS, "depth_scatter_percent", 80.0),
    ],
)
def test_an_impossible_value_is_refused_by_name_before_any_campaign(
    run_notebook, monkeypatch, notebook, name, value
):
    monkeypatch.setattr(hl.Campaign, "run", lambda *args, **kwargs: pytest.fail("too late"))
    with pytest.raises(hl.InputError, match=name):
        run_notebook(notebook, **{name: value})
