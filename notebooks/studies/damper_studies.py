"""The inner steps of the damper's models, which the studies that compare them take one by one."""

from hybridlab.laboratory.brfd import EARTHQUAKES, fit_ensemble
from hybridlab.laboratory.training import fine_tune, predict_test
from hybridlab.rigs.dampers.calibration import fit_loops, ringing
from hybridlab.rigs.dampers.emulator import FrictionDamperRig
from hybridlab.rigs.dampers.friction import ConstantLuGre, Emulator
from hybridlab.twins.kalman import kalman_force

__all__ = [
    "EARTHQUAKES",
    "ConstantLuGre",
    "Emulator",
    "FrictionDamperRig",
    "fine_tune",
    "fit_ensemble",
    "fit_loops",
    "kalman_force",
    "predict_test",
    "ringing",
]
