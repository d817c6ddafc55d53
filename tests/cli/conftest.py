import os
from unittest.mock import patch

import pytest

from hybridlab.compendium import runner
from hybridlab.compendium.in_process import run_cells
from hybridlab.laboratory.files import CHANGED_VARIABLE, OUT_VARIABLE


@pytest.fixture
def no_kernel(monkeypatch):
    """`reproduce` runs its notebooks in this process, for tests of what it does with results."""

    def execute(jobs):
        for job in jobs:
            told = {OUT_VARIABLE: str(job.out), CHANGED_VARIABLE: " ".join(job.parameters)}
            cause = None
            try:
                with patch.dict(os.environ, told):
                    run_cells(job.notebook.path, job.parameters)
            except AssertionError as error:
                cause = str(error)
            yield job, 0.0, cause

    monkeypatch.setattr(runner, "execute", execute)
