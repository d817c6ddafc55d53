"""Open a bundled or a saved damper model of any kind."""

from pathlib import Path
from typing import Any

from hybridlab.errors import InputError, check_choice, check_number, check_positive
from hybridlab.files import bundled
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.laws import MissingLawError, stored_law
from hybridlab.mechanics.lugre import LuGre, check_lugre
from hybridlab.rigs.dampers.damper import Damper
from hybridlab.rigs.dampers.devices import BoucWen, ConstantLuGre, FittedLaw, Viscous
from hybridlab.rigs.dampers.drum import Drum, DrumParameters
from hybridlab.rigs.dampers.emulator import DamperParameters, Emulator, Ensemble, check_parameters
from hybridlab.simulation.substructure import Bounds
from hybridlab.stored import read_stored

BUNDLED = ("measured", "ensemble", "emulator", "lugre")


def load_damper(name: str | Path, law: Law | None = None) -> Any:
    """Open a bundled model of the real damper at 36 lb of pretension, or a saved model.

    Parameters
    ----------
    name
        "measured" predicts the laboratory's forces best, "emulator" stands in for the device in
        simulations, and "lugre" is the best constant LuGre law. "ensemble" is the mean of four
        emulators. Or a file that `save` wrote.
    law
        Your own `Law`, if the model was fitted with one. A file holds no code.

    Returns
    -------
    Damper
        It has `force`, `substructure`, `bounds` and `save`.

    Examples
    --------
    >>> import hybridlab as hl
    >>> import numpy as np
    >>> deformation = 0.02 * np.sin(np.pi * np.arange(4096) / 1024)  # m
    >>> force = hl.load_damper("measured").force(deformation, dt=1 / 1024)
    >>> print(f"{force.max() / 1e3:.0f} kN")
    14 kN
    """
    path = Path(name)
    if name in BUNDLED or not (path.suffix or path.is_file()):
        path = bundled("data", f"{check_choice('damper', name, BUNDLED)}.json")
    kinds = ("drum", "ensemble", "emulator", "lugre", "viscous", "bouc-wen", "law")
    try:
        with read_stored(path, *kinds) as (kind, content):
            return _from_stored(kind, content, law)
    except MissingLawError as error:
        raise InputError(f"{path} {error}") from None


def _from_stored(kind: str, content: dict[str, Any], law: Law | None) -> Damper:
    if kind == "drum":
        return Drum(tuple(DrumParameters(**p) for p in content["members"]))
    if kind == "ensemble":
        if not content["members"]:
            raise InputError("it has no members")
        return Ensemble(tuple(check_parameters(DamperParameters(**p)) for p in content["members"]))
    parameters = content["parameters"]
    if kind == "emulator":
        return Emulator(check_parameters(DamperParameters(**parameters)))
    if kind == "lugre":
        capacity = check_positive("capacity", content["capacity"])
        return ConstantLuGre(check_lugre(LuGre(**parameters)), capacity)
    if kind == "law":
        law = stored_law(content["law"], law)
        values = {n: check_number(n, parameters[n], *ends) for n, ends in law.parameters.items()}
        bounds = Bounds(*(check_number("bounds", value, 0) for value in content["bounds"]))
        return FittedLaw(law, values, bounds)
    return Viscous(**parameters) if kind == "viscous" else BoucWen(**parameters)
