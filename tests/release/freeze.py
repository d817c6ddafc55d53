"""Record what a release promises: its flags, notebook parameters and a stored file of each format.

    python tests/release/freeze.py

Run it once, on the release's own commit, after giving that version its questions in `probes.py`.
What it wrote is never edited afterwards.
"""

import gzip
import json
import runpy
import shutil
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import hybridlab as hl
from hybridlab.cli.main import command
from hybridlab.compendium.notebooks import find_notebooks
from hybridlab.files import checkout

probes = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("probes.py"))))


def flags(command, words=()):
    yield " ".join(words), [flag for p in command.params for flag in p.opts if flag[0] == "-"]
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags(inner, (*words, name))


def write_campaign(folder):
    inputs = {"k1": (10, 1000), "k2": hl.Stock([20, 100, 400, 1200])}
    options = {"seed": 3, "candidates": 2000, "feasible": "k1 <= 950"}
    campaign = hl.Campaign(inputs, 1200, path=folder / "campaign.jsonl", **options)
    campaign.run(hl.newmark_load, budget=11)
    campaign.tell({"k1": 700, "k2": 400}, at_least=1250, note="nie geknickt")
    campaign.tell({"k1": 20, "k2": 20}, failed=True)
    campaign.tell({"k1": 300, "k2": 400}, 1390, noise=15)
    campaign.exclude({"k1": 15, "k2": 1200}, "the spring does not fit")
    (table := folder / "table.csv").write_text("k1,k2,result,note\n200,100,1090,Größe 2\n", "utf-8")
    campaign.import_results(table)
    table.unlink()
    campaign.correct(2, note="checked again")
    campaign.spoil(3)
    campaign.classifier().save(folder / "classifier.json")


def write_dampers(folder):
    hl.load_damper("measured").save(folder / "drum.json")
    hl.Viscous(2e5, 0.4).save(folder / "viscous.json")
    hl.BoucWen(2e6, 9e3).save(folder / "bouc-wen.json")
    force = probes.DAHL.force(probes.STROKE, probes.DT, stiffness=4e6, slip=9e3)
    rows = np.c_[probes.DT * np.arange(len(force)), probes.STROKE, force]
    header = "time (s),deformation (m),force (N)"
    np.savetxt(table := folder / "table.csv", rows, delimiter=",", header=header, comments="")
    hl.fit_damper([hl.read_damper_test(table)], probes.DAHL).save(folder / "law.json")
    table.unlink()


def write_networks(folder):
    for kind in ("smooth", "linked", "mr"):
        network = hl.load_network(kind)
        for weights in network.weights.values():  # mostly zeros, which compress well
            weights *= (np.arange(weights.size) % 23 == 0).reshape(weights.shape) | (
                weights.size < 500
            )
        network.save(folder / f"{kind}.json")

    def interrupt(epoch, loss):
        raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        probes.resume("linked", folder, interrupt)


def write_runs(folder):
    building, record = hl.ShearBuilding([2e4], 8e6, 3.0), hl.load_record("Gilroy")[600:615]
    devices = [hl.BoucWen(2e6, 9e3).substructure()]
    run = hl.shake(building, record, devices, log=folder / "log", attrs={"specimen": "Müller's"})
    hl.save_run(run, folder / "run.nc")
    probes.stored_sweep(folder / "sweep", calls=[])
    probes.sweep_of_a_damper(folder)
    shutil.copyfile(checkout() / "figures/damper/harmonic.json", folder / "run-record.json")


def write_lines(path, entries):
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(out):
    (stored := out / "stored").mkdir(parents=True)
    write_lines(out / "flags.json", dict(flags(command)))
    notebooks = {n.name: {"parameters": n.defaults, "outputs": n.outputs} for n in find_notebooks()}
    write_lines(out / "notebooks.json", notebooks)
    for write in (write_campaign, write_dampers, write_networks, write_runs):
        write(stored)
    scratch, questions = shutil.copytree(stored, out / "scratch"), probes.QUESTIONS[out.name]
    answers = {name: np.ravel(ask(scratch)).tolist() for name, ask in questions.items()}
    write_lines(out / "answers.json", answers)
    shutil.rmtree(scratch)
    for path in stored.glob("*.*"):
        if path.stat().st_size > 20_000:
            Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
            path.unlink()


if __name__ == "__main__":
    main(Path(__file__).with_name(hl.__version__))
