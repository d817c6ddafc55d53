import importlib
import json
import os
import shutil
import warnings
from functools import partial

import joblib
import numpy as np
import pytest
import xarray as xr

import hybridlab as hl
from hybridlab.files import checkout
from hybridlab.laboratory.sweep import sweep

PLATES = {"k1": [1000, 10], "seed": range(2)}
plate = partial(hl.plate_test, k2=600, duration=5.0)


class Counted:
    def __init__(self, error=None, at=None, times=1):
        self.calls, self.error, self.at, self.times = [], error, at, times

    def __call__(self, x, name="a"):
        self.calls.append(x)
        if x == self.at and self.calls.count(x) <= self.times:
            raise self.error
        return {"square": x**2, "large": x > 1, "label": name * int(x)}


@pytest.fixture(scope="module")
def plates():
    return sweep(plate, PLATES, progress=False)


def test_each_case_lands_under_its_own_labels(plates):
    assert plates["force"].dims == ("k1", "seed", "time")
    assert plates["k1"].values.tolist() == [1000, 10]
    assert plates["force"].attrs["units"] == "N"
    assert plates.attrs["evidence"] == "emulated"
    alone = plate(k1=10, seed=1)
    xr.testing.assert_equal(plates.sel(k1=10, seed=1, drop=True)[list(alone)], alone)


def test_workers_give_the_same_numbers_and_a_case_that_kills_one_costs_only_itself():
    def modes(seed):
        if seed == 0:
            os._exit(1)
        matrix = np.random.default_rng(seed).normal(size=(200, 200))
        return np.linalg.eigvalsh(matrix @ matrix.T)

    with pytest.warns(UserWarning, match="1 of 3 cases failed.*'seed': 0.*death of its process"):
        apart = sweep(modes, {"seed": [0, 1, 2]}, workers=2)["result"]
    np.testing.assert_array_equal(apart[1:], sweep(modes, {"seed": [1, 2]})["result"])
    assert apart[0].isnull().all()


def test_a_dask_cluster_runs_the_cases():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    local |= {
        "processes": False,
        "protocol": "tcp://",
        "worker_dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        result = sweep(
            lambda x: {"at": distributed.get_worker().address, "y": 2 * x}, {"x": [1, 3]}
        )
    assert "127.0.0.1" in result["at"][0].item()
    assert result["y"].values.tolist() == [2, 6]


def test_a_stored_sweep_reads_back_the_same(plates, tmp_path):
    for _ in range(2):
        xr.testing.assert_identical(sweep(plate, PLATES, store=tmp_path), plates)


def test_a_failing_case_costs_only_itself(tmp_path):
    with pytest.warns(UserWarning, match="2 of 6 cases failed.*skip.*'x': 2.*ValueError: no good"):
        result = sweep(Counted(ValueError("no good"), 2, 2), {"x": [1, 2, 3], "name": ["a", "b"]})
    np.testing.assert_array_equal(result["square"].sel(name="b"), [1, np.nan, 9])
    np.testing.assert_array_equal(result["large"].sel(name="b"), [0, np.nan, 1])
    assert result["label"].sel(name="b").values.tolist() == ["b", "", "bbb"]
    assert result["failed"].sel(name="a").values.tolist() == [False, True, False]
    assert result["failure"].sel(x=2, name="a") == "ValueError: no good"
    result.to_netcdf(tmp_path / "result.nc", engine="h5netcdf")


def test_a_sweep_in_which_all_fail_still_says_why():
    with pytest.warns(UserWarning, match="neither"):
        assert sweep(lambda x: None, {"x": [1, 2]})["failed"].all()


def test_an_interrupted_sweep_resumes_and_its_grid_may_grow(tmp_path, capsys):
    resumed, grid = Counted(KeyboardInterrupt, at=3), {"x": [0.5, 1.0, 2.0, 3.0]}
    with pytest.raises(KeyboardInterrupt):
        sweep(resumed, {"x": [1, 2, 3]}, store=tmp_path)
    result = sweep(resumed, grid, store=tmp_path)
    assert resumed.calls == [1, 2, 3, 0.5, 3]
    assert "4/4" in capsys.readouterr().err
    xr.testing.assert_equal(result, sweep(Counted(), grid))


def test_failed_and_damaged_cases_run_again(tmp_path):
    experiment = Counted(OSError, at=2)
    with pytest.warns(UserWarning, match="failed"):
        sweep(experiment, {"x": [1, 2]}, store=tmp_path)
    (stored,) = tmp_path.glob("*.nc")
    stored.write_bytes(stored.read_bytes()[:100])
    with pytest.warns(UserWarning, match="damaged"):
        result = sweep(experiment, {"x": [1, 2]}, store=tmp_path)
    assert result["square"].values.tolist() == [1, 4]


def test_a_store_refuses_another_experiment_and_a_newer_format(tmp_path):
    sweep(partial(Counted(), name="a"), {"x": [1]}, store=tmp_path)
    for other in (partial(Counted(), name="b"), lambda x: x):
        with pytest.raises(hl.InputError, match="another folder"):
            sweep(other, {"x": [1]}, store=tmp_path)
    (tmp_path / "sweep.json").write_text(json.dumps({"format": "hybridlab sweep", "version": 3}))
    with pytest.raises(hl.InputError, match="newer"):
        sweep(Counted(), {"x": [1]}, store=tmp_path)


def test_zeroed_bytes_anywhere_in_a_case_make_it_run_again(tmp_path):
    def ramp(x):
        return x * np.arange(500.0)

    whole = sweep(ramp, {"x": [2]}, store=tmp_path)
    for share in (0.01, 0.2, 0.9):
        (stored,) = tmp_path.glob("*.nc")
        content = bytearray(stored.read_bytes())
        first = next(i for i in range(int(share * len(content)), len(content)) if content[i])
        content[first : first + 64] = bytes(64)
        stored.write_bytes(content)
        with pytest.warns(UserWarning, match="damaged"):
            xr.testing.assert_identical(sweep(ramp, {"x": [2]}, store=tmp_path), whole)


def times(factor):
    def scaled(x):
        return factor * x

    return scaled


class Times:
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, x):
        return self.factor * x


@pytest.mark.parametrize(
    "make",
    [
        lambda k: (lambda x: 2 * x) if k == 2 else (lambda x: 3 * x),
        lambda k: lambda x, k=k: k * x,
        times,
        Times,
        lambda k: Times(k).__call__,
        lambda k: partial(lambda x, inner: inner(x), inner=times(k)),
    ],
    ids=["lambda", "default", "closure", "object", "method", "partial"],
)
def test_a_store_tells_experiments_of_one_name_apart(make, tmp_path):
    for _ in range(2):
        assert sweep(make(2), {"x": [5]}, store=tmp_path)["result"] == 10
    with pytest.raises(hl.InputError, match="another folder"):
        sweep(make(3), {"x": [5]}, store=tmp_path)


# Programs whose answer turns from 2 x into 3 x when each 2 is made a 3.
PROGRAMS = {
    "body": "def f(x): return 2 * x",
    "global": "K = 2\ndef f(x): return K * x",
    "array": "import numpy\nK = {'k': numpy.array([2])}\ndef f(x): return K['k'][0] * x",
    "helper": "def g(x): return 2 * x\ndef f(x): return sum(g(v) for v in [x])",
    "cached": "import functools\n@functools.cache\ndef g(x): return 2 * x\nf = lambda x: g(x)",
    "method": "class A:\n def g(s, x): return 2 * x\na = A()\ndef f(x): return a.g(x)",
    "property": "class A:\n k = property(lambda s: 2)\ndef f(x): return A().k * x",
    "law": (
        "import hybridlab as hl\ndef step(z, x, v, dt, k): return z, 2 * k\n"
        "law = hl.Law(step, {'k': (1, 9)})\ndef f(x): return law.step(0, 0, 0, 0, x)[1]"
    ),
}


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_cases_run_again_once_the_code_or_its_values_change(program, tmp_path):
    def results(source, values):
        exec(source, names := {"__name__": __name__})
        return sweep(names["f"], {"x": values}, store=tmp_path)["result"].values.tolist()

    assert results(program, [1, 5]) == [2, 10]
    assert results(program.replace("2", "3"), [1, 7]) == [3, 21]
    assert results(program.replace("2", "3"), [5]) == [15]
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*.nc")}
    assert results(program, [1, 5]) == [2, 10]  # undoing the edit brings the first results back
    assert {path: path.stat().st_mtime_ns for path in tmp_path.glob("*.nc")} == written


def test_cases_run_again_once_a_module_of_the_users_changes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for factor in (2, 30):
        (tmp_path / "my_model.py").write_text(f"def drift(x): return {factor} * x")
        model = importlib.reload(importlib.import_module("my_model"))
        exec("def f(x): return model.drift(x)", names := {"model": model, "__name__": __name__})
        assert sweep(names["f"], {"x": [1]}, store=tmp_path / "store")["result"] == factor


def test_a_released_store_refuses_another_damper(tmp_path):
    def peak_force(amplitude, damper):
        return amplitude * damper.coefficient

    peak_force.__qualname__ = "peak_force"
    store = checkout() / "tests/release/0.2.0/stored/damper-sweep"
    experiment = partial(peak_force, damper=hl.Viscous(3e5, 0.5))
    with pytest.raises(hl.InputError, match="another folder"):
        sweep(experiment, {"amplitude": [1, 2]}, store=shutil.copytree(store, tmp_path / "s"))


def test_any_name_and_attribute_is_stored(tmp_path):
    def case(a):
        history = xr.DataArray([a, a], dims="t/T", attrs={"filtered": False})
        return xr.Dataset({"peak (m/s2)": 2.0 * a, 3: history}, attrs={"seed": None})

    with warnings.catch_warnings(action="error"):
        first = sweep(case, {"a": [1, 2]}, store=tmp_path)
    assert len(list(tmp_path.glob("*.nc"))) == 2
    xr.testing.assert_identical(sweep(case, {"a": [1, 2]}, store=tmp_path), first)
    assert first["peak (m/s2)"].values.tolist() == [2, 4]


def test_a_full_disk_costs_the_store_and_not_the_sweep(tmp_path, full_disk):
    with full_disk(), pytest.warns(UserWarning, match="could not be stored"):
        result = sweep(lambda x: np.full(10**4, x), {"x": [2.0]}, store=tmp_path, progress=False)
    assert result["result"].sum() == 2e4
    assert [path.name for path in tmp_path.iterdir()] == ["sweep.json"]


def test_histories_of_different_lengths_are_padded():
    def ramp(steps):
        return xr.DataArray(np.ones(steps), coords={"time": np.arange(steps) / 10}, name="u")

    np.testing.assert_array_equal(sweep(ramp, {"steps": [1, 2]})["u"], [[1, np.nan], [1, 1]])
    plain = sweep(lambda steps: np.ones(steps), {"steps": [1, 2]})
    np.testing.assert_array_equal(plain["result"], [[1, np.nan], [1, 1]])


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ({}, "at least one"),
        ({"x": "Kobe"}, "list of values"),
        ({"x": []}, "values of x"),
        ({"x": [1, "a"]}, "values of x"),
        ({"x": [1, 1.0]}, "repeat"),
        ({"failed": [1]}, "cannot be named"),
        ({"y": [1]}, "cannot be called with y"),
        ({"x": range(10**8)}, "over 1,000,000 cases"),
        ({"x": range(10**4), "name": range(10**4)}, "over 1,000,000 cases"),
    ],
)
def test_a_bad_grid_is_named(grid, cause):
    with pytest.raises(hl.InputError, match=cause):
        sweep(Counted(), grid)
