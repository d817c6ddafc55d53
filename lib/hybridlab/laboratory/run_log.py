"""A run on its way to the disk: a folder that holds `run.json` and `steps.bin`.

`run.json` is written at the start, and again with the outcome at the end. Its `columns` name the
histories of a `Recording` and their widths. `steps.bin` grows by blocks: the number of bytes and
their CRC-32, as little-endian integers of 8 and 4 bytes, and then a row of little-endian doubles
for each step.
"""

import os
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import xarray as xr

from hybridlab.errors import InputError, warn
from hybridlab.laboratory.files import check_writable
from hybridlab.simulation.recording import Floors, RecordedPart, Recording
from hybridlab.stored import read_stored, write_stored

HEADER, STEPS = "run.json", "steps.bin"
INTERVAL = 0.25  # s between writes
BLOCK_BYTES = 2**16  # few enough to stay in the processor's cache
_BLOCK = struct.Struct("<QI")


class RunLog:
    """Writes a recording as it grows.

    It has its own thread, so that a slow disk delays no step and a hung step delays no write.
    """

    def __init__(self, folder: str | Path, recording: Recording) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise InputError(f"log must be the path of a folder, not {folder!r}")
        self._folder, self._recording, self._written = Path(folder).absolute(), recording, 0
        check_writable(self._folder)
        if (self._folder / HEADER).exists() or (self._folder / STEPS).exists():
            raise InputError(f"{folder} already holds the log of a run: choose another folder")
        self._write_header(ended=False)
        self._file = (self._folder / STEPS).open("xb")
        self._ended = threading.Event()
        self._writer = ThreadPoolExecutor(1).submit(self._keep_writing)

    def close(self) -> None:
        """Write the last steps and the outcome. A run that never began leaves the folder free."""
        self._ended.set()
        try:
            self._writer.result()
            if self._recording.done:
                self._write_header(ended=True)
            else:
                (self._folder / STEPS).unlink()
                (self._folder / HEADER).unlink()
        except OSError as error:  # a full disk ends no test, whose histories are in memory too
            warn(f"the log in {self._folder} is incomplete ({error}): keep the run with save_run")

    def _keep_writing(self) -> None:
        with self._file:
            while not self._ended.wait(INTERVAL):
                self._write_steps()
            self._write_steps()

    def _write_steps(self) -> None:
        histories, done = self._recording.histories.values(), self._recording.done
        if done == self._written:
            return
        per_block = 1 + BLOCK_BYTES // sum(history[0].nbytes for history in histories)
        for first in range(self._written, done, per_block):
            steps = slice(first, min(first + per_block, done))
            rows = np.hstack([history[steps] for history in histories], dtype="<f8").tobytes()
            self._file.write(_BLOCK.pack(len(rows), zlib.crc32(rows)) + rows)
        self._file.flush()
        os.fsync(self._file.fileno())
        self._written = done

    def _write_header(self, ended: bool) -> None:
        recording = self._recording
        content = {
            "steps": recording.done if ended else None,
            "attrs": recording.attrs,
            "columns": [(name, each.shape[1]) for name, each in recording.histories.items()],
            "parts": recording.parts,
            "floors": recording.floors,
            "mass": recording.mass.tolist(),
            "damping": recording.damping.tolist(),
        }
        write_stored(self._folder / HEADER, "run log", content)


def read_log(folder: Path) -> xr.Dataset:
    """The run in a log, as far as it is whole."""
    if not (folder / HEADER).is_file() or not (folder / STEPS).is_file():
        raise InputError(f"{folder} is not the log of a run, which holds {HEADER} and {STEPS}")
    with read_stored(folder / HEADER, "run log") as (_, header):
        names, widths = zip(*header["columns"], strict=True)
        blocks, sound = _read_blocks(folder / STEPS)
        rows = np.frombuffer(blocks, "<f8").reshape(-1, sum(widths))
        run = Recording(
            dict(zip(names, np.hsplit(rows, np.cumsum(widths)[:-1]), strict=True)),
            np.array(header["mass"]),
            np.array(header["damping"]),
            [RecordedPart(*part) for part in header["parts"]],
            header["floors"] and Floors(*header["floors"]),
            header["attrs"],
            len(rows),
        ).dataset()
        due = header["steps"]
    if due == len(rows):
        return run
    damaged = due is not None or not sound
    cause = "the rest is damaged" if damaged else "the run was killed, or is still going"
    outcome = f"logged up to {len(rows) * run.attrs['dt']:.4g} s: {cause}"
    if damaged:
        warn(f"{folder} is {outcome}")
    return run.assign_attrs(outcome=outcome, stopped_by="unknown")


def _read_blocks(path: Path) -> tuple[bytearray, bool]:
    """The rows of the whole blocks, and whether what follows them is merely cut short."""
    rest, rows = memoryview(path.read_bytes()), bytearray()
    while len(rest) >= _BLOCK.size:
        length, checksum = _BLOCK.unpack_from(rest)
        block, rest = rest[_BLOCK.size :][:length], rest[_BLOCK.size + length :]
        if not length or zlib.crc32(block) != checksum:
            return rows, len(block) < length
        rows += block
    return rows, True
