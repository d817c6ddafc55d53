"""The damper's models against laboratory tests that are left out of their fits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hybridlab as hl
from damper_fits import HELD_OUT, fit_ensemble, fit_measured
from damper_studies_network import network_force, train_on_fold, tune_on_tests
from hybridlab.arrays import Array
from hybridlab.files import bundled
from hybridlab.laboratory.brfd import EARTHQUAKES
from hybridlab.rigs.dampers.calibration import fit_emulator, fit_loops, ringing
from hybridlab.rigs.dampers.drum import Drum
from hybridlab.rigs.dampers.emulator import Emulator
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.network import Network
from hybridlab.units import KN

OTHER_EVENT = {"ImperialValley": "Kocaeli", "Kocaeli": "ImperialValley"}
FOLDS = [*EARTHQUAKES, *OTHER_EVENT]  # a record, or both records of an event
METRICS = ["NRMSE (%)", "MAE (kN)", "R²", "TRAC"]
MISREADINGS = (-1000, -500, -250, 250, 500, 1000)  # of the first force, N
# Coble, Cao, Downey and Ricles (2024) report six tests. Their NRMSE (%) in the public four:
PUBLISHED = pd.DataFrame(
    {"Their network": [4.35, 5.70, 6.77, 5.38], "Their LuGre law": [5.82, 7.55, 12.08, 9.37]},
    list(EARTHQUAKES),
)
# The fold whose fits are stored, and the file of each model that is drawn.
STORED_FOLD = "KocaeliDBE"
DRAWN = {"Ensemble": "ensemble", "Drum": "drum", "OCP-NN": "network-0"}


def fit_fold(
    tests: Mapping[str, DamperTest],
    fold: str,
    members: int = 4,
    seeds: Sequence[int] = (0,),
    folder: Path | None = None,
) -> Iterator[tuple[str, int, Any]]:
    """Yield each model's name, seed and fit to the tests whose names do not begin with `fold`.

    The first seed draws every fit, and each further one trains the network again. Fits are kept in
    the `folder`, if there is one, so that the same call resumes.
    """
    known = [test for name, test in tests.items() if not name.startswith(fold)]

    def kept(name: str, fit: Callable, *arguments: Any) -> Any:
        if folder is None:
            return fit(*arguments)
        path = folder / f"{fold}-{name}.json"
        if not path.exists():
            fit(*arguments).save(path)
        return hl.load_network(path) if name.startswith("network") else hl.load_damper(path)

    first, start = seeds[0], hl.load_network(bundled("data", "measured-start.json"))
    yield "Constant LuGre", first, kept("lugre", hl.fit_damper, known, "lugre")
    emulator = kept("emulator", lambda: Emulator(fit_loops(known)))
    yield "Emulator", first, emulator
    guess = emulator.parameters
    yield "Ensemble", first, kept("ensemble", fit_ensemble, known, guess, members, first)
    drum = kept("drum", fit_measured, known, members, first)
    yield "Drum", first, drum
    for search, member in enumerate(drum.members):
        yield "Drum, one member", search, Drum((member,))
    control = kept("network-control", tune_on_tests, drum, known, first)
    yield "OCP-NN without the drum", first, (control, drum)
    for seed in seeds:
        network = kept(f"network-{seed}", train_on_fold, start, drum, known, seed)
        yield "OCP-NN", seed, (network, drum)


def predict(
    model: Any, tests: Mapping[str, DamperTest], name: str, first_force: float | None = None
) -> Array:
    """The force (N) of one of `fit_fold`'s models. Of the test's own force it sees the first."""
    test = tests[name]
    first_force = test.force[0] if first_force is None else first_force
    if not isinstance(model, tuple):
        return model.force(test.deformation, test.dt, first_force).values
    network: Network = model[0]
    watched = tests[OTHER_EVENT[name[:-3]] + name[-3:]]
    return network_force(network, test.deformation, model[1].stretch_at(first_force), watched)


def score_fold(
    tests: Mapping[str, DamperTest], fold: str, models: Sequence[tuple[str, int, Any]]
) -> pd.DataFrame:
    """The errors on the fold's tests: over three spans, and after a misread or unknown start."""
    rows = []
    for name in (name for name in EARTHQUAKES if name.startswith(fold)):
        measured, window = tests[name].force, EARTHQUAKES[name]
        spans = {"Published window": window, "Whole record": slice(None)}
        starts = {f"{error:+d} N": measured[0] + error for error in MISREADINGS} | {"Unknown": 0.0}
        for label, seed, model in models:
            cases = [("Measured", measured[0], spans | {"Tail": slice(window.stop, None)})]
            if label in ("Ensemble", "Drum", "OCP-NN"):
                cases += [(start, force, spans) for start, force in starts.items()]
            for start, first_force, parts in cases:
                force = predict(model, tests, name, first_force)
                for span, samples in parts.items():
                    errors = hl.force_errors(measured[samples] / KN, force[samples] / KN)
                    rows.append((label, seed, name, start, span, *errors))
    scores = pd.DataFrame(rows, columns=["Model", "Seed", "Test", "Start", "Span", *METRICS])
    scores.insert(0, "Left out", "Record" if fold in EARTHQUAKES else "Event")
    return scores


def stored_scores() -> pd.DataFrame:
    """Every fold's errors, as `notebooks/studies/rebuild_measured_models.py` found them."""
    return pd.read_csv(bundled("data", "measured-models.csv"))


def stored_fits() -> list[tuple[str, int, Any]]:
    """The `DRAWN` models of the `STORED_FOLD`, as `fit_fold` yields them."""
    ensemble, drum, network = (
        bundled("data", "measured-fold", f"{n}.json") for n in DRAWN.values()
    )
    drum = hl.load_damper(drum)
    models = hl.load_damper(ensemble), drum, (hl.load_network(network), drum)
    return [(label, 0, model) for label, model in zip(DRAWN, models, strict=True)]


def emulator_without(tests: Mapping[str, DamperTest], held_out: str) -> Emulator:
    """The emulator that is fitted to all the tests but one."""
    known = [test for name, test in tests.items() if name != held_out]
    if held_out != HELD_OUT:
        return hl.fit_damper(known, progress=True)
    shipped = hl.load_damper("emulator")  # which is this fit, so a refit from it has little to do
    close = np.allclose(fit_emulator(known, shipped.parameters), shipped.parameters, rtol=0.05)
    print("A refit stays within 5 % of every shipped parameter:", close)
    return shipped


def repeats(force: Array, sine: DamperTest) -> float:
    """The correlation of the ringing in this force from one cycle of the sine to the next."""
    ring = ringing(force, sine.dt)[len(force) // 4 : -len(force) // 4]
    cycle = round(1 / (float(sine.name.partition("Hz")[0]) * sine.dt))
    return float(np.corrcoef(ring[cycle:], ring[:-cycle])[0, 1])
