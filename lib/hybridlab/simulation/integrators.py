"""Time integrators behind one interface.

An integrator holds settings only. Its `start` returns a stepper, which holds the state of one run:
`predict` gives the next displacement, and `correct` takes the restoring force found there.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol, TypeAlias

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, SimulationError, check_number, check_positive
from hybridlab.simulation.alpha_step import NO_INERTIA, FastAlphaStep, invert
from hybridlab.simulation.substructure import Model

Probe: TypeAlias = Callable[[Array], Array]


class Stepper(Protocol):
    u: Array
    v: Array

    def predict(self, load: Array, probe: Probe) -> Array:
        """The displacement one step on. Only implicit methods call `probe` for trial forces."""

    def correct(self, load: Array, restoring: Array) -> None:
        """Finish the step with the restoring force at the predicted displacement."""


class Integrator(Protocol):
    def start(
        self, model: Model, dt: float, u: Array, v: Array, load: Array, restoring: Array
    ) -> Stepper:
        """Begin a run from this displacement, velocity, load and restoring force."""


@dataclass(frozen=True)
class KRAlpha:
    """Kolay and Ricles' explicit KR-α method (2014).

    It is unconditionally stable while the model's stiffness bounds the true one. The step's
    equations are in `hybridlab.simulation.alpha_step`.

    Parameters
    ----------
    rho_inf : float
        The spectral radius at infinite frequency: 1 dissipates nothing, and 0 dissipates most.

    Examples
    --------
    >>> import hybridlab as hl
    >>> method = hl.KRAlpha(rho_inf=1.0)  # the constants of the average-acceleration rule
    >>> method.gamma, method.beta
    (0.5, 0.25)
    """

    rho_inf: float = 0.5

    def __post_init__(self) -> None:
        check_number("rho_inf", self.rho_inf, 0, 1)

    @property
    def alpha_f(self) -> float:
        return self.rho_inf / (self.rho_inf + 1)

    @property
    def alpha_m(self) -> float:
        return (2 * self.rho_inf - 1) / (self.rho_inf + 1)

    @property
    def gamma(self) -> float:
        return 0.5 - self.alpha_m + self.alpha_f

    @property
    def beta(self) -> float:
        return (1 - self.alpha_m + self.alpha_f) ** 2 / 4

    def start(
        self, model: Model, dt: float, u: Array, v: Array, load: Array, restoring: Array
    ) -> Stepper:
        return FastAlphaStep(self, model, dt, u, v, load, restoring)


@dataclass(frozen=True)
class MKRAlpha(KRAlpha):
    """Kolay and Ricles' modified KR-α method (2017), which does not overshoot in high modes.

    It is the damper paper's integrator, and the default of `simulate`.

    Parameters
    ----------
    rho_inf : float
        The spectral radius at infinite frequency: 1 dissipates nothing, and 0 dissipates most.

    Examples
    --------
    A spring whose period is a tenth of the step dies away, where central differences diverge.

    >>> import numpy as np
    >>> import hybridlab as hl
    >>> model, parts = hl.Model(1, 0, 4e3), [hl.Part("spring", hl.Springs(4e3), 1)]
    >>> run = hl.simulate(model, parts, np.zeros((50, 1)), 1.0, hl.MKRAlpha(0.5), displacement=1)
    >>> print(abs(run["displacement"][-1].item()) < 1e-6)
    True
    """

    @property
    def alpha_m(self) -> float:
        rho = self.rho_inf
        return (2 * rho**3 + rho**2 - 1) / (rho**3 + rho**2 + rho + 1)

    @property
    def beta(self) -> float:
        # The damper's journal paper prints KR-α's β here, which brings the overshoot back.
        return (0.5 + self.gamma) / 2


@dataclass(frozen=True)
class ExplicitNewmark:
    """Newmark's method with β = 0 and γ = ½: central differences, stable for ωΔt < 2.

    Every degree of freedom needs a mass.

    Examples
    --------
    A mass of 1 kg on a spring of π² N/m is back at its start after 2 s.

    >>> import numpy as np
    >>> import hybridlab as hl
    >>> model, parts = hl.Model(1, 0, np.pi**2), [hl.Part("spring", hl.Springs(np.pi**2), 1)]
    >>> load = np.zeros((201, 1))
    >>> run = hl.simulate(model, parts, load, 0.01, hl.ExplicitNewmark(), displacement=0.1)
    >>> print(f"{run['displacement'][-1].item():.3f} m")
    0.100 m
    """

    beta: ClassVar[float] = 0.0
    gamma: ClassVar[float] = 0.5

    def start(
        self, model: Model, dt: float, u: Array, v: Array, load: Array, restoring: Array
    ) -> Stepper:
        invert(model.mass, "explicit Newmark needs mass on every degree of freedom")
        return _NewmarkStepper(self, model, dt, u, v, load - restoring)


@dataclass(frozen=True)
class ImplicitNewmark:
    """Newmark-β, by default the average-acceleration rule: the reference for the others.

    It iterates within each step, so every substructure must offer `trial`, which a specimen cannot.

    Parameters
    ----------
    beta, gamma : float
        Newmark's constants.

    Examples
    --------
    A sudden load of 1 N takes a spring of 100 N/m to twice its static displacement.

    >>> import numpy as np
    >>> import hybridlab as hl
    >>> model, parts = hl.Model(1, 0, 100), [hl.Part("spring", hl.Springs(100), 1)]
    >>> run = hl.simulate(model, parts, np.ones((100, 1)), 0.01, hl.ImplicitNewmark())
    >>> print(f"{run['displacement'].max():.3f} m")
    0.020 m
    """

    beta: float = 0.25
    gamma: float = 0.5

    def __post_init__(self) -> None:
        check_positive("beta", self.beta)
        check_number("gamma", self.gamma, 0.5, 1)

    def start(
        self, model: Model, dt: float, u: Array, v: Array, load: Array, restoring: Array
    ) -> Stepper:
        return _NewmarkStepper(self, model, dt, u, v, load - restoring)


def check_integrator(integrator: Integrator | None) -> Integrator:
    """Return the integrator, or the default one."""
    if integrator is None:
        return MKRAlpha()
    if isinstance(integrator, type):
        raise InputError(f"the integrator lacks its brackets: write {integrator.__name__}()")
    if not callable(getattr(integrator, "start", None)):
        raise InputError(
            "the integrator must be MKRAlpha(), KRAlpha(), ExplicitNewmark(), ImplicitNewmark() "
            f"or an object with their method `start`, not {integrator!r}"
        )
    return integrator


class _NewmarkStepper:
    TOLERANCE = 1e-10
    MAX_ITERATIONS = 500

    def __init__(
        self,
        method: ExplicitNewmark | ImplicitNewmark,
        model: Model,
        dt: float,
        u: Array,
        v: Array,
        net_force: Array,
    ) -> None:
        self.model, self.dt, self.beta, self.gamma = model, dt, method.beta, method.gamma
        self.inertia = model.mass + self.gamma * dt * model.damping
        # A device finds its velocity by differencing displacements.
        tangent = model.stiffness + model.device_damping / dt
        self.solve = invert(self.inertia + self.beta * dt**2 * tangent, NO_INERTIA)
        self.u, self.v = u, v
        self.a = np.linalg.lstsq(model.mass, net_force - model.damping @ v)[0]

    def predict(self, load: Array, probe: Probe) -> Array:
        dt = self.dt
        self.u = self.u + dt * self.v + (0.5 - self.beta) * dt**2 * self.a
        self.v = self.v + (1 - self.gamma) * dt * self.a
        if self.beta > 0:
            self._iterate(load - self.model.damping @ self.v, probe)
        return self.u

    def _iterate(self, net_load: Array, probe: Probe) -> None:
        """Newton's method with the model's fixed tangent."""
        known, reach = self.u, self.beta * self.dt**2
        for _ in range(self.MAX_ITERATIONS):
            self.u = known + reach * self.a
            change = self.solve @ (net_load - probe(self.u) - self.inertia @ self.a)
            if reach * np.abs(change).max() <= self.TOLERANCE * np.abs(self.u).max():
                return
            self.a = self.a + change
        message = (
            f"Newmark-β did not converge in {self.MAX_ITERATIONS} iterations. A part is stiffer "
            "than the model says, as a viscous damper is at rest: use MKRAlpha(), or a shorter step"
        )
        raise SimulationError(message, stopped_by="divergence")

    def correct(self, load: Array, restoring: Array) -> None:
        if self.beta == 0:
            self.a = self.solve @ (load - restoring - self.model.damping @ self.v)
        self.v = self.v + self.gamma * self.dt * self.a
