"""Files that look like one record and are something else, and other agencies' forms."""

import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import hybridlab as hl
from hybridlab.units import G

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CASES = Path(__file__).parents[2] / "cases"
TIME = 0.01 * np.arange(200)
MOTION = np.round(np.sin(4 * np.pi * TIME) * np.cos(np.pi * TIME), 5)  # m/s², with no mean
BOTH = {"dt": 0.01, "units": "m/s2"}
LINES = [f"{value:.5f}" for value in MOTION]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "quake.dat"


def assert_motion(record):
    np.testing.assert_allclose([record, record["time"]], [MOTION, TIME], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "units", "size", "skipped", "shape"),
    [
        ("three_components_bare.txt", "gal", 0.01, 0, (2300, 3)),
        ("three_components_quiet_start.txt", "gal", 0.01, 3, (2300, 3)),
        ("two_channels_short.lvm", "m/s2", 1, 1, (10, 2)),
    ],
)
def test_components_are_not_strung_together(name, units, size, skipped, shape):
    with pytest.raises(hl.InputError, match=f"pass channel.*{shape[1]} channels"):
        hl.read_record(CASES / name, 0.005, units)
    read = [hl.read_record(CASES / name, 0.005, units, n + 1) for n in range(shape[1])]
    assert np.transpose(read).shape == shape
    np.testing.assert_allclose(
        np.transpose(read), size * np.loadtxt(CASES / name, skiprows=skipped)
    )


def test_the_caller_says_that_unclear_values_are_one_series(path):
    noise = np.random.default_rng(0).normal(size=(50, 4))
    np.savetxt(path, noise)
    with pytest.raises(hl.InputError, match="pass channel=0"):
        hl.read_record(path, **BOTH)
    np.testing.assert_allclose(hl.read_record(path, **BOTH, channel=0), noise.ravel())


@pytest.mark.parametrize(
    ("name", "options", "count", "dt", "second"),
    [
        ("ends_in_zero.txt", {"units": "g"}, 39, 0.005, 0.062537969953830 * G),
        ("two_counts.dat", {"units": "cm/s2"}, 40, 0.02, 0.28298),
        ("unit_after_words.dat", {}, 40, 0.005, 0.0283),
        ("step_then_count.txt", {"units": "m/s2", "dt": 0.02}, 10, 0.02, -0.45),
        ("count_and_step_above_pairs.txt", {"units": "g"}, 8, 0.01, -0.04 * G),
    ],
)
def test_a_whole_file_is_not_taken_for_a_faulty_one(name, options, count, dt, second):
    record = hl.read_record(CASES / name, **options)
    assert (len(record), record.time[1].item(), record[1].item()) == pytest.approx(
        (count, dt, second)
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("spectrum_even_periods.txt", "it is a spectrum.*line 1"),
        ("spectrum_log_periods.csv", "it is a spectrum.*line 1"),
        ("three_blocks.V2A", "line .* its form is not known"),
    ],
)
def test_what_is_no_record_is_refused_for_what_it_is(name, cause):
    with pytest.raises(hl.InputError, match=f"{name}: {cause}"):
        hl.read_record(CASES / name, units="g")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (
            [
                "Response and Fourier amplitude spectra (91 periods, 5 dampings)",
                "Corrected accelerogram  12345-S1  Chan  1:  90 Deg",
                *LINES,
            ],
            "CSMIP V3 file of spectra",
        ),
        (
            [
                "Corrected acceleration   (Format v01.20 with 13 text lines) Src: made up",
                "  200 acceleration pts, approx   2 secs, units=cm/sec2(04),Format=(1E15.6)",
                *LINES,
            ],
            "a COSMOS file, which is not read",
        ),
        ([*LINES[:50], "########", *LINES[51:]], "line 51 has '########'"),
        (["acc (counts)", *LINES], "units are 'counts'"),
        (["t,acc", "s,V", *map("{:.2f},{}".format, TIME, LINES)], "units are 'V'"),
        (["acc", "########", *LINES[1:]], "line 2 has '########'"),
        (["t,acc (milli-g)", *map("{:.2f},{}".format, TIME, LINES)], "in mg, not m/s2"),
        (["t,acc (micro-g)", *map("{:.2f},{}".format, TIME, LINES)], "units are 'micro-g'"),
        (["f (Hz),amplitude", *map("{:.2f},{}".format, TIME, LINES)], "it is a spectrum"),
    ],
    ids=["V3", "COSMOS", "too wide", "counts", "volts", "first too wide", "mg", "μg", "Fourier"],
)
def test_the_cause_is_the_true_one(path, lines, cause):
    path.write_text("\n".join(lines))
    with pytest.raises(hl.InputError, match=cause):
        hl.read_record(path, **BOTH)


def test_a_rule_of_hashes_is_still_a_comment(path):
    path.write_text("\n".join(["########", "# A quake", "########", *LINES]))
    assert_motion(hl.read_record(path, **BOTH))


def test_a_workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet()
    for row in (["A quake"], ["Time (s)", "Acc (m/s²)"], *zip(TIME, MOTION, strict=True)):
        sheet.append([None, *row])
    book.save(path)
    assert_motion(hl.read_record(path))


def test_clock_stamps_and_labviews_units(path):
    stamps = [f"2024-03-14 10:00:{t:05.2f}" for t in TIME]
    path.write_text("\n".join(["time,acc (m/s2)", *map("{},{}".format, stamps, LINES)]))
    assert_motion(hl.read_record(path))
    top = "Y_Unit_Label\tNewtons\tm/s^2\t\nDelta_X\t1,0E-2\t1,0E-2\t\n***End_of_Header***\t\n"
    rows = "".join(f"\t1,25\t{line.replace('.', ',')}\n" for line in LINES)
    path.write_text(top + "X_Value\tHammer (Trigger)\tResponse (Trigger)\tComment\n" + rows)
    assert_motion(hl.read_record(path))


def knet():
    fields = {
        "Origin Time": "2000/01/01 00:00:00",
        **dict.fromkeys(["Lat.", "Long.", "Depth. (km)", "Mag."], "7.0"),
        "Station Code": "ABC001",
        **dict.fromkeys(["Station Lat.", "Station Long.", "Station Height(m)"], "7.0"),
        "Record Time": "2000/01/01 00:00:20",
        "Sampling Freq(Hz)": "100Hz",
        "Duration Time(s)": "2",
        "Dir.": "N-S",
        "Scale Factor": "2000(gal)/8000000",
        "Max. Acc. (gal)": f"{100 * np.abs(MOTION).max():.3f}",
        "Last Correction": "2000/01/01 00:00:00",
        "Memo.": "",
    }
    counts = np.round(4e5 * MOTION).astype(int).reshape(-1, 8) + 5000
    lines = [f"{key:18}{value}" for key, value in fields.items()]
    return "\n".join(lines + ["".join(f"{n:8d} " for n in row) for row in counts]) + "\n"


@pytest.fixture
def write(path):
    obspy = pytest.importorskip("obspy")

    def write(form, *series, **stats):
        if form == "KNET":
            path.write_text(knet())
            return path
        headers = [{"delta": 0.01, "channel": f"HN{axis}"} | stats for axis in "ENZ"]
        pairs = zip(series or [MOTION.astype("f4")], headers, strict=False)
        obspy.Stream([obspy.Trace(*pair) for pair in pairs]).write(str(path), form)
        return path

    return write


@pytest.mark.parametrize("form", ["KNET", "SAC", "SACXY", "MSEED"])
def test_obspy_reads_other_agencies_and_its_lack_is_named(write, form, monkeypatch):
    path = write(form)
    assert_motion(hl.read_record(path, units=None if form == "KNET" else "m/s2"))
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(hl.InputError, match=r"cut short|not a whole"):
        hl.read_record(path, units="m/s2")
    monkeypatch.setitem(sys.modules, "obspy", None)
    with pytest.raises(hl.InputError, match=r"it is a .* file, which needs ObsPy: pip install"):
        hl.read_record(path)


def test_a_seismometers_channel_is_refused_unless_its_header_says_acceleration(write):
    for form, channel in (("MSEED", "HHE"), ("SAC", "BLZ"), ("MSEED", "DPZ")):
        with pytest.raises(hl.InputError, match="seismometer's channel"):
            hl.read_record(write(form, channel=channel), units="m/s2")
    assert_motion(hl.read_record(write("SAC", channel="HHE", sac={"idep": 8}), units="m/s2"))


def test_seismic_files_leave_nothing_to_a_guess(write):
    assert_motion(hl.read_record(write("MSEED", -MOTION, MOTION), units="m/s2", channel=2))
    for arguments, stats, cause in [
        (["MSEED"], {}, "states no units"),
        (["MSEED", (1e5 * MOTION).astype("i4")], {}, "counts"),
        (["MSEED", MOTION, MOTION], {"channel": "HNE"}, "gap or an overlap"),
        (["SAC"], {"sac": {"idep": 7}}, "velocity"),
    ]:
        with pytest.raises(hl.InputError, match=cause):
            hl.read_record(write(*arguments, **stats))
