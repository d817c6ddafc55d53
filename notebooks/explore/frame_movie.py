"""The frame in motion, as SVG: cheap enough to send twenty pictures a second."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import xarray as xr

from hybridlab.arrays import Array
from hybridlab.compendium.style import BLUE, GREY, INK, RED
from hybridlab.mechanics.frame_design import FrameDesign
from hybridlab.units import MM

RATE = 20  # pictures a second
PIXELS = 46  # to a metre
GROUND = np.array([70, 215])  # where the left column stands in the picture


class FrameMovie(Sequence[str]):
    """Pictures of a run of the paper's frame, beside its roof's history, each drawn when asked."""

    def __init__(self, run: xr.Dataset) -> None:
        self._design, self._time = FrameDesign(), run["time"].values
        self._stride = round(1 / (RATE * run.attrs["dt"]))
        storeys = len(self._design.storey_heights)
        self._motion = run["displacement"].values.reshape(len(self._time), storeys, -1)
        self._roof, self._braced = run["sway"].values[:, -1], "damper1_force" in run
        self._peak = max(np.abs(run["sway"].values).max(), 1e-6)
        self._gain = float(f"{0.6 / self._peak:.1g}")
        every = max(len(self._time) // 2000, 1)
        self._history = _line(self._on_chart(slice(None, None, every)), GREY, 1)

    def __len__(self) -> int:
        return -(-len(self._time) // self._stride)

    def __getitem__(self, index: Any) -> Any:
        step = range(0, len(self._time), self._stride)[index]
        x, y = self._on_chart(step)
        state = f"t = {self._time[step]:.2f} s, roof at {self._roof[step] / MM:+.1f} mm"
        return (
            '<svg viewBox="0 0 900 245" font-size="14" style="width: 100%; background: white">'
            + "".join(self._members(self._gain * self._motion[step]))
            + f'{self._history}<circle cx="{x:.1f}" cy="{y:.1f}" r="5" fill="{RED}"/>'
            f'<text x="{GROUND[0]}" y="238">Motion enlarged {self._gain:g} times</text>'
            f'<text x="360" y="238">{state}</text></svg>'
        )

    def _on_chart(self, steps: Any) -> Array:
        across = self._time[steps] / max(self._time[-1], 1e-9)
        return np.array([360 + 520 * across, 115 - 95 * self._roof[steps] / self._peak]).T

    def _members(self, motion: Array) -> Iterator[str]:
        bay, level = self._design.bay, 0.0
        below = np.array([[0, 0, 0], [bay, 0, 0]])  # x, y and rotation of both joints
        yield _placed([[-0.8, 0], [bay + 0.8, 0]], GREY, 5)
        for height, moved in zip(self._design.storey_heights, motion, strict=True):
            level += height
            above = np.add([[0, level, 0], [bay, level, 0]], moved[:6].reshape(2, 3))
            beam = _bent(above[0], above[1], 0)
            if self._braced:
                # The damper is drawn from the brace's apex to a lug that hangs from the beam.
                apex = np.add([bay / 2, level - 0.35], moved[6:])
                lug = [beam[-4, 0], apex[1]]
                yield _placed([below[0, :2], apex, below[1, :2]], BLUE, 2)
                yield _placed([apex, lug], RED, 7) + _placed([lug, beam[-4]], INK, 2)
            for member in (beam, *(_bent(below[i], above[i], np.pi / 2) for i in (0, 1))):
                yield _placed(member, INK, 4)
            below = above


def _bent(start: Array, end: Array, direction: float) -> Array:
    """The cubic between two joints that leaves each at its rotation."""
    s = np.linspace(0, 1, 13)[:, None]
    length = np.hypot(*(end - start)[:2])
    leaves, arrives = (
        length * np.array([np.cos(direction + joint[2]), np.sin(direction + joint[2])])
        for joint in (start, end)
    )
    blend = s**2 * (3 - 2 * s)
    chord = (1 - blend) * start[:2] + blend * end[:2]
    return chord + s * (1 - s) * ((1 - s) * leaves - s * arrives)


def _placed(metres: Any, colour: str, width: float) -> str:
    return _line(GROUND + PIXELS * np.multiply(metres, [1, -1]), colour, width)


def _line(pixels: Array, colour: str, width: float) -> str:
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in pixels)
    return f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="{width}"/>'
