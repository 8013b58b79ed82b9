"""From the user's command to the first program, its sysroot and its environment."""

import glob
import itertools
import os

from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import ISAS
from blockwatt.engine.counting.journal import readable
from blockwatt.engine.linux.exec import executable
from blockwatt.engine.linux.exec.executable import Executable, Finder, Program
from blockwatt.engine.linux.files.android_tree import find_tree
from blockwatt.engine.linux.files.paths import guest_path, host_path
from blockwatt.engine.options import GuestOptions

_BASE_ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/nonexistent",
    "LANG": "C.UTF-8",
}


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


def finder(sysroot: str | None) -> Finder:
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
    find = finder(sysroot)
    try:
        name = _search_path(options.argv[0], options, find)
        program = executable.find_program(
            name, find(name), [os.fsencode(a) for a in options.argv], find
        )
    except OSError as problem:
        raise BlockwattError(f"cannot run {options.argv[0]}: {problem.strerror}") from None
    if tree := find_tree(sysroot):
        tree.check(program.main.path, options.argv)
    if not sysroot:
        sysroot = _toolchain_for(program.main)
    return program, executable.find_loader(program, finder(sysroot)), sysroot


def _toolchain_for(main: Executable) -> str | None:
    """Where Debian's cross toolchain keeps the libraries, if they are needed and there."""
    folder = f"/usr/{ISAS[main.isa].triplet}"
    host_can_load = main.interpreter is not None and os.path.exists(main.interpreter)
    foreign = main.isa != os.uname().machine and not host_can_load
    return folder if foreign and os.path.isdir(f"{folder}/lib") else None
