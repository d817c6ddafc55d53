"""Offer a part to another program's integrator, such as OpenSees' through `genericClient`."""

import math
import socket
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from hybridlab.arrays import Array, check_array, clock, labelled
from hybridlab.errors import InputError, check_positive, warn
from hybridlab.laboratory.wire import protocol as wire
from hybridlab.laboratory.wire.protocol import WireError
from hybridlab.simulation.dashpots import power_law
from hybridlab.simulation.parts import Usage, close_parts, evidence
from hybridlab.simulation.substructure import Part, capabilities
from hybridlab.version import __version__


def serve(
    part: Part,
    dt: float,
    stiffness: ArrayLike,
    port: int,
    host: str = "127.0.0.1",
    *,
    timeout: float = 10.0,
    wait: float = 120.0,
    ready: Callable[[int], object] | None = None,
) -> xr.Dataset:
    """Answer one client for one run, as OpenSees' `genericClient` or a `Remote` expects.

    The protocol has no authentication: whoever reaches the port first moves the part.

    Parameters
    ----------
    part : Part
        Its `coupling` gives its deformations from the client's nodal values: `[-1, 1]` for a
        device between two nodes, and `1` for a `Remote`. A client that iterates within a step is
        refused, unless the substructure has `trial`.
    dt : float
        The client's time step (s). A client that keeps another one is stopped at its first steps.
    stiffness : float or array_like
        What the client is told of one device's stiffness (N/m): a number or one for each
        deformation, or their matrix. A matrix of the nodal values' size is sent as it is.
    port, host
        Where to listen. By default only this computer can connect. Port 0 is any free one.
    timeout, wait : float
        How long the client may be silent, and how long it may take to connect (s).
    ready : callable, optional
        Called with the port, once a client can connect.

    Returns
    -------
    xarray.Dataset
        The part's deformation, force and channels at each step, named as by `simulate`.

    Raises
    ------
    SimulationError
        When the client falls silent, is cut off, or sends what cannot be obeyed, or the force is
        not finite. It has the `history` so far, as has anything that the part raises.

    Examples
    --------
    >>> import queue
    >>> from concurrent.futures import ThreadPoolExecutor
    >>> import numpy as np
    >>> import hybridlab as hl
    >>> spring, port = hl.Part("spring", hl.Springs(2e6), [-1, 1]), queue.Queue()
    >>> served = ThreadPoolExecutor().submit(hl.serve, spring, 0.001, 2e6, 0, ready=port.put)
    >>> client = hl.Remote("127.0.0.1", port.get(timeout=10), size=2)
    >>> client.step(np.array([0.0, 0.01]), 0.001)
    array([-20000.,  20000.])
    >>> client.close()
    >>> served.result()["spring_deformation"].item()
    0.01
    """
    if not isinstance(part, Part):
        raise InputError("serve takes a Part, such as hl.Part('device', substructure, [-1, 1])")
    session = _Session(part, check_positive("dt", dt), _nodal_stiffness(part, stiffness))
    address = wire.check_address(host, port, 0)
    timeout, wait = check_positive("timeout", timeout), check_positive("wait", wait)
    usage = Usage([part])
    try:
        listener = socket.create_server(address)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error}") from error
    errors: list[BaseException] = []
    try:
        with listener:
            listener.settimeout(wait)
            if ready:
                ready(listener.getsockname()[1])
            try:
                connection, _ = listener.accept()
            except TimeoutError:
                raise WireError(f"no client connected within {wait:g} s") from None
        with connection:
            session.answer(wire.Link(connection, "the client", timeout))
    except BaseException as error:
        errors.append(error)
    errors += close_parts([part])
    if len(session.steps) > 1:
        usage.spend()
    run = session.history()
    for other in errors[1:]:
        warn(f"the part could not close: {other!r}")
    if errors:
        outcome = f"stopped after {run.sizes['time']} steps: {errors[0]!r}"
        vars(errors[0])["history"] = run.assign_attrs(outcome=outcome)
        raise errors[0]
    if session.outcome:
        warn(run.attrs.setdefault("outcome", session.outcome))
    return run


def _nodal_stiffness(part: Part, stiffness: ArrayLike) -> Array:
    given, (m, n) = check_array("stiffness", stiffness), part.coupling.shape
    if given.shape in ((), (m,)):
        given = np.eye(m) * given
    if given.shape not in ((m, m), (n, n)):
        raise InputError(f"stiffness must be a number, or a {m} × {m} matrix")
    return part.count * part.coupling.T @ given @ part.coupling if len(given) == m else given


class _Session:
    """One client's requests. A specimen moves once a step, when its force is first wanted."""

    def __init__(self, part: Part, dt: float, stiffness: Array) -> None:
        self.part, self.dt, self.stiffness = part, dt, stiffness
        self.substructure: Any = part.substructure
        offers = capabilities(part.substructure)
        self.channels, self.trial = dict(offers.channels), offers.trial
        self.note = dt, 0.0, 0.0
        if (law := power_law(part)) and part.coupling.size == 1:
            self.note = dt, part.count * law[0] * abs(part.coupling.item()) ** (1 + law[1]), law[1]
        self.steps: list[Array] = []  # each is the deformations, the forces and the readings
        self.time = math.nan  # the client's, if it sends its time and is in motion
        self.times: list[float] = []  # that time at each step
        self.deformation = self.force = np.zeros(len(part.coupling))
        self.commits = False  # whether it ends its steps with a commit; if not, each trial is one
        self.pending = False  # whether a trial has come since the last commit
        self.moves = 0  # of the part, since the last commit
        self.outcome = ""

    def answer(self, link: wire.Link) -> None:
        """Obey the client until it ends the run."""
        sent, wanted = self._greet(link)
        n, fresh = len(self.stiffness), False
        state = np.zeros(sent.sum())
        while True:
            try:
                message = link.receive()
            except wire.Closed as closed:
                if not self.steps or fresh or (self.commits and self.moves):
                    raise
                self.outcome = f"{closed} without the code for the end, which `wipe()` sends"
                return
            code = message[0]
            if code == wire.SET_TRIAL:
                state, fresh, self.pending = message[1 : 1 + len(state)], True, True
                if not np.isfinite(state).all():
                    raise WireError(f"the client's trial state is not finite: {state}")
                # A static analysis, as for gravity, has no velocities, and its time is none.
                moving = not sent[1] or state[n : 2 * n].any()
                self.time = state[-1] if sent[4] and moving else math.nan
            elif code in wire.MEASUREMENTS:
                if fresh:
                    self._try(self.part.coupling @ state[:n])
                blocks = np.split(state, np.cumsum(sent)[:-1])
                blocks[0] = self._reached(blocks[0])
                blocks[3] = self.part.count * self.part.coupling.T @ self.force
                asked = [block for block, count in zip(blocks, wanted, strict=True) if count]
                link.send(*asked, note=self.note)
                fresh = False
            elif code == wire.COMMIT:
                self._commit(self.part.coupling @ state[:n])
                fresh = False
            elif code in (*wire.STIFFNESSES, *wire.DAMPING_AND_MASS) and n * n <= link.length:
                link.send(self.stiffness.ravel("F") * (code in wire.STIFFNESSES))
            elif code == wire.END:
                return
            else:
                raise WireError(f"the client's request {code:g} cannot be answered")

    def _greet(self, link: wire.Link) -> tuple[np.ndarray, np.ndarray]:
        """How many values of each kind the client commands, and how many it wants back."""
        counts, n = np.frombuffer(link.read(44), "<i4").astype(int), len(self.stiffness)
        sent, wanted, link.length = counts[:5], counts[5:10], int(counts[10])
        refusal = f"the client's handshake {counts.tolist()}"
        offered, forces = np.array([n, n, n, 0, 1]) * (sent > 0), np.array([0, 0, 0, n, 0])
        answerable = ((wanted == 0) | (wanted == offered + forces)).all() and wanted[3]
        if sent[0] != n or (sent != offered).any() or not answerable:
            raise WireError(
                f"{refusal} must command a motion of the coupling's {n} columns, and ask for "
                f"its {n} forces"
            )
        if not max(1 + sent.sum(), wanted.sum()) <= link.length <= wire.LONGEST:
            raise WireError(
                f"{refusal} sets a length that is too short for its values, or over {wire.LONGEST}"
            )
        # An element, such as genericClient, sends its whole state and wants only the force.
        self.commits = sent.tolist() == [n, n, n, 0, 1] and not wanted[0]
        return sent, wanted

    def _try(self, deformation: Array) -> None:
        if self.commits and self.trial:
            self.force = self._checked(self.trial(deformation, self.dt))
        elif not (self.commits and self.moves):
            self._move(deformation)
        elif (deformation != self.deformation).any():
            raise self._iterates()

    def _commit(self, deformation: Array) -> None:
        if self.moves > 1:
            raise self._iterates()
        if self.pending and not self.moves:
            self._move(deformation)
        self.commits, self.pending, self.moves = True, False, 0

    def _move(self, deformation: Array) -> None:
        self._check_clock()
        self.force = self._checked(self.substructure.step(deformation, self.dt))
        self.deformation, self.moves = deformation, self.moves + 1
        readings = self.substructure.readings if self.channels else ()
        self.steps.append(np.hstack([deformation, self.force, readings]))

    def _check_clock(self) -> None:
        """One odd step may be a clock that was reset. Two in a row are another time step."""
        self.times.append(self.time)
        ticks = [later - earlier for earlier, later in pairwise(self.times[-3:])]
        if sum(tick > 0 and abs(tick / self.dt - 1) > wire.SAME_STEP for tick in ticks) == 2:
            raise WireError(
                f"the client's time step is {ticks[1]:.6g} s, but the part is stepped by "
                f"{self.dt:.6g} s: give both the same dt"
            )

    def _reached(self, u: Array) -> Array:
        """The nodal values, moved by however much the part's actuator missed its target."""
        if "actuator_position" not in self.channels or not self.steps:
            return u
        position = self.substructure.readings[list(self.channels).index("actuator_position")]
        row = self.part.coupling[0]
        return u + row * (position - row @ u) / (row @ row)

    def _checked(self, answer: ArrayLike) -> Array:
        force, name = np.array(answer, dtype=float).ravel(), self.part.name
        if len(force) != len(self.force):
            raise InputError(
                f"{name!r} gave {len(force)} forces for {len(self.force)} deformations"
            )
        if not np.isfinite(force).all():
            raise WireError(f"the force of {name!r} is not finite")
        return force

    def _iterates(self) -> WireError:
        return WireError(
            f"the client iterates within a step, but {self.part.name!r} has no `trial` method and "
            "so moves only once: use an explicit integrator, with the algorithm Linear"
        )

    def history(self) -> xr.Dataset:
        name, m = self.part.name, len(self.force)
        steps = np.reshape(self.steps, (-1, 2 * m + len(self.channels)))
        dims = "time", f"{name}_dof"
        data = {
            f"{name}_deformation": labelled(dims, steps[:, :m], "m or rad", "deformation"),
            f"{name}_force": labelled(dims, steps[:, m : 2 * m], "N or N m", "restoring force"),
        }
        for values, (channel, label) in zip(steps.T[2 * m :], self.channels.items(), strict=True):
            data[f"{name}_{channel}"] = labelled("time", values, *label)
        attrs = {"evidence": evidence([self.part]), "dt": self.dt, "hybridlab_version": __version__}
        return xr.Dataset(data, clock(len(steps), self.dt), attrs)
