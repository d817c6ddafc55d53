"""How nbval runs the notebooks."""

import runpy
import sys
from functools import cache

import pytest

from hybridlab.compendium.notebooks import needed_sources
from hybridlab.laboratory.external import reason_to_skip


def pytest_collection_modifyitems(config, items):
    """Skip, with the reason, the notebooks whose external files are absent."""
    paths = {item.path for item in items if item.path.suffix == ".ipynb"}
    reasons = {path: list(map(reason_to_skip, needed_sources(path))) for path in paths}
    for item in items:
        for reason in filter(None, reasons.get(item.path, ())):
            item.add_marker(pytest.mark.skip(reason=reason))
    if paths and config.option.nbval_current_env and sys.platform == "linux":
        fork_kernels(config)


def fork_kernels(config):
    @cache
    def kernels():
        started = runpy.run_path(str(config.rootpath / "tests/notebooks/kernels.py"))["Kernels"]()
        config.add_cleanup(started.process.communicate)
        return started

    patch = pytest.MonkeyPatch()
    patch.setattr("nbval.kernel.start_new_kernel", lambda **options: kernels().start(**options))
    config.add_cleanup(patch.undo)
