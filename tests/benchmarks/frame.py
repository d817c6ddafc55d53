"""The same frame and record at 1024 Hz, here and in OpenSeesPy. The last line is their ratio.

Each side builds its model, runs the whole record and hands back its histories. The two take turns,
and each keeps its best processor time, so that other work on the machine tells on both alike.
"""

import os
import sys
import time
from pathlib import Path

from hybridlab.experiments.earthquake import DT, ground_motion, shake_frame
from hybridlab.laboratory.records.catalogue import load_record
from hybridlab.mechanics.frame_design import FrameDesign
from hybridlab.simulation.metrics import force_errors

sys.path.append(str(Path(__file__).parents[1] / "verification"))
from opensees_model import OpenSeesFrame

ROUNDS = 2
ground = ground_motion(load_record("Ferndale"))
shake_frame(ground[:100])  # load the compiled kernels

ours, theirs = [], []
for _ in range(ROUNDS):
    start = time.process_time()
    run = shake_frame(ground)
    middle = time.process_time()
    roof = OpenSeesFrame(FrameDesign()).shake(ground.values, DT)[0]
    ours.append(middle - start)
    theirs.append(time.process_time() - middle)

difference = force_errors(roof, run["sway"][1:, -1]).nrmse
if difference > 1:
    sys.exit(f"the roof displacements differ by {difference:.1f} %: these are not the same run")
print(f"{len(ground)} steps; the roof displacements agree to {difference:.2f} % NRMSE")
for name, seconds in (("hybridlab", min(ours)), ("OpenSeesPy", min(theirs))):
    print(f"{name}: {seconds:.2f} s, {1e6 * seconds / len(ground):.1f} µs a step")
print(f"ratio {min(theirs) / min(ours):.1f}")
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # or OpenSees' farewell would be the last line
