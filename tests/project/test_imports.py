"""Imports run one way, from the command line down to the cost models."""

import ast
import subprocess
import sys
from importlib.util import resolve_name

import pytest
from support import REPOSITORY

#: A module may import its own layer and those after it.
LAYERS = [
    "blockwatt.__main__",
    "blockwatt.cli",
    "blockwatt",
    "blockwatt.tui",
    "blockwatt.analysis",
    "blockwatt.engine",
    "blockwatt.engine.live",
    "blockwatt.engine.store",
    "blockwatt.engine.linux",
    "blockwatt.engine.symbols",
    "blockwatt.engine.cpu",
    "blockwatt.engine.options",
    "blockwatt.engine.events",
    "blockwatt.engine.spawn",
    "blockwatt.costs",
    "blockwatt.sample_runs",
    "blockwatt.base",
]

#: The only layers that may import each library.
USERS = {
    "unicorn": {"blockwatt.engine.cpu", "blockwatt.engine.linux"},
    "duckdb": {
        "blockwatt.engine.store",
        "blockwatt.engine.live",
        "blockwatt.analysis",
        "blockwatt.sample_runs",
    },
    "textual": {"blockwatt.tui"},
    "plotext": {"blockwatt.tui"},
}


def layer_of(module):
    return max((name for name in LAYERS if f"{module}.".startswith(f"{name}.")), key=len)


def modules():
    folders = {"blockwatt": REPOSITORY / "src/blockwatt"}
    for name in ("tui", "analysis", "engine", "costs", "sample_runs"):
        folders[f"blockwatt.{name}"] = REPOSITORY / name
    for package, folder in folders.items():
        for path in folder.rglob("*.py"):
            yield ".".join([package, *path.relative_to(folder).with_suffix("").parts]), path


def imports():
    """Every (module, imported name), within functions too."""
    for module, path in modules():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                relative = "." * node.level + (node.module or "")
                origin = resolve_name(relative, module.rpartition(".")[0])
                yield from ((module, f"{origin}.{alias.name}") for alias in node.names)


def test_no_module_imports_a_layer_above_its_own():
    ours = [(module, name) for module, name in imports() if name.startswith("blockwatt.")]
    assert ours
    upward = [
        f"{module} imports {name}"
        for module, name in ours
        if LAYERS.index(layer_of(name)) < LAYERS.index(layer_of(module))
    ]
    assert upward == []


def test_libraries_stay_in_their_layers():
    astray = [
        f"{module} imports {name}"
        for module, name in imports()
        if layer_of(module) not in USERS.get(name.partition(".")[0], LAYERS)
    ]
    assert astray == []


def test_top_level_folders_are_imported_only_through_blockwatt():
    bare = {"tui", "analysis", "engine", "costs", "sample_runs"}
    assert [pair for pair in imports() if pair[1].partition(".")[0] in bare] == []


@pytest.mark.parametrize("package", ["blockwatt.costs", "blockwatt.cli.main"])
def test_importing_loads_no_heavy_library(package):
    names = [name for name, _ in modules() if f"{name}.".startswith(f"{package}.")]
    names = [name.removesuffix(".__init__") for name in names]
    code = f"import sys, {', '.join(names)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert package in loaded
    assert not {"unicorn", "duckdb", "textual"} & set(loaded)
