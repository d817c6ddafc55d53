"""Questions put to a release's stored files, as a user of that release would put them.

The release answered them once, in `freeze.py`. Every later version must answer alike.
"""

from functools import partial

import numpy as np
import xarray as xr

import hybridlab as hl
from hybridlab.twins.examples import Example

DT = 1 / 1024
POINTS = [[50, 50], [100, 600], [500, 110], [900, 1100]]
# A triangular wave is exact in binary, so a checkpoint's fingerprint of it is the same everywhere.
STROKE = (np.abs((np.arange(1024) + 128) % 512 - 256) - 128) / 2**13


def dahl(force, x, v, dt, stiffness, slip):
    force = (force + stiffness * v * dt) / (1 + stiffness * abs(v) * dt / slip)
    return force, force


DAHL = hl.Law(dahl, {"stiffness": (1e5, 1e8), "slip": (1e2, 1e5)})


def example():
    force = np.clip(2**21 * STROKE, -16e3, 14e3)
    channels = {
        "measured_force": force / 2,
        "measured_deformation": STROKE / 2,
        "tension_1": np.maximum(-force, 0) / 4,
        "tension_2": np.maximum(force, 0) / 4,
    }
    time = {"time": DT * np.arange(len(STROKE))}
    measured = xr.Dataset({name: ("time", values) for name, values in channels.items()}, time)
    return Example("triangle", 16e3, measured, STROKE, force)


def network_force(name, folder):
    test = example()
    network = hl.load_network(folder / f"{name}.json")
    result = network.predict(test.measured, test.deformation, test.capacity)
    return [result["force"][::50], result["sigma0"][::50] / 1e3]


def twin_force(name, folder):
    network = hl.load_network(folder / f"{name}.json")
    capacity = None if name == "mr" else 16e3
    return network.force(STROKE, DT, example().measured, capacity)[::50]


def resume(name, folder, callback):
    recipe = hl.Recipe(epochs=2, batch=1, window=64, dropout=0.0)
    network = hl.load_network(folder / f"{name}.json")
    return network.train(
        [example()], recipe, checkpoint=folder / "checkpoint.npz", callback=callback
    )


def finished_training(name, folder):
    epochs = []
    network = resume(name, folder, lambda n, loss: epochs.append(n))
    return [*epochs, *network.training["loss"], *network.weights["dense"][-1]]


def stored_sweep(store, calls):
    def parabola(a, name):
        calls.append(a)
        return {"square": a * a, "powers": np.array([1, a, a * len(name)])}

    return hl.sweep(parabola, {"a": [2, 0.5], "name": ["Kobe"]}, store=store, progress=False)


def resumed_sweep(folder):
    calls = []
    result = stored_sweep(folder / "sweep", calls)
    return [len(calls), *result["square"].values.ravel(), *result["powers"].values.ravel()]


def peak_force(amplitude, damper):
    return damper.force(amplitude * STROKE, DT).max().item()


def sweep_of_a_damper(folder):
    """The store knows a bound argument by a hash, which holds the path of its class."""
    experiment, store = partial(peak_force, damper=hl.Viscous(2e5, 0.5)), folder / "damper-sweep"
    return hl.sweep(experiment, {"amplitude": [1, 2, 3]}, store=store, progress=False)["result"]


def campaign_state(folder):
    campaign = hl.Campaign.open(folder / "campaign.jsonl")
    tests = campaign.results()
    notes = [len(note) for note in tests["note"].values]
    results = tests["result"].fillna(-1).values
    return [len(campaign.history()), *tests["point"].values.ravel(), *results, *notes]


def campaign_limits(folder):
    campaign = hl.Campaign.open(folder / "campaign.jsonl")
    tests = campaign.results()
    bounds = tests[["at_least", "at_most", "noise"]].to_array().values.ravel()
    excluded = [value for point in campaign.exclusions() for value in point.values()]
    return [
        *np.nan_to_num(bounds, nan=-1, posinf=-1, neginf=-1),
        *tests["failed"].values,
        *excluded,
    ]


def campaign_model(folder):
    return hl.Campaign.open(folder / "campaign.jsonl").classifier().model.predict(POINTS)


def classifier_answers(folder):
    classifier = hl.Classifier.load(folder / "classifier.json")
    return [classifier.model.predict(POINTS), classifier.predict(POINTS)]


def damper_force(kind, folder):
    return hl.load_damper(folder / f"{kind}.json").force(STROKE, DT, 500.0)[::50]


def law_force(kind, folder):
    damper = hl.load_damper(folder / f"{kind}.json", DAHL if kind == "law" else None)
    return damper.force(STROKE, DT)[::50]


def run_histories(name, folder):
    run = hl.open_run(folder / name)
    names = ["sway", "drift", "floor_acceleration", "damper1_force"]
    return [len(run.specimen), *(abs(run[name]).max().item() for name in names), len(run.time)]


CAMPAIGNS = {
    "campaign": campaign_state,
    "campaign's model": campaign_model,
    "classifier": classifier_answers,
}
QUESTIONS = {
    "0.1.0": {
        **CAMPAIGNS,
        **{kind: partial(damper_force, kind) for kind in ("lugre", "emulator", "ensemble")},
        **{
            f"{kind} network": partial(network_force, kind)
            for kind in ("physics-based", "incremental", "data-driven", "offline")
        },
        "checkpoint": partial(finished_training, "physics-based"),
        "sweep": resumed_sweep,
    },
    "0.2.0": {
        **CAMPAIGNS,
        "campaign's limits": campaign_limits,
        "drum": partial(damper_force, "drum"),
        **{kind: partial(law_force, kind) for kind in ("viscous", "bouc-wen", "law")},
        **{f"{kind} network": partial(twin_force, kind) for kind in ("smooth", "linked", "mr")},
        "checkpoint": partial(finished_training, "linked"),
        "sweep": resumed_sweep,
        "sweep of a damper": sweep_of_a_damper,
        "run": partial(run_histories, "run.nc"),
        "run log": partial(run_histories, "log"),
    },
}
