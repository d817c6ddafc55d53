"""What `train_network` makes of a self-centring brace that its law cannot follow: docs/twins.md."""

import time

import numpy as np

import hybridlab as hl
from hybridlab.rigs.dampers.measurement import DamperTest


def brace(x, strength=15e3):
    """A bilinear spring beside a slider: its loops are flags."""
    z, slider = 0.0, []
    for step in np.diff(x, prepend=0):
        slider.append(z := np.clip(z + 2e6 * step, -0.35 * strength, 0.35 * strength))
    return np.array(slider) + np.clip(4e6 * x, -0.65 * strength, 0.65 * strength) + 1e5 * x


rng, t, tests = np.random.default_rng(0), np.arange(1600) / 200, []
for amplitude, hertz in [(0.025, 0.8), (0.015, 2), (0.008, 1.2), (0.03, 0.5)]:
    x = amplitude * np.sin(np.pi * t / 8) * np.sin(2 * np.pi * hertz * t)
    tests.append(DamperTest("sine", t[1], x, brace(x) + rng.normal(0, 100, len(t))))
run = hl.shake(hl.ShearBuilding([1e4], 1.5e6, 3.0), hl.load_record("Gilroy").sel(time=slice(12)))
unseen, dt = run["sway"].values[::4, 0], 4 / 1024
unseen *= 0.022 / abs(unseen).max()

for seed in range(3):
    start = time.process_time()
    network = hl.train_network(tests, law="bouc-wen", watch=(), seed=seed, progress=False)
    print(f"Seed {seed}: {time.process_time() - start:.0f} s of processor time. NRMSE (%):")
    forces = network.force(unseen, dt), network.baseline_force(unseen, dt)
    for (model, on_ends), force in zip(network.training["held_back"].items(), forces, strict=True):
        error = hl.force_errors(brace(unseen), force).nrmse
        print(f"  {model}: {on_ends:.1f} on the ends of the tests, {error:.1f} in an earthquake")
