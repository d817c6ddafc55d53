"""Every parameter of every notebook is checked before its work starts."""

from functools import cache

import pytest

import hybridlab as hl
from hybridlab.compendium.in_process import run_cells
from hybridlab.compendium.notebooks import find_notebooks


@pytest.mark.parametrize("notebook", find_notebooks(), ids=lambda notebook: notebook.name)
def test_a_list_for_a_value_and_a_value_for_a_list_are_refused_by_name(
    notebook, request, monkeypatch
):
    if notebook.name == "studies/measured_models":  # its choices are the fetched tests' names
        request.getfixturevalue("external")
        monkeypatch.setattr(hl, "laboratory_tests", cache(hl.laboratory_tests))
    for name, default in notebook.defaults.items():
        wrong = 1.0 if isinstance(default, list) else [default, default]
        with pytest.raises(hl.InputError, match=f"^(unknown )?{name} "):
            run_cells(notebook.path, {name: wrong})
