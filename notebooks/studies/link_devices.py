"""The two real devices of the measured link's study: their tests, folds and recipes."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.signal import butter, sosfiltfilt

from hybridlab.experiments.measured_link import MR, LinkRecipe
from hybridlab.files import bundled
from hybridlab.laboratory import brfd as laboratory
from hybridlab.laboratory.adjustable import Trial
from hybridlab.laboratory.external import external_file
from hybridlab.laboratory.mr import mr_earthquake, mr_sines
from hybridlab.mechanics.law import Law
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.architecture import Scales
from hybridlab.units import MM

__all__ = ["DEVICES", "mr_chirp", "mr_earthquake", "stored"]


def backlash(
    state: Any, x: Any, v: Any, dt: float, slip_negative: Any, slip_positive: Any,
    loosening_negative: Any, loosening_positive: Any, swing_time: Any,
    stiffness: Any, slack: Any, take_up: Any, drag: Any, retardation: Any,
) -> tuple[Any, Any]:  # fmt: skip
    """Slack, elastic bands and a slider in series, beside a light drag.

    Crossing the slack quickly sets the bands swinging. The swing is a squared speed, which passes
    through two lags, and a swing of `loosening` m/s halves the slip force.
    """
    stretch, before, direction, early, swing = state
    early += (v * v / (1 + (before / 3e3) ** 2) - early) * dt / (swing_time + dt)
    swing += (early - swing) * dt / (swing_time + dt)
    low = -slack / 2 - slip_negative / (1 + swing / loosening_negative**2) / stiffness
    high = slack / 2 + slip_positive / (1 + swing / loosening_positive**2) / stiffness
    stretch = min(max(stretch + v * dt, low), high)  # beyond these, the drum slips

    # Each band's extension is (a + √(a² + w²)) / 2, which is a smooth max(a, 0).
    pull, push = stretch - slack / 2, -stretch - slack / 2
    extension = stretch + (np.sqrt(pull**2 + take_up**2) - np.sqrt(push**2 + take_up**2)) / 2
    elastic = stiffness * extension
    direction = (2e-3 * direction + v * dt) / (2e-3 + abs(v) * dt)  # the drag turns over 2 mm
    force = elastic + retardation * (elastic - before) / dt + drag * direction
    return (stretch, elastic, direction, early, swing), force


BACKLASH = Law(
    backlash,
    {
        "slip_negative": (3e3, 4e4),
        "slip_positive": (3e3, 4e4),
        "loosening_negative": (0.01, 1.0),
        "loosening_positive": (0.01, 1.0),
        "swing_time": (0.005, 0.2),
        "stiffness": (2e6, 2e7),
        "slack": (2e-3, 15e-3),
        "take_up": (1e-4, 5e-3),
        "drag": (1e2, 1e4),
        "retardation": (0.0, 0.02),
    },
    rest=(0.0, 0.0, 0.0, 0.0, 0.0),
)


def friction_sines() -> list[Trial]:
    """Ten sines at each of two pretensions (lb)."""
    return [
        Trial(test, f"{found[2]} in, {found[1]} Hz", pretension)
        for pretension in (30, 36)
        for name, test in laboratory.laboratory_tests(pretension).items()
        if (found := re.fullmatch(r"(.+)Hz..lbtension(.+)amplitude", name))
    ]


def mr_chirp(highest: float = 5.0) -> Trial:
    """The MR damper's one unsmoothed test: ±2 mm at 0 A, until it passes `highest` Hz.

    The force is in volts, since the load cell's gain is not published. The position loses its
    noise above 40 Hz, which a stiff law would turn into force.
    """
    path, dt = external_file("actuator/0A.txt"), 0.001
    position, force, command = np.loadtxt(path, delimiter=",", skiprows=7, usecols=(2, 3, 4)).T
    low_pass = butter(4, 40, fs=1 / dt, output="sos")
    x, command = (10 * MM * sosfiltfilt(low_pass, v - v[:5000].mean()) for v in (position, command))
    rises = np.flatnonzero(np.diff((command > MM).astype(int)) > 0)
    kept = slice(rises[0] - 2000, rises[np.argmax(np.diff(rises) * dt < 1 / highest)])
    return Trial(DamperTest("the chirp at 0 A", dt, x[kept], force[kept]), "chirp", 0)


def stored(name: str) -> Path:
    """A file that `notebooks/studies/rebuild_measured_link.py` made."""
    return bundled("data", f"measured-link/{name}")


class Device(NamedTuple):
    sines: Callable[[], list[Trial]]
    folds: tuple[tuple[str, str], ...]  # motions that are left out together, and watch each other
    recipe: LinkRecipe


DEVICES = {
    "friction": Device(
        friction_sines,
        folds=(
            ("0.5 in, 0.25 Hz", "1 in, 0.5 Hz"),
            ("1 in, 0.25 Hz", "1.5 in, 1 Hz"),
            ("1.5 in, 0.25 Hz", "0.5 in, 1 Hz"),
            ("0.5 in, 0.5 Hz", "1 in, 1 Hz"),
            ("1.5 in, 0.5 Hz", "0.5 in, 2 Hz"),
        ),
        recipe=LinkRecipe(
            BACKLASH,
            degree=1,
            dt=1 / 256,
            tick=1 / 32,
            scales=Scales(force=2e4, deformation=0.025, speed=0.06),
            credit=laboratory.CREDIT,
            epochs=4,
            measured=400,
            primed=True,
        ),
    ),
    "mr": Device(
        mr_sines,
        folds=(
            ("25 mm, 0.1 Hz", "10 mm, 1 Hz"),
            ("25 mm, 0.25 Hz", "5 mm, 3 Hz"),
            ("25 mm, 0.5 Hz", "2 mm, 5 Hz"),
        ),
        recipe=MR._replace(epochs=4, measured=200, emulated=300),
    ),
}
