"""What a student meets after an upload, with an explorer that only reads the record."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from traitlets import Bunch

from hybridlab.compendium.explorer import Explorer, View
from hybridlab.units import G
from record_chooser import CHANNEL, ONE_SERIES, STEP, UNITS, RecordChooser

EPOCH = datetime.fromtimestamp(0, UTC)
TIME = np.arange(400) * 0.01
WAVE = 0.2 * np.sin(9 * TIME)


def table(*columns, header=""):
    rows = (" ".join(f"{value:.6f}" for value in row) for row in zip(*columns, strict=True))
    return (header + "\n".join(rows) + "\n").encode()


class Student:
    def __init__(self):
        self.records, self.record = RecordChooser("RSN767a"), None

        def show(record):
            self.record = record
            return View(b"", record.title)

        def recipe(**_):
            self.record = None
            return f"import hybridlab as hl\n\nshow({self.records.code()})"

        self.explorer = Explorer(self.records.controls, recipe, [show], [self.records.upload])

    def upload(self, name, content):
        self.records.upload.value = (
            Bunch(name=name, type="", size=0, content=content, last_modified=EPOCH),
        )
        return self.explorer.words

    def set(self, **values):
        self.explorer.set(**values)
        return self.explorer.words

    @property
    def listed(self):
        options = self.records.controls["record"].options
        return {label: path for label, path in options.items() if label.startswith("Yours")}


@pytest.fixture
def student(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Student()


def test_each_prompt_names_a_control_and_no_argument(student):
    prompts = [student.upload("bare.txt", table(WAVE)), student.set(step=0.01)]
    assert {STEP, UNITS} == {name for name in (STEP, UNITS) for said in prompts if name in said}
    assert student.set(units="g") == "bare.txt"
    np.testing.assert_allclose(student.record, G * WAVE, atol=1e-4)
    student.upload("stated.txt", table(TIME, WAVE, header="time[s] acceleration[g]\n"))
    prompts += [
        student.set(units="cm/s2"),
        student.set(units=None, step=0.02),
        student.set(step=-1),
        student.upload("ms.txt", table(2000 * TIME, WAVE)),
    ]
    for said, control in zip(prompts[2:], (UNITS, STEP, STEP, "t [ms]"), strict=True):
        assert control in said
    assert not [said for said in prompts if "pass " in said or "=" in said or "uploads" in said]


@pytest.mark.parametrize(
    ("content", "step", "words"),
    [
        (table(WAVE), 20, "a step of 20 s is too long"),
        (table(2000 * TIME, WAVE), 20, "a step of 20 s is too long"),
        (table(np.tile(WAVE, 180)), 0.05, "lasts 3600 s"),
        (table(WAVE), 1e-5, "lasts 0.00399 s"),
        (b"", 0.01, "no result"),
    ],
    ids=["ms as s", "stated", "an hour", "a flash", "empty"],
)
def test_an_impossible_record_is_refused_before_the_run(student, content, step, words):
    student.upload("quake.txt", content)
    assert words in student.set(units="g", step=step)
    assert student.record is None


def test_uploads_stay_in_the_list_each_with_its_own_units(student):
    student.upload("quake.txt", table(TIME, WAVE))
    student.set(units="g")
    assert UNITS in student.upload("quake.txt", table(TIME, 100 * G * WAVE))
    student.set(units="cm/s2")
    student.explorer.reset()
    assert len(student.listed) == 2
    for path in student.listed.values():
        student.set(record=path)
        np.testing.assert_allclose(student.record, G * WAVE, atol=1e-4)
    assert set(Student().listed.values()) == set(student.listed.values())  # after a restart


def test_a_file_that_is_uploaded_again_is_shown_again(student):
    student.upload("quake.txt", table(TIME, WAVE))
    student.set(units="g")
    student.explorer.reset()
    assert student.upload("quake.txt", table(TIME, WAVE)) == "quake.txt"


def test_a_file_of_three_components_asks_which(student):
    header = "time[s] UP[g] NS[g] EW[g]\n"
    assert CHANNEL in student.upload("three.txt", table(TIME, WAVE / 2, WAVE, -WAVE, header=header))
    assert "NS" in list(student.records.controls["channel"].options)[2]
    student.set(channel=2)
    np.testing.assert_allclose(student.record, G * WAVE, atol=1e-4)
    assert CHANNEL in student.upload("other.txt", table(TIME, WAVE, WAVE, WAVE, header=header))


def test_bare_columns_may_be_channels_or_one_series(student):
    columns = WAVE, -WAVE / 2, np.roll(WAVE, 20)
    assert ONE_SERIES in student.upload("bare.txt", table(*columns))
    student.set(channel=0)
    student.set(units="g", step=0.01)
    np.testing.assert_allclose(student.record, G * np.column_stack(columns).ravel(), atol=1e-4)
    student.set(channel=2)
    np.testing.assert_allclose(student.record, G * columns[1], atol=1e-4)


def test_an_archives_first_channel_is_not_taken_unasked(student, external):
    path = external.parent / "record-samples/ce36456p_CE36456.V2"
    if not path.exists():
        pytest.skip("it needs the folder record-samples")
    assert CHANNEL in student.upload(path.name, path.read_bytes())
    assert "channel 3 of 3" in student.set(channel=3)


@pytest.mark.parametrize("name", ["run_$1_$2.dat", "=a|b_<b>.dat", "it's {x}, dt=1.dat"])
def test_a_files_name_stays_text(student, name):
    student.upload(name, table(TIME, WAVE))
    assert student.set(units="g") == name
    assert "<b>." not in student.explorer._words.value + student.explorer._code.value


def test_a_folder_that_cannot_be_written_gets_a_sentence(student):
    Path("uploads").write_text("a file is in the way")
    assert "could not be kept" in student.upload("quake.txt", table(TIME, WAVE))
