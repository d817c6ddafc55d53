"""Our side of the wire's tests, to be run through tests/isolated.sh. It prints the results."""

import json
import queue
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import hybridlab as hl

DT, STIFFNESS, STRENGTH, HARDENING = 0.005, 2e6, 8e3, 0.05
INTEGRATORS = "NewmarkExplicit", "CentralDifference", "KRAlphaExplicit", "AlphaOS", "Newmark"
STEPS, HERE = 150, Path(__file__).parent
THREADS = ThreadPoolExecutor(16)


class Specimen:
    """A bilinear spring with kinematic hardening, which is what Steel01 is."""

    force = deformation = 0.0

    def _force(self, deformation, dt):
        elastic = self.force + STIFFNESS * (deformation[0] - self.deformation)
        centre, reach = HARDENING * STIFFNESS * deformation[0], (1 - HARDENING) * STRENGTH
        return min(max(elastic, centre - reach), centre + reach)

    def step(self, deformation, dt):
        self.force, self.deformation = self._force(deformation, dt), deformation[0]
        return self.force


class Numerical(Specimen):
    trial = Specimen._force


def served(substructure):
    """A server's future history, and its port."""
    port, part = queue.Queue(), hl.Part("brace", substructure, [-1, 1])
    return THREADS.submit(hl.serve, part, DT, STIFFNESS, 0, ready=port.put), port.get(timeout=60)


@contextmanager
def opensees(*arguments):
    """A child that is killed at the end, since OpenSees spins for ever if its peer has gone."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("OpenSeesPy listens on every address: run this through tests/isolated.sh")
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as child:
        try:
            yield child
        finally:
            child.kill()


def integrate(cases):
    with opensees(HERE / "opensees_client.py", json.dumps(cases)) as child:
        return [json.loads(line) for line in child.communicate(timeout=120)[0].splitlines()]


def as_an_element():
    servers = {
        f"{integrator} {kind.__name__}": served(kind())
        for integrator in INTEGRATORS
        for kind in (Specimen, Numerical)
        if (integrator, kind) != ("Newmark", Specimen)
    }
    ports = dict.fromkeys(INTEGRATORS) | {name: port for name, (_, port) in servers.items()}
    runs = integrate([[name.split()[0], port, STEPS] for name, port in ports.items()])
    results = dict(zip(ports, runs, strict=True))
    for name, (server, _) in servers.items():
        results[name]["force"] = server.result(60)["brace_force"].values.ravel().tolist()

    server, port = served(Specimen())
    with opensees(HERE / "opensees_client.py", json.dumps([["Newmark", port, STEPS]])):
        error = server.exception(60)
    return results | {"refusal": [str(error), error.history.sizes["time"]]}


def as_in_the_manual():
    page = (HERE.parents[2] / "docs/wire.md").read_text("utf-8")
    scripts = dict(re.findall(r"```py\n# (\w+)\.py\n(.*?)```", page, re.S))
    listening = queue.Queue()
    device, shake = {"print": listening.put}, {"print": str}
    server = THREADS.submit(exec, scripts["device"], device)
    listening.get(timeout=60)
    with opensees("-c", scripts["building"]):
        server.result(60)
    with opensees("-c", scripts["column"]) as child:
        exec(scripts["shake"], shake)
        child.wait(60)

    # The same column, moved in the same way inside OpenSees, with no wire.
    run = shake["run"].squeeze()
    moves = np.diff(run["column_actuator_position"], prepend=0).tolist()
    alone = scripts["column"].partition('ops.element("adapter"')[0] + ALONE.format(moves)
    with opensees("-c", alone) as child:
        forces = json.loads(child.communicate(timeout=60)[0])
    return {
        "damper": device["history"]["damper_force"].values.ravel().tolist(),
        "column": {
            "asked": run["column_deformation"].values.tolist(),
            "reached": run["column_actuator_position"].values.tolist(),
            "force": run["column_force"].values.tolist(),
            "alone": forces,
        },
    }


ALONE = """
ops.timeSeries("Linear", 1)
ops.pattern("Plain", 1, 1)
ops.load(2, 1.0, 0.0, 0.0)
ops.test("NormDispIncr", 1e-12, 50)
ops.analysis("Static", "-noWarnings")
forces = []
for move in {}:
    ops.integrator("DisplacementControl", 2, 1, move)
    assert move == 0 or ops.analyze(1) == 0
    forces.append(ops.getLoadFactor(1))
print(forces)
"""

if __name__ == "__main__":
    print(json.dumps(as_an_element() | as_in_the_manual()))
