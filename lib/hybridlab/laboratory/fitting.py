"""Fit a model of a damper to a laboratory's own tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from hybridlab.errors import InputError, check_choice
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.laws import BOUC_WEN, VISCOUS
from hybridlab.rigs.dampers.calibration import fit_emulator, fit_lugre
from hybridlab.rigs.dampers.devices import BoucWen, ConstantLuGre, FittedLaw, Viscous
from hybridlab.rigs.dampers.emulator import Emulator
from hybridlab.rigs.dampers.law_fit import fit_law, sizes
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.simulation.substructure import Bounds

MODELS = ("emulator", "lugre", "viscous", "bouc-wen")


def fit_damper(
    tests: Sequence[DamperTest], model: str | Law = "emulator", *, progress: bool = False
) -> Any:
    """Fit a model of a damper to tests, for the least mean square NRMSE.

    Parameters
    ----------
    tests
        Tests at one capacity, as `read_damper_test` returns them.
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
    if isinstance(model, Law):
        values = fit_law(tests, model)
        row = model.ordered(values)[None]
        slopes = [model.steepest(row, test.deformation, test.dt) for test in tests]
        return FittedLaw(model, values, Bounds(*np.max(slopes, axis=0).tolist()))
    if check_choice("model", model, MODELS) == "emulator":
        with tqdm(desc="fitting", unit=" evaluations", disable=not progress) as bar:
            return Emulator(fit_emulator(tests, bar.update))
    if model == "lugre":
        law = fit_lugre(tests)
        return ConstantLuGre(law, law.coulomb_negative)
    force, stroke, speed = sizes(tests)
    if model == "viscous":
        near = VISCOUS.within(coefficient=(force / 1e3, 1e3 * force / min(speed, 1) ** 2))
        return Viscous(**fit_law(tests, near, Viscous))
    near = BOUC_WEN.within(
        stiffness=(force / stroke / 2, 500 * force / stroke),
        yield_force=(force / 100, 5 * force),
        damping=(0, 2 * force / speed),
    )
    return BoucWen(**fit_law(tests, near, BoucWen))
