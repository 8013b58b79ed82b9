"""Builds the C probes again, with other flags or an edit, and makes Python load that build."""

import re
import sysconfig
import tempfile
from pathlib import Path

import unicorn

from blockwatt.engine.cpu.stops import C_MACROS
from support.compile import cached, run_tool
from support.needs import REPOSITORY, tool

PROBE = REPOSITORY / "engine/cpu/probe"
_FLAGS = (
    "-fPIC",
    "-fvisibility=hidden",
    "-DPy_LIMITED_API=0x030b0000",
    *(f"-D{name}={value}" for name, value in C_MACROS),
    f"-I{sysconfig.get_path('include')}",
    f"-I{Path(unicorn.__file__).parent}/include",
)
#: What a process with other probes writes to its standard error.
REBUILT = b"rebuilt probes\n"
_LOADER = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("blockwatt.engine.cpu._probe", {path!r})
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
sys.stderr.buffer.write({mark!r})
sys.stderr.flush()
"""


def sources():
    """The text of each C file and header, by its path within `PROBE`."""
    return {str(p.relative_to(PROBE)): p.read_text() for p in sorted(PROBE.rglob("*.[ch]"))}


def edited(name, old, new):
    """`sources()`, with the first `old` in one file replaced."""
    files = sources()
    assert old in files[name], f"{name} no longer has {old!r}"
    return files | {name: files[name].replace(old, new, 1)}


def includes(files, name):
    paths = re.findall(r'^#\s*include "(.+)"', files[name], re.MULTILINE)
    return [str((PROBE / name).parent.joinpath(p).resolve().relative_to(PROBE)) for p in paths]


def objects(files, flags=()):
    """The path of each C file's object. Only those that an edit reaches are compiled again."""
    return {name: _compile(files, name, flags) for name in files if name.endswith(".c")}


def _compile(files, name, flags):
    needed = [name]
    for one in needed:
        needed += [header for header in includes(files, one) if header not in needed]

    def make(output):
        with tempfile.TemporaryDirectory() as folder:
            for one in needed:
                Path(folder, one).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, one).write_text(files[one])
            run_tool([tool("gcc"), *_FLAGS, *flags, "-c", name, "-o", output], cwd=folder)

    return cached("probe.o", [_FLAGS, flags, [(one, files[one]) for one in needed]], make)


def use_probes(monkeypatch, folder, files, flags=()):
    """Each Python process that the test starts from now on has the probes built from `files`."""
    library = folder / "_probe.so"
    run_tool(
        [tool("gcc"), "-shared", *flags, *objects(files, flags).values(), "-lm", "-o", library]
    )
    (folder / "sitecustomize.py").write_text(_LOADER.format(path=str(library), mark=REBUILT))
    monkeypatch.setenv("PYTHONPATH", str(folder))
