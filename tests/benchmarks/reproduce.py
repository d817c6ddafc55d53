"""Processor time of `hybridlab reproduce`, in all its processes, with the kernels compiled.

    python tests/benchmarks/reproduce.py [OTHER_CHECKOUT [WORK...]]

Another checkout, such as a release's, takes turns with this one. Its comparison is single runs.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

WORK = {
    "changed": "buckling/fig06 -p y_adm_N=1000",
    "comparison": "buckling/fig06 --vary y_adm_N=1000,1200,1400 --seeds 5",
    "everything": "",
}
HERE = Path(__file__).resolve().parents[2]


def seconds(checkout, words):
    environment = os.environ | {"PYTHONPATH": str(Path(checkout, "lib"))}
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "hybridlab", "reproduce", *words.split(), "--out", out]
        before = os.times()
        subprocess.run(command, env=environment, check=True, capture_output=True)
        after = os.times()
    return sum(after[2:4]) - sum(before[2:4])  # of the children


other, chosen = sys.argv[1:2], sys.argv[2:] or WORK
for name in chosen:
    # The least of several runs, since the first may have to compile.
    theirs = WORK["changed" if name == "comparison" else name]
    turns = [
        [seconds(HERE, WORK[name]), *(seconds(checkout, theirs) for checkout in other)]
        for _ in range(3 if name == "changed" else 2)
    ]
    ours, *before = map(min, zip(*turns, strict=True))
    print(f"{name}: {ours:.1f} s", end="")
    for time in before:
        if name == "comparison":
            print(
                f", which is {ours / time:.1f} of the other's single runs of {time:.1f} s", end=""
            )
        else:
            print(f" against {time:.1f} s, or {time / ours:.2f} times as fast", end="")
    print(flush=True)
