"""Time and memory of the RTHS for a record, and for the same record ten times over."""

import time
import tracemalloc

import numpy as np

from hybridlab.experiments.earthquake import DT, ground_motion, hybrid_simulation
from hybridlab.experiments.records import make_record
from hybridlab.files import bundled
from hybridlab.laboratory.records.catalogue import load_record
from hybridlab.rigs.actuator import Actuator
from hybridlab.simulation.compensators import AdaptiveTimeSeries
from hybridlab.twins.network import Network

network = Network.load(bundled("data", "network.json"))
shaking = ground_motion(load_record("Ferndale"), intensity=0.5).sel(time=slice(6)).values


def run(repeats):
    ground = make_record(np.tile(shaking, repeats), DT, "repeated")
    hybrid_simulation(ground, network, 18e3, actuator=Actuator(), compensator=AdaptiveTimeSeries())


def cost(repeats):
    # As many steps on either side, so that both are timed as well.
    start = time.process_time()
    for _ in range(10 // repeats):
        run(repeats)
    seconds = (time.process_time() - start) / (10 // repeats)
    tracemalloc.start()  # slows the run, so it has a run of its own
    run(repeats)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"{repeats * len(shaking)} steps: {seconds:.2f} s, {peak / 1e6:.1f} MB at the peak")
    return np.array([seconds, peak])


run(1)  # load the compiled kernels
short, long = cost(1), cost(10)
print("ten times as long: {:.1f} times the time, {:.1f} times the memory".format(*long / short))
