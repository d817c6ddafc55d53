"""What was written for release 0.1.0, or stored by it, keeps working."""

import gzip
import inspect
import json
import re
import runpy
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from hybridlab.cli.gallery import write_gallery
from hybridlab.cli.main import main
from hybridlab.cli.notebooks import find_notebooks

RELEASE = Path(__file__).with_name("0.1.0")
NAMES, INTERFACE, ANSWERS = (
    json.loads((RELEASE / f"{name}.json").read_bytes())
    for name in ("names", "interface", "answers")
)
PROBES = runpy.run_path(str(Path(__file__).with_name("probes.py")))
# These estimate or train again, so they end a little differently on each processor.
ROUGH = {"campaign's model": 1e-3, "checkpoint": 1e-3}


def assert_takes(function, released):
    """Every call that the released function took binds in the same way."""
    if released is None:
        return
    now = PROBES["arguments"](function)
    by_name = {name: (kind, default) for name, kind, default in now}
    for place, (name, kind, default) in enumerate(released):
        if kind.startswith("VAR_"):
            assert kind in [each[1] for each in now]
            continue
        assert name in by_name
        if kind == "POSITIONAL_OR_KEYWORD":
            assert now[place][:2] == [name, kind]
        if default == "an object":
            assert by_name[name][1] != "required"
        elif (name, default) == ("progress", "None"):  # no bar, by either spelling
            assert by_name[name][1] in ("None", "False")
        elif default != "required":
            assert by_name[name][1] == default, name
    added = set(by_name) - {name for name, _, _ in released}
    required = [name for name in added if by_name[name][1] == "required"]
    assert [name for name in required if not by_name[name][0].startswith("VAR_")] == []


@pytest.mark.parametrize("place", NAMES)
def test_a_released_name_takes_the_same_calls(place):
    module, name = place.split(":")
    thing = getattr(import_module(module), name)
    assert_takes(thing, NAMES[place].get("call"))
    for member, released in NAMES[place].get("members", {}).items():
        assert_takes(getattr(thing, member), released)


@pytest.mark.parametrize(
    "changed",
    [
        lambda renamed, dt=1.0: None,
        lambda dt=1.0, x=0: None,
        lambda x, dt=2.0: None,
        lambda x, *, dt=1.0: None,
        lambda x, dt=1.0, *, more: None,
    ],
    ids=lambda function: str(inspect.signature(function)),
)
def test_a_changed_signature_is_noticed(changed):
    with pytest.raises(AssertionError):
        assert_takes(changed, PROBES["arguments"](lambda x, dt=1.0: None))


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_a_released_command_has_its_flags(command, capsys):
    try:
        status = main([*command.split(), "--help"])
    except SystemExit as stop:
        status = stop.code
    assert status == 0
    assert set(INTERFACE["flags"][command]) <= set(re.findall(r"-[\w-]+", capsys.readouterr().out))


def test_the_released_notebooks_have_their_parameters_and_outputs():
    notebooks = {notebook.name: notebook for notebook in find_notebooks()}
    for name, defaults in INTERFACE["parameters"].items():
        types = {key: type(notebooks[name].defaults.get(key)) for key in defaults}
        assert types == {key: type(value) for key, value in defaults.items()}, name
        assert set(INTERFACE["outputs"][name]) <= set(notebooks[name].outputs)


@pytest.fixture
def stored(tmp_path):
    folder = shutil.copytree(RELEASE / "stored", tmp_path / "stored")
    for packed in folder.glob("*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    return folder


@pytest.mark.parametrize("question", ANSWERS)
def test_a_stored_file_gives_the_answers_that_it_gave(question, stored):
    answer = np.ravel(PROBES["QUESTIONS"][question](stored))
    np.testing.assert_allclose(answer, ANSWERS[question], ROUGH.get(question, 1e-7), atol=1e-6)


def test_a_stored_run_record_is_shown_in_the_gallery(stored, tmp_path):
    (tmp_path / "damper").mkdir()
    shutil.copyfile(stored / "run-record.json", tmp_path / "damper/harmonic.json")
    write_gallery(tmp_path)
    assert "fig04.png" in (tmp_path / "README.md").read_text("utf-8")
    assert ",3.72,3.69," in (tmp_path / "scorecard.csv").read_text("utf-8")
