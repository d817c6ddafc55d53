import ast
import os
import re
import subprocess
import sys

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

import hybridlab as hl
from hybridlab.compendium.notebooks import find_notebooks, imported_files, needed_sources
from hybridlab.files import bundled, checkout
from hybridlab.laboratory.external import manifest

START = bundled("notebooks", "start.ipynb")
PATHS = sorted(START.parent.glob("[!.]*/*.ipynb"))


def nodes(*sources):
    python = map(TransformerManager().transform_cell, sources)
    return [node for code in python for node in ast.walk(ast.parse(code))]


def code_cells(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def names_read(*sources):
    names = [node for node in nodes(*sources) if isinstance(node, ast.Name)]
    return {name.id for name in names if isinstance(name.ctx, ast.Load)}


def private_imports(*sources):
    """What is imported from the library, but for its public names and `compendium`."""
    imported = [
        f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
        for node in nodes(*sources)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    public = "|".join(["compendium", *hl.__all__])
    return [name for name in imported if re.match(rf"hybridlab\.(?!({public})\b)", name)]


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_every_cell_was_executed_in_order_and_is_compared(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert not any("nbval" in f"{cell.source}{cell.metadata}".lower() for cell in cells)
    outputs = [output for cell in cells for output in cell.outputs]
    assert any("text" in output or "text/markdown" in output.get("data", {}) for output in outputs)
    assert not any(output.get("name") == "stderr" or "ename" in output for output in outputs)


@pytest.mark.parametrize("path", [START, *PATHS], ids=lambda path: path.stem)
def test_links_lead_somewhere_and_the_start_page_leads_everywhere(path):
    text = "\n".join(c.source for c in nbformat.read(path, 4).cells if c.cell_type == "markdown")
    links = re.findall(r"\]\((?!http)([\w./-]+\.\w+)(?:#[^)]*)?\)", text)
    assert [link for link in links if not (path.parent / link).exists()] == []
    assert path == START or f"({path.parent.name}/{path.name})" in START.read_text("utf-8")


@pytest.mark.parametrize("notebook", find_notebooks(), ids=lambda notebook: notebook.name)
def test_every_parameter_is_documented_and_used(notebook):
    assert all(notebook.meanings.values())
    assert set(notebook.defaults) - names_read(*code_cells(notebook.path)) == set()


def test_a_name_in_a_comment_a_text_or_a_keyword_is_not_a_use():
    code = 'seed = 0\nrun(seed=seeds, title="seed").seed  # seed\nf"{bay_m}"'
    assert names_read(code) == {"run", "seeds", "bay_m"}


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_a_notebook_imports_only_the_package_and_its_compendium(path):
    assert private_imports(*code_cells(path)) == []


def test_a_private_import_is_noticed():
    public = "import hybridlab as hl\nfrom hybridlab.compendium.style import RED"
    public += "\nfrom hybridlab.units import KN"
    private = "import os, hybridlab.io\ndef f():\n    from hybridlab import rigs"
    assert private_imports(public, private) == ["hybridlab.io", "hybridlab.rigs"]


def test_every_needs_tag_names_a_folder_of_the_manifest():
    needed = {source for path in PATHS for source in needed_sources(path)}
    assert {"brfd"} <= needed <= {entry.source for entry in manifest()}


def test_a_module_imports_only_from_its_own_folder_and_has_a_name_of_its_own():
    """Jupyter looks in one folder, while the tests and a user's copy look in them all."""
    modules = [path for path in START.parent.glob("[!.]*/*.py") if path.name != "conftest.py"]
    assert len({path.name for path in modules}) == len(modules)
    folders = sorted({path.parent for path in modules})
    for path in modules:
        imported = imported_files(path.read_text("utf-8"), folders).values()
        assert {each.parent for each in imported} <= {path.parent}, path


@pytest.mark.parametrize("path", sorted(START.parent.glob("*/rebuild_*.py")), ids=lambda p: p.stem)
def test_a_rebuild_asks_whether_it_may_write(path):
    """tests/test_wheel.py has the refusal."""
    assert "to_rebuild" in names_read(path.read_text("utf-8"))


def test_nbval_fails_on_one_changed_digit(tmp_path):
    new = nbformat.v4
    outputs = [new.new_output("stream", text=f"ours {stored}\n") for stored in (432.22, 432.23)]
    code = "print('ours 432.22')"
    cells = [new.new_code_cell(code, execution_count=1, outputs=[each]) for each in outputs]
    nbformat.write(new.new_notebook(cells=cells), tmp_path / "two.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "two.ipynb"]
    command += ["-c", checkout() / "pyproject.toml", "-p", "nbval.plugin", "-p", "no:cacheprovider"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}  # the others are slow
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert re.search(r"(?s)Cell 1: Cell outputs differ.*1 failed, 1 passed", run.stdout), run.stdout
