"""Friction behind backlash: a gap, a spring and a slider in series, beside a light drag.

The emulator and the drum model have this skeleton and this drag too. Each rounds the ends of the
gap by a curve of its own, to which its stored parameters were fitted.
"""

from typing import Any

from numba.extending import register_jitable

from hybridlab.mechanics.law import Law


@register_jitable(inline="always")
def drag_step(drag: Any, full: Any, reversing_travel: Any, travel: Any) -> Any:
    """Dahl's friction after this travel, by backward Euler. It tends to ±`full`."""
    return (reversing_travel * drag + full * travel) / (reversing_travel + abs(travel))


@register_jitable
def _taut(travel: Any, width: Any) -> tuple[Any, Any]:
    """A hyperbola that rounds max(travel, 0) over this width, and its slope."""
    root = (travel * travel + width * width) ** 0.5
    return (travel + root) / 2, (1 + travel / root) / 2


@register_jitable
def _spring(stretch: Any, slack: Any, stiffness: Any, take_up: Any) -> tuple[Any, Any]:
    """The force and the tangent stiffness. The stretch counts from the middle of the gap."""
    pull, pull_slope = _taut(stretch - slack / 2, take_up)
    push, push_slope = _taut(-stretch - slack / 2, take_up)
    return stiffness * (pull - push), stiffness * (pull_slope + push_slope)


def backlash(
    state: Any, x: Any, v: Any, dt: float, slack: Any, slip_negative: Any, slip_positive: Any,
    stiffness: Any, take_up: Any, retardation: Any, drag: Any, drag_travel: Any,
) -> tuple[Any, Any]:  # fmt: skip
    """One step. The state is the stretch of gap and spring together (m), and the drag force (N).

    While the spring is loaded, the share (F / slip force)⁴ of the travel goes into slip, as in a
    Bouc–Wen law. `retardation` (s) is the spring's damping over its stiffness.
    """
    return backlash_step(
        state, v, dt, 4, slack, slip_negative, slip_positive,
        stiffness, take_up, retardation, drag, drag_travel,
    )  # fmt: skip


@register_jitable
def backlash_step(
    state: Any, v: Any, dt: float, n: int, slack: Any, slip_negative: Any, slip_positive: Any,
    stiffness: Any, take_up: Any, retardation: Any, drag: Any, drag_travel: Any,
) -> tuple[Any, Any]:  # fmt: skip
    """The same, with the share (F / slip force)ⁿ."""
    stretch, dragging = state
    travel = v * dt
    elastic, tangent = _spring(stretch, slack, stiffness, take_up)
    slip_force = (elastic < 0) * slip_negative + (elastic >= 0) * slip_positive
    load = (elastic * travel > 0) * abs(elastic) / slip_force
    # Linearly implicit, because the approach to the slip force is stiff.
    stiff = n * load ** (n - 1) * tangent * abs(travel) / slip_force
    stretching = travel * (1 - load**n) / (1 + stiff)
    elastic, tangent = _spring(stretch + stretching, slack, stiffness, take_up)
    dragging = drag_step(dragging, drag, drag_travel, travel)
    force = elastic + retardation * tangent * stretching / dt + dragging
    return (stretch + stretching, dragging), force


BACKLASH = Law(
    backlash,
    {
        "slack": (1e-3, 2e-2),
        "slip_negative": (2e3, 5e4),
        "slip_positive": (2e3, 5e4),
        "stiffness": (1e6, 2e7),
        "take_up": (1e-4, 3e-3),
        "retardation": (0.0, 0.02),
        "drag": (0.0, 5e3),
        "drag_travel": (1e-4, 1e-2),
    },
    rest=(0.0, 0.0),
    levels=["slip_negative", "slip_positive"],
)
