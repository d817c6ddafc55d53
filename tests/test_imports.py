"""The direction of imports, late ones and those for type checkers included."""

import ast
import graphlib
import subprocess
import sys

import pytest

from hybridlab.files import checkout

# Each may import those before it, and the files that stand beside `__init__.py`.
METHODS = ("mechanics", "kriging", "learning", "simulation", "rigs", "twins", "experiments")
PACKAGES = (*METHODS, "laboratory", "compendium", "cli")
NOT_IN_METHODS = {"print", "tqdm", "matplotlib", "socket", "openpyxl", "logging", "click"}

ROOT = checkout() / "lib"
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in ROOT.rglob("*.py")
    if not path.name.startswith("__")
}


def uses(tree):
    """What a module imports, at any depth, and `print` if it prints."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names):
                yield from (module, *(f"{module}.{alias.name}" for alias in names))
            case ast.Name("print"):
                yield "print"


USES = {module: set(uses(tree)) for module, tree in MODULES.items()}


def level(module):
    package = module.split(".")[1]
    return PACKAGES.index(package) if package in PACKAGES else -1


def test_imports_point_one_way():
    pairs = [(module, used) for module in MODULES for used in USES[module] & MODULES.keys()]
    assert len(pairs) > len(MODULES)
    assert [(module, used) for module, used in pairs if level(used) > level(module)] == []


def test_no_files_import_each_other_in_a_circle():
    graph = {module: USES[module] & MODULES.keys() for module in MODULES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


@pytest.mark.parametrize("package", METHODS)
def test_the_methods_neither_plot_nor_print_nor_reach_round_by_the_flat_names(package):
    for module in (module for module in MODULES if module.split(".")[1] == package):
        assert not {used.split(".")[0] for used in USES[module]} & NOT_IN_METHODS, module
        assert "hybridlab" not in USES[module], module


def test_only_training_imports_jax_and_the_command_starts_light():
    code = """
import sys, hybridlab as hl, hybridlab.cli.main
assert not {"numpy", "numba", "sklearn"} & set(sys.modules)
[getattr(hl, name) for name in hl.__all__]
assert "jax" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
