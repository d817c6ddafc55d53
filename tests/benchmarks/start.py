"""A new process's time to its first result: with nothing compiled, and with the kernels cached."""

import os
import subprocess
import sys
import tempfile

SCRIPT = """
import time
from hybridlab.experiments.earthquake import ground_motion, hybrid_simulation
from hybridlab.files import bundled
from hybridlab.twins.network import Network
from hybridlab.laboratory.records.catalogue import load_record
from hybridlab.rigs.actuator import Actuator
from hybridlab.simulation.compensators import AdaptiveTimeSeries

imported = time.process_time()
ground = ground_motion(load_record("Ferndale"))[:100]
network = Network.load(bundled("data", "network.json"))
hybrid_simulation(ground, network, 18e3, actuator=Actuator(), compensator=AdaptiveTimeSeries())
print(f"{time.process_time():.1f} s, of which imports {imported:.1f} s")
"""

with tempfile.TemporaryDirectory() as cache:
    for name in ("first", "second"):
        print(f"{name} start: ", end="", flush=True)
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-c", SCRIPT], env=environment, check=True)
