from pathlib import Path

import numpy as np
import pytest

import hybridlab as hl
from hybridlab.experiments.records import make_record, resample, unpack
from hybridlab.experiments.spectra import design_scale, design_spectrum
from hybridlab.laboratory.records.catalogue import load_record
from hybridlab.units import G

TIME = np.arange(8000) * 0.005


def test_resonance_amplifies_by_one_over_twice_the_damping():
    record = make_record(np.sin(4 * np.pi * TIME), 0.005, "sine")
    np.testing.assert_allclose(hl.response_spectrum(record, [0, 0.5], 0.02), [1, 25], rtol=2e-3)


def test_a_peak_after_the_shaking_counts():
    impulse = make_record([0, 100, 0], 0.01, "impulse")
    assert hl.response_spectrum(impulse, 2.0, 0).item() == pytest.approx(np.pi, rel=1e-3)


@pytest.mark.parametrize(
    ("files", "published"),
    [
        (
            ("RSN20_NCALIF.FH_H-FRN044", "RSN20_NCALIF.FH_H-FRN314"),
            (0.3361, 0.3402, 0.3140, 0.2171),
        ),
        (("RSN1108_KOBE_KBU000", "RSN1108_KOBE_KBU090"), (0.4212, 0.5056, 0.4878, 0.2148)),
    ],
)
def test_rotd50_of_nga_west2(external, files, published):
    (first, dt), (second, _) = (
        unpack(hl.read_record(external / "records" / f"{file}.AT2", units="g")) for file in files
    )
    rotated = [first * np.cos(a) + second * np.sin(a) for a in np.radians(np.arange(0, 180, 6))]
    spectra = [
        hl.response_spectrum(make_record(r, dt, "rotated"), [0.2, 0.5, 1, 2]) for r in rotated
    ]
    np.testing.assert_allclose(np.median(spectra, axis=0) / G, published, rtol=0.01)


def test_the_corners_of_the_design_spectrum():
    np.testing.assert_allclose(
        design_spectrum([0, 0.06, 0.12, 0.6, 1, 2]) / G, [0.4, 0.7, 1, 1, 0.6, 0.3]
    )


def test_the_scale_is_the_least_squares_one():
    record, periods = load_record("Gilroy"), np.geomspace(0.11, 0.825, 25)
    spectrum, scale = hl.response_spectrum(record, periods).values, design_scale(record, 0.55)
    misfit = [
        np.sum((f * scale * spectrum - design_spectrum(periods)) ** 2) for f in (0.95, 1, 1.05)
    ]
    assert np.argmin(misfit) == 1


@pytest.mark.parametrize("rate", [50, 128, 180])
def test_a_slower_clock_keeps_what_it_can_hold_and_does_not_alias(rate):
    kept, lost = 0.3 * rate, np.linspace(0.51 * rate, 99, 5)
    values = np.sin(2 * np.pi * np.outer([kept, *lost], TIME)).sum(axis=0)
    slow = resample(values, 0.005, 1 / rate)
    exact = np.sin(2 * np.pi * kept * np.arange(len(slow)) / rate)
    np.testing.assert_allclose(slow[200:-200], exact[200:-200], atol=1e-3)


@pytest.mark.parametrize("hertz", [1, 10, 25])
def test_a_faster_clock_joins_the_samples_and_adds_nothing_in_their_band(hertz):
    fast = resample(np.sin(2 * np.pi * hertz * TIME), 0.005, 1 / 1024)[: 32 * 1024]
    amplitudes = 2 * np.abs(np.fft.rfft(fast)[: 32 * 100]) / len(fast)
    # Straight lines between samples scale a sine by sinc².
    assert amplitudes[32 * hertz] == pytest.approx(np.sinc(hertz * 0.005) ** 2, rel=1e-4)
    assert np.delete(amplitudes, 32 * hertz).max() < 1e-3


@pytest.mark.parametrize("rate", [210, 290, 512])
def test_a_slightly_faster_clock_does_not_alias_either(rate):
    fast = resample(np.sin(2 * np.pi * 60 * TIME), 0.005, 1 / rate)
    exact = np.sin(2 * np.pi * 60 * np.arange(len(fast)) / rate)
    np.testing.assert_allclose(fast[200:-200], exact[200:-200], atol=5e-3)


def test_damping_in_percent_is_refused():
    with pytest.raises(hl.InputError, match="ratio"):
        hl.response_spectrum(load_record("Gilroy"), [1], damping=5)


def test_a_period_of_five_steps_is_not_weakened():
    burst = hl.read_record(Path(__file__).parents[1] / "cases/burst_50Hz.txt", 0.02, "m/s2")
    assert hl.response_spectrum(burst, 0.1).item() == pytest.approx(9.61, rel=5e-3)


@pytest.mark.parametrize("steps", [3, 5, 10, 19, 21])
def test_resonance_does_not_depend_on_the_step(steps):
    sine = make_record(np.sin(2 * np.pi * np.arange(60 * steps) / steps), 0.02, "sine")
    assert hl.response_spectrum(sine, 0.02 * steps).item() == pytest.approx(10, rel=0.015)


def test_a_records_own_clock_and_units_are_converted():
    record = make_record(np.sin(4 * np.pi * TIME[:400]), 0.005, "sine")
    elapsed = np.arange(400) * np.timedelta64(5, "ms")
    right = hl.response_spectrum(record, [0.3, 0.5])
    for other in (
        record.assign_coords(time=elapsed),
        record.assign_coords(time=np.datetime64("2024-03-14") + elapsed),
        record.assign_coords(time=("time", 5 * np.arange(400), {"units": "ms"})),
        (record / G).assign_attrs(units="g"),
    ):
        np.testing.assert_allclose(hl.response_spectrum(other, [0.3, 0.5]), right, rtol=1e-6)
    other = other.assign_coords(time=elapsed)
    np.testing.assert_allclose(hl.ground_motion(other), hl.ground_motion(record), atol=1e-6)
    with pytest.raises(hl.InputError, match="units are 'm/s'"):
        hl.response_spectrum(record.assign_attrs(units="m/s"), 1)


def test_the_arias_window_of_steady_shaking():
    assert hl.arias_window([1, -1] * 50, 0.105, 0.895) == slice(10, 90)
    with pytest.raises(hl.InputError, match="start"):
        hl.arias_window([1, -1], 5, 95)
