"""One made-up motion, written in each form that people have."""

import contextlib
import hashlib
import re

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import hybridlab as hl
from hybridlab.laboratory.external import data_folder
from hybridlab.laboratory.tables import text

no_warning = pytest.mark.filterwarnings("error")

G = 9.80665
DT = 0.02
TIME = DT * np.arange(83)
MOTION = np.round(0.3 * np.sin(7 * TIME + 0.2) * np.cos(2.9 * TIME), 5)  # g
GAL = 100 * G * MOTION


def wrapped(values, form, count):
    words = [format(value, form) for value in values]
    return "".join("".join(words[i : i + count]) + "\n" for i in range(0, len(words), count))


def peer(values=MOTION):
    return (
        "PEER NGA STRONG MOTION DATABASE RECORD\nA quake, 1/1/2000, A station, 90\n"
        f"ACCELERATION TIME SERIES IN UNITS OF G\nNPTS=   {len(values)}, DT=   .0200 SEC\n"
        + wrapped(values, "15.7E", 5)
    )


def csmip_channel(number, values, form="10.3f", units=".  (UNITS: {}/SEC/SEC)"):
    block = (
        f"CORRECTED ACCELEROGRAM   12345-S1      CHAN  {number}:  {90 * number} DEG     FROM\n"
        f"UNCORRECTED ACCELEROGRAM DATA\nCHAN  {number}:  {90 * number} DEG\n"
        f"  {len(values)} POINTS OF INSTRUMENT- AND BASELINE-CORRECTED ACCEL, VELOC AND DISPL\n"
        "PEAK   VELOCITY   =   -28.253      CM/SEC    AT   11.100   SEC.\n"
        "    0    01304313043 3251    4\n      .041      .630    65.000\n"
    )
    for kind, unit in (("ACCEL", units.format("CM")), ("VELOC", "."), ("DISPL", ".")):
        block += f" {len(values)} POINTS OF {kind} DATA EQUALLY SPACED AT  .020 SEC{unit}\n"
        block += wrapped(values if kind == "ACCEL" else values / 7, form, 8)
    return block + f"/&  ----------  END OF DATA FOR CHANNEL  {number}  ----------\n"


def esm(values=GAL):
    return (
        "EVENT_NAME: NOWHERE\nVS30_M/S: \nSAMPLING_INTERVAL_S: 0.020000\n"
        f"NDATA: {len(values)}\nSTREAM: HNE\nUNITS: cm/s^2\nPGA_CM/S^2: 290\n"
        "DATA_TYPE: ACCELERATION\nUSER5: \n" + wrapped(values, ".6f", 1)
    )


def smc(values=GAL):
    integers, reals = [-32768] * 48, [1.7e38] * 50
    integers[15:17], reals[1] = (2, len(values)), 1 / DT
    return (
        "2 CORRECTED ACCELEROGRAM\n*\n0482\n 1999 01 01 0004 A quake\nMoment Mag= 7.1\n"
        "station = A station   component=    360\n*\n*\n*\n*\n*\n"
        + wrapped(integers, "10d", 8)
        + wrapped(reals, "15.7E", 5)
        + "|\n| 12 remarks\n"
        + re.sub(r"(E.)0", r"\1", wrapped(values, "11.4E", 8))
    )


def rows(form, *columns):
    return "".join(form.format(*row) + "\n" for row in zip(*columns, strict=True))


# Each with the options that it needs.
FORMS = {
    "peer": (peer(), {}),
    "csmip": (csmip_channel(1, GAL) + csmip_channel(2, -GAL), {}),
    "esm": (esm(), {}),
    "smc": (smc(), {}),
    "one": (wrapped(MOTION, ".5f", 1), {"dt": DT, "units": "g"}),
    "two": (rows("{:.2f} {:.5f}", TIME, MOTION), {"units": "g"}),
    "many": (wrapped(MOTION, "10.5f", 8), {"dt": DT, "units": "g"}),
    "csv": ("time (s),acc (g)\n" + rows("{:.2f},{:.5f}", TIME, MOTION), {}),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Read content from a file whose name tells nothing."""
    path = tmp_path_factory.mktemp("records") / "quake.dat"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return hl.read_record(path, **options)

    return read


def assert_motion(record, values=MOTION, dt=DT):
    np.testing.assert_allclose(record / G, values, atol=1e-5)
    np.testing.assert_allclose(record["time"], dt * np.arange(len(values)), atol=1e-9)


def in_numbers(change):
    """Apply a change to the lines that hold only numbers."""
    return lambda content: re.sub(r"(?m)^[-+\d., E]+$", lambda line: change(line[0]), content)


def separated(separator):
    return in_numbers(lambda line: separator.join(re.findall(r"-?[\d.]+(?:E.\d+)?", line)))


def continental(content):
    return in_numbers(lambda line: line.replace(".", ","))(content)


VARIATIONS = {
    "clean": str,
    "byte-order mark": lambda content: content.encode("utf-8-sig"),
    "UTF-16": lambda content: content.encode("utf-16"),
    "UTF-16 with no mark": lambda content: content.encode("utf-16-be"),
    "Windows": lambda content: content.replace("\n", "\r\n") + "\x1a",
    "Windows twice": lambda content: content.replace("\n", "\r\r\n"),
    "old Mac": lambda content: content.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "blank lines": lambda content: "\n" + content.replace("\n", "\n \n"),
    "lower case": str.lower,
    "title": lambda content: "Séisme, 45° N, 1940\n\n".encode("cp1252") + content.encode(),
    "comments": in_numbers(lambda line: f'{line}  # a 2" gap, 3\n% 1 2\n// checked'),
    "commas": separated(", "),
    "semicolons": separated(";"),
    "tabs": separated("\t"),
    "bars": separated("|"),
    "trailing commas": lambda content: in_numbers("{},".format)(separated(",")(content)),
    "decimal commas": lambda content: continental(separated(" ")(content)),
    "semicolons and decimal commas": lambda content: re.sub(
        r"(?<=\d)\.(?=\d)", ",", separated(";")(content)
    ),
    "quoted decimal commas": in_numbers(
        lambda line: ",".join(f'"{n}"' for n in re.findall(r"-?[\d.]+(?:E.\d+)?", line)).replace(
            ".", ","
        )
    ),
    "Fortran exponents": in_numbers(
        lambda line: re.sub(r"\d*\.\d+(?:E.\d+)?", lambda n: f"{float(n[0]):.7E} ", line).replace(
            "E", "D"
        )
    ),
    "run together": lambda content: in_numbers(lambda line: re.sub(r"(\.\S+) -", r"\1-", line))(
        separated(" ")(content)
    ),
    "typographic minus": in_numbers(lambda line: line.replace("-", "−")),
}


@no_warning
@pytest.mark.parametrize("variation", VARIATIONS)
def test_every_variation_reads_as_the_clean_file(read, variation):
    for content, options in FORMS.values():
        assert_motion(read(VARIATIONS[variation](content), **options))


PEER, SIZE = peer(), "NPTS=   83, DT=   .0200 SEC"
ONE, TWO, MANY = (FORMS[form][0] for form in ("one", "two", "many"))
IN_G, BOTH = {"units": "g"}, {"dt": DT, "units": "g"}
COUNT = range(1, 84)
THREE = rows("{:.2f},{:.5f},{:.5f}", TIME, MOTION / 2, MOTION)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (PEER.replace(SIZE, "83    0.0200    NPTS, DT"), {}),
        (PEER.replace(SIZE, "NPTS=83, dt=  .02000"), BOTH),
        (PEER.replace(SIZE, "DT= 2.0E-2 SEC, NPTS= 83,   0 POLE @ 30.0 HZ"), {}),
        (PEER.replace("OF G", "OF G. FILTER POINTS: HP=0.2 Hz LP=12.5 Hz"), {}),
        (PEER.replace("OF G", "OF G,  PGA= .3 G, PGV= 39.6 CM/SEC, PGD= 9.5 CM"), {}),
        (PEER.replace(" IN UNITS OF G", ""), IN_G),
        (PEER.replace("E-", "-0").replace("E+", "E "), {}),
        (PEER[:-1] + "  0.0000000E+00\n", {}),
        (PEER + "*** END ***\n", {}),
        (peer(GAL).replace("OF G", "OF CM/SEC/SEC"), {"units": "gal"}),
        (peer(GAL).replace("ACCELERATION", "VELOCITY").replace("OF G", "OF CM/S") + PEER, {}),
        (PEER[: PEER.index("SEC") + 4] + TWO, {}),
        (csmip_channel(4, GAL, "10.6f", ", in {}/sec2. (8f10.6)"), {}),
        (esm(GAL / 100).replace("cm/s^2", "m/s^2"), {}),
        (smc().replace("2 CORRECTED", "1 UNCORRECTED").replace("| 12", "some"), {}),
        (
            "#82 points at equal spacing of 0.02 sec\n#8 points across\n#The units are (g)\n"
            + MANY,
            {},
        ),
        ("Sampling rate: 50 Hz\nUnits: g\nPGA (cm/s2): 290\n" + ONE + "END\n", {}),
        ("% dt = 20 ms, converted from cm/s2\n" + ONE, IN_G),
        ("dt,0.02\nunits,g\n" + separated(",")(MANY), {}),
        ("El Centro 1940 north south acceleration time history\n" + MANY, BOTH),
        ("Time history of El Centro\n" + wrapped(MOTION, "10.5f", 5), BOTH),
        ("Kobe JMA NS\n" + THREE, IN_G | {"channel": 2}),
        ("Northridge, Sylmar (roof)\n" + TWO, IN_G),
        ("1995-01-17 05:46:52\n" + ONE, BOTH),
        ("Acceleration in g\n" + TWO, {}),
        ("# Acceleration in g, Kobe\n" + TWO, {}),
        ("Data in g, 0.02 s apart\n" + separated(",")(TWO), {}),
        ("2020-01-31\n12.05.2020\n" + ONE, BOTH),
        (("t [ms];a [cm/s²]\n" + rows("{:.0f};{:.4f}", 1e3 * TIME, GAL)).encode("cp1252"), {}),
        ("Time (sec)  Ground Acceleration (g)\n" + TWO, {}),
        ("# time_s acc_g\n" + TWO, {}),
        ("time,acc\ns,m/s^2\n" + rows("{:.2f},{:.5f}", TIME, G * MOTION), {}),
        ("acc (g),time\n" + rows("{:.5f},{:.2f}", MOTION, TIME + 5), {}),
        ("t,acc,note\n" + rows("{:.2f},{:.5f},all well", TIME, MOTION), IN_G),
        ("t,vel (cm/s),acc (g)\n" + THREE, {}),
        ("t,NS (g),EW (g)\n" + THREE.replace("0.04,", "0.04,x"), {"channel": 2}),
        (THREE, IN_G | {"channel": 2}),
        ("NS,EW\n" + rows("{:.5f},{:.5f}", -MOTION, MOTION), BOTH | {"channel": 2}),
        (rows("{:.5f} {:.5f}", -MOTION, MOTION), BOTH | {"channel": 2}),
        (",time,acc\n" + rows("{},{:.2f},{:.5f}", COUNT, TIME, MOTION), IN_G),
        (rows("{} {:.2f} {:.5f}", COUNT, TIME, MOTION), IN_G),
        (rows("{} {:.5f}", COUNT, MOTION), BOTH),
        (TWO, BOTH),
        ("83\n0.02\n" + ONE, BOTH),
        ("# Units: g\n# 1 g = 9.81 m/s2\n" + TWO, {}),
        ("0.02 83\n" + TWO, IN_G),
        ("83 0.02\n" + wrapped(MOTION, "10.5f", 2), BOTH),
        (PEER.replace("A station", "Sylmar - Converter Sta"), {}),
        ("# Richter scale 6.7, full scale: 2 g\n# Factor Building, in g\n" + TWO, {}),
        ("t,acc_V (g)\n" + separated(",")(TWO), {}),
        ("t/s;;a/g\n" + separated(";;")(TWO), {}),
        (separated("\t\t")(TWO), IN_G),
        (PEER.replace("\n", ",,,\n"), {}),
        (re.sub(" +", ",", PEER), {}),
        (re.sub(" +", ";", FORMS["csmip"][0]), {}),
        ("X Y\n" + TWO, BOTH),
        ("acc,note\n" + rows("{:.5f},checked", MOTION), BOTH),
        (FORMS["csmip"][0].replace("POINTS OF", "POINTS\u00a0OF"), {}),
        (wrapped(MOTION, "10.5f", 2), BOTH),
        (wrapped(MOTION, "10.5f", 83), BOTH),
        (wrapped(MOTION, "8.5f", 8).replace(" ", "0"), BOTH),
        (wrapped(np.column_stack([TIME, MOTION]).ravel(), "10.5f", 6), IN_G),
    ],
    ids=lambda value: "" if isinstance(value, dict) else repr(value[:24]),
)
def test_dialects(read, content, options):
    assert_motion(read(content, **options))


def test_fixed_width_values_that_touch_with_no_sign_between(read):
    values = np.append(-1, 200 + GAL / 10)
    content = csmip_channel(1, values, "10.6f", ", in {}/sec2. (8f10.6)")
    assert re.search(r"\.\d{9}\.", content)
    assert_motion(read(content), values / 100 / G)


@pytest.mark.parametrize(("rate", "given"), [(256, None), (400, None), (1024, 1 / 1024)])
def test_rounded_time_stamps(read, rate, given):
    content = rows("{:.3f} {:.5f}", np.arange(83) / rate, MOTION)
    assert_motion(read(content, dt=given, units="g"), dt=1 / rate)


@pytest.mark.parametrize(
    "content",
    [
        "# units g, SF=2.5\n" + TWO,
        "units g, SF=2.5\n" + separated(",")(TWO),
        "# Scale factor: 0.25\ntime acc (g)\n" + TWO,
        "# Units: g\n# Multiply values by 0.2 to get g\n" + TWO,
        "# Acceleration in g, converted to m/s2\n" + TWO,
        "# Units: m/s2, divided by 9.81 to give g\n" + TWO,
        "# Units: m/s2\ntime acc (g)\n" + TWO,
        "# Units: g, was cm/s2\n" + TWO,
        "# Units: g. Values are 10 times the true ones\n" + TWO,
        "# Units: g or gal\n" + TWO,
        "scale 0.25\ntime acc (g)\n" + TWO,
        "time acc (g)\n" + TWO + "# rescaled to the design level\n",
        PEER.replace("OF G", "OF G, SCALED"),
    ],
    ids=lambda content: content[:24],
)
def test_scaling_or_two_units_are_refused_until_the_caller_says(read, content):
    with pytest.raises(hl.InputError, match=r"(speaks of scaling|names the units).*pass units"):
        read(content)
    assert_motion(read(content, units="g"))


def test_whole_numbers_beside_a_comma_are_not_decimals(read):
    counts = np.abs(np.round(GAL)).astype(int)
    record = read("t (ms),a (gal)\n" + rows("{},{}", range(0, 1660, 20), counts))
    assert_motion(record, counts / 100 / G)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (FORMS["csmip"][0], "CHAN 2: 180 DEG"),
        (PEER + peer(-MOTION), "A quake, 1/1/2000, A station, 90"),
        (esm() + esm(-GAL).replace("HNE", "HNN"), "HNN"),
        (smc() + smc(-GAL).replace("360", "up"), "up"),
    ],
    ids=["csmip", "peer", "esm", "smc"],
)
def test_channels(read, content, name):
    assert read(content).title.startswith("quake.dat, channel 1 of 2")
    second = read(content, channel=2)
    assert_motion(second, -MOTION)
    assert second.title == f"quake.dat, channel 2 of 2 ({name})"
    with pytest.raises(hl.InputError, match=rf"no channel 3; .*; 2 \({name}\)"):
        read(content, channel=3)


def test_a_record_carries_its_units_and_the_files_digest(read):
    record = read(PEER)
    assert (record.title, record.units) == ("quake.dat", "m/s²")
    assert record.sha256 == hashlib.sha256(PEER.encode()).hexdigest()


@pytest.mark.parametrize(
    ("options", "needs"),
    [({}, "channel"), ({"channel": 1}, "dt"), ({"channel": 1, "dt": DT}, "units")],
)
def test_an_error_says_which_option_it_needs(read, options, needs):
    with pytest.raises(hl.InputError, match=f"pass {needs}") as caught:
        read("NS,EW\n" + rows("{:.5f},{:.5f}", -MOTION, MOTION), **options)
    assert (caught.value.needs, caught.value.channels) == (needs, ["NS", "EW"])


def test_the_names_of_the_channels_survive_netcdf(read, tmp_path):
    read(esm() + esm(-GAL).replace("HNE", "HNN")).to_netcdf(tmp_path / "record.nc")
    assert list(xr.load_dataarray(tmp_path / "record.nc").channels) == ["HNE", "HNN"]


def with_line(content, number, line):
    lines = content.splitlines()
    lines[number - 1 : number] = [] if line is None else [line]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (ONE, IN_G, "no time step"),
        (MANY, IN_G, "no time step"),
        (rows("{} {:.5f}", COUNT, MOTION), IN_G, "no time step"),
        (rows("{:.0f} {:.5f}", 1e3 * TIME, MOTION), IN_G, "reads as 20 s"),
        ("t (days),a\n" + separated(",")(TWO), IN_G, "'days'"),
        (TWO, {}, "no units"),
        ("PGA = 0.3 g\n" + TWO, {}, "no units"),
        (TWO, {"units": "furlongs"}, "unknown units"),
        ("units of 0.001 g\n" + TWO, IN_G, "units are '0.001 g'"),
        ("in g\nin gal\n" + TWO, {}, "units g and gal"),
        (PEER, {"dt": 0.01}, "0.02 s, not dt=0.01"),
        (TWO, {"dt": 0.01, "units": "g"}, "0.02 s, not dt=0.01"),
        ("# dt = 0.01\n" + TWO, IN_G, "step of 0.01 s, but its times 0.02"),
        (PEER, {"dt": -1}, "dt must be positive"),
        (PEER, {"units": "m/s2"}, "in g, not"),
        (smc(), IN_G, "in cm/s2, not"),
        (PEER, {"channel": 2}, "one channel"),
        (PEER, {"channel": "NS"}, "whole number"),
        (THREE, IN_G, r"pass channel.*1 \(column 2\); 2 \(column 3\)"),
        (rows("{:.5f} {:.5f}", -MOTION, MOTION), BOTH, "pass channel"),
        (PEER.replace("ACCELERATION", "VELOCITY"), {}, "line 3 says it is a velocity"),
        (PEER.replace("ACCELERATION", "DISPLACEMENT").replace("OF G", "OF CM"), {}, "displacement"),
        (esm().replace("ACCELERATION", "VELOCITY"), {}, "velocity"),
        (esm().replace("ACCELERATION", "ACCELERATION RESPONSE SPECTRUM"), {}, "spectrum"),
        (smc().replace("2 CORRECTED ACCELEROGRAM", "4 DISPLACEMENT"), {}, "displacement"),
        (smc().replace("5.0000000E+01", "1.7000000E+38"), {}, "line 18.*uneven"),
        ("Uncorrected Accelerogram Data\n" + MANY, BOTH, "V1"),
        ("Response and Fourier amplitude spectra\n" + MANY, BOTH, "V3"),
        ("Scale Factor      2000(gal)/8388608\n" + MANY, BOTH, "K-NET"),
        ("time velocity\n" + TWO, IN_G, "line 1 says it is a velocity"),
        ("t (s), x (cm)\n" + TWO, IN_G, "displacement"),
        ("# Ground velocity\n" + MANY, BOTH, "velocity"),
        ("period (s), Sa (g)\n" + TWO, {}, "spectrum"),
        (ONE + "# Velocity\n" + ONE, BOTH, "line 84 starts another series"),
        ("time\n" + wrapped(TIME, ".2f", 1), BOTH, "none of acceleration"),
        (wrapped([*TIME, *MOTION], "10.5f", 83), BOTH, "time runs along line 1"),
        (FORMS["csmip"][0].replace("ACCEL DATA", "?", 1), {}, "no header that can be read"),
        (PEER.replace("NPTS", "?") + PEER, {}, "from line 5 on have no header"),
        (with_line(ONE, 1, "about 0.05960"), BOTH, "line 1 has 'about"),
        ("time,acc\n" + rows("{:.2f},", TIME), BOTH, "none of acceleration"),
        ("0;0.5\n0.02;1,234\n0.04;0.5\n", IN_G, "line 2 has '1,234'"),
        ("0 .1\n.02 .2\n.05 .3\n.06 .1\n.1 0\n", BOTH, "line 4: time"),
        (with_line(TWO, 1, "0.00 0.05960 start"), IN_G, "line 1 has 3 values"),
        ("83\n" + ONE, BOTH, "line 1 seems to count"),
        ("0.02\n" + ONE, BOTH, "line 1 seems to be the time step"),
        ("0.01\n83\n" + ONE, BOTH, "line 2 seems to count"),
        ("82 0.02\n" + TWO, IN_G, "line 1 seems to count"),
        ("83 0.01\n" + TWO, IN_G, "line 1 seems to count"),
        ("83 0.02\n" + MANY, BOTH, "line 1 has 2 values"),
        (wrapped(1 + MOTION, ".5f", 1), BOTH, "never change sign.*offset"),
        ("UNCORRECTED ACCELEROGRAM\n" + MANY, BOTH, "V1"),
        ("UN" + csmip_channel(1, GAL), {}, "V1"),
        ("FILE 1 OF UNCORRECTED ACCELEROGRAM DATA OF VOLUME I\n" + MANY, BOTH, "V1"),
        ("# All values are g\n" + TWO, {"units": "m/s2"}, "in g, not m/s2"),
        ("time,acc_V\n" + separated(",")(TWO), IN_G, "units are 'V'"),
        ("time,acc_mV\n" + separated(",")(TWO), IN_G, "units are 'mV'"),
        ("time,acc (g) x10\n" + separated(",")(TWO), IN_G, "units are 'g x10'"),
        ("# Original units: g, converted\n" + wrapped(G * MOTION, ".4f", 1), BOTH, "implausible"),
        (with_line(PEER, 21, None), {}, "cut short at line 20.*83 values, but it holds 80"),
        (PEER + "1.0E-01\n", {}, "83 values, but it holds 84"),
        (PEER[:-3], {}, "cut short: line 21"),
        (PEER[:-6] + "\n", {}, "cut short: line 21"),
        (FORMS["csmip"][0][:-200], {}, "cut short"),
        ("# 90 points\n" + MANY, BOTH, "cut short"),
        (TWO[:-3], IN_G, "cut short: line 83"),
        (with_line(TWO, 83, "1.64"), BOTH, "line 83 has a gap"),
        (with_line(TWO, 40, None), BOTH, "line 40: time.*uneven from 0.76 to 0.8"),
        (with_line(TWO, 40, "0.70 0.1"), BOTH, "line 40: time.*backward"),
        (with_line(TWO, 40, "0.788 0.1"), IN_G, "line 4[01]: time"),
        (rows("{:.2f} {:.5f}", TIME[::-1], MOTION), BOTH, "backward"),
        (rows("{:.3f} {:.5f}", TIME + np.maximum(TIME - 1, 0) / 20, MOTION), IN_G, "uneven"),
        (with_line(PEER, 7, "0.1 NaN 0.1 0.1 0.1"), {}, "line 7 has.*NaN"),
        (with_line(smc(), 30, " 1.7000E+38" * 8), {}, "line 30"),
        *(
            (with_line(ONE, n, gap), BOTH, f"line {n} has")
            for n in (1, 9, 83)
            for gap in ("nan", '""', "#N/A", "#DIV/0!", "1e999")
        ),
        (with_line(TWO, 1, "0.00 oops"), IN_G, "line 1 has 'oops'"),
        ("t,a\n~" + separated(",")(TWO), IN_G, "line 2 has '~0.00'"),
        ("Kobe, acceleration in g\n" + wrapped(MOTION[1:], "10.5f", 2), BOTH, "channel=0"),
        (with_line(TWO, 9, "0.16"), IN_G, "line 9 has 1 values"),
        (with_line(THREE, 9, "0.16,,0.1"), IN_G | {"channel": 1}, "line 9 has a gap"),
        (with_line(MANY, 3, "0.1 " * 7), BOTH, "line 3 has 7 values"),
        ("0;1,234\n1;-2,345\n", BOTH, "line 1.*thousands"),
        (" \n", {}, "is empty"),
        ("time,acc\n", {}, "no series"),
        ("0.1\n", BOTH, "fewer than two"),
        (b"\0\1\2", {}, "binary"),
        (bytes(range(1, 256)), {}, "no series"),
    ],
    ids=lambda value: "" if isinstance(value, dict) else repr(value[:24]),
)
def test_what_cannot_be_read_is_named(read, content, options, cause):
    with pytest.raises(hl.InputError, match=rf"quake\.dat.*{cause}"):
        read(content, **options)


@pytest.mark.parametrize(("values", "units"), [(GAL, "g"), (G * MOTION, "g"), (MOTION, "cm/s2")])
def test_wrong_units_give_a_warning(read, values, units):
    with pytest.warns(UserWarning, match=r"quake\.dat: a peak of .* g is implausible"):
        read(wrapped(values, ".5f", 1), dt=DT, units=units)


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_LINES", "MOST_VALUES"])
def test_a_file_past_a_limit_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(text, limit, 10)
    with pytest.raises(hl.InputError, match="too large"):
        read(PEER)


@pytest.mark.parametrize("piece", ["1", "1.", "(", '"', "dt "])
def test_a_very_long_line_is_a_title_or_is_refused(read, piece):
    with contextlib.suppress(hl.InputError):
        assert_motion(read(piece * 50_000 + "x\n" + TWO, **BOTH))
    with pytest.raises(hl.InputError):
        read(TWO + piece * 150_000, **BOTH)


SAMPLES = {
    "A-ELC180.AT2": ({}, 4000, 0.01, 0.1301),
    "ANLA196.AT2": ({}, 1451, 0.02, 0.0398),
    "ARL360.at2": ({}, 2000, 0.02, 0.3081),
    "NGA_no_1063_RRS228.AT2": ({}, 1991, 0.01, 0.8252),
    "Rinaldi228.AT2": ({}, 1991, 0.01, 0.8741),
    "ce36456p_CE36456.V2": ({}, 3251, 0.02, 0.2732),
    "HL.DLFA..HNE.D.20190728.160908.C.ACC.ASC": ({}, 13876, 0.005, 0.0002325),
    "0111a.smc": ({}, 6001, 0.005, 0.1065),
    "elcentro_2col.dat": (IN_G, 1560, 0.02, 0.3188),
    "elcentro_8col.dat": ({}, 1560, 0.02, 0.3188),
    "tabasFN.txt": (BOTH, 2500, 0.02, 0.8999),
}


@pytest.fixture
def samples():
    folder = data_folder().parent / "record-samples"
    if not folder.is_dir():
        pytest.skip(f"it needs the archives' own files, in {folder}")
    return folder


@no_warning
@pytest.mark.parametrize("name", SAMPLES)
def test_real_files(samples, name):
    options, points, dt, peak = SAMPLES[name]
    record = hl.read_record(samples / name, **options)
    assert (len(record), record["time"][1].item()) == (points, pytest.approx(dt))
    assert np.abs(record).max() / G == pytest.approx(peak, rel=5e-4)


def test_a_real_velocity_file_is_refused(samples):
    with pytest.raises(hl.InputError, match="velocity"):
        hl.read_record(samples / "RSN143_TABAS_TAB-L1.VT2")


def assert_finite_or_refused(read, content, options):
    with contextlib.suppress(hl.InputError):
        record = read(content, **options)
        assert len(record) > 1
        assert np.isfinite(record).all()
        assert (np.diff(record["time"]) > 0).all()


JUNK = st.binary(max_size=8) | st.text('0123456789.,;eED+-"#| \t\n', max_size=12).map(str.encode)
any_peak = pytest.mark.filterwarnings("ignore:.*implausible")


@any_peak
@settings(max_examples=30)
@given(st.binary() | st.lists(JUNK).map(b"\n".join), st.sampled_from([{}, IN_G, BOTH]))
def test_any_bytes_give_a_finite_record_or_an_input_error(read, content, options):
    assert_finite_or_refused(read, content, options)


@any_peak
@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=8)
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), JUNK), min_size=1, max_size=3))
def test_a_damaged_file_gives_a_finite_record_or_an_input_error(read, form, damage):
    content = bytearray(FORMS[form][0].encode())
    for share, length, junk in damage:
        place = int(share * len(content))
        content[place : place + length] = junk
    assert_finite_or_refused(read, bytes(content), FORMS[form][1])


@pytest.mark.parametrize("form", ["peer", "csmip", "esm", "smc"])
@settings(max_examples=15)
@given(data=st.data())
def test_an_archives_file_cut_anywhere_is_whole_or_refused(read, form, data):
    content = FORMS[form][0]
    lost = data.draw(st.integers(1, 20) | st.integers(1, len(content)))
    with contextlib.suppress(hl.InputError):
        assert_motion(read(content[:-lost], dt=DT, units="g" if form == "peer" else "gal"))
