"""The public tests of the real damper."""

import json
from pathlib import Path

import numpy as np

from hybridlab.errors import InputError
from hybridlab.laboratory.external import external_file, manifest
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.units import INCH, KIP, LBF

CREDIT = (
    "Fitted to Dataset 2 of Dataset-Friction-Damper-with-Backlash by Daniel Coble, Parker Huggins, "
    "Liang Cao, James Ricles and Austin Downey, CC BY-SA 4.0"
)

# The samples over which Coble, Cao, Downey and Ricles (2024) report their errors.
EARTHQUAKES = {
    "ImperialValleyDBE": slice(3072, 7680),
    "ImperialValleyMCE": slice(3072, 7680),
    "KocaeliDBE": slice(6144, 14336),
    "KocaeliMCE": slice(6144, 14336),
}


def laboratory_tests(pretension_lb: int = 36) -> dict[str, DamperTest]:
    """The public tests of the real friction damper, which `hybridlab fetch` downloads.

    Parameters
    ----------
    pretension_lb
        The bands' pretension, 30 or 36 lb. There are ten sines at each, and four earthquakes at 36.

    Returns
    -------
    dict
        Each test by its name, as `read_damper_test` would return it, in SI.

    Examples
    --------
    >>> import hybridlab as hl
    >>> test = hl.laboratory_tests()["KocaeliDBE"]  # doctest: +SKIP
    """
    if pretension_lb not in (30, 36):
        raise InputError(f"pretension_lb must be 30 or 36, not {pretension_lb!r}")
    files = [entry.file for entry in manifest() if entry.file.startswith("brfd/")]
    chosen = [
        f for f in files if f"{pretension_lb:g}lb" in f or (pretension_lb == 36 and "lb" not in f)
    ]
    return {test.name: test for test in map(read_brfd_test, map(external_file, chosen))}


def read_brfd_test(path: str | Path) -> DamperTest:
    """Read a file of Coble, Huggins, Cao, Ricles and Downey's friction damper dataset."""
    path = Path(path)
    try:
        content = json.loads(path.read_bytes())
        _, deformation, force, _, *tensions = np.array(content["data"], dtype=float).T
        dt, both = content["dt"], np.column_stack(tensions)[:, [0, 1]]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, IndexError):
        raise InputError(
            f"{path} is not a whole test of the damper dataset: expected JSON with `dt`, "
            "and six columns under `data`"
        ) from None
    return DamperTest(path.stem, dt, INCH * deformation, KIP * force, LBF * both)
