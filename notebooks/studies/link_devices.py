"""The two real devices of the measured link's study: their tests, laws, folds and recipes.

One is the banded rotary friction damper, and the other a magnetorheological (MR) damper.
"""

import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError
from scipy.signal import butter, sosfiltfilt

from hybridlab.errors import InputError
from hybridlab.files import bundled
from hybridlab.laboratory import brfd
from hybridlab.laboratory.damper_tests import read_damper_test
from hybridlab.laboratory.external import external_file
from hybridlab.laboratory.networks import Plan
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.laws import BINGHAM_MAXWELL
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.architecture import Scales
from hybridlab.units import MM
from link_training import LinkRecipe, Trial

MR_CREDIT = (
    "Fitted to tests by María Quiroz, Universidad Técnica Federico Santa María, from "
    "DanielMaurelE/vRTHS_AMBC_MRdamper, MIT licence, copyright 2022 mequiroz"
)
SINES = ((25, 0.1), (25, 0.25), (25, 0.5), (10, 1), (5, 3), (2, 5))  # mm, Hz
CURRENTS = (0, 0.25, 0.5, 0.75, 1)  # A
EARTHQUAKE_CURRENTS = (0.2, 0.4, 0.6, 0.8, 1)
EARTHQUAKE_SMOOTHING = 0.3  # s


def swinging_bands(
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


SWINGING_BANDS = Law(
    swinging_bands,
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
        for name, test in brfd.laboratory_tests(pretension).items()
        if (found := re.fullmatch(r"(.+)Hz..lbtension(.+)amplitude", name))
    ]


def mr_sines() -> list[Trial]:
    """Six sines at five currents. Each is a moving average over a tenth of its period."""
    units = {"time": "s", "deformation": "mm", "force": "N"}
    trials = []
    for amplitude, frequency in SINES:
        for current in CURRENTS:
            stem = f"{amplitude}mm{frequency}Hz{current}A".replace(".", "x")
            path = external_file(f"mr/{stem}.txt")
            test = read_damper_test(path, units, {"time": 1, "deformation": 2, "force": 4})
            trials.append(Trial(test, f"{amplitude} mm, {frequency} Hz", current, 0.1 / frequency))
    return trials


def mr_earthquake() -> list[Trial]:
    """One earthquake-like motion at five currents. It is for scoring, and never for a fit."""
    path = external_file("mr/validacion.mat")
    try:
        motion, *forces = loadmat(path)["data"].T
    except (MatReadError, OSError, ValueError, KeyError, IndexError, zlib.error):
        raise InputError(f"{path} is damaged: run `hybridlab fetch`") from None
    return [
        Trial(
            DamperTest(f"the earthquake at {current} A", 0.001, MM * motion, force),
            "earthquake",
            current,
            EARTHQUAKE_SMOOTHING,
        )
        for current, force in zip(EARTHQUAKE_CURRENTS, forces, strict=True)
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


MR = LinkRecipe(
    BINGHAM_MAXWELL,
    degree=2,
    dt=0.005,
    tick=0.025,
    scales=Scales(force=1.5e3, deformation=0.025, speed=0.03),
    credit=MR_CREDIT,
    epochs=5,
    measured=700,
    emulated=2100,
)


def mr(name: str, epochs: int | None, seed: int) -> Plan:
    """`hybridlab train --kind mr`: on the 30 sines and their fitted law, but on no earthquake."""
    recipe, trials = MR._replace(epochs=epochs or MR.epochs), mr_sines()
    return recipe.plan(trials, recipe.fit(trials), seed)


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
            SWINGING_BANDS,
            degree=1,
            dt=1 / 256,
            tick=1 / 32,
            scales=Scales(force=2e4, deformation=0.025, speed=0.06),
            credit=brfd.CREDIT,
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
