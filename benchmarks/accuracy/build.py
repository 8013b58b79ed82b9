"""Builds each routine from Debian's source packages, which it downloads."""

import re
import subprocess
from pathlib import Path

from common import SOURCES

REPEATS = 200
#: The two lengths, in limbs, bytes or calls.
_LENGTHS = {"gmp": (96, 480), "openssl": (1536, 6144), "dav1d": (2, 6)}

_TARGETS = {
    "arm": ("arm-linux-gnueabihf-gcc -marm -mfpu=neon", "linux32", "arm/arm-defs.m4", 32),
    "aarch64": ("aarch64-linux-gnu-gcc", "linux64", "arm64/arm64-defs.m4", 64),
    "i386": ("i686-linux-gnu-gcc", "elf -DOPENSSL_IA32_SSE2", "x86/x86-defs.m4", 32),
    "x86_64": ("x86_64-linux-gnu-gcc", "elf", "x86_64/x86_64-defs.m4", 64),
}
_DEBIAN = (
    "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
    "http://deb.debian.org/debian bookworm main non-free\n"
)


def lengths(recipe):
    return _LENGTHS[recipe.package]


def source(name):
    """The tree of one of Debian's source packages."""
    if not list(SOURCES.glob(f"{name}-*/")):
        (SOURCES / "lists/partial").mkdir(parents=True, exist_ok=True)
        (SOURCES / "sources.list").write_text(_DEBIAN)
        apt = ["apt-get", "-qq", f"-oDir::Etc::sourcelist={SOURCES}/sources.list"]
        apt += ["-oDir::Etc::sourceparts=-", f"-oDir::State::lists={SOURCES}/lists"]
        apt += [f"-oDir::Cache={SOURCES}", "-oAPT::Sandbox::User="]
        run([*apt, "update"], SOURCES)
        run([*apt, "source", "--download-only", "--tar-only", name], SOURCES)
        run(["tar", "xf", next(SOURCES.glob(f"{name}_*.orig.tar.?z"))], SOURCES)
    return next(SOURCES.glob(f"{name}-*/"))


def build(recipe, folder):
    """The path of a static program that runs the recipe."""
    (folder / "mpn").mkdir(parents=True, exist_ok=True)
    tree = source(recipe.package)
    prepare = {"gmp": _from_m4, "openssl": _from_perl, "dav1d": _from_dav1d}[recipe.package]
    files = [prepare(recipe, tree, path, folder) for path in recipe.sources]
    (folder / "recipe.h").write_text(_header(recipe))
    # Some files hold other functions too, which call what is not linked here.
    link = ["-static", "-Wl,--unresolved-symbols=ignore-all,-z,noexecstack", "-o", "routine"]
    includes = [f"-I{tree}/crypto", f"-I{tree}/include", f"-I{tree}", "-I."]
    driver = Path(__file__).with_name("driver.c")
    compiler = _TARGETS[recipe.isa][0].split()
    run([*compiler, "-O2", *recipe.flags, *includes, driver, *files, *link], folder)
    return folder / "routine"


def _from_m4(recipe, gmp, path, folder):
    _, _, definitions, bits = _TARGETS[recipe.isa]
    file = folder / "routine.s"
    (folder / "config.m4").write_text(_gmp_config(gmp, definitions, bits, recipe.isa))
    file.write_text(run(["m4", *recipe.flags, gmp / path], folder / "mpn"))
    return file


def _from_perl(recipe, openssl, path, folder):
    # One generator writes SHA-256 or SHA-512, as its output is named.
    stem = Path(path).stem
    file = folder / f"{stem if 'sha512' in recipe.call else stem.replace('512', '256')}.S"
    run(
        ["env", "CC=gcc", "perl", openssl / path, *_TARGETS[recipe.isa][1].split(), file.name],
        folder,
    )
    text = re.sub(r"(?m)^\.comm\s+OPENSSL_.*", "", file.read_text())
    file.write_text(re.sub(recipe.without, "", text) if recipe.without else text)
    return file


def _from_dav1d(recipe, dav1d, path, folder):
    (folder / "config.h").write_text("#define ARCH_AARCH64 1\n")
    return dav1d / path


def library(isa, name, path):
    source = Path(__file__).parent / name
    flags = ["-O2", "-shared", "-fPIC", "-nostdlib"]
    run([*_TARGETS[isa][0].split(), *flags, source, "-o", path], path.parent)


def _header(recipe):
    code = f"{recipe.setup}; {recipe.call}"
    functions = set(re.findall(r"\w*_\w+(?=[(}])", code))
    short, long = lengths(recipe)
    macros = {"SETUP": recipe.setup, "CALL": recipe.call, "SHORT": short, "LONG": long}
    macros |= {"CAPABILITIES": ", ".join(map(str, recipe.capabilities)), "REPEATS": REPEATS}
    lines = [f"long {function}();" for function in sorted(functions)]
    return "\n".join([*lines, *(f"#define {name} {text}" for name, text in macros.items()), ""])


def _gmp_config(gmp, definitions, bits, isa):
    """What GMP's configure would find of an ELF assembler."""
    is_arm = isa in ("arm", "aarch64")
    found = {
        "CONFIG_TOP_SRCDIR": gmp,
        "WANT_ASSERT": 0,
        "WANT_PROFILING": "`no'",
        "TEXT": ".text",
        "DATA": ".data",
        "RODATA": ".section .rodata",
        "GLOBL": ".globl",
        "GLOBL_ATTR": "",
        "GSYM_PREFIX": "",
        "LSYM_PREFIX": ".L",
        "LABEL_SUFFIX": ":",
        "TYPE": f".type $1,{'%' if is_arm else '@'}$2",
        "SIZE": ".size $1,$2",
        "W32": ".long",
        "ALIGN_LOGARITHMIC": "yes" if is_arm else "no",
        "ALIGN_FILL_0x90": "no" if is_arm else "yes",
        "HAVE_COFF_TYPE": "no",
        "SIZEOF_UNSIGNED": 4,
        "GMP_LIMB_BITS": bits,
        "GMP_NUMB_BITS": bits,
        "GMP_NAIL_BITS": 0,
    }
    lines = [f"define(`{name}',`{value}')" for name, value in found.items()]
    lines += [f"include(`{gmp}/mpn/asm-defs.m4')", f"include_mpn(`{definitions}')"]
    return "ifdef(`CONFIGURED',,`define(`CONFIGURED')\n" + "\n".join(lines) + "')\n"


def run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed in {folder}:\n{done.stderr[-2000:]}")
    return done.stdout
