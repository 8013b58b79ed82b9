"""The probes' files and folders use each other one way only, and keep little global state."""

import graphlib
from collections import defaultdict
from pathlib import PurePath

import pytest
from support import tool
from support.compile import run_tool
from support.probes import edited, includes, objects, sources

#: Each uses only itself and later ones.
FOLDERS = ("python", "count", "simulate", "mend", "memory", "unicorn")
#: What Unicorn's callbacks, generated code and a signal handler cannot be passed.
FORCED = {
    "count/hook.c": {"running"},
    "memory/fill.c": {"filled"},
    "memory/frames.c": {"guarded"},
    "unicorn/emit.c": {"access_slots", "emitter"},
    "unicorn/floats.c": {"softfloat"},
    "unicorn/library.c": {"lib", "image"},
    "unicorn/site.c": {"sites"},
    "unicorn/stop.c": {"latest"},
    "unicorn/translator.c": {"translator"},
}


def symbols(path):
    """Each one's name, letter and section, as `nm` has them."""
    rows = (line.split("|") for line in run_tool([tool("nm"), "-f", "sysv", path]).splitlines())
    return [(row[0].strip(), row[2].strip(), row[6]) for row in rows if len(row) == 7]


def uses(files):
    """What each file needs of others. A C file and its header count as one."""
    tables = {name: symbols(path) for name, path in objects(files).items()}
    homes = {
        symbol: name
        for name, table in tables.items()
        for symbol, letter, _ in table
        if letter.isupper() and letter != "U"
    }
    graph = defaultdict(set)
    for name in files:
        wanted = [symbol for symbol, letter, _ in tables.get(name, ()) if letter == "U"]
        others = [*includes(files, name), *(homes[one] for one in wanted if one in homes)]
        graph[name[:-2]] |= {other[:-2] for other in others} - {name[:-2]}
    return graph


def circle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return set(error.args[1])
    return set()


def upward(graph):
    def rank(name):
        return FOLDERS.index(PurePath(name).parts[0])

    return {(user, used) for user in graph for used in graph[user] if rank(used) < rank(user)}


def test_no_files_form_a_circle():
    assert not circle(uses(sources()))


def test_a_folder_uses_only_those_below_it():
    assert not upward(uses(sources()))


@pytest.mark.parametrize(
    ("name", "use", "members"),
    [
        ("count/stack.c", '#include "core.h"', {"count/core", "count/stack"}),
        (
            "count/contexts.c",
            "void again(Core *core) { kernel_enter(core, 0); }",
            {"count/contexts", "count/kernel"},
        ),
    ],
    ids=["include", "symbol"],
)
def test_a_circle_is_found(name, use, members):
    files = sources()
    files[name] += use
    assert circle(uses(files)) == members


def test_a_use_of_a_higher_folder_is_found():
    use = "void stack_free(void *); void drop(void *stack) { stack_free(stack); }\n"
    files = edited("simulate/units.c", "void units_resume", f"{use}void units_resume")
    assert upward(uses(files)) == {("simulate/units", "count/stack")}


def test_only_what_unicorn_forces_is_global():
    found = defaultdict(set)
    for name, path in objects(sources()).items():
        # A mend keeps the helpers that it stands in for, which generated code cannot pass it.
        if name.startswith("mend/"):
            continue
        for symbol, _, section in symbols(path):
            # Python writes to its tables of functions, so those cannot be constant.
            is_table = name.startswith("python/") and section.startswith(".data.rel")
            if section.startswith((".bss", ".data")) and ".ro" not in section and not is_table:
                found[name].add(symbol)
    assert found == FORCED


def test_one_file_emits_generated_code():
    assert [name for name, text in sources().items() if '"tcg_' in text] == ["unicorn/emit.c"]
