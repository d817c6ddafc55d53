from hybridlab.rigs.dampers.catalogue import load_damper as load_damper
from hybridlab.rigs.dampers.devices import ConstantLuGre as ConstantLuGre
from hybridlab.rigs.dampers.emulator import Emulator as Emulator
from hybridlab.rigs.dampers.emulator import Ensemble as Ensemble
