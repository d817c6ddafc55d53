"""Processor time from a control's change to its picture, in each explorer, after a warm-up."""

import time

import numpy as np

from hybridlab.compendium.in_process import run_cells

MOVES = [
    ("plate", "k1", [20, 50, 200, 500, 2000]),
    ("damper", "frequency", [0.1, 0.3, 1, 2, 4]),
    ("damper", "sigma0", [0.5, 1, 3, 5, 10]),
    ("campaign", "tests", [13, 14, 30, 20, 6]),
    ("campaign", "picks", [tuple((100, 50 * i + 50) for i in range(n)) for n in (1, 2, 3)]),
    ("campaign", "seed", [1, 2, 3]),
    ("campaign", "model", ['scale="auto", nugget="auto"']),
    ("earthquake", "record", ["RSN1004a", "RSN900a", "RSN723a"]),
]

explorers = {}
for name, control, values in MOVES:
    if name not in explorers:
        explorers[name] = run_cells(f"explore/{name}").variables["explorer"]
    explorers[name].reset()
    times = []
    for value in values:
        start = time.process_time()
        explorers[name].set(**{control: value})
        times.append(time.process_time() - start)
    print(f"{name}, {control}: median {np.median(times):.2f} s, worst {max(times):.2f} s")
