"""From a command to the files that run it: `#!` interpreters, the program and its loader."""

import errno
import glob
import itertools
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import Isa
from blockwatt.engine.linux.android.tree import find_tree, incomplete
from blockwatt.engine.linux.elf import BadProgram, Elf, ForeignProgram, read_elf
from blockwatt.engine.linux.files.paths import guest_path, host_path
from blockwatt.engine.linux.journal import readable
from blockwatt.engine.options import GuestOptions

#: A path as a guest names it -> its path with links resolved, and its path on the host.
Finder = Callable[[bytes], tuple[str, str]]

_BASE_ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/nonexistent",
    "LANG": "C.UTF-8",
}
_MAX_SCRIPT_DEPTH = 5
_MAX_SCRIPT_LINE = 256
#: Where Debian's cross toolchains keep the libraries, and the package that has them.
_TOOLCHAINS: dict[Isa, tuple[str, str]] = {
    "arm": ("/usr/arm-linux-gnueabihf", "libc6-armhf-cross"),
    "aarch64": ("/usr/aarch64-linux-gnu", "libc6-arm64-cross"),
    "mipsel": ("/usr/mipsel-linux-gnu", "libc6-mipsel-cross"),
    "i386": ("/usr/i686-linux-gnu", "libc6-i386-cross"),
    "x86_64": ("/usr/x86_64-linux-gnu", "libc6-amd64-cross"),
}


@dataclass(frozen=True)
class Executable:
    path: str
    host_path: str
    elf: Elf


@dataclass(frozen=True)
class Program:
    #: As it was named to `execve`.
    name: bytes
    argv: tuple[bytes, ...]
    main: Executable


@contextmanager
def _opened(host: str, name: str) -> Iterator[int]:
    try:
        fd = os.open(host, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as problem:
        raise BadProgram(f"cannot run {name}: {problem.strerror}", problem.errno or 0) from None
    try:
        if not stat.S_ISREG(os.fstat(fd).st_mode):
            raise BadProgram(f"cannot run {name}: it is not a regular file", errno.EACCES)
        yield fd
    finally:
        os.close(fd)


def _interpreter_line(head: bytes, name: str) -> list[bytes]:
    line = head[2:].partition(b"\n")[0].partition(b"\0")[0].strip(b" \t")
    words = line.replace(b"\t", b" ", 1).split(b" ", 1)
    if not words[0]:
        raise BadProgram(f"{name} names no interpreter after its #!")
    if line.endswith(b"\r"):
        raise BadProgram(f"{name} has Windows line endings; convert it to LF", errno.ENOENT)
    return [word.strip(b" \t") for word in words]


def find_program(
    name: bytes, found: tuple[str, str], argv: Sequence[bytes], find: Finder
) -> Program:
    """Follow `#!` lines from the file `found` to an ELF program."""
    current, label = name, readable(name)
    for _ in range(_MAX_SCRIPT_DEPTH):
        with _opened(found[1], label) as fd:
            head = os.pread(fd, _MAX_SCRIPT_LINE, 0)
            if not head.startswith(b"#!"):
                return Program(name, tuple(argv), Executable(*found, read_elf(fd, label)))
        words = _interpreter_line(head, label)
        argv = [*words, current, *argv[1:]]
        current, label = words[0], f"{readable(words[0])}, the interpreter of {readable(name)}"
        found = find(current)
    raise BadProgram(f"{readable(name)} has too many levels of #! interpreters", errno.ELOOP)


def find_loader(program: Program, find: Finder) -> Executable | None:
    isa, name = program.main.elf.isa, program.main.elf.interpreter
    if name is None:
        return None
    try:
        found = find(name)
        with _opened(found[1], readable(name)) as fd:
            loader = Executable(*found, read_elf(fd, readable(name)))
    except (OSError, BadProgram) as problem:
        if isinstance(problem, BadProgram) and problem.code != errno.ENOENT:
            raise
        if name.startswith(b"/system/"):
            raise ForeignProgram(incomplete(readable(name)), errno.ENOENT) from None
        package = "musl" if b"musl" in name else "libc6"
        raise ForeignProgram(
            f"{readable(program.name)} needs the loader {readable(name)}, which is missing; "
            f"run `blockwatt sysroot {isa} DIR {package}` and pass --sysroot DIR"
            + (f", or install {_TOOLCHAINS[isa][1]}" if package == "libc6" else ""),
            errno.ENOENT,
        ) from None
    if loader.elf.isa != isa:
        raise ForeignProgram(
            f"the loader {readable(name)} is built for {loader.elf.isa}, not {isa}; "
            "check --sysroot",
            errno.ELIBBAD,
        )
    return loader


def environment(options: GuestOptions) -> dict[str, str]:
    tree = find_tree(options.sysroot)
    variables = _BASE_ENVIRONMENT | (tree.environment(options.argv) if tree else {})
    if _may_run_python(options):
        # Bytecode that one run left behind would spare the next its compiling.
        variables["PYTHONDONTWRITEBYTECODE"] = "1"
    return variables | options.env


def _may_run_python(options: GuestOptions) -> bool:
    name = os.path.basename(options.argv[0])
    in_root = options.sysroot and glob.glob("usr/bin/python[23]*", root_dir=options.sysroot)
    return bool(in_root) or name.startswith("python") or name.endswith(".py")


def _finder(sysroot: str | None) -> Finder:
    def find(name: bytes) -> tuple[str, str]:
        host = host_path(sysroot, guest_path(sysroot, os.path.abspath(os.fsdecode(name))))
        return guest_path(sysroot, os.path.realpath(host)), host

    return find


def _search_path(name: str, options: GuestOptions, find: Finder) -> bytes:
    if "/" in name:
        return os.fsencode(name)
    # On a phone a link such as dalvikvm chooses among these, and copies often lack it.
    endings = ("", "64", "32") if find_tree(options.sysroot) else ("",)
    for ending, folder in itertools.product(endings, environment(options)["PATH"].split(":")):
        candidate = os.fsencode(os.path.join(folder, name + ending))
        if os.path.isfile(find(candidate)[1]):
            return candidate
    if os.path.isfile(name):
        return os.fsencode(f"./{name}")
    where = f" in {options.sysroot}" if options.sysroot else ""
    raise BlockwattError(f"cannot run {readable(name)}: not found on the guest's PATH{where}")


def first_program(options: GuestOptions) -> tuple[Program, Executable | None, str | None]:
    """The program, its loader, and the folder that supplies system files."""
    sysroot = options.sysroot and os.path.realpath(options.sysroot)
    if sysroot and not os.path.isdir(sysroot):
        raise BlockwattError(f"the sysroot {options.sysroot} is not a folder")
    if not options.argv:
        raise BlockwattError("no program was named")
    find = _finder(sysroot)
    try:
        name = _search_path(options.argv[0], options, find)
        program = find_program(name, find(name), [os.fsencode(a) for a in options.argv], find)
    except OSError as problem:
        raise BlockwattError(f"cannot run {options.argv[0]}: {problem.strerror}") from None
    if tree := find_tree(sysroot):
        tree.check(program.main.path, options.argv)
    if not sysroot:
        sysroot = _toolchain_for(program.main.elf)
    return program, find_loader(program, _finder(sysroot)), sysroot


def _toolchain_for(elf: Elf) -> str | None:
    folder = _TOOLCHAINS[elf.isa][0]
    host_can_load = elf.interpreter is not None and os.path.exists(elf.interpreter)
    foreign = elf.isa != os.uname().machine and not host_can_load
    return folder if foreign and os.path.isdir(f"{folder}/lib") else None


def identify(options: GuestOptions) -> Isa:
    return first_program(options)[0].main.elf.isa


def program_files(options: GuestOptions) -> list[str]:
    """On the host: the file that the command names, the program that runs it, and its loader."""
    program, loader, sysroot = first_program(options)
    named = _finder(sysroot)(program.name)[1]
    return [named, *(one.host_path for one in (program.main, loader) if one)]
