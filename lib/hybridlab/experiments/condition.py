"""What two friction dampers share and no model is told: their true capacity and slack."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_count, check_number
from hybridlab.experiments.earthquake import DT
from hybridlab.experiments.pipeline import Deformations, paper_bench
from hybridlab.rigs.dampers.emulator import FrictionDamperRig
from hybridlab.twins.examples import Example


@dataclass(frozen=True)
class Condition:
    """The true state of a batch of emulated friction dampers, as factors on the nominal one.

    The bands' resting tensions stay nominal, so the state shows only once a damper is worked.

    Parameters
    ----------
    capacity, slack
        Factors on the slip force and on the slack.
    drift
        A further factor on the slip force, which it reaches steadily `during` the test.
    during
        The times at which the drift starts and ends, s.

    Examples
    --------
    >>> import hybridlab as hl
    >>> sine = hl.harmonic_deformations(0.01, 0.5, capacity=23e3)
    >>> pair = hl.Condition(capacity=0.75, slack=1.4).paired_tests(sine)
    >>> force = hl.load_network("linked").force(pair.deformation, pair.dt, pair.measured, 23e3)
    >>> print(hl.force_errors(pair.force, force).nrmse < 5)  # per cent
    True
    """

    capacity: float = 1.0
    slack: float = 1.0
    drift: float = 1.0
    during: tuple[float, float] = (0.0, 10.0)

    def __post_init__(self) -> None:
        for name in ("capacity", "slack", "drift"):
            check_number(f"the factor `{name}`", getattr(self, name), 0.1, 10)
        if np.shape(self.during) != (2,):
            raise InputError(f"during takes a start and an end in seconds, not {self.during!r}")
        start = check_number("the start of the drift", self.during[0], 0)
        check_number("the end of the drift", self.during[1], start)

    def level(self, time: Array) -> Array:
        """The true slip force over the nominal one, at these times (s)."""
        return np.interp(time, self.during, (self.capacity, self.capacity * self.drift))

    def substructure(self, capacity: float | None = None, seed: Any = None) -> FrictionDamperRig:
        """One damper of this nominal `capacity` (N). A `seed` adds its own scatter and noise."""
        nominal = paper_bench().device.parameters
        parameters = nominal._replace(slack=self.slack * nominal.slack)
        return FrictionDamperRig(parameters, capacity, seed, level=self.level)

    def paired_tests(self, deformations: Deformations, seed: int = 0) -> Example:
        """`paired_tests` on two dampers in this condition. The example's capacity is nominal."""
        name, capacity, first, second = deformations
        name, seed = f"{name} at {capacity / 1e3:g} kN", check_count("seed", seed, 0)
        watched, target = (
            self.substructure(capacity, [seed, zlib.crc32(test.encode())]).impose(x, DT)
            for test, x in ((f"{name}, first storey", first), (f"{name}, second storey", second))
        )
        return Example(name, capacity, watched, second, target["measured_force"].values)
