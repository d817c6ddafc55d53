"""Cross-validate the live link on the two real devices, into measured-link/.

It needs `hybridlab fetch`. The same command resumes from the networks in runs/measured-link.
"""

import shutil
import zlib
from itertools import product
from pathlib import Path

import pandas as pd
from tqdm import tqdm

import hybridlab as hl
from hybridlab.compendium.notebooks import to_rebuild
from hybridlab.files import atomic_write
from link_devices import DEVICES, mr_earthquake
from link_scores import (
    by_halves,
    left_out_pairs,
    mismatched,
    predicted,
    told,
    twin_of,
    watching,
)

OUT, RUNS = to_rebuild("measured-link"), Path("runs", "measured-link")
SEEDS = range(3)
HEAD_START = 2.0  # s


def network(recipe, known, fitted, seed, linked):
    """Train it, unless an interrupted run has."""
    key = repr((recipe, [trial.test.name for trial in known], seed, linked))
    path = RUNS / f"{zlib.crc32(key.encode()):08x}.json"
    if not path.exists():
        recipe.plan(known, fitted, seed, linked).run().save(path)
    return hl.load_network(path, recipe.law)


def errors(models, predict, watched, own, trials):
    """Each model's NRMSE (%) in `own`."""
    forces = {name: predict(model, watched, own) for name, model in models.items()}
    forces["wrong setting"] = predict(models["linked"], mismatched(trials, watched), own)
    if predict is predicted:
        forces["head start"] = predicted(models["linked"], watched, own, HEAD_START)
    scores = {name: hl.force_errors(own.test.force, force).nrmse for name, force in forces.items()}
    return {"motion": own.motion, "setting": own.setting} | scores


def cross_validate(name, device):
    trials, recipe, rows = device.sines(), device.recipe, []
    known = [[t for t in trials if t.motion not in fold] for fold in device.folds]
    fits = [(recipe.fit(k), recipe._replace(degree=0).fit(k)) for k in tqdm(known, "fitting")]
    for seed, fold in tqdm(list(product(SEEDS, range(len(known)))), name):
        fitted, constant = fits[fold]
        networks = {
            kind: network(recipe, known[fold], fitted, seed, kind == "linked")
            for kind in ("linked", "offline")
        }
        if seed == fold == 0:  # the notebook draws these, and checks the table with them
            for kind, each in networks.items():
                each.save(RUNS / "out" / f"{name}-{kind}.json")
        models = {kind: watching(each) for kind, each in networks.items()}
        models |= {"constant": told(constant), "twin": watching(twin_of(fitted))}
        models["told"] = told(fitted)
        if name == "friction":
            models["default"] = watching(hl.Twin())
        scores = [
            errors(models, predicted, *pair, trials)
            for pair in left_out_pairs(trials, device.folds[fold])
        ]
        if name == "mr":
            shaken = mr_earthquake()
            scores += [errors(models, by_halves, trial, trial, shaken) for trial in shaken]
        rows += [{"device": name, "fold": fold, "seed": seed} | row for row in scores]
    return pd.DataFrame(rows)


(RUNS / "out").mkdir(parents=True, exist_ok=True)
table = pd.concat([cross_validate(name, device) for name, device in DEVICES.items()])
table.round(3).to_csv(RUNS / "out" / "errors.csv", index=False, lineterminator="\n")
for path in (RUNS / "out").iterdir():
    with atomic_write(OUT / path.name) as draft:
        shutil.copyfile(path, draft)
shutil.rmtree(RUNS)
