"""Fill Numba's cache with the kernels that most tests use, before the workers start."""

import hybridlab as hl

hl.Campaign({"k1": (10, 1000), "k2": (20, 1200)}, 1200, candidates=1000).run(hl.newmark_load, 11)
hl.plate_test(100.0, 600.0)
rig = {"actuator": hl.Actuator(), "compensator": hl.AdaptiveTimeSeries()}
hl.hybrid_simulation(
    hl.ground_motion(hl.load_record("Gilroy"))[:100], hl.load_network(), 18e3, **rig
)
