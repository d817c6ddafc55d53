"""Record what a release promises: its names, flags, notebook parameters and stored files.

    git archive COMMIT | tar -x -C OLD
    PYTHONPATH=OLD/lib python tests/release/freeze.py OLD tests/release/VERSION

It is written against release 0.1.0. What it wrote is never edited afterwards.
"""

import argparse
import dataclasses
import gzip
import inspect
import json
import re
import runpy
import shutil
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import numpy as np
from hybridlab.compendium.notebooks import find_notebooks

import hybridlab as hl
from hybridlab.compendium import cli
from hybridlab.mechanics.buckling import newmark_load

probes = argparse.Namespace(**runpy.run_path(str(Path(__file__).with_name("probes.py"))))

# The manual's functions return these, so programs rely on their members too.
RETURNED = [
    ("experiments.dampers", "ConstantLuGre"),
    ("experiments.dampers", "Ensemble"),
    ("experiments.pipeline", "Deformations"),
    ("mechanics.section", "Section"),
    ("ocpnn.examples", "Example"),
    ("ocpnn.metrics", "Errors"),
    ("ocpnn.network", "Scales"),
    ("rigs.damper", "DamperParameters"),
    ("rigs.measurements", "DamperTest"),
    ("simulation.monitors", "Deviation"),
    ("simulation.monitors", "Tracking"),
]


def promised_names(old):
    names = {("hybridlab", name) for name in hl.__all__}
    page = (old / "docs/interface.md").read_text("utf-8")
    for listed, module in re.findall(r"^\| (`.*`) \| `(\w+\.\w+)` \|$", page, re.M):
        names |= {(f"hybridlab.{module}", name) for name in re.findall(r"\w+", listed)}
    names |= {(f"hybridlab.{module}", name) for module, name in RETURNED}
    for path in old.glob("notebooks/*/*.ipynb"):
        cells = json.loads(path.read_bytes())["cells"]
        # As text, because the explorers import inside the code that they write.
        source = "\n".join("".join(cell["source"]) for cell in cells)
        for module, listed in re.findall(r"from (hybridlab\S*) import (\([^)]*|[\w, ]+)", source):
            names |= {(module, name) for name in re.findall(r"\w+", listed)}
        used = re.findall(r"\bpipeline\.(\w+)", source)
        names |= {("hybridlab.experiments.pipeline", name) for name in used}
    return sorted(names - {("hybridlab.experiments", "pipeline")})


def describe(thing):
    if not callable(thing):
        return {}
    entry = {"call": probes.arguments(thing)}
    if inspect.isclass(thing):
        ours = [kind for kind in thing.__mro__ if kind.__module__.startswith("hybridlab")]
        members = {name for kind in ours for name in vars(kind) if not name.startswith("_")}
        members -= {name for name in members if name.endswith("_request")}  # scikit-learn's
        entry["members"] = {
            name: probes.arguments(member) if callable(member := getattr(thing, name)) else None
            for name in sorted(members)
        }
    return entry


def flags(parser, command=()):
    options = [option for action in parser._actions for option in action.option_strings]
    yield " ".join(command), [option for option in options if option != "-h"]
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from flags(inner, (*command, name))


def write_files(folder):
    inputs = {"k1": (10, 1000), "k2": (20, 1200)}
    campaign = hl.Campaign(inputs, 1200, path=folder / "campaign.jsonl", seed=3, candidates=2000)
    campaign.run(newmark_load, budget=12)
    campaign.spoil({"k1": 50, "k2": 70}, "Einspannung gelöst")
    campaign.correct(2, note="checked again")
    campaign.spoil(3)
    campaign.classifier().save(folder / "classifier.json")
    for kind, name in (("lugre", "lugre"), ("emulator", "emulator"), ("ensemble", "measured")):
        hl.load_damper(name).save(folder / f"{kind}.json", origin="a release")
    for kind in probes.NETWORKS:
        network = probes.small_network(kind)
        dataclasses.replace(network, training={"loss": [2.0, 1.0]}).save(folder / f"{kind}.json")

    def interrupt(epoch, loss):
        raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        probes.resume(folder / "physics-based.json", folder / "checkpoint.npz", interrupt)
    probes.stored_sweep(folder / "sweep", calls=[])


def main(old, out):
    lines = [
        f"{json.dumps(f'{module}:{name}')}: "
        + json.dumps(describe(getattr(import_module(module), name)), ensure_ascii=False)
        for module, name in promised_names(old)
    ]
    shutil.rmtree(out, ignore_errors=True)
    (stored := out / "stored").mkdir(parents=True)
    (out / "names.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    interface = {
        "flags": dict(flags(cli._parser())),
        "parameters": {notebook.name: notebook.defaults for notebook in find_notebooks()},
        "outputs": {notebook.name: notebook.outputs for notebook in find_notebooks()},
    }
    (out / "interface.json").write_text(json.dumps(interface, indent=1) + "\n")
    write_files(stored)
    shutil.copyfile(old / "figures/damper/harmonic.json", stored / "run-record.json")
    scratch = shutil.copytree(stored, out / "scratch")
    answers = {name: np.ravel(ask(scratch)).tolist() for name, ask in probes.QUESTIONS.items()}
    shutil.rmtree(scratch)
    lines = [f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in answers.items()]
    (out / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    for path in stored.glob("*.*"):
        if path.stat().st_size > 50_000:
            Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
            path.unlink()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
