"""The buckling paper's notebooks, and the study that follows it, away from their defaults."""

import re

import numpy as np
import pytest
import xarray as xr

import hybridlab as hl
from hybridlab.compendium.in_process import run_cells
from hybridlab.compendium.job import CHANGED_VARIABLE
from hybridlab.compendium.notebooks import code_cells
from hybridlab.files import bundled

CAMPAIGN, PLATE_TESTS = "buckling/campaign", "buckling/plate_tests"
PROTOTYPE, RIG = "buckling/prototype", "buckling/rig"
FEWER = "studies/fewer_specimens"


def verdicts(run):
    """The verdict on each quantity that has one."""
    return dict(re.findall(r"(?m)^(.*): theirs .*(agrees|MISSES):", run.printed))


@pytest.fixture
def formula_rig(monkeypatch):
    """The exact load in place of the hybrid simulations, which it matches within a percent."""

    def plate_test(k1, k2, **settings):
        return xr.Dataset(
            {"critical_load": hl.exact_load(k1, k2), "buckled": True},
            attrs={"outcome": "buckled", "reading": "plateau"},
        )

    monkeypatch.setattr(hl, "plate_test", plate_test)
    monkeypatch.setattr(hl, "emulator_load", lambda **settings: hl.exact_load)


def test_a_lower_threshold_gets_its_own_numbers_and_no_verdict(formula_rig):
    run = run_cells(CAMPAIGN, {"y_adm_N": 1000.0, "total_tests": 11}, drawings=False)
    assert not run.variables["tests"].failed[:10].any()  # Fig. 6a has no failed test
    assert verdicts(run) == {}
    assert "ours 32932, reference run 98995" in run.printed
    assert "Misclassified: " in run.printed


@pytest.mark.parametrize("seed", range(3))
def test_the_campaign_at_drawn_settings(run_notebook, formula_rig, seed):
    rng = np.random.default_rng(seed)
    ranges = 10 ** rng.uniform([3, 5.5], [5, 7], (2, 2))
    initial = [5, 1, 7][seed]
    settings = {
        "y_adm_N": rng.uniform(700, 1500),
        "k1_range_Nmm": ranges[0].tolist(),
        "k2_range_Nmm": ranges[1].tolist(),
        "initial_tests": initial,
        "total_tests": initial + 3,
        "design": str(rng.choice(["sobol", "lhs"])),
        "trend": str(rng.choice(["constant", "linear", "quadratic"])),
        "kernel": str(rng.choice(["matern32", "gaussian"])),
        "estimation": str(rng.choice(["likelihood", "leave-one-out"])),
        "seed": seed,
    }
    if seed:
        run = run_cells(CAMPAIGN, settings, drawings=False)
    else:
        run = run_notebook(CAMPAIGN, **settings)
    assert verdicts(run) == {}
    assert not re.search(r"\bnan\b", run.printed)


def test_a_narrowed_box_holds_its_sections(formula_rig):
    run = run_cells(CAMPAIGN, {"k1_range_Nmm": [5e4, 2e5], "total_tests": 11}, drawings=False)
    assert "section_k1_Nmm = 500000 is outside k1_range_Nmm" in run.printed
    assert run.variables["held"] == pytest.approx([125, 600])
    assert run.warnings == []
    # Fig. 8a is still the paper's section, so the formula's answer on it keeps its verdict.
    assert verdicts(run) == {"Fig. 8: Newmark's K1 at the boundary, N·mm/rad": "agrees"}


def test_a_box_that_always_fails_has_no_boundary_and_no_chosen_test(run_notebook, formula_rig):
    run = run_notebook(CAMPAIGN, y_adm_N=1700.0, total_tests=10)
    assert "every plate fails" in run.printed
    assert "accurate classifier: ours none" in run.printed
    assert "threshold 1700 N" in run.words
    assert "x* was not tested" in run.printed
    assert not {"Newmark", "Exact"} & {text.get_text() for text in run.figures[1].legends[0].texts}
    assert run.verdicts == []


def test_in_a_safe_box_the_next_test_is_not_credited_to_eq_9(formula_rig):
    box = {"k1_range_Nmm": [4e5, 1e6], "k2_range_Nmm": [5e5, 1e6]}
    run = run_cells(CAMPAIGN, box | {"total_tests": 11}, drawings=False)
    assert "every plate is safe" in run.printed
    assert "accurate classifier: ours none" in run.printed
    assert "Test 11 was not at x*" in run.printed
    assert verdicts(run) == {}


def verdicts_on_the_choice_of_tests(seed):
    """What the campaign prints about Eq. 9 at this seed, and what nbval compares that with."""

    def as_the_reference_run(variables):
        if "report" in variables:
            variables["report"].changed = {}

    options = {"drawings": False, "until": "near-boundary", "after_cell": as_the_reference_run}
    run = run_cells(CAMPAIGN, {"seed": seed}, **options)
    for cell in code_cells(bundled("notebooks", f"{CAMPAIGN}.ipynb")):
        if cell["id"] in ("choice", "near-boundary"):
            yield run.by_cell[cell["id"]], "".join(cell["outputs"][0]["text"])


@pytest.mark.parametrize("seed", range(4))
def test_nbval_notices_a_random_choice_in_place_of_eq_9(formula_rig, monkeypatch, seed):
    def at_random(campaign, experiment, budget):
        later = np.random.default_rng(seed).choice(campaign.population, budget - 10)
        for x in campaign.ask_batch(10) + [{"k1": k1, "k2": k2} for k1, k2 in later]:
            campaign.tell(x, experiment(**x))

    monkeypatch.setattr(hl.Campaign, "run", at_random)
    differences = [printed != stored for printed, stored in verdicts_on_the_choice_of_tests(seed)]
    assert differences == [True, True]


def test_a_sound_campaign_on_another_path_prints_the_stored_verdicts(formula_rig):
    printed, stored = zip(*verdicts_on_the_choice_of_tests(seed=1), strict=True)
    assert printed == stored


@pytest.mark.parametrize("seed", [0, 2])
def test_the_plate_tests_at_drawn_settings(run_notebook, seed):
    rng = np.random.default_rng(seed)
    k1, k2 = (10 ** rng.uniform(3, 7, (2, 1 + 3 * seed))).tolist()
    run = run_notebook(
        PLATE_TESTS,
        repeated_Nmm=(10 ** rng.uniform(3, 7, 2)).tolist(),
        k1_Nmm=k1,
        k2_Nmm=k2,
        load_N=rng.uniform(1000, 4000),
        ramp_s=rng.uniform(2, 4),
        bow_mm=10 ** rng.uniform(-2, 0),
        scatter_percent=rng.uniform(0, 5),
    )
    assert run.verdicts == []
    assert run.printed.count("(emulated); Newmark") == len(k1)


def test_a_large_bow_is_read_by_southwells_plot_unless_the_ramp_is_too_low():
    run = run_cells(PLATE_TESTS, {"bow_mm": 3.0, "load_N": 1500.0}, drawings=False)
    assert run.printed.count("N by Southwell (emulated)") == 2
    assert "In 1 of the 6 tests no critical load can be read" in run.printed
    assert verdicts(run) == {}


def test_a_campaign_on_ordinary_plates_estimates_their_scatter():
    settings = {"scatter_percent": 5.0, "bow_mm": 1.0}
    run = run_cells(CAMPAIGN, settings, drawings=False, until="choice").variables
    model, points = run["campaign"].classifier().model, run["campaign"].population[:4096]
    assert 20 < model.noise_ < 100  # the specimens' is about 45 N
    papers = hl.Kriging(scale="linear", kernel="matern52", nugget=1e-10)
    papers.fit(model.X_train_, model.y_train_)
    fails = hl.exact_load(*points.T) <= 1200
    ours, theirs = (np.mean((m.predict(points) <= 1200) != fails) for m in (model, papers))
    assert ours < theirs / 2


def test_a_thicker_plate_is_the_one_that_is_tested(monkeypatch):
    monkeypatch.setenv(CHANGED_VARIABLE, "thickness_mm")
    plate, thick = hl.Plate(thickness=0.0025), {"thickness_mm": 2.5}
    for test in run_cells(PLATE_TESTS, thick, drawings=False).variables["tests"]:
        assert test.critical_load == pytest.approx(hl.exact_load(test.k1, test.k2, plate), rel=0.01)
    run = run_cells(CAMPAIGN, thick | {"total_tests": 10}, drawings=False)
    springs = run.variables["tests"].point.values.T
    for loads in (
        run.variables["tests"].result,
        *(f(*springs) for f in run.variables["truths"].values()),
    ):
        assert np.array(loads) == pytest.approx(hl.exact_load(*springs, plate), rel=0.04)
    assert "the ramp ends at 3910 N" in run.printed
    assert verdicts(run) == {}


def test_another_seed_is_still_the_papers_case():
    run = run_cells(PLATE_TESTS, {"seed": 7}, drawings=False)
    assert list(verdicts(run)) == ["Fig. 5: plateau over Newmark's load, furthest test"]


@pytest.mark.parametrize(
    ("name", "value", "judged"),
    [
        ("modulus_MPa", 2e5, ["Area", "Second", "Pinned effective", "Fixed effective"]),
        ("length_mm", 900.0, ["Area", "Second"]),
        ("thickness_mm", 0.7, ["Pinned effective", "Fixed effective"]),
    ],
)
def test_a_formula_keeps_its_verdict_unless_the_change_touches_it(name, value, judged):
    found = verdicts(run_cells(PROTOTYPE, {name: value}, drawings=False))
    assert set(found.values()) == {"agrees"}
    assert all(quantity.startswith(start) for quantity, start in zip(found, judged, strict=True))


def test_the_prototype_with_other_springs(run_notebook):
    run = run_notebook(PROTOTYPE, thickness_mm=0.7, soft_Nmm=0.0, stiff_Nmm=3e4)
    assert "(c) Intermediate springs" in run.words


def test_the_rig_at_another_pace(run_notebook):
    run = run_notebook(RIG, ramp_s=25, time_scale=120)
    assert "ours 3000, reference run 500" in run.printed
    assert run.verdicts == []


def test_the_study_in_a_box_that_never_fails(run_notebook, formula_rig):
    small = {"total_tests": 11, "formula_seeds": 1, "rig_seeds": 1, "candidates": 500}
    run = run_notebook(FEWER, y_adm_N=300.0, **small)
    assert run.printed.count("holds no boundary") == 5
    assert "A wavy boundary" in run.printed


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
        (CAMPAIGN, "bow_mm", 30.0),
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
        (FEWER, "wide_scatter_percent", 0),
    ],
)
def test_an_impossible_value_is_refused_by_name_before_any_campaign(
    monkeypatch, notebook, name, value
):
    monkeypatch.setattr(hl.Campaign, "run", lambda *args, **kwargs: pytest.fail("too late"))
    with pytest.raises(hl.InputError, match=name):
        run_cells(notebook, {name: value})
