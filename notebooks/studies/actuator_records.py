"""Tests of real actuators, each as its command (m), its position (m) and their time step (s)."""

from pathlib import Path

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, naming
from hybridlab.laboratory.external import external_file
from hybridlab.laboratory.tables.clock import even_step, uneven
from hybridlab.laboratory.tables.table import read_table
from hybridlab.laboratory.tables.text import read_content, read_pages
from hybridlab.units import MM

UNITS = {"time": "s", "command": "mm", "position": "mm"}


def measured_chirp() -> tuple[Array, Array, float]:
    """María Quiroz's chirp of ±2 mm to 20 Hz on an MTS actuator. `hybridlab fetch` brings it."""
    volts = np.loadtxt(external_file("actuator/0A.txt"), delimiter=",", skiprows=7, usecols=(4, 2))
    command, position = 10 * MM * volts.T
    return command, position, 0.001


def read_actuator_test(path: str | Path) -> tuple[Array, Array, float]:
    """From a table with the headings time (s), command (mm) and position (mm)."""
    with naming(path):
        table = read_table(read_pages(read_content(path)), list(UNITS))
        for name, unit in UNITS.items():
            if other := set(table.units(table.places[name])) - {unit}:
                raise InputError(f"its {name} is in {other.pop()}, and must be in {unit}")
        time, command, position = (table.numbers(table.places[name], name) for name in UNITS)
        if len(time) < 2:
            raise InputError("it needs at least two rows of numbers")
        if not (dt := even_step(time)):
            raise uneven(time, table.lines)
    return command * MM, position * MM, dt
