"""Imports run one way. Those inside functions and behind TYPE_CHECKING count too."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name

import pytest
from support import REPOSITORY

TOP_LEVEL = ("tui", "analysis", "engine", "costs", "sample_runs")
FOLDERS = {"blockwatt": REPOSITORY / "src/blockwatt"} | {
    f"blockwatt.{name}": REPOSITORY / name for name in TOP_LEVEL
}
#: The only packages that may import each of these.
USERS = {
    "unicorn": ["engine.cpu", "engine.linux.abi"],
    "blockwatt.engine.cpu._probe": ["engine.cpu", "engine.counting"],
    "duckdb": ["engine.store", "analysis.table.parquet", "sample_runs"],
    "textual": ["tui"],
    "plotext": ["tui"],
    "chardet": ["base.text"],
}


def modules(folders=FOLDERS):
    return {
        ".".join([package, *path.relative_to(folder).with_suffix("").parts]): path
        for package, folder in folders.items()
        for path in folder.rglob("*.py")
    }


def imports(folders=FOLDERS):
    """Every (module, imported name)."""
    for module, path in modules(folders).items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                relative = "." * node.level + (node.module or "")
                origin = resolve_name(relative, module.rpartition(".")[0])
                yield from ((module, f"{origin}.{alias.name}") for alias in node.names)


def own_imports(folders=FOLDERS):
    """Every (module, imported module) within the folders."""
    known = modules(folders)
    for module, name in imports(folders):
        parent = name.rpartition(".")[0]
        candidates = (name, f"{name}.__init__", parent, f"{parent}.__init__")
        if target := next((each for each in candidates if each in known), None):
            yield module, target


def circle(folders=FOLDERS):
    """Among the files and folders of any one folder; None if there is none."""
    graph = defaultdict(set)
    for module, target in own_imports(folders):
        ours, theirs = module.split("."), target.split(".")
        if differing := [n for n, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b]:
            depth = differing[0] + 1
            graph[".".join(ours[:depth])].add(".".join(theirs[:depth]))
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def within(name, package):
    return f"{name}.".startswith(f"{package}.")


def test_no_files_or_folders_import_each_other():
    assert circle() is None


def test_a_circle_of_folders_is_found_behind_type_checking(tmp_path):
    for name, text in {
        "a/one.py": "from p.b import two",
        "a/other.py": "",
        "b/two.py": "if TYPE_CHECKING:\n    from p.a.other import Thing",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert set(circle({"p": tmp_path})) == {"p.a", "p.b"}


def test_imports_run_down_the_table_of_folders_in_the_docs():
    page = (REPOSITORY / "docs/design.md").read_text()
    table = re.search(r"\| Folder \| Holds \|\n(.+\n)+", page)[0]
    paths = [p for row in table.splitlines() for p in re.findall(r"`(.+?)`", row.split("|")[1])]
    assert all((REPOSITORY / path).exists() for path in paths)
    layers = [
        ".".join(["blockwatt", *re.findall(r"\w+", re.sub(r"^src/blockwatt|\.py$", "", path))])
        for path in paths
    ]

    def depth(module):
        return layers.index(max((layer for layer in layers if within(module, layer)), key=len))

    assert [pair for pair in own_imports() if depth(pair[1]) < depth(pair[0])] == []


@pytest.mark.parametrize("library", USERS)
def test_libraries_stay_in_their_folders(library):
    users = {module for module, name in imports() if within(name, library)}
    allowed = [f"blockwatt.{package}" for package in USERS[library]]
    assert users
    assert {user for user in users if not any(within(user, one) for one in allowed)} == set()


def test_top_level_folders_are_imported_only_through_blockwatt():
    assert [pair for pair in imports() if pair[1].partition(".")[0] in TOP_LEVEL] == []


@pytest.mark.parametrize("package", ["blockwatt.costs", "blockwatt.cli.main"])
def test_importing_loads_no_heavy_library(package):
    names = [name for name in modules() if within(name, package)]
    names = [name.removesuffix(".__init__") for name in names]
    code = f"import sys, {', '.join(names)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert package in loaded
    assert not {"unicorn", "duckdb", "textual"} & set(loaded)
