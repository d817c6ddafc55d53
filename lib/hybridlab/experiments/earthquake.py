"""The concrete frame in an earthquake: with modelled dampers, or in a hybrid simulation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from hybridlab.errors import InputError, check_count, check_positive
from hybridlab.experiments.loads import on_clock
from hybridlab.experiments.records import make_record, unpack
from hybridlab.experiments.shaking import DT, shake
from hybridlab.experiments.spectra import design_scale
from hybridlab.mechanics.frame import Frame
from hybridlab.mechanics.frame_design import TIME_SCALE, FrameDesign
from hybridlab.rigs.actuator import Actuator
from hybridlab.rigs.dampers.catalogue import load_damper
from hybridlab.simulation.compensators import Compensator
from hybridlab.simulation.coordinator import Observer
from hybridlab.simulation.integrators import Integrator
from hybridlab.simulation.substructure import (
    Bounds,
    Capabilities,
    Substructure,
    capabilities,
    check_substructure,
    layers,
)
from hybridlab.twins.network import Network
from hybridlab.twins.twin import Twin

DEVICES_PER_STOREY = 4
FRICTION_DAMPER_BOUNDS = Bounds(stiffness=24e6, damping=60e3)
PROTOTYPE_PERIOD = 0.39 / TIME_SCALE  # the published first period, at full scale


def ground_motion(
    record: xr.DataArray,
    intensity: float = 1.0,
    *,
    sds_g: float = 1.0,
    sd1_g: float = 0.6,
    dt: float = DT,
    rest: float = 2.0,
) -> xr.DataArray:
    """A record as the damper paper's half-scale frame feels it.

    It is scaled to the design spectrum, compressed in time by √½, and put on the simulation's
    clock.

    Parameters
    ----------
    record : xarray.DataArray
        From `load_record` or `read_record`.
    intensity : float
        A multiple of the design basis earthquake (DBE).
    sds_g, sd1_g : float
        The ASCE 7-10 design spectrum at short periods and at 1 s, in g.
    dt : float
        The time step (s).
    rest : float
        Seconds of stillness at the end, in which the frame comes to a stop.

    Returns
    -------
    xarray.DataArray
        The acceleration (m/s²), with the factor on the record as the attribute `scale`.

    Examples
    --------
    >>> import hybridlab as hl
    >>> round(hl.ground_motion(hl.load_record("Gilroy")).scale, 2)
    0.67
    """
    values, record_dt = unpack(record)
    scale = check_positive("intensity", intensity) * design_scale(
        record, PROTOTYPE_PERIOD, sds_g, sd1_g
    )
    shaking = scale * on_clock(values, record_dt * TIME_SCALE, dt, rest)
    return make_record(shaking, dt, record.attrs.get("title", "record"), scale=scale)


def shake_frame(
    ground: xr.DataArray,
    dampers: Sequence[Substructure] = (),
    *,
    design: FrameDesign | None = None,
    integrator: Integrator | None = None,
    devices: int = DEVICES_PER_STOREY,
    bounds: Bounds | None = FRICTION_DAMPER_BOUNDS,
    paced: bool | str = False,
    late_limit: float = 0.0,
    observer: Observer | None = None,
) -> xr.Dataset:
    """Run the concrete frame through a ground motion: `shake` with the damper paper's settings.

    Parameters
    ----------
    ground : xarray.DataArray
        From `ground_motion`. Its time step is the simulation's.
    dampers : sequence of substructures
        None at all, or one for each storey from the ground up.
    design : FrameDesign, optional
        By default the damper paper's.
    integrator, paced, late_limit
        As for `simulate`.
    devices : int
        How many devices in parallel each damper stands for.
    bounds : Bounds or None
        Of one device. By default those of the friction damper, or a damper's own where they are
        larger. With None, each damper states its own.
    observer
        As for `simulate`.

    Returns
    -------
    xarray.Dataset
        As from `shake`.

    Examples
    --------
    >>> import hybridlab as hl
    >>> ground = hl.ground_motion(hl.load_record("Gilroy")).sel(time=slice(6))
    >>> lugre = hl.load_damper("lugre")
    >>> run = hl.shake_frame(ground, [lugre.substructure(), lugre.substructure()])
    >>> print(f"{1e3 * abs(run['sway']).max():.0f} mm")
    17 mm
    """
    each = [_preset(one) if bounds is FRICTION_DAMPER_BOUNDS else bounds for one in dampers]
    return _shake_frame(
        ground, dampers, design, devices, {}, bounds=each, integrator=integrator,
        paced=paced, late_limit=late_limit, observer=observer,
    )  # fmt: skip


def _shake_frame(
    ground: xr.DataArray,
    dampers: Sequence[Substructure],
    design: FrameDesign | None,
    devices: int,
    attrs: dict[str, Any],
    **options: Any,
) -> xr.Dataset:
    """`shake` on the concrete frame, at the ground motion's own step."""
    frame, dt, count = Frame(design), unpack(ground)[1], check_count("devices", devices)
    attrs = {"design": repr(frame.design), **attrs}
    return shake(frame, ground, dampers, count=count, dt=dt, attrs=attrs, **options)


def _preset(damper: Any) -> Bounds | None:
    """The friction damper's bounds, raised to the damper's own. None leaves them to `shake`."""
    offers = _offers(damper)
    if any(own.bounds_at for own in offers):
        return None
    stated = [own.bounds for own in offers if own.bounds is not None]
    return Bounds(*np.max([FRICTION_DAMPER_BOUNDS, *stated], axis=0).tolist())


def _offers(damper: Any) -> list[Capabilities]:
    """Of a damper's model, or of a substructure and all that it drives."""
    return [capabilities(each) for each in (damper, *layers(damper))]


def hybrid_simulation(
    ground: xr.DataArray,
    network: Network | Twin,
    capacity: float,
    seed: int = 0,
    *,
    device: Any = None,
    design: FrameDesign | None = None,
    integrator: Integrator | None = None,
    actuator: Actuator | None = None,
    compensator: Compensator | None = None,
    devices: int = DEVICES_PER_STOREY,
    paced: bool | str = False,
    late_limit: float = 0.0,
    observer: Observer | None = None,
) -> xr.Dataset:
    """The paper's RTHS: a device in the first storey, and the network in all above it.

    Parameters
    ----------
    ground : xarray.DataArray
        From `ground_motion`.
    network
        From `load_network`, or a `Twin`.
    capacity : float
        The slip force of one device (N).
    seed : int
        Draws the device's scatter and ringing, and the sensors' noise.
    device : substructure, optional
        Your own, in place of the emulated friction damper. It needs the channels that the network
        watches. Unless it states its bounds, the network's are taken.
    actuator, compensator : optional
        Without an `Actuator`, the device goes exactly where it is told. With one, the device and
        the networks that watch it see the motion that it achieves under its compensator.
    design, integrator, devices, paced, late_limit
        As for `shake_frame`.
    observer
        As for `simulate`.

    Returns
    -------
    xarray.Dataset
        As from `shake`.

    Examples
    --------
    >>> import hybridlab as hl
    >>> ground = hl.ground_motion(hl.load_record("Gilroy")).sel(time=slice(6))
    >>> run = hl.hybrid_simulation(ground, hl.load_network(), capacity=23e3)
    >>> print(f"{1e3 * abs(run['sway']).max():.0f} mm, {run.evidence}")
    17 mm, emulated
    """
    if compensator and not actuator:
        raise InputError("a compensator needs an actuator to compensate")
    attrs: dict[str, Any] = {"capacity": capacity, "seed": check_count("seed", seed, 0)}
    attrs |= {"actuator": repr(actuator), "compensator": repr(compensator)}
    storeys = (design or FrameDesign()).storey_heights
    attrs["network"] = network.kind if isinstance(network, Network) else repr(network)
    bounds = [getattr(network, "bounds", FRICTION_DAMPER_BOUNDS)] * len(storeys)
    if device is None:
        device, attrs["evidence"] = load_damper("emulator").substructure(capacity, seed), "emulated"
    elif any(own.bounds or own.bounds_at for own in _offers(check_substructure("device", device))):
        bounds[0] = None
    stated = capacity if network.takes_capacity else None
    twins = [network.substructure(stated, device) for _ in bounds[1:]]
    rig = actuator.drive(device, compensator, seed) if actuator else device
    return _shake_frame(
        ground, [rig, *twins], design, devices, attrs, bounds=bounds, integrator=integrator,
        paced=paced, late_limit=late_limit, observer=observer,
    )  # fmt: skip
