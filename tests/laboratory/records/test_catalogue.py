import numpy as np
import pytest

import hybridlab as hl
from hybridlab import load_record
from hybridlab.experiments.records import STAND_INS, TRAINING, catalogue
from hybridlab.units import G


def test_no_station_serves_both_training_and_validation():
    def stations(names):
        return {catalogue()[name]["station"] for name in names}

    assert len(set(TRAINING)) == 14
    assert not stations(TRAINING) & stations(STAND_INS.values())


@pytest.mark.parametrize(("rsn", "peak_g"), [(767, 0.56), (829, 0.55), (825, 1.43)])
def test_peaks_are_those_of_fema_p695(rsn, peak_g):
    peak = max(np.abs(load_record(f"RSN{rsn}{side}")).max() for side in "ab")
    assert peak / G == pytest.approx(peak_g, abs=0.006)


def test_a_stand_in_says_that_it_is_one():
    assert load_record("Ferndale").title.startswith("Rio Dell")
    assert load_record("Ferndale").title.endswith("standing in for Ferndale")
    assert "standing in" not in load_record("Gilroy").title


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(hl.InputError, match="nearest is 'Ferndale'"):
        load_record("ferndal")


def test_a_users_own_peer_download_serves_the_paper_edition(tmp_path, monkeypatch):
    monkeypatch.setenv("HYBRIDLAB_DATA", str(tmp_path))
    with pytest.raises(hl.InputError, match="hybridlab fetch"):
        load_record("Kobe", "paper")
    path = tmp_path / "records" / "RSN1108_KOBE_KBU000.AT2"
    path.parent.mkdir()
    own = "PEER\nKobe Japan, 1/16/1995, Kobe University, 0\nIN UNITS OF G\nNPTS= 3, DT= .01 SEC\n"
    own += "0 .276 0\n"
    for text in (own, own.upper().replace("Y, 0", "Y, 000").replace("\n", "\r\n\r\n")):
        path.write_text(text, newline="")
        np.testing.assert_allclose(load_record("Kobe", "paper"), [0, 0.276 * G, 0])
    for text in (own.replace("Kobe University", "Takatori"), own.replace(".276", ".8")):
        path.write_text(text)
        with pytest.raises(hl.InputError, match="not the accelerogram that its name says"):
            load_record("Kobe", "paper")
    assert load_record("Kobe").title.startswith("Sylmar")


@pytest.mark.parametrize("name", ["~/quake", "quake", "./quake"])
def test_a_users_file_takes_options_after_its_path(name, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(hl.InputError, match=r"quake: cannot read it|Nor is there a file"):
        load_record(name)
    (tmp_path / "quake").write_text("NS,EW\n0.5,1.5\n0.25,-2\n")
    np.testing.assert_allclose(load_record(f"{name}, dt=0.01,units = m/s2, channel=2"), [1.5, -2])
    for options, cause in (
        ("", "follow the path"),
        (", unit=g", "nearest is 'units'"),
        (", dt=x", "dt=x"),
    ):
        with pytest.raises(hl.InputError, match=cause):
            load_record(name + options)
