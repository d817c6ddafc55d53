"""Uniaxial laws of the fibres. Tension is positive.

Each law maps a strain and the fibre's memory to stress and tangent. The memory changes only when
the step is committed, so an element can iterate within a step.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hybridlab.jit import jit
from hybridlab.units import MPA

RESIDUAL = 0.2  # crushed concrete keeps this share of its strength


class Concrete(NamedTuple):
    """Modified Kent–Park concrete with no tension; all three are magnitudes."""

    strength: float
    peak_strain: float
    crushing_strain: float  # where the stress has fallen to its residual


class Steel(NamedTuple):
    """Menegotto–Pinto steel, with R = r0 (1 − r1 ξ / (r2 + ξ)) after Filippou et al. (1983)."""

    yield_stress: float
    modulus: float = 200e9
    hardening: float = 0.01
    r0: float = 20.0
    r1: float = 0.925
    r2: float = 0.15


# A bar's last point and direction; its branch's reversal point, the strain from there to the
# asymptotes' corner, and R; the extreme strains at which it has reversed.
STEEL_MEMORY = np.dtype(
    [
        (name, float)
        for name in (
            "strain", "stress", "direction",
            "start_strain", "start_stress", "span", "r",
            "lowest", "highest",
        )
    ],
    align=True,
)  # fmt: skip


def kent_park(
    strength: float, hoop_ratio: float = 0.0, hoop_yield: float = 0.0, core_over_pitch: float = 0.0
) -> Concrete:
    """Plain or confined concrete after Scott, Park and Priestley (1982).

    `hoop_ratio` is the volume of hoops per volume of core, and `core_over_pitch` the core's width
    over the hoop spacing.
    """
    gain = 1 + hoop_ratio * hoop_yield / strength
    peak_strain, fc = 0.002 * gain, strength / MPA
    half_strength_strain = (3 + 0.29 * fc) / (145 * fc - 1000)
    half_strength_strain += 0.75 * hoop_ratio * math.sqrt(core_over_pitch)
    softening = 0.5 / (half_strength_strain - peak_strain)
    return Concrete(gain * strength, peak_strain, peak_strain + (1 - RESIDUAL) / softening)


@jit(error_model="numpy")
def concrete_envelope(concrete: Concrete, shortening: float) -> tuple[float, float]:
    """Stress and tangent at a shortening that the fibre has not reached before."""
    strength, peak, crushing = concrete
    if shortening <= peak:
        ratio = shortening / peak
        return -strength * ratio * (2 - ratio), 2 * strength / peak * (1 - ratio)
    if shortening < crushing:
        tangent = -(1 - RESIDUAL) * strength / (crushing - peak)
        return -strength - tangent * (shortening - peak), tangent
    return -RESIDUAL * strength, 0.0


@jit(error_model="numpy")
def unloading_line(concrete: Concrete, shortening: float, stress: float) -> tuple[float, float]:
    """Foot and slope of the line down from a point of the envelope.

    The foot is Karsan and Jirsa's plastic strain; the line is never steeper than first loading.
    """
    strength, peak, crushing = concrete
    ratio = min(shortening, crushing) / peak
    plastic = 0.145 * ratio**2 + 0.13 * ratio if ratio < 2 else 0.707 * (ratio - 2) + 0.834
    recovered = max(shortening - plastic * peak, -stress * peak / (2 * strength))
    return shortening - recovered, -stress / recovered


@jit(inline="always")
def concrete_reloading(shortening: float, foot: float, slope: float) -> tuple[float, float]:
    """Stress and tangent below the envelope: on the unloading line, or across an open crack."""
    tangent = slope if shortening > foot else 0.0
    return tangent * (foot - shortening), tangent


@jit(error_model="numpy", forceinline=True)
def steel_stress(steel: Steel, strain: float, memory: Any, commit: bool) -> tuple[float, float]:
    """Each branch bends from its reversal point towards the yield asymptote ahead."""
    fy, modulus, b = steel.yield_stress, steel.modulus, steel.hardening
    direction, lowest, highest = memory.direction, memory.lowest, memory.highest
    start_strain, start_stress = memory.start_strain, memory.start_stress
    span, r = memory.span, memory.r
    if direction == 0 and strain == 0:
        return 0.0, modulus

    if direction == 0 or (strain - memory.strain) * direction < 0:
        yield_strain = fy / modulus
        direction = 1.0 if strain > memory.strain else -1.0
        start_strain, start_stress = memory.strain, memory.stress
        lowest = min(lowest, start_strain, -yield_strain)
        highest = max(highest, start_strain, yield_strain)
        asymptote = direction * fy * (1 - b) + b * modulus * start_strain
        span = (asymptote - start_stress) / (modulus * (1 - b))
        excursion = abs((highest if direction > 0 else lowest) - start_strain - span) / yield_strain
        r = steel.r0 * (1 - steel.r1 * excursion / (steel.r2 + excursion))

    secant, tangent = _transition(abs((strain - start_strain) / span), r)
    stress = start_stress + modulus * (b + (1 - b) * secant) * (strain - start_strain)
    if commit:
        memory.strain, memory.stress, memory.direction = strain, stress, direction
        memory.start_strain, memory.start_stress = start_strain, start_stress
        memory.span, memory.r, memory.lowest, memory.highest = span, r, lowest, highest
    return stress, modulus * (b + (1 - b) * tangent)


@jit(inline="always")
def _transition(x: float, r: float) -> tuple[float, float]:
    """Secant and tangent of x / (1 + x^R)^(1/R).

    The powers are the slowest part of a step, so each is skipped where rounding would hide it.
    """
    if x < 0.14 and r > 19:  # x^R < 1e-16
        return 1.0, 1.0
    bend = math.exp(r * math.log(x))
    if bend < 1e-8:
        return 1 - bend / r, 1 - bend / r - bend
    secant = math.exp(-math.log(1 + bend) / r)
    return secant, secant / (1 + bend)
