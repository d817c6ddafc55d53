import numpy as np
import pytest

import hybridlab as hl

UNITS = {"time": "ms", "deformation": "mm", "force": "kN"}
CLEAN = "time,deformation,force\n0,0,0.5\n2,1.5,-2.25\n4,2,3\n6,2,3\n8,1,0\n"
NUMBERS, PLACES = CLEAN.partition("\n")[2], {"time": 1, "deformation": 2, "force": 3}
LONG = "time,deformation,force\n" + "".join(f"{n},0.10,{n / 8:.3f}\n" for n in range(30))


@pytest.fixture
def read(tmp_path):
    def read(text, units=UNITS, encoding="utf-8", **options):
        (tmp_path / "run 1.csv").write_text(text, encoding)
        return hl.read_damper_test(tmp_path / "run 1.csv", units, **options)

    return read


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN, {}),
        ("Test 4\n\n" + CLEAN.replace(",", ";").replace(".", ","), {"encoding": "utf-16"}),
        (CLEAN.replace("force", "Load (kN)").replace(",", "\t"), {"columns": {"force": "load"}}),
        (CLEAN.replace(",", " ").replace("1.5 -2.25", ".15D+01-.225D+01"), {}),
        (CLEAN.replace("-2.25", "-2.25  # slips, then holds"), {}),
        (NUMBERS, {"columns": PLACES}),
        ("Test 4\n" + NUMBERS.replace(",", " ").replace(".", ","), {"columns": PLACES}),
    ],
)
def test_a_table_is_read_into_si(read, text, options):
    test = read(text, **options)
    assert (test.name, test.tensions, test.dt) == ("run 1", None, pytest.approx(0.002))
    np.testing.assert_allclose([test.deformation[1], test.force[1]], [0.0015, -2250])


def test_tensions_need_their_unit(read):
    text = "time,deformation,force,tension_1,tension_2\n0,0,0,1,2\n1,1,1,3,4\n"
    np.testing.assert_allclose(
        read(text, UNITS | {"tension": "kN"}).tensions, [[1e3, 2e3], [3e3, 4e3]]
    )
    with pytest.raises(hl.InputError, match="pass units, to say what its tension"):
        read(text)


@pytest.mark.parametrize(
    ("text", "units", "cause"),
    [
        (CLEAN, {"time": "s"}, "no units.*its deformation"),
        (CLEAN, UNITS | {"force": "kNn"}, "nearest is 'kN'"),
        (CLEAN.replace("4,2,3\n", ""), UNITS, "line 4: time does not rise"),
        (CLEAN.replace("8,", "-8,"), UNITS, "line 6: time does not rise"),
        (CLEAN.replace("-2.25", ""), UNITS, "line 3: the force is blank"),
        (CLEAN.replace("-2.25", "NaN"), UNITS, "line 3"),
        (CLEAN.replace("force", "load"), UNITS, "lacks force"),
        (CLEAN.replace("force", "force [N]"), UNITS, "force is in N, not kN"),
        (LONG[:-2], UNITS, "cut short: line 31"),
        ("time,deformation,force\n", UNITS, "fewer than two rows"),
    ],
)
def test_what_cannot_be_read_is_named(read, text, units, cause):
    with pytest.raises(hl.InputError, match=cause):
        read(text, units)


@pytest.mark.parametrize(
    ("text", "columns", "cause"),
    [
        (NUMBERS, {"time": 1, "force": 3}, "column of deformation"),
        (NUMBERS, PLACES | {"force": 4}, "no column 4"),
        (NUMBERS, PLACES | {"force": 2}, "same place"),
        (NUMBERS.replace("0.5", "NaN"), PLACES, "run 1.csv: line 1: the force is 'NaN'"),
    ],
)
def test_columns_by_place_are_checked(read, text, columns, cause):
    with pytest.raises(hl.InputError, match=cause):
        read(text, columns=columns)


def test_a_table_without_a_header_is_not_read_against_its_stated_decimal_mark(tmp_path):
    (tmp_path / "run.txt").write_text("0;1;1.250\n2;2;2.500\n4;3;3.750\n")
    units = {"time": "ms", "deformation": "mm", "force": "N"}
    places = {"time": 1, "deformation": 2, "force": 3}
    assert hl.read_damper_test(tmp_path / "run.txt", units, places, ".").force.max() == 3.75
    with pytest.raises(hl.InputError, match=r"'1.250'.*decimal mark is ','"):
        hl.read_damper_test(tmp_path / "run.txt", units, places, ",")
