"""Moved to `device_tests`."""

from hybridlab.experiments.device_tests import *  # noqa: F403
from hybridlab.laboratory.training import starting_network  # noqa: F401
