import gc
from contextlib import contextmanager

import pytest
from hypothesis import settings

from hybridlab.laboratory.external import data_folder, reason_to_skip

# Imports make many lasting objects, which the collector would search again and again.
gc.set_threshold(100_000)
# Seeded and quick: a property test must not fail by chance or by the clock.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def external():
    """The folder of measured data. Where it is named, a missing file is a failure."""
    if reason := reason_to_skip("brfd") or reason_to_skip("records"):
        pytest.skip(reason)
    return data_folder()


@pytest.fixture
def full_disk():
    """Within `with full_disk():`, no file grows beyond 50 kB."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def limited():
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limited
