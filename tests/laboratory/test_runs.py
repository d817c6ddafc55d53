import inspect
import json
import multiprocessing
import os
import pickle
import time

import numpy as np
import pytest
import xarray as xr

import hybridlab as hl
from hybridlab.laboratory import run_log

BUILDING = hl.ShearBuilding([2e4, 1e4], 1e7, 3.0, yield_forces=5e4)
RECORD = hl.load_record("Gilroy").sel(time=slice(2, 4))


class Rig:
    """A spring, which does `act` at its step 1000."""

    def __init__(self, act=lambda: None):
        self.channels, self.readings, self._act = {"count": ("1", "steps taken")}, [0], act

    def step(self, deformation, dt):
        if self.readings == [1000]:
            self._act()
        self.readings = [self.readings[0] + 1]
        return 1e6 * deformation


def shake(*act, **options):
    notes = {"specimen": "Müller's", "cracked": True, "day": np.int64(3)}
    return hl.shake(BUILDING, RECORD, [Rig(*act), None], attrs=notes, **options)


def interrupt():
    raise KeyboardInterrupt


@pytest.fixture(scope="module")
def run():
    return shake()


def test_a_log_and_a_netcdf_file_give_back_the_very_run(run, tmp_path):
    xr.testing.assert_identical(shake(log=tmp_path / "log"), run)
    xr.testing.assert_identical(hl.open_run(tmp_path / "log"), run)
    hl.save_run(run, tmp_path / "new/run.nc")
    xr.testing.assert_identical(hl.open_run(tmp_path / "new/run.nc"), run)


@pytest.mark.filterwarnings("ignore:.* spoils")
def test_a_paced_run_of_ones_own_model_is_logged_with_its_timing(tmp_path):
    parts = [hl.Part("k", hl.Springs([1, 2]), np.eye(2))]
    run = hl.simulate(
        hl.Model([1, 1], 0, 2), parts, np.ones((9, 2)), 1e-3, paced="hold", log=tmp_path
    )
    xr.testing.assert_identical(hl.open_run(tmp_path), run)
    assert run["wall_time"][1:].min() > 0


def test_a_stopped_run_is_logged_and_saved_with_its_cause(tmp_path):
    with pytest.raises(KeyboardInterrupt) as stop:
        shake(interrupt, log=tmp_path)
    xr.testing.assert_identical(hl.open_run(tmp_path), stop.value.history)
    hl.save_run(stop.value.history, tmp_path / "run.nc")
    assert hl.open_run(tmp_path / "run.nc").stopped_by == "interrupt"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="a fresh process would take seconds to start")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_process_killed_while_its_rig_hangs_loses_nothing(run, tmp_path):
    options = {"args": [lambda: time.sleep(60)], "kwargs": {"log": tmp_path}}
    process = multiprocessing.get_context("fork").Process(target=shake, **options)
    process.start()
    try:
        for _ in range(300):
            time.sleep(0.1)
            if (tmp_path / "steps.bin").exists() and hl.open_run(tmp_path).sizes["time"] == 1000:
                break
    finally:
        process.kill()
        process.join()
    kept = hl.open_run(tmp_path)
    assert "killed" in kept.outcome
    # The last two accelerations are differenced from one side.
    xr.testing.assert_equal(kept.isel(time=slice(998)), run.isel(time=slice(998)))


@pytest.mark.parametrize("harm", ["cut", "zeroed"])
def test_a_damaged_log_gives_its_sound_steps_and_says_so(run, tmp_path, monkeypatch, harm):
    monkeypatch.setattr(run_log, "BLOCK_BYTES", 4096)  # the damaged block is lost whole
    shake(log=tmp_path)
    content = (tmp_path / "steps.bin").read_bytes()
    half = len(content) // 2
    rest = b"" if harm == "cut" else bytes(64) + content[half + 64 :]
    (tmp_path / "steps.bin").write_bytes(content[:half] + rest)
    with pytest.warns(UserWarning, match="damaged"):
        kept = hl.open_run(tmp_path)
    assert 0.47 < kept.sizes["time"] / run.sizes["time"] <= 0.5
    xr.testing.assert_equal(kept["sway"], run["sway"][: kept.sizes["time"]])


def test_a_log_is_never_overwritten_nor_claimed_by_a_run_that_did_not_begin(tmp_path):
    with pytest.raises(hl.InputError, match="2 forces"):
        hl.shake(BUILDING, RECORD, [hl.Springs([[1], [1]]), None], log=tmp_path)
    shake(log=tmp_path)
    with pytest.raises(hl.InputError, match="already holds"):
        shake(log=tmp_path)
    header = json.loads((tmp_path / "run.json").read_bytes())
    (tmp_path / "run.json").write_text(json.dumps(header | {"version": 2}))
    with pytest.raises(hl.InputError, match="newer"):
        hl.open_run(tmp_path)


def test_a_full_disk_does_not_end_the_test(run, tmp_path, monkeypatch):
    def full(self):
        raise OSError("No space left on device")

    monkeypatch.setattr(run_log.RunLog, "_write_steps", full)
    with pytest.warns(UserWarning, match="incomplete.*No space"):
        xr.testing.assert_identical(shake(log=tmp_path), run)


def test_a_run_that_is_rejected_at_its_end_is_logged_so(tmp_path):
    with pytest.raises(hl.SimulationError, match="more mass") as stop:
        shake(bounds=hl.Bounds(1e11, 0), dt=1 / 1024, log=tmp_path)
    assert stop.value.history.stopped_by == "inaccuracy"
    xr.testing.assert_identical(hl.open_run(tmp_path), stop.value.history)


def test_progress_is_shown_on_request_only(capsys):
    hl.shake(BUILDING, RECORD[:20])
    assert capsys.readouterr() == ("", "")
    steps = hl.shake_frame(hl.ground_motion(RECORD)[:20], progress=True).sizes["time"] - 1
    assert f"{steps}/{steps}" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["simulate", "shake", "shake_frame", "hybrid_simulation"])
def test_help_names_log_and_progress_and_a_worker_can_be_sent_the_function(name):
    function = getattr(hl, name)
    assert list(inspect.signature(function).parameters)[-2:] == ["log", "progress"]
    assert "\nlog\n" in function.__doc__
    assert "observer" not in function.__doc__ + str(inspect.signature(function))
    assert pickle.loads(pickle.dumps(function)) is function
