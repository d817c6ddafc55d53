"""The wall-clock time of a step over the wire, on loopback. Run it through tests/isolated.sh.

OpenSees integrates a frame whose brace we serve; and our loop drives a `Remote` whose server is a
thread. Each is set beside the same run without the wire.
"""

import sys
import time
from pathlib import Path

import numpy as np

import hybridlab as hl

sys.path.append(str(Path(__file__).parents[1] / "laboratory/wire"))
from opensees_peer import DT, STIFFNESS, Specimen, integrate, served

STEPS = 2000


def show(name, alone, wired):
    ms = 1e3 * wired / STEPS
    print(f"{name}: {ms:.2f} ms a step, {wired / alone:.0f} times as long as without the wire")


for integrator in ("NewmarkExplicit", "KRAlphaExplicit"):
    runs = integrate([[integrator, port, STEPS] for port in (None, served(Specimen())[1])])
    show(f"OpenSees' {integrator}", *(run["seconds"] for run in runs))


def seconds(substructure, coupling):
    model, load = hl.Model(1e4, 0, STIFFNESS), 1e4 * np.sin(12 * DT * np.arange(STEPS))[:, None]
    start = time.perf_counter()
    hl.simulate(model, [hl.Part("brace", substructure, coupling)], load, DT)
    return time.perf_counter() - start


seconds(Specimen(), 1)  # load the compiled kernels
remote = hl.Remote("127.0.0.1", served(Specimen())[1], size=2)
show("Remote", seconds(Specimen(), 1), seconds(remote, [[0], [1]]))
