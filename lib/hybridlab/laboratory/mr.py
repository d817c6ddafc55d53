"""A real magnetorheological (MR) damper: its public tests, and a law for it."""

import zlib

from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from hybridlab.errors import InputError
from hybridlab.laboratory.adjustable import Trial
from hybridlab.laboratory.damper_tests import read_damper_test
from hybridlab.laboratory.external import external_file
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.units import MM

CREDIT = (
    "Fitted to tests by María Quiroz, Universidad Técnica Federico Santa María, from "
    "DanielMaurelE/vRTHS_AMBC_MRdamper, MIT licence, copyright 2022 mequiroz"
)
SINES = ((25, 0.1), (25, 0.25), (25, 0.5), (10, 1), (5, 3), (2, 5))  # mm, Hz
CURRENTS = (0, 0.25, 0.5, 0.75, 1)  # A
EARTHQUAKE_CURRENTS = (0.2, 0.4, 0.6, 0.8, 1)
EARTHQUAKE_SMOOTHING = 0.3  # s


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
