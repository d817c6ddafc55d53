"""One twin for any model of a damper, which corrects itself and estimates its own error."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.mechanics.device import Device
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.unit_slips import LONGEST_STROKE, check_capacity
from hybridlab.rigs.dampers.damper import Damper
from hybridlab.rigs.dampers.devices import LawDamper
from hybridlab.simulation.substructure import Bounds, capabilities, is_substructure
from hybridlab.twins import friction
from hybridlab.twins.link import Watched
from hybridlab.twins.network import Network
from hybridlab.twins.shadow import Shadowed
from hybridlab.twins.weighing import LARGEST_GAIN


class Twin:
    """A stand-in for a device that nobody measures, which learns from a like one that is watched.

    A second copy of the model, its shadow, follows the watched device's own motion. The load cell
    then says how wrong the model is. Running least squares turns that into a gain on the twin's
    force, and what the gain leaves over is the twin's estimated error.

    Parameters
    ----------
    model
        A network, a damper model, or a substructure of your own at rest, which is copied. Or a
        list of damper models, such as one law at many settings: each then has a shadow and a gain,
        and is weighted by its fit. By default, a law of the friction damper at 54 pairs of
        capacity and slack.

    Examples
    --------
    Both dampers have worn to 60 % of their stated 18 kN.

    >>> import hybridlab as hl
    >>> sine = hl.harmonic_deformations(0.015, 0.5, capacity=18e3)
    >>> pair = hl.Condition(capacity=0.6).paired_tests(sine)
    >>> twin = hl.Twin().predict(pair.deformation, pair.dt, pair.measured, capacity=18e3)
    >>> true = hl.force_errors(pair.force, twin["force"]).nrmse
    >>> print(f"{true:.0f} %, estimated as {twin.estimated_nrmse:.0f} %")
    4 %, estimated as 5 %
    """

    def __init__(self, model: Any = None) -> None:
        self.model = model
        self._models = list(model) if isinstance(model, list | tuple) else [model]
        if model is None or isinstance(model, Network):
            return
        for each in self._models or [model]:
            usable = is_substructure(each) or callable(getattr(each, "substructure", None))
            if not usable or isinstance(each, Law | Network | Twin | type):
                raise InputError(
                    "a twin takes one network, or one or more damper models: what `load_damper` or "
                    "`fit_damper` returns, or an object with step(deformation, dt). "
                    f"It cannot take {each!r:.80}"
                )

    def __repr__(self) -> str:
        model = self._models[0]
        name = "" if model is None else getattr(model, "kind", type(model).__name__)
        return f"Twin({name}{f' × {len(self._models)}' * (len(self._models) > 1)})"

    @property
    def takes_capacity(self) -> bool:
        """Whether its model is told a nominal capacity, as those of friction dampers are."""
        model = self._models[0]
        friction = isinstance(model, Damper) and not isinstance(model, LawDamper)
        return model is None or getattr(model, "takes_capacity", friction)

    def predict(
        self, deformation: ArrayLike, dt: float, watched: Any, capacity: float | None = None
    ) -> xr.Dataset:
        """The force along a deformation history, and its error, while another device is watched.

        Parameters
        ----------
        deformation, dt
            The history (m) and its time step (s).
        watched
            A test of the other device, or its histories in SI with as many samples:
            `{"measured_deformation": x, "measured_force": f}`, and any that a network watches.
        capacity
            The nominal slip force (N), if the model takes one; by default, its own.

        Returns
        -------
        xarray.Dataset
            `force` and `error`, its estimated RMS error, in N against time. The attribute
            `estimated_nrmse` (%) sums that up, and there is a `caution` if the twin may be far off.
        """
        twin = self._at_rest(capacity, None)
        return twin.along(deformation, dt, watched, LONGEST_STROKE, twin=repr(self))

    def force(
        self, deformation: ArrayLike, dt: float, watched: Any, capacity: float | None = None
    ) -> xr.DataArray:
        """The `force` of `predict` alone, with its attributes."""
        result = self.predict(deformation, dt, watched, capacity)
        return result["force"].assign_attrs(result.attrs)

    def substructure(
        self, capacity: float | None = None, watched: Watched | None = None
    ) -> Shadowed:
        """A twin of the `watched` device, at rest, for a simulation, which records `<part>_error`.

        The device's `channels` name its latest `readings`. They include `measured_force` (N) and
        `measured_deformation` (m).
        """
        if watched is None:
            raise InputError("a twin needs a `watched` device: the substructure that the run steps")
        return self._at_rest(capacity, watched)

    def _at_rest(self, capacity: float | None, watched: Watched | None) -> Shadowed:
        model = self.model
        if isinstance(model, Network):
            copies = model._copies(capacity, corrected=True)
            return Shadowed(*copies, watched, model.bounds, most_gain=LARGEST_GAIN)
        own: Any
        shadow: Any
        nominal = None
        if model is None:
            capacity = check_capacity(capacity, friction.CAPACITY)
            own, shadow = (friction.Candidates(capacity) for _ in range(2))
            prior, bounds = friction.PRIOR, friction.BOUNDS
        else:
            own, shadow = (_Devices(self._models, capacity) for _ in range(2))
            prior, bounds = np.ones(len(self._models)), own.bounds
            if len(prior) == 1 and self.takes_capacity:
                nominal = capacity or getattr(self._models[0], "capacity", None)
        return Shadowed(own, shadow, (), {}, nominal, watched, bounds, prior, LARGEST_GAIN)


class _Devices:
    """A device of each model, side by side."""

    def __init__(self, models: Sequence[Any], capacity: float | None) -> None:
        self.devices, self.started = [_device(model, capacity) for model in models], False
        stated: list[Any] = [capabilities(device).bounds for device in self.devices]
        self.bounds = None if None in stated else Bounds(*np.max(stated, axis=0).tolist())

    def __call__(self, measured: Array, x: Array, dt: float) -> Array:
        forces = np.empty((len(x), len(self.devices)))
        for k, device in enumerate(self.devices):
            if isinstance(device, Device):  # it starts at rest, wherever that is
                previous = device.position if self.started else x[0]
                readings, device.state = device.advance(device.state, previous, x, dt)
                forces[:, k], device.position = readings[0], x[-1]
            else:
                forces[:, k] = [np.asarray(device.step(each, dt)).item() for each in x[:, None]]
        self.started = True
        if not np.isfinite(forces).all():
            raise InputError("the twin's model gives a force that is not finite")
        return forces


def _device(model: Any, capacity: float | None) -> Any:
    if hasattr(model, "substructure"):
        return model.substructure() if capacity is None else model.substructure(capacity)
    if capacity is not None:
        raise InputError(f"a {type(model).__name__} has no capacity to set: leave it out")
    return deepcopy(model)
