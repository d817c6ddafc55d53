"""An emulator of a servo-hydraulic actuator, between the coordinator and a specimen.

    target → compensator → controller → delay → plant → lag → limits → specimen → force
                  ↑             ↑                                  │
                  └─────────────┴─────────── transducer ───────────┘

The actuator is stiff: the specimen's force does not slow it, unless the plant includes that.
"""

import math
from collections import deque
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hybridlab.arrays import Array, check_series
from hybridlab.errors import (
    InputError,
    SimulationError,
    check_choice,
    check_count,
    check_number,
    check_positive,
    warn,
)
from hybridlab.rigs.controllers import (
    Controller,
    Stepped,
    System,
    check_controller,
    check_system,
    start_controller,
    static_gain,
)
from hybridlab.rigs.sensors import Sensor
from hybridlab.simulation.compensators import Compensator, NoCompensation
from hybridlab.simulation.substructure import (
    Springs,
    Substructure,
    capabilities,
    check_substructure,
)
from hybridlab.units import MM

# The noise of the damper's measured tests, and an assumed 16 bits over ±50 mm.
TRANSDUCER = Sensor(noise=1.7e-6, resolution=0.1 / 2**16)
PERFECT = Sensor()


class _Assumed(float):
    """A default that stands in for a plant, and so gives way to one."""


_ASSUMED_DELAY, _ASSUMED_LAG = _Assumed(0.002), _Assumed(0.008)


@dataclass(frozen=True)
class Actuator:
    """The settings of an actuator, in SI. `drive` attaches it to a specimen.

    The default limits are those of the damper's rig; the delay and the lag are assumed.

    Parameters
    ----------
    delay, lag
        A dead time, and the time constant of a first-order lag (s). Slow motion arrives late by
        their sum. With a `plant` both are zero unless given, and then act in series with it.
    stroke
        The travel either way from the centre (m). Passing it stops the run. None is no limit.
    speed
        The piston's top speed (m/s). None is no limit.
    at_speed_limit
        `"stop"` ends the run, as an interlock does. With `"saturate"` the piston falls behind at
        its top speed, as it does with the valve wide open, and the run goes on.
    transducer, load_cell
        What measures the position, and the force that goes back to the coordinator. The load cell
        is perfect by default, because the emulated rigs bring their own.
    plant : scipy.signal.lti or dlti, optional
        The transfer function to the position (m) from the command (m), or from the controller's
        output.
    controller : optional
        A digital controller, which reads the sensors at each step and holds its output until the
        next. It is a function `(target, measured)` that returns the output; or, if it has a state,
        an object whose `start(dt, position)` returns such a function for each run; or a
        `scipy.signal.lti` or `dlti` that acts on `target - measured`. A function with a further
        parameter `force` also gets the load cell's reading. Positions count from the first target.

    Examples
    --------
    A spring of 1 kN/m is told to move 0.1 mm, and gets there late.

    >>> import numpy as np
    >>> import hybridlab as hl
    >>> rig = hl.Actuator(delay=0.002, lag=0).drive(hl.Springs(1000.0))
    >>> [round(rig.step(np.array([x]), 0.001), 3) for x in (0, 1e-4, 1e-4, 1e-4)]
    [0.0, 0.0, 0.0, 0.1]

    A valve sets the piston's speed, and a proportional controller makes a lag of 20 ms of that.

    >>> from scipy import signal
    >>> servo = hl.Actuator(
    ...     plant=signal.lti([1], [1, 0]),
    ...     controller=lambda target, measured: 50 * (target - measured),
    ... )
    >>> target = 0.01 * np.sin(np.arange(4000) / 200)
    >>> print(f"{hl.equivalent_delay(target, servo.follow(target, 0.001), 0.001):.3f} s")
    0.020 s
    """

    delay: float = _ASSUMED_DELAY
    lag: float = _ASSUMED_LAG
    stroke: float | None = 45 * MM
    speed: float | None = 330 * MM
    at_speed_limit: str = "stop"
    transducer: Sensor = TRANSDUCER
    load_cell: Sensor = PERFECT
    plant: System | None = None
    controller: Controller | None = None

    def __post_init__(self) -> None:
        check_number("delay (s)", self.delay, 0, 1)
        check_number("lag (s)", self.lag, 0, 1)
        for name in ("stroke", "speed"):
            if getattr(self, name) is not None:
                check_positive(name, getattr(self, name))
        check_choice("at_speed_limit", self.at_speed_limit, ("stop", "saturate"))
        if self.controller is not None:
            object.__setattr__(self, "controller", check_controller(self.controller))
        if self.plant is not None:
            object.__setattr__(self, "plant", check_system("the plant", self.plant))
            for name in ("delay", "lag"):
                if isinstance(getattr(self, name), _Assumed):
                    object.__setattr__(self, name, 0.0)

    def drive(
        self, specimen: Substructure, compensator: Compensator | None = None, seed: int = 0
    ) -> Substructure:
        """The specimen, of one degree of freedom, behind this actuator: a new substructure.

        It starts at rest at its first target. To the specimen's channels it adds
        `actuator_command`, `actuator_position` (as measured) and `actuator_saturated`, and with a
        controller `controller_output`.
        """
        check_substructure("the specimen", specimen)
        if isinstance(compensator, type) or not (
            compensator is None or hasattr(compensator, "start")
        ):
            raise InputError(
                "a compensator is an object with a method start(dt, position), such as "
                f"hl.AdaptiveTimeSeries(), not {compensator!r}"
            )
        if self.plant is not None and self.controller is None:
            gain = static_gain(self.plant)
            if not 0.5 <= gain <= 2:
                fault = "never settles" if gain == math.inf else f"has a static gain of {gain:.3g}"
                warn(
                    f"the plant {fault}, so it will not follow its command: it must give metres "
                    "for metres, or have a controller"
                )
        return _Driven(self, specimen, compensator or NoCompensation(), seed)

    def follow(
        self, target: ArrayLike, dt: float, compensator: Compensator | None = None, seed: int = 0
    ) -> Array:
        """The measured position (m) as it follows targets (m) `dt` apart, with no specimen."""
        rig: Any = self.drive(Springs(0.0), compensator, seed)
        targets, dt = check_series("the target", target), check_positive("dt", dt)
        positions = np.zeros(len(targets))
        for i, deformation in enumerate(targets[:, None]):
            rig.step(deformation, dt)
            positions[i] = rig.readings[1]
        return positions


class _Driven:
    evidence = "emulated"
    # What the loop may ask of a substructure, the specimen answers. It has no `trial` here.
    # A `__getattr__` would slow every other attribute.
    bounds = property(attrgetter("specimen.bounds"))
    bounds_at = property(attrgetter("specimen.bounds_at"))
    close = property(attrgetter("specimen.close"))
    watched = property(attrgetter("specimen.watched"))

    def __init__(
        self, actuator: Actuator, specimen: Substructure, compensator: Compensator, seed: int
    ) -> None:
        self._actuator, self.specimen, self._compensator = actuator, specimen, compensator
        # A stream of its own, even if the specimen was given the same seed.
        self._rng = np.random.default_rng(check_count("seed", seed, 0)).spawn(1)[0]
        self._piston: _Piston | None = None
        self.channels = {
            "actuator_command": ("m", "command to the actuator"),
            "actuator_position": ("m", "measured position of the actuator"),
            "actuator_saturated": ("1", "whether the actuator is at its top speed"),
        }
        if actuator.controller is not None:
            self.channels["controller_output"] = ("those of the plant's input", "controller output")
        self._own = len(self.channels)
        offers = capabilities(specimen)
        for name, label in offers.channels.items():
            self.channels[f"specimen_{name}" if name in self.channels else name] = label
        self.readings = np.zeros(len(self.channels))
        # A dashpot's law foretells its force only if it moves when it is told to.
        late = actuator.delay or actuator.lag or actuator.plant or actuator.controller
        self.power_law = None if late or compensator != NoCompensation() else offers.power_law

    def _start(self, deformation: Array, dt: float) -> "_Piston":
        if len(deformation) != 1:
            raise InputError(f"an actuator drives 1 degree of freedom, not {len(deformation)}")
        self._origin = self._measured = self._held = origin = float(deformation[0])
        self._command, controller = self._compensator.start(dt, origin), self._actuator.controller
        self._control = None if controller is None else start_controller(controller, dt)
        self._piston = _Piston(self._actuator, dt, origin)
        return self._piston

    def step(self, deformation: Array, dt: float) -> float:
        piston = self._piston or self._start(deformation, dt)
        actuator, readings, control = self._actuator, self.readings, self._control
        command = self._command(float(deformation[0]), self._measured)
        position = piston.move(self._held if control else command)
        self._measured = measured = actuator.transducer.read(position, self._rng)
        answer = self.specimen.step(np.array([position]), dt)
        force = float(answer) if isinstance(answer, float) else np.asarray(answer).item()
        force = actuator.load_cell.read(force, self._rng)
        readings[0], readings[1], readings[2] = command, measured, piston.saturated
        if control:
            output = control(command - self._origin, measured - self._origin, force)
            if not math.isfinite(output):
                raise SimulationError(f"the controller's output is {output}", stopped_by="error")
            readings[3], self._held = output, self._origin + output
        if len(readings) > self._own:
            readings[self._own :] = self.specimen.readings  # type: ignore[attr-defined]
        return force


class _Piston:
    """The delay, the plant and the lag. A controller's output is held; any other is a ramp."""

    def __init__(self, actuator: Actuator, dt: float, start: float) -> None:
        self._dt, self._saturates = dt, actuator.at_speed_limit == "saturate"
        self._stroke, self._speed = actuator.stroke or math.inf, actuator.speed or math.inf
        whole, self._fraction = divmod(actuator.delay / dt, 1)
        self._commands = deque([start] * (int(whole) + 2), maxlen=int(whole) + 2)
        self._decay = math.exp(-dt / actuator.lag) if actuator.lag else 0.0
        self._trail = actuator.lag / dt * (1 - self._decay)
        self._position = self._arrived = self._shaped = self._origin = start
        self._holds = actuator.controller is not None
        self._plant = None if actuator.plant is None else Stepped("the plant", actuator.plant, dt)
        self.saturated = False

    def move(self, command: float) -> float:
        commands, before = self._commands, self._arrived
        commands.append(command)
        self._arrived = now = commands[1] + self._fraction * (commands[0] - commands[1])
        if self._holds:
            before = now
        if self._plant:
            now = self._origin + self._plant(before - self._origin, now - self._origin)
            before, self._shaped = self._shaped, now
        position = now + self._decay * (self._position - before) - self._trail * (now - before)

        speed = (position - self._position) / self._dt
        self.saturated = abs(speed) > self._speed
        if self.saturated:
            if not self._saturates:
                raise SimulationError(
                    f"the actuator hit its speed limit of {self._speed / MM:g} mm/s"
                )
            position = self._position + math.copysign(self._speed * self._dt, speed)
        if abs(position) > self._stroke:
            raise SimulationError(f"the actuator hit its stroke limit of ±{self._stroke / MM:g} mm")
        self._position = position
        return position
