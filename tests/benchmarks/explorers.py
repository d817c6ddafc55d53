"""Processor time from a control's change to its picture, in each explorer, after a warm-up."""

import time

import numpy as np

from hybridlab.compendium.in_process import run_cells

QUICK, WHOLE = 0.5, 3.0  # s
MOVES = [
    ("plate", "k1", [20, 50, 200, 500, 2000], QUICK),
    ("damper", "frequency", [0.1, 0.3, 1, 2, 4], QUICK),
    ("damper", "sigma0", [0.5, 1, 3, 5, 10], QUICK),
    ("campaign", "tests", [13, 14, 30, 20, 6], QUICK),
    ("campaign", "picks", [tuple((100, 50 * i + 50) for i in range(n)) for n in (1, 2, 3)], QUICK),
    ("campaign", "seed", [1, 2, 3], WHOLE),
    ("campaign", "model", ['scale="auto", nugget="auto"'], WHOLE),
    ("earthquake", "record", ["RSN1004a", "RSN900a", "RSN723a"], WHOLE),
]

explorers, shares = {}, []
for name, control, values, allowed in MOVES:
    if name not in explorers:
        explorers[name] = run_cells(f"explore/{name}").variables["explorer"]
    explorers[name].reset()
    times = []
    for value in values:
        start = time.process_time()
        explorers[name].set(**{control: value})
        times.append(time.process_time() - start)
    print(f"{name}, {control}: median {np.median(times):.2f} s, worst {max(times):.2f} s")
    shares.append(max(times) / allowed)
print(f"ratio {max(shares):.2f} of the time allowed, at worst")
