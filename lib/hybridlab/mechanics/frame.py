"""The concrete frame as a substructure: fibre members, elastic braces and a leaning column."""

import copy
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import block_diag, eigh

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_count, check_number
from hybridlab.mechanics.assembly import nonzero_terms, restoring_force
from hybridlab.mechanics.element import make_elements
from hybridlab.mechanics.frame_design import FrameDesign
from hybridlab.mechanics.shear_building import check_freedoms, collapse, rayleigh
from hybridlab.units import G


class Frame:
    """The frame without its dampers. Displacements count from where it stands under gravity.

    Each storey has x, y and rotation at the joints above it, from left to right, and then x and y
    at its brace's apex.

    Parameters
    ----------
    design : FrameDesign, optional
        By default the damper paper's.
    iterations : int
        How many iterations each force-based element makes in a step.

    Attributes
    ----------
    mass, damping, stiffness
        Its matrices. The stiffness is the uncracked one, which the tangent never exceeds.
    floors, dampers
        A row per storey that turns displacements into the floor's sway, or into the deformation of
        a damper between the brace's apex and the floor above.
    heights
        Of the storeys (m).
    periods, mass_shares
        Of the sway modes, uncracked, with P–Δ and without dampers. The periods are in seconds.

    Examples
    --------
    >>> import hybridlab as hl
    >>> hl.Frame().periods.round(2)
    array([0.36, 0.11])
    """

    evidence = "formula"
    channels: ClassVar = {
        "column_curvature": ("1/m", "curvature at the base of the left column"),
        "column_moment": ("N m", "moment at the base of the left column"),
        "beam_curvature": ("1/m", "curvature at the left end of the first-floor beam"),
        "beam_moment": ("N m", "moment at the left end of the first-floor beam"),
    }

    def __init__(self, design: FrameDesign | None = None, iterations: int = 2) -> None:
        self.design = design = design or FrameDesign()
        if not isinstance(design, FrameDesign):
            raise InputError(f"the design must be a FrameDesign(...), not {design!r}")
        self.heights = np.array(design.storey_heights, dtype=float)
        self.iterations = check_count("iterations", iterations)
        check_number("iterations", iterations, 1, 1000)
        storeys, lines = range(len(design.storey_heights)), range(design.bays + 1)
        self._apex, self._storey_size = len(lines), 3 * len(lines) + 2
        self.size = self._storey_size * len(storeys)
        check_freedoms("the frame", self.size)
        joints = np.array([[self._node(storey, line) for line in lines] for storey in storeys])
        apexes = np.array([self._node(storey, self._apex)[0] for storey in storeys])
        self.floors = joints[:, :, 0].mean(axis=1)
        self.dampers = joints[:, :2, 0].mean(axis=1) - apexes
        self.mass = np.diag(np.asarray(design.floor_masses) @ self.floors)
        self._drifts = np.diff(self.floors, axis=0, prepend=0) / np.c_[list(design.storey_heights)]

        self._elements, self._compatibility = self._members()
        self._linear = self._braces() + self._leaning_column()
        self.stiffness = self._tangent(self._elements)
        self.periods, self.mass_shares = self._modes()
        self.damping = rayleigh(self.mass, self.stiffness, self.periods, design.damping_ratio)

        self._gravity = -design.joint_gravity * joints[:, :, 1].sum(axis=(0, 1))
        self._terms = nonzero_terms(self._compatibility, self._linear, self._drifts)
        self._settled = np.zeros(self.size)
        self._first_beam = len(lines)
        self.readings = np.zeros(len(self.channels))
        self._apply_gravity()

    def __repr__(self) -> str:
        return f"Frame({self.design!r}, iterations={self.iterations})"

    def substructure(self) -> "Frame":
        """A copy for one run, whose damage leaves this frame as it is."""
        return copy.deepcopy(self)

    def step(self, deformation: Array, dt: float) -> Array:
        force, drift = self._resist(self._elements, deformation, self.iterations, self.readings)
        if drift > self.design.collapse_drift:
            raise collapse(self._drifts @ deformation, self.design.collapse_drift)
        return force

    def trial(self, deformation: Array, dt: float) -> Array:
        return self._try(deformation, self.iterations)[0]

    def tangent(self, deformation: Array) -> Array:
        """The stiffness at a trial deformation, leaving out the concrete's softening."""
        return self._tangent(self._try(deformation, self.iterations)[1])

    def _try(self, deformation: Array, iterations: int) -> tuple[Array, Any]:
        # As bytes, because NumPy copies records field by field.
        elements = self._elements.view(np.uint8).copy().view(self._elements.dtype)
        return self._resist(elements, deformation, iterations, self.readings.copy())[0], elements

    def _resist(
        self, elements: Any, deformation: Array, iterations: int, readings: Array
    ) -> tuple[Array, float]:
        if len(deformation) != self.size:  # the kernel does not check its indices
            raise InputError(f"the frame has {self.size} degrees of freedom")
        force = np.empty(self.size)
        compatibility, linear, drifts = self._terms
        drift = restoring_force(
            elements, compatibility, linear, drifts, self._settled, self._gravity, self._first_beam,
            deformation, iterations, force, readings,
        )  # fmt: skip
        return force, drift

    def _tangent(self, elements: Any) -> Array:
        members = self._compatibility.T @ block_diag(*elements["stiffness"]) @ self._compatibility
        return members + self._linear

    def _node(self, storey: int, node: int) -> Array:
        """Rows that pick a node's x, y and rotation; storey −1 is the fixed ground."""
        if storey < 0:
            return np.zeros((3, self.size))
        return np.eye(3, self.size, self._storey_size * storey + 3 * node)

    def _members(self) -> tuple[Any, Array]:
        """Each storey's columns and then beams, and the map from displacements to their ends."""
        design, members = self.design, []
        for storey, (height, beam) in enumerate(
            zip(design.storey_heights, design.beams, strict=True)
        ):
            for line in range(design.bays + 1):
                joints = self._node(storey - 1, line), self._node(storey, line)
                members.append((design.column, *self._member(*joints, height, 0, 1)))
            for line in range(design.bays):
                joints = self._node(storey, line), self._node(storey, line + 1)
                members.append((beam, *self._member(*joints, design.bay, 1, 0)))
        sections, lengths, rows = zip(*members, strict=True)
        return make_elements(lengths, sections, design.materials()), np.vstack(rows)

    def _member(
        self, start: Array, end: Array, span: float, cos: float, sin: float
    ) -> tuple[float, Array]:
        """The flexible length, and the rows for elongation and end rotations from the chord."""
        end_offset = self.design.rigid_offset * span
        start_offset = end_offset if start.any() else 0.0  # the foundation has no joint panel
        length = span - start_offset - end_offset
        dx, dy = end[:2] - start[:2]
        chord = (cos * dy - sin * dx - end_offset * end[2] - start_offset * start[2]) / length
        return length, np.array([cos * dx + sin * dy, start[2] - chord, end[2] - chord])

    def _braces(self) -> Array:
        design, stiffness = self.design, np.zeros((self.size, self.size))
        rigidity = design.materials()[2].modulus * design.brace_area
        for storey, height in enumerate(design.storey_heights):
            for foot, run in enumerate((design.bay / 2, -design.bay / 2)):
                length = np.hypot(run, height)
                dx, dy = self._node(storey, self._apex)[:2] - self._node(storey - 1, foot)[:2]
                stretch = (run * dx + height * dy) / length
                stiffness += rigidity / length * np.outer(stretch, stretch)
        return stiffness

    def _leaning_column(self) -> Array:
        """P–Δ of the whole weight above each storey, the joints' share included."""
        weight_above = G * np.cumsum(self.design.floor_masses[::-1])[::-1]
        return -self._drifts.T @ np.diag(weight_above * self.design.storey_heights) @ self._drifts

    def _modes(self) -> tuple[Array, Array]:
        # The eigenvalues of (M, K) are 1/ω², so massless degrees of freedom do no harm.
        try:
            inverse_squares, shapes = eigh(self.mass, self.stiffness)
        except np.linalg.LinAlgError:
            raise InputError("the frame is unstable under its own weight") from None
        sway = slice(None, -len(self.floors) - 1, -1)
        masses = np.diag(self.mass)
        shares = (masses @ shapes[:, sway]) ** 2 / inverse_squares[sway] / masses.sum()
        return 2 * np.pi * np.sqrt(inverse_squares[sway]), shares

    def _apply_gravity(self) -> None:
        at_rest = np.zeros(self.size)
        for _ in range(200):
            unbalance = self._try(at_rest, iterations=10)[0]
            if np.abs(unbalance).max() <= 1e-9 * max(self.design.joint_gravity, 1.0):
                self._resist(self._elements, at_rest, 10, self.readings)
                return
            self._settled -= np.linalg.solve(self.stiffness, unbalance)
        raise InputError("the frame cannot carry its gravity load")
