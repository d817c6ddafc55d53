"""What a test of a damper measured."""

from dataclasses import dataclass

import numpy as np

from hybridlab.arrays import Array, check_series
from hybridlab.errors import InputError, check_positive


@dataclass(frozen=True, eq=False)
class DamperTest:
    """Evenly sampled deformation (m) and force (N), with the two band tensions (N) as columns."""

    name: str
    dt: float
    deformation: Array
    force: Array
    tensions: Array | None = None

    def __post_init__(self) -> None:
        check_positive(f"the time step of {self.name}", self.dt)
        for column in ("deformation", "force"):
            values = check_series(f"the {column} of {self.name}", getattr(self, column), 2)
            object.__setattr__(self, column, values)
        if len(self.force) != len(self.deformation):
            raise InputError(f"the force and deformation of {self.name} differ in length")
        if self.tensions is not None:
            tensions = np.asarray(self.tensions, dtype=float)
            if tensions.shape != (len(self.force), 2) or not np.isfinite(tensions).all():
                raise InputError(f"the tensions of {self.name} need two finite values per sample")
            object.__setattr__(self, "tensions", tensions)

    def until(self, samples: int) -> "DamperTest":
        """The test's first samples."""
        tensions = None if self.tensions is None else self.tensions[:samples]
        return DamperTest(
            self.name, self.dt, self.deformation[:samples], self.force[:samples], tensions
        )
