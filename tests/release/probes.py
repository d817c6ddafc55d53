"""Questions put to a release's stored files, written as a user of release 0.1.0 would write them.

The release answered them once, in `freeze.py`. Every later version must answer alike.
"""

import inspect
from functools import partial

import numpy as np
import xarray as xr

import hybridlab as hl
from hybridlab.laboratory.sweep import sweep
from hybridlab.learning.classifier import Classifier
from hybridlab.mechanics.lugre import LuGre
from hybridlab.twins.examples import Example
from hybridlab.twins.network import Scales, untrained
from hybridlab.twins.stepping import predict
from hybridlab.twins.training import Recipe, train

DT = 1 / 1024
NETWORKS = ("physics-based", "incremental", "data-driven", "offline")
POINTS = [[50, 50], [100, 600], [500, 110], [900, 1100]]
# A triangular wave is exact in binary, so a checkpoint's fingerprint of it is the same everywhere.
STROKE = (np.abs((np.arange(1024) + 128) % 512 - 256) - 128) / 2**13


def arguments(function):
    """Each argument's name, how it may be passed, and its default if that is a plain value."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # an exception class with no constructor of its own
        return None

    def default(value):
        if value is inspect.Parameter.empty:
            return "required"
        return repr(value) if isinstance(value, int | float | str | None) else "an object"

    return [[each.name, each.kind.name, default(each.default)] for each in parameters]


def small_network(kind):
    """Random weights in two units of each layer, and zeros elsewhere, which compress well."""
    law = LuGre(6e6, 3e4, 18e3, 14e3, 20e3, 15e3, 0.025)
    network = untrained(kind, law, 18e3, 1 / 128, Scales(), seed=1)
    for name, weights in network.weights.items():
        rows, columns = map(np.arange, weights.shape)
        weights *= 20 if name == "dense" else 4 * (columns % max(len(columns) // 4, 1) < 2)
        inputs = {"measured": 4, "own": 2}.get(name, 0)
        weights[:-1] *= ((rows < inputs) | ((rows - inputs) % 16 < 2))[:-1, None]
    network.weights["dense"][-1] = -0.5
    return network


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
    result = predict(network, test.measured, test.deformation, test.capacity)
    return [result["force"][::50], result["sigma0"][::50] / 1e3]


def resume(weights, checkpoint, progress):
    recipe = Recipe(epochs=2, batch=1, window=64, dropout=0.0)
    return train(hl.load_network(weights), [example()], recipe, checkpoint, progress)


def finished_training(folder):
    epochs = []
    network = resume(
        folder / "physics-based.json", folder / "checkpoint.npz", lambda n, loss: epochs.append(n)
    )
    return [*epochs, *network.training["loss"], *network.weights["dense"][-1]]


def stored_sweep(store, calls):
    def parabola(a, name):
        calls.append(a)
        return {"square": a * a, "powers": np.array([1, a, a * len(name)])}

    return sweep(parabola, {"a": [2, 0.5], "name": ["Kobe"]}, store=store, progress=False)


def resumed_sweep(folder):
    calls = []
    result = stored_sweep(folder / "sweep", calls)
    return [len(calls), *result["square"].values.ravel(), *result["powers"].values.ravel()]


def campaign_state(folder):
    campaign = hl.Campaign.open(folder / "campaign.jsonl")
    tests = campaign.results()
    notes = [len(note) for note in tests["note"].values]
    results = tests["result"].fillna(-1).values
    return [len(campaign.history()), *tests["point"].values.ravel(), *results, *notes]


def campaign_model(folder):
    return hl.Campaign.open(folder / "campaign.jsonl").classifier().model.predict(POINTS)


def classifier_answers(folder):
    classifier = Classifier.load(folder / "classifier.json")
    return [classifier.model.predict(POINTS), classifier.predict(POINTS)]


def damper_force(kind, folder):
    return hl.load_damper(folder / f"{kind}.json").force(STROKE, DT, 500.0)[::50]


QUESTIONS = {
    "campaign": campaign_state,
    "campaign's model": campaign_model,
    "classifier": classifier_answers,
    **{kind: partial(damper_force, kind) for kind in ("lugre", "emulator", "ensemble")},
    **{f"{kind} network": partial(network_force, kind) for kind in NETWORKS},
    "checkpoint": finished_training,
    "sweep": resumed_sweep,
}
