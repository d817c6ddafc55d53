"""The damper paper's notebooks, away from their defaults."""

import json
import re

import numpy as np
import pytest

import hybridlab as hl
from comparisons import strongest_shaking
from hybridlab.compendium.in_process import run_cells
from hybridlab.compendium.job import CHANGED_VARIABLE, OUT_VARIABLE
from hybridlab.compendium.notebooks import code_cells
from hybridlab.files import bundled
from hybridlab.twins.network import Network
from rths_frame import first_yield


@pytest.fixture
def short_record(tmp_path):
    """A user's file with the strongest 4 s of a bundled record, which is quick to run."""

    def write(name="quake.dat", source="RSN829a", lead_in=0):
        record = hl.load_record(source)
        dt = float(record.time[1])
        values = record.values[strongest_shaking(record.values, dt)]
        np.savetxt(tmp_path / name, np.append(np.zeros(round(lead_in / dt)), values))
        return f"{tmp_path / name}, units=m/s2, dt={dt}"

    return write


@pytest.fixture
def brief_records(monkeypatch):
    """Every record ends 2 s after its peak, under its own name."""
    load_record = hl.load_record

    def load_start(*arguments):
        record = load_record(*arguments)
        return record.sel(time=slice(float(abs(record).idxmax()) + 2))

    monkeypatch.setattr(hl, "load_record", load_start)


@pytest.fixture
def scores(monkeypatch, tmp_path):
    """The scorecard's rows by quantity, from the cells that are not tagged `drawing`."""

    def scores(name, **parameters):
        monkeypatch.setenv(OUT_VARIABLE, str(tmp_path))
        run_cells(name, parameters, drawings=False)
        rows = json.loads((tmp_path / f"{name}.json").read_bytes())["scores"]
        return {row["quantity"]: row for row in rows}

    return scores


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("architecture", {"weights": "physics"}),
        ("harmonic", {"weights": "linked"}),
        ("harmonic", {"amplitude_mm": 0.0}),
        ("harmonic", {"frequency_Hz": 50.0}),
        ("harmonic", {"cycles": 0}),
        ("harmonic", {"cycles": 10**9}),
        ("harmonic", {"capacity_kN": -23.0}),
        ("harmonic", {"window": "all"}),
        ("harmonic", {"seed": -1}),
        ("validation", {"validation": []}),
        ("validation", {"validation": "Kobe"}),
        ("validation", {"window_s": [8.0, 4.0]}),
        ("validation", {"window_s": [4.0]}),
        ("validation", {"window_s": [400.0, 800.0]}),
        ("validation", {"records": "papers"}),
        ("validation", {"seeds": 0}),
        ("validation", {"sds_g": float("nan")}),
        ("rths", {"component": 3}),
        ("rths", {"component": 2, "record": "RSN829a"}),
        ("rths", {"storey_heights_m": [2.0, 1.8, 1.8]}),
        ("rths", {"floor_masses_t": [18.0, 0.0]}),
        ("rths", {"floor_masses_t": [1e5, 1e5]}),
        ("rths", {"joint_gravity_kN": -1.0}),
        ("rths", {"damping_percent": 200.0}),
        ("rths", {"rho_inf": 2.0}),
        ("rths", {"actuator_delay_ms": -2.0}),
        ("rths", {"stronger": 0.0}),
    ],
    ids=str,
)
def test_impossible_values_are_refused_by_name_before_any_run(monkeypatch, name, parameters):
    for work in ("paired_tests", "frame_deformations", "hybrid_simulation"):
        monkeypatch.setattr(hl, work, None)
    with pytest.raises(hl.InputError, match=next(iter(parameters))):
        run_cells(f"damper/{name}", parameters)


def test_an_unknown_record_is_named_before_any_run(monkeypatch):
    monkeypatch.setattr(hl, "frame_deformations", None)
    with pytest.raises(hl.InputError, match=r"Tabbas.*Kobe, .*Ferndale, .*RSN829a"):
        run_cells("damper/validation", {"validation": ["Kobe", "Tabbas"]})
    with pytest.raises(hl.InputError, match=r"missing\.dat"):
        run_cells("damper/rths", {"record": "missing.dat"})


def test_the_layers_are_those_of_the_chosen_network(run_notebook):
    run = run_notebook("damper/architecture", weights="offline")
    drawn = [text.get_text() for text in run.figures[2].axes[0].texts]
    assert "slope" in drawn
    assert not any(re.search(r"measured|sigma|\b0 units", text) for text in drawn)
    assert len(run.verdicts) == 4  # the frame is still the paper's


def test_another_sine_has_numbers_and_no_verdict(run_notebook):
    rng = np.random.default_rng(1)
    run = run_notebook(
        "damper/harmonic",
        amplitude_mm=rng.uniform(3, 45),
        frequency_Hz=rng.uniform(0.8, 3),
        cycles=int(rng.integers(1, 4)),
        capacity_kN=rng.uniform(8, 30),
        weights="data-driven",
        seed=1,
    )
    assert run.verdicts == []
    assert re.search(r"ours \d.*, reference run \d", run.printed)


@pytest.mark.parametrize(
    ("sine", "sentences"),
    [
        (
            {"amplitude_mm": 60.0, "frequency_Hz": 1.0, "capacity_kN": 40.0},
            ["stroke of ±45 mm", "377 mm/s, beyond", "trained at 13 to 23 kN", "no verdict"],
        ),
        ({"amplitude_mm": 0.2, "weights": "sines"}, ["never taut", "slower than"]),
    ],
)
def test_a_sine_beyond_the_device_or_within_its_slack_is_explained(sine, sentences):
    printed = run_cells("damper/harmonic", sine | {"cycles": 1}, drawings=False).printed
    assert [words for words in sentences if words not in printed] == []


def test_the_sines_assumptions_keep_its_verdict_while_they_are_plausible(scores):
    def row(**parameters):
        return scores("damper/harmonic", cycles=1, **parameters)["Fig. 4: NRMSE under the sine, %"]

    strong = row(capacity_kN=13.0, window="strong")
    assert strong["agrees"]
    assert re.search(rf"OCP-NN [\d.]+ \({strong['ours']}\)", strong["note"])
    assert not row(capacity_kN=60.0)["agrees"]
    single = [float(row(seed=seed)["ours"]) for seed in (4, 5)]
    assert float(row(seed=4, seeds=2)["ours"]) == pytest.approx(np.mean(single), abs=0.011)


def test_a_broken_network_changes_what_nbval_compares(monkeypatch):
    cells = code_cells(bundled("notebooks", "damper/harmonic.ipynb"))
    stored = "".join("".join(each.get("text", "")) for cell in cells for each in cell["outputs"])
    assert run_cells("damper/harmonic", drawings=False).printed == stored
    predict = Network.predict

    def deaf(network, measured, deformation, capacity):
        return predict(network, 0 * measured, deformation, capacity)

    monkeypatch.setattr(Network, "predict", deaf)
    assert run_cells("damper/harmonic", drawings=False).printed != stored


def test_another_record_is_not_scored_as_kobe(brief_records):
    parameters = {"validation": ["Gilroy"], "component": 2}
    printed = run_cells("damper/validation", parameters, drawings=False).printed
    assert not re.search("agrees|MISSES|Kobe", printed)
    assert "second component" in printed


def test_kobe_alone_keeps_the_verdict_of_its_figure_but_not_of_the_table(scores, brief_records):
    rows = scores("damper/validation", validation=["Kobe"], capacity_kN=18.0, window="strong")
    assert [quantity[:6] for quantity, row in rows.items() if row["agrees"]] == ["Fig. 5"]
    assert rows["Table 1: spread of TRAC"]["ours"] == "none"


def test_users_records_show_their_strongest_shaking(run_notebook, short_record):
    name = "run_$1_$2" + "W" * 200 + ".dat"
    run = run_notebook(
        "damper/validation",
        validation=[short_record(name, lead_in=10), short_record("b.dat", "RSN1086a")],
        intensity=0.6,
        capacity_kN=14.0,
        weights="offline",
        seed=1,
    )
    assert run.verdicts == []
    start, end = run.figures[0].axes[2].get_xlim()
    assert 5 < start < abs(run.variables["grounds"][0]).idxmax() < end
    assert "sigma" not in run.words  # this network has no LuGre layer
    gains = [np.diff(each["NRMSE (%)"][:, "whole"])[0] for each in run.variables["by_record"]]
    assert f"records: {np.mean(gains):.2f} ± {np.ptp(gains) / 2:.2f}" in run.printed
    assert r"run_\$1_\$2WW" in run.figures[0].get_supxlabel()


def test_a_collapse_in_the_validation_is_drawn_but_not_scored(run_notebook, short_record):
    run = run_notebook("damper/validation", validation=[short_record()], intensity=12.0)
    assert "collapsed" in run.printed
    assert run.printed.count("ours none") == 9
    assert "beyond the device's stroke" in run.printed
    assert len(run.figures) == 1
    assert run.variables["table"].select_dtypes("number").isna().all(axis=None)
    assert not re.search("whole record|strong motion|beats|loses", run.words)


def test_one_collapse_leaves_the_other_records_their_errors_but_no_mean(short_record, monkeypatch):
    frame_deformations = hl.frame_deformations

    def the_second_falls(ground, capacity, design):
        return frame_deformations((12 if "b.dat" in ground.title else 1) * ground, capacity)

    monkeypatch.setattr(hl, "frame_deformations", the_second_falls)
    records = [short_record("a.dat"), short_record("b.dat")]
    run = run_cells("damper/validation", {"validation": records}, drawings=False)
    assert [errors.notna().sum(axis=0).sum() for errors in run.variables["by_record"]] == [16, 0]
    assert run.printed.count("ours none") == 8
    assert run.printed.count("whole record") == 1


def test_the_papers_kobe_keeps_the_papers_times(run_notebook, external):
    run = run_notebook("damper/validation", records="paper", validation=["Kobe"], component=2)
    assert run.figures[0].axes[2].get_xlim() == pytest.approx((4, 8), abs=0.01)
    assert len(run.verdicts) == 1
    first, second = (hl.load_record("Kobe", "paper", component) for component in (1, 2))
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("storeys", [1, 3])
def test_other_frames_have_no_verdict(run_notebook, short_record, storeys):
    rng = np.random.default_rng(storeys)
    run = run_notebook(
        "damper/rths",
        record=short_record("=a|b_<b>$x$.dat"),
        intensity=rng.uniform(0.3, 0.9),
        storey_heights_m=rng.uniform(1.6, 2.2, storeys).tolist(),
        floor_masses_t=rng.uniform(14, 18, storeys).tolist(),
        bay_m=rng.uniform(3, 5),
        rho_inf=rng.uniform(0, 0.8),
        actuator_delay_ms=rng.uniform(0, 8),
        weights="offline" if storeys > 1 else "incremental",
        seed=storeys,
    )
    assert run.verdicts == []
    assert run.variables["run"].sizes["floor"] == storeys
    assert len(run.figures) == 3
    assert ("no place for a network" in run.printed) == (storeys == 1)
    assert r"=a|b_<b>\$x\$" in run.words


def test_another_frame_reaches_every_notebook_that_has_one(monkeypatch):
    frame = {"storey_heights_m": [2.0, 1.8, 1.6], "floor_masses_t": [18.0, 15.0, 9.0], "bay_m": 5.0}
    monkeypatch.setenv(CHANGED_VARIABLE, " ".join(frame))
    shaken = []

    def shake(frame, *arguments, **settings):
        shaken.append(frame.design)
        raise NotImplementedError

    monkeypatch.setattr("hybridlab.experiments.earthquake.shake", shake)
    for name in ("validation", "rths", "training"):
        with pytest.raises(NotImplementedError):
            run_cells(f"damper/{name}", frame)
    drawn = run_cells("damper/architecture", frame, drawings=False)
    assert shaken == [drawn.variables["frame"].design] * 3
    assert (shaken[0].bay, shaken[0].floor_masses) == (5, (18e3, 15e3, 9e3))
    assert not re.search("agrees|MISSES", drawn.printed)


def test_a_run_that_stops_is_explained_and_drawn_but_not_scored(run_notebook):
    run = run_notebook("damper/rths", record="Kobe", intensity=4.0, stronger=2.0)
    assert "stroke limit" in run.printed
    assert "collapsed" in run.printed
    assert len(run.figures) == 3
    assert run.printed.count("ours none") == 6
    assert not re.search("Rio Dell|Ferndale|Residual|out of plumb", run.words)
    assert not re.search("whole record|strong motion|beats|loses", run.words)


def test_the_papers_ferndale_at_three_times_the_dbe_ranks_no_model(scores, external):
    rows = scores("damper/rths", records="paper", intensity=3.0)
    assert {row["ours"] for row in rows.values()} == {"none"}
    assert "OCP-NN none (none); Constant LuGre none (none)" in str(rows)


def test_one_stopped_seed_leaves_no_mean(short_record, monkeypatch):
    hybrid_simulation = hl.hybrid_simulation

    def stops_in_the_quiet_end(ground, network, capacity, seed, **settings):
        run = hybrid_simulation(ground, network, capacity, seed, **settings)
        if seed == 1:
            history = run.isel(time=slice(-100)).assign_attrs(outcome="stopped")
            raise hl.SimulationError("stopped", history)
        return run

    monkeypatch.setattr(hl, "hybrid_simulation", stops_in_the_quiet_end)
    run = run_cells("damper/rths", {"record": short_record(), "seeds": 2}, drawings=False)
    assert run.printed.count("ours none") == 6
    assert not re.search("(?i)whole record|beats|loses|out of plumb", run.printed)


@pytest.mark.parametrize(
    ("name", "work"), [("rths", "hybrid_simulation"), ("validation", "frame_deformations")]
)
def test_a_whole_run_that_is_spoilt_is_neither_drawn_nor_scored(monkeypatch, name, work):
    def spoilt(ground, *arguments, **settings):
        raise hl.SimulationError("the force chatters", ground, stopped_by="inaccuracy")

    monkeypatch.setattr(hl, work, spoilt)
    with pytest.raises(hl.SimulationError, match="chatters"):
        run_cells(f"damper/{name}")


def test_the_text_admits_where_the_network_loses():
    run = run_cells("damper/rths", {"record": "Kobe"}, drawings=False)
    nrmse = run.variables["errors"]["NRMSE (%)"]
    assert nrmse["OCP-NN", "whole"] > nrmse["Constant LuGre", "whole"]
    assert "loses to constant LuGre over the whole record" in run.printed
    assert not re.search("agrees|MISSES", run.printed)


def test_the_stiffness_of_the_fibre_section_gives_way_at_first_yield():
    design = hl.FrameDesign()
    beam = first_yield(design)["beam"]
    curvatures = beam * np.arange(1, 16) / 10
    slopes = np.diff(hl.moment_curvature(design.beams[0], design.materials(), 0, curvatures))
    assert slopes[7] > 0.8 * slopes[2]
    assert slopes[11] < 0.2 * slopes[2]


def test_the_simulations_assumptions_keep_its_verdicts(scores, brief_records):
    rows = scores("damper/rths", component=2, capacity_kN=18.0, window="strong", bay_m=4.0)
    assert len(rows) == 6
    assert all(row["agrees"] and row["ours"] != "none" for row in rows.values())
