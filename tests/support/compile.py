"""Builds guests once, into a cache that parallel test processes share."""

import compileall
import fcntl
import functools
import hashlib
import os
import subprocess
from pathlib import Path

from support.isas import TOOLS
from support.needs import CACHE, REPOSITORY, tool

#: Flags for a guest without libc, which defines `_start` itself.
FREESTANDING = ("-O2", "-static", "-nostdlib", "-ffreestanding", "-fno-pie", "-no-pie")


def build(source, isa, flags=("-O2", "-static"), *, name=None):
    """The path of `source` compiled for `isa`.

    `source` is a Path (.c, .cc or .S), or text: C, unless `name` ends in .S. Flags follow the
    source, so libraries can be among them. A change to a header beside a Path rebuilds it.
    """
    is_cpp = isinstance(source, Path) and source.suffix == ".cc"
    compiler = tool(TOOLS[isa].gcc.replace("gcc", "g++") if is_cpp else TOOLS[isa].gcc)
    if isinstance(source, Path):
        text = source.read_text()
        headers = [header.read_text() for header in sorted(source.parent.glob("*.h"))]
        filename, flags = source.name, (f"-I{source.parent}", *flags)
        name = name or source.stem
    else:
        text, headers = source, []
        name = name or "guest"
        filename = name if name.endswith((".c", ".S")) else f"{name}.c"
        name = Path(filename).stem

    def make(output):
        (output.parent / filename).write_text(text)
        run_tool([compiler, filename, "-o", output, *flags], cwd=output.parent)

    return cached(name, [version(compiler), isa, filename, text, headers, list(flags)], make)


def build_go(source, isa, *flags):
    """The path of the Go program in the file `source`, compiled for `isa`."""
    go = tool("go")
    env = {"GOARCH": TOOLS[isa].goarch, "GOOS": "linux", "GOARM": "7", "CGO_ENABLED": "0"}
    env |= {"GOCACHE": str(CACHE / "go"), "GOPATH": str(CACHE / "gopath"), "GOFLAGS": ""}

    def make(output):
        run_tool([go, "build", *flags, "-o", output, source], env={**os.environ, **env})

    return cached(source.stem, [version(go, "version"), isa, source.read_text(), *flags], make)


def build_rust(source, *flags):
    """The path of the Rust program in the file `source`, compiled for this machine."""
    rustc = tool("rustc")

    def make(output):
        run_tool([rustc, "--crate-name", source.stem, *flags, "-o", output, source])

    return cached(source.stem, [version(rustc), source.read_text(), flags], make)


def build_java(source):
    """The path of a folder with the classes of the Java file `source`."""
    javac = tool("javac")

    def make(output):
        run_tool([javac, "--release", "17", "-d", output, source])

    return cached("classes", [source.read_text()], make)


def compile_package():
    """Where Python may not write bytecode, every new process would compile Blockwatt again."""
    # compileall does not follow the links to the top-level folders by itself.
    package = REPOSITORY / "src/blockwatt"
    for folder in [package, *filter(Path.is_symlink, package.iterdir())]:
        compileall.compile_dir(folder, quiet=2)


def cached(name, inputs, make):
    """The path of a file called `name`, which `make(path)` writes once for these `inputs`."""
    folder = CACHE / "builds" / hashlib.sha256(repr([name, inputs]).encode()).hexdigest()[:20]
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / name).exists():
            make(folder / ".draft")
            (folder / ".draft").rename(folder / name)
    return folder / name


@functools.cache
def version(program, flag="--version"):
    return run_tool([program, flag])


def run_tool(command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, f"{command[0]} failed:\n{result.stderr}"
    return result.stdout
