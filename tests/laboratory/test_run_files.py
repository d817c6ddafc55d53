import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.io import loadmat

import hybridlab as hl


@pytest.fixture(scope="module")
def run():
    building = hl.ShearBuilding([2e4, 1e4], 1e7, 3.0)
    record = hl.load_record("Gilroy").sel(time=slice(4))
    notes = {"specimen": "Müller's", "cracked": True, "day": np.int64(3)}
    return hl.shake(building, record, [hl.Springs(1e6), None], attrs=notes)


def test_a_netcdf_file_gives_back_the_very_run_under_any_names(run, tmp_path):
    odd = run.rename(damper1_force="brace N/S_force").assign_attrs(format="A4", format_version=9)
    for each in (run, odd):
        hl.save_run(each, tmp_path / "new/run.nc")
        xr.testing.assert_identical(hl.open_run(tmp_path / "new/run.nc"), each)


@pytest.mark.parametrize("name", ["run.nc", "run.csv", "run.mat"])
def test_a_full_disk_is_an_error_that_leaves_the_old_file(run, tmp_path, full_disk, name):
    (tmp_path / name).write_text("yesterday's")
    with full_disk(), pytest.raises(hl.InputError, match=r"cannot write.*too large"):
        hl.save_run(run, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["yesterday's"]


def test_matlab_keeps_histories_named_as_its_structures(run, tmp_path):
    hl.save_run(run.rename(sway="units", drift="attrs"), tmp_path / "run.mat")
    matlab = loadmat(tmp_path / "run.mat", simplify_cells=True)
    np.testing.assert_array_equal([matlab["units_"], matlab["attrs_"]], [run.sway, run.drift])
    assert (matlab["units"]["units_"], matlab["attrs"]["day"]) == ("m", 3)


def test_other_programs_read_the_table_and_the_matlab_file(run, tmp_path):
    odd = run.rename(damper1_deformation="=A1 µ")
    hl.save_run(odd, tmp_path / "run.CSV")
    table = pd.read_csv(tmp_path / "run.CSV")
    np.testing.assert_allclose(table["time (s)"], run["time"], 1e-12)
    np.testing.assert_allclose(table["floor_acceleration_2 (m/s²)"], run.floor_acceleration[:, 1])
    assert "'=A1 µ (m)" in table
    hl.save_run(odd, tmp_path / "run.mat")
    matlab = loadmat(tmp_path / "run.mat", simplify_cells=True)
    np.testing.assert_array_equal(matlab["sway"], run["sway"])
    np.testing.assert_array_equal(matlab["x_A1__"], run["damper1_deformation"])
    assert (matlab["units"]["damper1_force"], matlab["attrs"]["specimen"]) == ("N", "Müller's")


def test_what_is_no_run_is_named(run, tmp_path):
    with pytest.raises(hl.InputError, match=r"\.nc, \.csv or \.mat"):
        hl.save_run(run, tmp_path / "run.xlsx")
    hl.save_run(run, tmp_path / "run.nc")
    content = (tmp_path / "run.nc").read_bytes()
    place = content.index(run["sway"].values[500, 0].tobytes())
    (tmp_path / "run.nc").write_bytes(content[:place] + bytes(8) + content[place + 8 :])
    run[["sway"]].to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    (tmp_path / "run.csv").touch()
    causes = {
        "run.nc": "damaged",
        "other.nc": "not written by",
        "run.csv": "saved as .nc",
        "": "not the",
    }
    for name, cause in (causes | {"missing": "no run"}).items():
        with pytest.raises(hl.InputError, match=cause):
            hl.open_run(tmp_path / name)
