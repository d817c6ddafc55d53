"""One compiled call from the frame's displacements to its restoring force."""

from typing import Any

import numpy as np

from hybridlab.arrays import Array
from hybridlab.jit import jit
from hybridlab.mechanics.element import deform

# The frame's matrices are nearly all zeros, so the kernel walks lists of their other terms.
TERM = np.dtype([("row", np.uint32), ("column", np.uint32), ("value", float)], align=True)


def nonzero_terms(*matrices: Array) -> tuple[Any, ...]:
    """Each matrix as an array of `TERM` records, row by row."""
    return tuple(
        np.array([(*place, matrix[tuple(place)]) for place in np.argwhere(matrix)], TERM)
        for matrix in matrices
    )


@jit()
def restoring_force(
    elements: Any,
    compatibility: Any,
    linear: Any,
    drifts: Any,
    settled: Array,
    gravity: Array,
    first_beam: int,
    displacement: Array,
    iterations: int,
    force: Array,
    readings: Array,
) -> float:
    """Move the elements, fill in `force` and `readings`, and return the largest storey drift."""
    for element in elements:
        for end in range(3):
            element.ends[end] = 0.0
    for term in compatibility:
        u = displacement[term.column] + settled[term.column]
        elements[term.row // 3].ends[term.row % 3] += term.value * u
    deform(elements, iterations)

    for i in range(len(force)):
        force[i] = -gravity[i]
    for term in compatibility:
        force[term.column] += term.value * elements[term.row // 3].force[term.row % 3]
    for term in linear:  # it is symmetric, so rows can stand for columns, which is faster
        force[term.column] += term.value * (displacement[term.row] + settled[term.row])

    column, beam = elements[0], elements[first_beam]
    readings[0], readings[1] = column.deformation[0, 1], column.resistance[0, 1]
    readings[2], readings[3] = beam.deformation[0, 1], beam.resistance[0, 1]
    storey, drift, largest = 0, 0.0, 0.0
    for term in drifts:
        if term.row != storey:
            storey, drift, largest = term.row, 0.0, max(largest, abs(drift))
        drift += term.value * displacement[term.column]
    return max(largest, abs(drift))
