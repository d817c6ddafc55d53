"""Simulations as a user runs them, with a log and a progress bar if asked."""

from hybridlab.experiments.earthquake import hybrid_simulation, shake_frame
from hybridlab.experiments.shaking import shake
from hybridlab.simulation.coordinator import simulate

__all__ = ["hybrid_simulation", "shake", "shake_frame", "simulate"]
