"""Fit a model of a damper to a laboratory's own tests."""

from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

from hybridlab.errors import InputError, check_choice
from hybridlab.mechanics.law import Law
from hybridlab.rigs.dampers.calibration import check_one_capacity, fit_emulator
from hybridlab.rigs.dampers.emulator import Emulator
from hybridlab.rigs.dampers.law_fit import fit_formula
from hybridlab.rigs.dampers.measurement import DamperTest

MODELS = ("emulator", "lugre", "viscous", "bouc-wen")


def fit_damper(
    tests: Sequence[DamperTest], model: str | Law = "emulator", *, progress: bool = False
) -> Any:
    """Fit a model of a damper to tests, for the least mean square NRMSE.

    Parameters
    ----------
    tests
        Tests at one capacity, as `read_damper_test` returns them. A friction model refuses
        tests whose slip forces differ by more than half.
    model
        "emulator" for the friction damper's; "lugre", "viscous" or "bouc-wen" for that law with
        constant parameters; or a `Law` of your own, whose fitted parameters are then `values`.
    progress
        Whether to show how the emulator's fit advances. A law's is quick.

    Returns
    -------
    Damper
        Like those of `load_damper`: it has `force`, `substructure`, `bounds` and `save`.

    Examples
    --------
    >>> import hybridlab as hl
    >>> import numpy as np
    >>> t = np.arange(400) / 100
    >>> x = 0.02 * np.sin(np.pi * t)
    >>> force = hl.lugre_force(hl.LuGre(4e6, 2e4, 9e3, 8e3, 10e3, 9e3, 0.02), x, dt=0.01)
    >>> table = np.column_stack([t, x, force])
    >>> np.savetxt("test.csv", table, "%.6f", ",", header="time,deformation,force", comments="")
    >>> test = hl.read_damper_test("test.csv", {"time": "s", "deformation": "m", "force": "N"})
    >>> print(f"{hl.fit_damper([test], 'lugre').capacity:.0f} N")
    9000 N
    """
    if isinstance(tests, DamperTest):
        tests = [tests]
    if not all(isinstance(test, DamperTest) for test in tests):
        raise InputError("tests must be a list of tests, as `read_damper_test` returns them")
    if not isinstance(model, Law) and check_choice("model", model, MODELS) in ("emulator", "lugre"):
        check_one_capacity(tests)
    if model != "emulator":
        return fit_formula(tests, model)
    with tqdm(desc="fitting", unit=" evaluations", disable=not progress) as bar:
        return Emulator(fit_emulator(tests, callback=bar.update))
