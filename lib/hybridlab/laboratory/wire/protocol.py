"""The messages that OpenSees and OpenFresco exchange over TCP.

The side that connects sends eleven int32, once: how many displacements, velocities, accelerations,
forces and times it commands, the same five counts for an answer, and a length. Every later message
is that many float64. A request is a code and then the commanded values; an answer has no code.

What follows the values is padding, which peers ignore. The protocol carries no time step, so
`serve` ends the padding of its answers with a note for a `Remote`: a mark, its time step, and C and
α if its part is a dashpot, or else zeros.
"""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from hybridlab.arrays import Array
from hybridlab.errors import InputError, SimulationError, check_count, check_number

SET_TRIAL, COMMIT, GET_ALL, GET_FORCE, END = 3, 5, 6, 10, 99
MEASUREMENTS, STIFFNESSES, DAMPING_AND_MASS = range(6, 12), (12, 13), (14, 15)
USUAL_LENGTH, LONGEST = 256, 2**16  # values in a message
MARK, NOTE_LENGTH = np.frombuffer(b"hybridlb", "<f8").item(), 4
SAME_STEP = 1e-3  # the share by which the two sides' time steps may differ
QUICK_ACK = getattr(socket, "TCP_QUICKACK", None)  # on Linux only


class WireError(SimulationError):
    """A stop that the connection or a message caused, and no limit of a rig."""

    def __init__(self, message: str) -> None:
        super().__init__(message, stopped_by="error")


class Closed(WireError):
    """The peer closed the connection between two messages."""


def check_address(host: str, port: int, lowest: int) -> tuple[str, int]:
    if not isinstance(host, str) or not host:
        raise InputError(f"host must be a name or an address, such as '127.0.0.1', not {host!r}")
    return host, int(check_number("port", check_count("port", port, lowest), lowest, 65535))


class Link:
    """One connection. Whatever goes wrong with it is a `WireError` that names the `peer`."""

    def __init__(self, connection: socket.socket, peer: str, timeout: float) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.connection, self.peer, self.timeout = connection, peer, timeout
        self.length = USUAL_LENGTH
        self.hint = ""  # why the peer might hang up now, since the protocol cannot say

    def send(self, *blocks: ArrayLike, note: tuple[float, ...] = ()) -> None:
        values, message = np.hstack(blocks), np.zeros(self.length, "<f8")
        if note and len(values) + NOTE_LENGTH <= self.length:
            message[-NOTE_LENGTH:] = MARK, *note
        message[: len(values)] = values
        self.write(message.tobytes())

    def receive(self) -> Array:
        return np.frombuffer(self.read(8 * self.length), "<f8")

    def write(self, data: bytes) -> None:
        with self._explained():
            self.connection.settimeout(self.timeout)
            self.connection.sendall(data)

    def read(self, size: int) -> bytearray:
        data, deadline = bytearray(), time.monotonic() + self.timeout
        with self._explained():
            while len(data) < size:
                self.connection.settimeout(max(deadline - time.monotonic(), 1e-6))
                if QUICK_ACK:
                    # OpenSees holds each message back until the last is acknowledged, which the
                    # system would put off for 40 ms. The option lasts for one receive.
                    self.connection.setsockopt(socket.IPPROTO_TCP, QUICK_ACK, 1)
                if piece := self.connection.recv(size - len(data)):
                    data += piece
                elif data:
                    raise WireError(
                        f"{self.peer} closed the connection after {len(data)} of a message's "
                        f"{size} bytes"
                    )
                else:
                    raise Closed(f"{self.peer} closed the connection{self.hint}")
        return data

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise WireError(
                f"{self.peer} was silent for the timeout of {self.timeout:g} s"
            ) from None
        except OSError as error:
            raise WireError(f"the connection to {self.peer} was cut: {error}{self.hint}") from error
