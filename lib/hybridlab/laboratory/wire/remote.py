"""A substructure at the other end of a socket."""

import math
import socket
import time
from contextlib import suppress

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_count, check_number, check_positive
from hybridlab.laboratory.wire import protocol as wire
from hybridlab.laboratory.wire.protocol import Link, WireError, check_address
from hybridlab.simulation.substructure import Bounds


class Remote:
    """A substructure that another program holds: `serve`, or OpenSees' `adapter` element.

    It connects at its first step. Each step sends the deformations, and waits for those reached
    and their forces. Nothing is authenticated or encrypted. If the other program is `serve` with
    another time step, the first step stops the run.

    Parameters
    ----------
    host, port
        Where the other program listens.
    size : int
        How many deformations it takes.
    timeout : float
        How long to wait for it to start listening, and then for each answer (s).
    commit : bool
        Ask for all measurements and end each step with a commit, as OpenFresco's servers expect.
        Either kills an `adapter`.
    bounds : Bounds, optional
        The most stiffness and damping that it can show, which `shake` needs.

    Attributes
    ----------
    channels
        What it says that it reached: `actuator_position`, or `position_1` and so on for several.

    Examples
    --------
    >>> import queue, threading
    >>> import numpy as np
    >>> import hybridlab as hl
    >>> spring, port = hl.Part("spring", hl.Springs(2e6), 1), queue.Queue()
    >>> options = {"port": 0, "ready": port.put}
    >>> threading.Thread(target=hl.serve, args=(spring, 0.001, 2e6), kwargs=options).start()
    >>> remote = hl.Remote("127.0.0.1", port.get(timeout=10))
    >>> remote.step(np.array([0.01]), 0.001)
    array([20000.])
    >>> remote.close()
    """

    def __init__(
        self,
        host: str,
        port: int,
        size: int = 1,
        *,
        timeout: float = 5.0,
        commit: bool = False,
        bounds: Bounds | None = None,
    ) -> None:
        self.address, self.size = check_address(host, port, 1), check_count("size", size)
        self.timeout, self.commit = check_positive("timeout", timeout), commit
        check_number("size", size, 1, (wire.LONGEST - wire.NOTE_LENGTH) // 2)
        self.bounds = None if bounds is None else Bounds(*bounds)
        self.power_law: tuple[float, float] | None = None  # until the server states one
        names = [f"position_{i + 1}" for i in range(size)] if size > 1 else ["actuator_position"]
        self.channels = dict.fromkeys(names, ("m or rad", "deformation reached"))
        self.readings = np.zeros(size)
        self._peer = f"the server at {host}:{port}"
        self._link: Link | None = None
        self._closed = False

    def step(self, deformation: Array, dt: float) -> Array:
        """Have the other program move to `deformation`, and return its forces."""
        if self._closed:
            raise InputError(f"the connection to {self._peer} has ended: make a new Remote")
        if np.size(deformation) != self.size:
            raise InputError(f"this Remote has size {self.size}, not {np.size(deformation)}")
        try:
            if not np.isfinite(deformation).all():
                raise WireError(f"a deformation is not finite, so {self._peer} was not moved")
            link = self._link or self._connect()
            link.send(wire.SET_TRIAL, deformation)
            link.send(wire.GET_ALL if self.commit else wire.GET_FORCE)
            message, link.hint = link.receive(), ""
            answer = message[: 2 * self.size]
            self._heed(message[-wire.NOTE_LENGTH :], dt)
            if not np.isfinite(answer).all():
                raise WireError(f"the answer of {self._peer} is not finite: {answer}")
            if self.commit:
                link.send(wire.COMMIT)
        except BaseException:
            self.close()  # or a late answer would be taken for the next step's
            raise
        self.readings, force = answer.reshape(2, -1)
        return force

    def close(self) -> None:
        """Tell the other program that the test is over. `simulate` does this when a run ends."""
        link, self._link, self._closed = self._link, None, True
        if link:
            with link.connection, suppress(WireError):
                link.send(wire.END)

    def _heed(self, note: Array, dt: float) -> None:
        mark, served_dt, coefficient, exponent = note.tolist()
        if mark != wire.MARK:
            return
        if not math.isclose(served_dt, dt, rel_tol=wire.SAME_STEP):
            raise WireError(
                f"{self._peer} steps its part by {served_dt:.6g} s, but this run's step is "
                f"{dt:.6g} s: give both the same dt"
            )
        self.power_law = (coefficient, exponent) if coefficient > 0 and exponent > 0 else None

    def _connect(self) -> Link:
        deadline, n = time.monotonic() + self.timeout, self.size
        while self._link is None:
            try:
                connection = socket.create_connection(self.address, self.timeout)
                self._link = Link(connection, self._peer, self.timeout)
            except OSError as error:
                if not isinstance(error, ConnectionRefusedError) or time.monotonic() > deadline:
                    raise WireError(f"could not connect to {self._peer}: {error}") from error
                time.sleep(0.05)  # it may still be starting
        self._link.length = length = max(wire.USUAL_LENGTH, 2 * n + wire.NOTE_LENGTH)
        self._link.hint = f". It has not answered yet: does it expect a size of {n}?"
        self._link.write(np.array([n, 0, 0, 0, 0, n, 0, 0, n, 0, length], "<i4").tobytes())
        return self._link
