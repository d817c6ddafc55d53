"""Moved to `device_tests`."""

from hybridlab.experiments.device_tests import Condition  # noqa: F401
