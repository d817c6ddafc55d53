import numpy as np
import pytest

from hybridlab.experiments.device_tests import Deformations, paired_tests


@pytest.fixture(scope="session")
def example():
    """Two storeys that move differently, for a length that is no multiple of a tick."""
    t = np.arange(2003) / 1024
    first, second = 0.015 * np.sin(7 * t) * t / 2, 0.009 * np.sin(9 * t) + 0.002 * np.sin(31 * t)
    return paired_tests(Deformations("test", 20e3, first, second))
