"""Damper tests as testing machines and loggers save them."""

import warnings
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hybridlab as hl

pytestmark = pytest.mark.filterwarnings("error")

CASES = Path(__file__).parents[1] / "cases"
UNITS = {"time": "s", "deformation": "mm", "force": "kN"}
NAMES = {"time": "Time", "deformation": "Stroke", "force": "Load"}
PLACES = {"time": 1, "deformation": 2, "force": 3}
TIME = 0.005 * np.arange(40)
STROKE, LOAD = np.round(5 * np.sin(40 * TIME), 4), np.round(1.5 * np.cos(40 * TIME), 4)


def rows(form, time=TIME, part=slice(None)):
    return "".join(
        form.format(*row) + "\n" for row in [*zip(time, STROKE, LOAD, strict=True)][part]
    )


@pytest.fixture
def read(tmp_path):
    def read(text, units=None, columns=NAMES, **options):
        (tmp_path / "run.dat").write_text(text, "utf-8")
        return hl.read_damper_test(tmp_path / "run.dat", units, columns, **options)

    return read


def assert_whole(test):
    assert test.dt == pytest.approx(0.005)
    np.testing.assert_allclose(
        [test.deformation * 1e3, test.force / 1e3], [STROKE, LOAD], atol=1e-9
    )


def mts(units="s\tmm\tkN"):
    blocks = (
        f"\nData Acquisition\t\t\tTime:\t{n}.25\ts\t3/14/2024 10:0{n}:07 AM\n"
        f"Running Time\tStroke\tLoad\n{unit}\n" + rows("{:.3f}\t{}\t{}", part=part)
        for n, unit, part in ((1, "s\tmm\tkN", slice(25)), (2, units, slice(25, None)))
    )
    return "MTS793|MPT|ENU|1|2|.|/|:|1|0|0|A\n\nOperator Information\nBy\tAB\n" + "".join(blocks)


def labview(form, step="0.005000", separator="\t"):
    blocks = (
        f"\t\nChannels\t2\t\t\nSamples\t20\t20\t\nDate\t2024/03/14\t2024/03/14\t\n"
        f"Time\t10:01:07.{n}\t10:01:07.{n}\t\nY_Unit_Label\tmm\tkilonewtons\t\n"
        f"X_Dimension\tTime\tTime\t\nX0\t0.{n}E+0\t0.{n}E+0\t\nDelta_X\t{step}\t{step}\t\n"
        "***End_of_Header***\t\t\t\nX_Value\tStroke\tLoad\tComment\n"
        + rows(form, part=slice(20 * n, 20 * n + 20)).replace("\n", "\tvalve open\n", 1)
        for n in (0, 1)
    )
    top = "LabVIEW Measurement\t\nWriter_Version\t2\nTime\t10:01:07.0\n***End_of_Header***\t\n"
    return (top + "".join(blocks)).replace("\t", separator)


INSTRON = (
    'Specimen properties : Length,"50.00",mm\n\nResults Table 1\n,Maximum Load,Modulus\n'
    ',(kN),(MPa)\n"1","1.5","210"\n\n,Time,Stroke,Load\n,(s),(mm),(kN)\n'
) + rows(',"{:.3f}","{}","{}"')
PLAIN = rows("{:.3f},{},{}")
HEADED = "Time,Stroke (mm),Load (kN)\n"
FULL = HEADED.replace("Time", "Time (s)")
MIDNIGHT = np.datetime64("2024-03-14T23:59:59.900") + np.arange(40) * np.timedelta64(5, "ms")
STAMPS = MIDNIGHT.astype(str)
EXPORTS = {
    "MTS": mts(),
    "MTS in German": mts().replace(".", ",").replace("Running Time", "Zeit"),
    "Instron": INSTRON,
    "Instron with six specimens": INSTRON.replace(
        '"1","1.5","210"\n', "".join(f'"{n + 1}","1.5","210","3.2"\n' for n in range(6))
    ),
    "Instron with decimal commas": INSTRON.replace(".", ","),
    "LabVIEW": labview("{:.6f}\t{}\t{}", "1.000000"),
    "LabVIEW with commas": labview("{:.6f}\t{}\t{}", separator=","),
    "LabVIEW with no times": labview("\t{1}\t{2}"),
    "LabVIEW with decimal commas": labview("\t{1}\t{2}").replace(".", ","),
    "ISO stamps": HEADED + rows("{},{},{}", STAMPS),
    "clock stamps": HEADED + rows("{},{},{}", [stamp[11:] for stamp in STAMPS]),
    "elapsed stamps": HEADED + rows("30:00:{:06.3f},{},{}"),
    "stamps among spaces": (HEADED + rows("{},{},{}", STAMPS))
    .replace(",", " ")
    .replace("4T", "4 "),
    "suffixes": "Time_s,Stroke_mm,Load_kN\n" + PLAIN,
    "slashes": "Time / sec,Stroke / millimetres,Load / KN\n" + PLAIN,
    "spaces": "Time [s] Stroke [mm] Load [kN]\n" + PLAIN.replace(",", " "),
    "wrapped headings": '"Time\n(s)","Stroke\n(mm)","Load\n(kN)"\n' + PLAIN,
    "a sentence that agrees": "Load in kN and stroke in mm, tested in 2024\n" + FULL + PLAIN,
    "a remark under the headings": "Time,Stroke,Load\ns,mm,kN\nSpecimen 4\n" + PLAIN,
    "a note among the units": "Time,Stroke,Load,Note\ns,mm,kN,a;b\n" + PLAIN,
    "comments": "# Time Stroke Load\n# s mm kN\n" + PLAIN.replace(",", " "),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_reads_as_saved_and_refuses_other_units(read, name):
    assert_whole(read(EXPORTS[name]))
    assert_whole(read(EXPORTS[name], UNITS))
    with pytest.raises(hl.InputError, match="force is in kN, not N"):
        read(EXPORTS[name], {"force": "N"})


@pytest.mark.parametrize("name", ["MTS", "LabVIEW", "suffixes", "spaces", "comments"])
def test_columns_by_place_take_the_files_units_too(read, name):
    assert_whole(read(EXPORTS[name], columns=PLACES))


@pytest.mark.parametrize(
    "name", ["mts_unit_row.dat", "bracketed_unit_row.csv", "mts_two_blocks.dat"]
)
def test_a_row_of_units_is_used_and_checked(name):
    test = hl.read_damper_test(CASES / name, columns=NAMES)
    assert (len(test.force), test.force.max()) == (40, 1500)
    with pytest.raises(hl.InputError, match=f"{name}: its force is in kN, not N"):
        hl.read_damper_test(CASES / name, UNITS | {"force": "N"}, NAMES)


@pytest.mark.parametrize("columns", [None, PLACES])
@pytest.mark.parametrize(
    ("heading", "cause"),
    [
        ("force (kips)", "in kip, not kN"),
        ("force (lbs)", "in lbf, not kN"),
        ("force (MN)", "in MN, not kN"),
        ("force (mN)", "in mN, not kN"),
        ("deformation (inch)", "in in, not mm"),
        ("time (msec)", "in ms, not s"),
        ("force (V)", "units are 'V'"),
        ("force [10 kN]", "units are '10 kN'"),
        ("force (mm)", "units are 'mm'"),
        ("force <kip>", "in kip, not kN"),
        ("force （N）", "in N, not kN"),
    ],
)
def test_a_heading_in_another_unit_is_refused(read, heading, cause, columns):
    text = "time,deformation,force\n".replace(heading.split()[0], heading) + PLAIN
    with pytest.raises(hl.InputError, match=cause):
        read(text, UNITS, columns)


@pytest.mark.parametrize(
    ("text", "columns", "cause"),
    [
        ("t (s),x (mm),F (N)\n" + PLAIN, PLACES, "in N, not kN"),
        ("Time,Stroke,Load\ns,mm,volts\n" + PLAIN, NAMES, "units are 'volts'"),
        ("Time,Stroke,Load\nSekunden,Zoll,Pond\n" + PLAIN, NAMES, "units are 'Zoll'"),
        ("Time,Stroke,Load\nSekunden,Zoll,Pond\n" + PLAIN, PLACES, "units are 'Zoll'"),
        (mts("s\tmm\tN"), NAMES, "line 37"),
        (labview("\t{1}\t{2}").replace("0.005000", "0.01", 2), NAMES, "line 44 gives a time step"),
        (HEADED + rows("{:.3f},{},{}", TIME + 2 * (TIME > 0.1)), NAMES, "line 23: time.*uneven"),
        (HEADED + rows("{},{},{}", MIDNIGHT + 60_000 * (TIME > 0.1)), NAMES, "line 23: time"),
        (HEADED + rows("{},{},{}", MIDNIGHT + 86_400_000 * (TIME > 0.1)), NAMES, "line 23: time"),
        (HEADED + rows("{},{},{}", TIME + 2 * (TIME > 0.1) + (TIME > 0.106)), NAMES, "line 23"),
        ("Time,Stroke,Load_V\n" + PLAIN, NAMES, "units are 'V'"),
        ("Time,Stroke_V,Load\n" + PLAIN, PLACES, "units are 'V'"),
        ("All forces are in N\nTime,Stroke,Load\n" + PLAIN, NAMES, "in N, not kN"),
        ("# Stroke in inches, load in kN\n" + PLAIN, PLACES, "in in, not mm"),
        ("Units: mm and lbf\nTime,Stroke,Load\n" + PLAIN, NAMES, "in lbf, not kN"),
        ("Stroke,Load\n" + rows("{1},{2}"), NAMES, "lacks Time.*pass dt"),
        ("s,mm,N\nTime,Stroke,Load\n" + PLAIN, NAMES, "in N, not kN"),
        ("# Units: s, mm, N\nTime,Stroke,Load\n" + PLAIN, PLACES, "in N, not kN"),
        ("Time,Stroke,Load-kip\n" + PLAIN, PLACES, "in kip, not kN"),
        ("Time,Stroke,Load in volts\n" + PLAIN, PLACES, "units are 'volts'"),
        ("Time,Stroke,Load / V\n" + PLAIN, NAMES | {"force": "Load / V"}, "units are 'V'"),
        ("Time,Stroke,Load (kN) x10\n" + PLAIN, PLACES, "units are 'kN x10'"),
        (mts().replace("Stroke", "Strok", 1), NAMES, "line 9 starts rows above .* line 36"),
        (HEADED + "-0.005,,\n" + PLAIN, NAMES, "line 2: the deformation is blank"),
        (HEADED + rows("{:.2f},{},{}", np.arange(40) / 128), NAMES, "line 5.*often repeat.*dt"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_is_unclear_is_refused(read, text, columns, cause):
    with pytest.raises(hl.InputError, match=cause):
        read(text, UNITS, columns)


def test_an_extra_sample_is_put_on_an_even_clock():
    with pytest.warns(UserWarning, match=r"even clock of 0.1 s"):
        test = hl.read_damper_test(CASES / "extra_sample_at_reversal.csv", UNITS, NAMES)
    assert (test.dt, test.force.max()) == (0.1, pytest.approx(5800))
    np.testing.assert_allclose(test.force, 200 * np.arange(30))


def test_a_repeated_first_stamp_is_put_on_an_even_clock(read):
    with pytest.warns(UserWarning, match="even clock"):
        assert_whole(read(HEADED + "0.000,0,0\n" + PLAIN, UNITS))


@pytest.mark.parametrize(
    ("name", "dt", "peak"),
    [("one_late_sample", 0.02, 2998.7), ("two_rates", 0.001, 20), ("last_row_off_clock", 0.1, 760)],
)
def test_an_uneven_clock_keeps_the_peak(name, dt, peak):
    with pytest.warns(UserWarning, match="even clock"):
        test = hl.read_damper_test(CASES / f"{name}.csv")
    assert (test.dt, test.force.max()) == pytest.approx((dt, peak))


@pytest.mark.parametrize(("late", "peak"), [(0.5, 25), (0.02, -25), (0, 25)])
def test_an_extra_row_at_a_peak_is_kept(read, late, peak):
    text = PLAIN.replace("0.105,", f"{0.1 + 0.005 * late},{STROKE[20]},{peak}\n0.105,")
    with pytest.warns(UserWarning, match="even clock"):
        test = read(FULL + text)
    assert (test.dt, np.abs(test.force).max()) == (0.005, 25e3)


def test_a_peak_is_kept_beside_a_plateau_or_a_trough(read):
    for trough in (10, 9):
        loads = {0.2: trough, 0.205: 25}
        time = sorted({*np.round(0.01 * np.arange(50), 2), 0.205})
        text = "".join(f"{t},{t},{loads.get(t, 10)}\n" for t in time)
        with pytest.warns(UserWarning, match="even clock"):
            assert read(FULL + text).force.max() == 25e3


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(1, 20), st.integers(3, 30)), min_size=2, max_size=4))
def test_any_change_of_rate_keeps_the_velocity(tmp_path_factory, rates):
    time = np.cumsum([0, *np.repeat(*np.transpose(rates))]) / 1000
    path = tmp_path_factory.getbasetemp() / "rates.csv"
    np.savetxt(path, np.c_[time, 50 * time, time], "%.3f", ",", header=FULL[:-1])
    with warnings.catch_warnings(action="ignore"):
        test = hl.read_damper_test(path, columns=NAMES)
    ideal = 0.05 * test.dt * np.arange(len(test.force))
    np.testing.assert_allclose(test.deformation, ideal, atol=0.05 * test.dt)
    assert test.deformation[-1] == pytest.approx(0.05 * time[-1])


@pytest.mark.parametrize(
    ("form", "step"),
    [
        ("%Y-%m-%dT%H:%M:%S", 13 * 3600),
        ("%d.%m.%Y %H:%M:%S", 13 * 3600),
        ("%m/%d/%Y %I:%M:%S %p", 13 * 3600),
        ("%d/%m/%Y %H:%M:%S.%f", 0.25),
        ("%H:%M:%S.%f", 0.25),
        ("%I:%M:%S.%f %p", 0.25),
        ("%M:%S.%f", 0.25),
    ],
)
def test_stamps_count_their_dates(read, form, step):
    start = datetime(2024, 3, 1, 23, 59, 57)
    stamps = [(start + timedelta(seconds=step * n)).strftime(form) for n in range(40)]
    assert read(HEADED + rows("{},{},{}", stamps)).dt == pytest.approx(step)


@pytest.mark.parametrize("words", ["Scale factor: 10", "Load converted to lbf", "Forces in N"])
def test_a_preamble_that_casts_doubt_needs_the_callers_units(read, words):
    with pytest.raises(hl.InputError, match=r"(line 1 speaks|names the units).*pass units"):
        read(f"{words}\n{FULL}{PLAIN}")
    assert_whole(read(f"{words}\n{FULL}{PLAIN}", UNITS))


def test_a_column_with_two_units_needs_the_caller_to_choose_one(read):
    text = "Time,Stroke,Load (N)\ns,mm,kN\n" + PLAIN
    for units in (None, {"force": "kip"}):
        with pytest.raises(hl.InputError, match="kN and N"):
            read(text, units)
    assert_whole(read(text, UNITS))


def test_a_workbook_with_wrapped_headings():
    for columns in (None, PLACES):
        test = hl.read_damper_test(CASES / "wrapped_heading_damper.xlsx", columns=columns)
        assert (test.dt, test.force.max()) == (0.01, 2500)


def test_rounded_stamps_are_read_with_their_true_step(read):
    test = read(HEADED + rows("{:.2f},{},{}", np.arange(40) / 128), UNITS, dt=1 / 128)
    np.testing.assert_allclose(test.force, 1e3 * LOAD)


def test_the_step_comes_from_the_header_or_the_caller(read):
    for dt in (None, 0.005):
        test = hl.read_damper_test(CASES / "step_in_header.lvm", UNITS, NAMES, dt=dt)
        assert (len(test.force), test.dt) == (40, 0.005)
    with pytest.raises(hl.InputError, match=r"0.005 s, not dt=0.01"):
        hl.read_damper_test(CASES / "step_in_header.lvm", UNITS, NAMES, dt=0.01)
    assert_whole(read("Stroke,Load\n" + rows("{1},{2}"), UNITS, dt=0.005))
    assert_whole(read(rows("{1} {2}"), UNITS, {"deformation": 1, "force": 2}, dt=0.005))


def test_units_by_place_under_headings_in_another_language(read):
    text = "Datum\tLaufzeit\tWeg\tKraft\tZyklus\nd\ts\tmm\tkN\n" + rows("41716\t{:.3f}\t{}\t{}\t1")
    assert_whole(read(text.replace(".", ","), columns={"time": 2, "deformation": 3, "force": 4}))


def test_another_encoding_is_named():
    names = {"time": "Czas", "deformation": "Droga", "force": "Siła"}
    with pytest.raises(hl.InputError, match=r"lacks Siła.*encoding.*UTF-8"):
        hl.read_damper_test(CASES / "headings_cp1250.csv", UNITS, names)
    assert len(hl.read_damper_test(CASES / "headings_cp1250.csv", UNITS, PLACES).force) == 40


def test_a_loggers_events_are_no_values(read):
    stamps = [f"{n}, 03/14/2024 04:05:36.{5 * n:03} PM" for n in range(40)]
    lines = rows("{}, {}, {}", stamps).replace("\n", ", Start\n", 1)[:-1] + ", Pause, Stop\n"
    text = "Sampling Rate:  200\nSample Number, Date/Time, Stroke, Load, Events\n" + lines
    assert_whole(read(text, UNITS))
    assert_whole(read(text, UNITS, {"time": 2, "deformation": 3, "force": 4}))
