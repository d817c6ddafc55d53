"""Moved to `kalman`."""

from hybridlab.twins.kalman import BacklashKalman  # noqa: F401
