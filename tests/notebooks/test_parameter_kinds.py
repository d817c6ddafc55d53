"""Every parameter of every notebook is checked before its work starts."""

import pytest

import hybridlab as hl
from hybridlab.compendium.in_process import run_cells
from hybridlab.compendium.notebooks import PAPERS, find_notebooks

NOTEBOOKS = [notebook for notebook in find_notebooks() if notebook.paper in PAPERS]


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda notebook: notebook.name)
def test_a_list_for_a_value_and_a_value_for_a_list_are_refused_by_name(notebook):
    for name, default in notebook.defaults.items():
        wrong = 1.0 if isinstance(default, list) else [default, default]
        with pytest.raises(hl.InputError, match=f"^(unknown )?{name} "):
            run_cells(notebook.path, {name: wrong})
