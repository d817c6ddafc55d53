"""The last release's flags and notebook parameters stay, and every release's files open."""

import gzip
import json
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

from hybridlab.cli.main import main
from hybridlab.compendium.gallery import write_gallery
from hybridlab.compendium.notebooks import find_notebooks

HERE = Path(__file__).parent
QUESTIONS = runpy.run_path(str(HERE / "probes.py"))["QUESTIONS"]
LAST = max(QUESTIONS)
# These estimate or train again, so they end a little differently on each processor.
ROUGH = {"campaign's model": 1e-3, "checkpoint": 1e-3}
# The study that took in another, and those of the other's parameters that it lacks.
MERGED = {
    "studies/own_device": ("studies/own_building", {"mass_t", "period_s", "yield_kN"}),
    "studies/six_storeys": ("studies/own_building", set()),
    "studies/intensity_sweep": ("studies/fragility", set()),
    "studies/quiet_tails": ("studies/journal", set()),
    "studies/calibration": ("studies/measured_models", set()),
}


def frozen(release, name):
    return json.loads((HERE / release / f"{name}.json").read_bytes())


@pytest.mark.parametrize(("command", "flags"), frozen(LAST, "flags").items())
def test_a_released_command_has_its_flags(command, flags, capsys):
    assert main([*command.split(), "--help"]) == 0
    assert set(flags) <= set(re.findall(r"-[\w-]+", capsys.readouterr().out))


def test_the_released_notebooks_have_their_parameters_and_outputs():
    notebooks = {notebook.name: notebook for notebook in find_notebooks()}
    for name, released in frozen(LAST, "notebooks").items():
        name, gone = MERGED.get(name, (name, set()))
        kept = {key: value for key, value in released["parameters"].items() if key not in gone}
        types = {key: type(notebooks[name].defaults.get(key)) for key in kept}
        assert types == {key: type(value) for key, value in kept.items()}, name
        assert set(released["outputs"]) <= set(notebooks[name].outputs)


@pytest.fixture
def stored(release, tmp_path):
    folder = shutil.copytree(HERE / release / "stored", tmp_path / "stored")
    for packed in folder.glob("*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    return folder


@pytest.mark.parametrize(
    ("release", "question"),
    [(release, each) for release in QUESTIONS for each in QUESTIONS[release]],
)
def test_a_stored_file_gives_the_answers_that_it_gave(release, question, stored):
    answer, given = np.ravel(QUESTIONS[release][question](stored)), frozen(release, "answers")
    np.testing.assert_allclose(answer, given[question], ROUGH.get(question, 1e-7), atol=1e-6)


@pytest.mark.parametrize("release", QUESTIONS)
def test_a_stored_run_record_is_shown_in_the_gallery(stored, tmp_path):
    (tmp_path / "damper").mkdir()
    shutil.copyfile(stored / "run-record.json", tmp_path / "damper/harmonic.json")
    write_gallery(tmp_path)
    assert "fig04.png" in (tmp_path / "README.md").read_text("utf-8")
    ours = json.loads((stored / "run-record.json").read_bytes())["scores"][0]["ours"]
    assert f",3.72,{float(ours):.2f}," in (tmp_path / "scorecard.csv").read_text("utf-8")
