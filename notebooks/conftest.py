"""Skip, with the reason, the notebooks whose external files are absent."""

import pytest

from hybridlab.compendium.notebooks import needed_sources
from hybridlab.laboratory.external import reason_to_skip


def pytest_collection_modifyitems(items):
    paths = {item.path for item in items if item.path.suffix == ".ipynb"}
    reasons = {path: list(map(reason_to_skip, needed_sources(path))) for path in paths}
    for item in items:
        for reason in filter(None, reasons.get(item.path, ())):
            item.add_marker(pytest.mark.skip(reason=reason))
