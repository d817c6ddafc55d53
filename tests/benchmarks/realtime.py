"""The whole RTHS step against the controller's tick, and the time of one plate test.

The step is the frame, the emulated device behind its actuator and compensator, and the network.
The run is paced by the wall clock, so it takes as long as the earthquake.
"""

import time
import timeit

import numpy as np

import hybridlab as hl
from hybridlab.experiments.earthquake import DT, ground_motion, hybrid_simulation
from hybridlab.files import bundled
from hybridlab.laboratory.records.catalogue import load_record
from hybridlab.rigs.actuator import Actuator
from hybridlab.simulation.compensators import AdaptiveTimeSeries
from hybridlab.twins.network import Network

ground = ground_motion(load_record("Ferndale"))
network = Network.load(bundled("data", "network.json"))
rig = {"capacity": 18e3, "actuator": Actuator(), "compensator": AdaptiveTimeSeries()}

for name, model in (("flat out", network), ("flat out, with hl.Twin()", hl.Twin())):
    hybrid_simulation(ground[:100], model, **rig)  # load the compiled kernels
    start = time.process_time()
    hybrid_simulation(ground, model, **rig)
    print(f"{name}: {1e6 * (time.process_time() - start) / len(ground):.0f} µs a step")

run = hybrid_simulation(ground, network, paced=True, **rig)
times = run["step_time"].values[1:]
for name, seconds in (("mean", times.mean()), ("99.9th percentile", np.quantile(times, 0.999))):
    print(f"paced, {name}: {1e6 * seconds:.0f} µs of processor time, {seconds / DT:.3f} of a tick")
print(f"paced: {run.attrs['missed_ticks']} of {len(times)} ticks missed by the wall clock")

plate = timeit.repeat(lambda: hl.plate_test(100, 600), timer=time.process_time, number=1, repeat=9)
print(f"one plate test: {np.median(plate):.3f} s")
