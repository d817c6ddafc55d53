import os
from unittest.mock import patch

import pytest

from hybridlab.compendium import comparison, runner
from hybridlab.compendium.in_process import run_cells


@pytest.fixture
def no_kernel(monkeypatch):
    """`reproduce` runs its notebooks in this process, for tests of what it does with results."""

    def execute(jobs):
        for job in jobs:
            cause = None
            job.file(".json").parent.mkdir(parents=True, exist_ok=True)
            try:
                with patch.dict(os.environ, job.environment()):
                    run_cells(job.notebook.path, job.parameters)
            except AssertionError as error:
                cause = str(error)
            yield job, 0.0, cause

    monkeypatch.setattr(runner, "execute", execute)
    monkeypatch.setattr(comparison, "execute", execute)
