"""An actuator's controller and plant, in the forms that a user gives them, one step at a time."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy import linalg, signal

from hybridlab.errors import InputError
from hybridlab.simulation.compensators import Compensator

System: TypeAlias = signal.lti | signal.dlti
Controller: TypeAlias = Compensator | Callable[..., float] | System
ControlLaw: TypeAlias = Callable[[float, float, float], float]  # of target, position and force


def check_system(name: str, system: Any) -> System:
    """Return a proper system of one input and one output. A tuple is as for `scipy.signal.lti`."""
    try:
        system = signal.lti(*system) if isinstance(system, tuple | list) else system
        space = system.to_ss()
    except AttributeError:
        raise InputError(f"{name} must be a scipy.signal.lti or dlti, not {system!r}") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a proper transfer function: {error}") from None
    if space.D.shape != (1, 1):
        raise InputError(f"{name} must have one input and one output")
    matrices = space.A, space.B, space.C, space.D
    if not all(np.isrealobj(matrix) and np.isfinite(matrix).all() for matrix in matrices):
        raise InputError(f"the coefficients of {name} must be real and finite")
    return system


def static_gain(system: System) -> float:
    """The output at which a steady input of 1 settles: infinite if it never does."""
    space = system.to_ss()
    if not space.B.any():  # SciPy gives a mere gain one idle state
        return space.D.item()
    A, poles = space.A, linalg.eigvals(space.A)
    if system.dt is not None:
        A, poles = A - np.eye(len(A)), np.abs(poles) - 1
    if poles.real.max() >= 0:
        return math.inf
    return (space.D - space.C @ np.linalg.solve(A, space.B)).item()


class Stepped:
    """A system z′ = A z + B u, x = C z + D u that starts at rest at zero.

    Its step is exact for an input that goes in a straight line from `before` to `now`.
    """

    def __init__(self, name: str, system: System, dt: float) -> None:
        space = system.to_ss()
        # A hydraulic plant's coefficients span a dozen decades, which would spoil the exponential.
        A, (scale, _) = linalg.matrix_balance(space.A, permute=False, separate=True)
        B, C, n = space.B[:, 0] / scale, space.C[0] * scale, len(A)
        size = np.abs(B).max(initial=0) or 1.0
        B, C = B / size, C * size
        if system.dt is None:
            # Two more states, the input and its rise over the step, make the system autonomous.
            whole = np.zeros((n + 2, n + 2))
            whole[:n, :n], whole[:n, n], whole[n, n + 1] = A * dt, B * dt, 1
            advance = linalg.expm(whole)[:n]
            advance[:, n] -= advance[:, n + 1]
        elif system.dt is True or math.isclose(system.dt, dt, rel_tol=1e-6):
            advance = np.column_stack([A, B, np.zeros(n)])
        else:
            raise InputError(f"{name} is sampled every {system.dt:g} s, but the step is {dt:g} s")
        output = C @ advance
        output[-1] += space.D.item()
        self._matrix = np.vstack([advance, np.zeros(n + 2), output])
        self._state = np.zeros(n + 2)

    def __call__(self, before: float, now: float) -> float:
        state = self._state
        state[-2], state[-1] = before, now
        self._state = state = self._matrix.dot(state)
        return state.item(-1)


def check_controller(controller: Any) -> Controller:
    """Return `controller` if it has one of the forms that `Actuator` describes."""
    if isinstance(controller, System | tuple | list):
        return check_system("the controller", controller)
    if isinstance(controller, type):
        raise InputError(f"the controller is a class: make one, as in {controller.__name__}()")
    if not hasattr(controller, "start") and not callable(controller):
        raise InputError(
            "the controller must be a function of (target, measured), an object whose "
            f"start(dt, position) returns one, or a scipy.signal.lti, not {controller!r}"
        )
    return controller


def start_controller(controller: Any, dt: float, **extras: Any) -> ControlLaw:
    """Begin a run at rest at zero. The function gets the force and `extras` that it names."""
    if isinstance(controller, System):
        return _on_the_error(Stepped("the controller", controller, dt))
    law = controller.start(dt, 0.0) if hasattr(controller, "start") else controller
    try:
        signature = inspect.signature(law)
        names = list(signature.parameters)[2:]
        signature.bind(0.0, 0.0, **{name: 0.0 for name in ("force", *extras) if name in names})
    except TypeError as error:
        raise InputError(
            f"the controller must give a function of (target, measured): {error}"
        ) from None
    if named := {name: value for name, value in extras.items() if name in names}:
        law = partial(law, **named)
    if "force" in names:
        return lambda target, measured, force: _number(law(target, measured, force=force))
    return lambda target, measured, force: _number(law(target, measured))


def _number(output: Any) -> float:
    if isinstance(output, float):
        return output
    if output is None or np.size(output) != 1:
        raise InputError(f"the controller's output must be one number, not {output!r}")
    return float(np.asarray(output).item())


def _on_the_error(system: Stepped) -> ControlLaw:
    error = 0.0

    def law(target: float, measured: float, force: float) -> float:
        nonlocal error
        before, error = error, target - measured
        return system(before, error)

    return law
