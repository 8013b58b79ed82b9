"""Builds each routine from Debian's source packages, which it downloads."""

import re
import subprocess
from pathlib import Path

REPEATS = 200
#: The two lengths, in limbs and in bytes.
LIMBS, BYTES = (96, 480), (1536, 6144)

_TARGETS = {
    "arm": ("arm-linux-gnueabihf-gcc -marm -mfpu=neon", "linux32", "arm/arm-defs.m4", 32),
    "aarch64": ("aarch64-linux-gnu-gcc", "linux64", "arm64/arm64-defs.m4", 64),
    "i386": ("i686-linux-gnu-gcc", "elf -DOPENSSL_IA32_SSE2", "x86/x86-defs.m4", 32),
    "x86_64": ("x86_64-linux-gnu-gcc", "elf", "x86_64/x86_64-defs.m4", 64),
}
_DEBIAN = (
    "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
    "http://deb.debian.org/debian bookworm main\n"
)


def lengths(recipe):
    return LIMBS if recipe.sources[0].startswith("mpn/") else BYTES


def fetch(folder):
    """The source trees of OpenSSL and GMP."""
    if not list(folder.glob("gmp-*/mpn")):
        (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
        (folder / "sources.list").write_text(_DEBIAN)
        apt = ["apt-get", "-qq", f"-oDir::Etc::sourcelist={folder}/sources.list"]
        apt += ["-oDir::Etc::sourceparts=-", f"-oDir::State::lists={folder}/lists"]
        apt += [f"-oDir::Cache={folder}", "-oAPT::Sandbox::User="]
        _run([*apt, "update"], folder)
        _run([*apt, "source", "--download-only", "openssl", "gmp"], folder)
        for archive in sorted(folder.glob("*.orig.tar.?z"), reverse=True):
            _run(["tar", "xf", archive], folder)
    return next(folder.glob("openssl-*/")), next(folder.glob("gmp-*/"))


def build(recipe, openssl, gmp, folder):
    """The path of a static program that runs the recipe."""
    compiler, flavour, definitions, bits = _TARGETS[recipe.isa]
    (folder / "mpn").mkdir(parents=True, exist_ok=True)
    files = []
    for source in recipe.sources:
        if source.startswith("mpn/"):
            file = folder / "routine.s"
            (folder / "config.m4").write_text(_gmp_config(gmp, definitions, bits, recipe.isa))
            file.write_text(_run(["m4", *recipe.flags, gmp / source], folder / "mpn"))
        else:
            # One generator writes SHA-256 or SHA-512, as its output is named.
            file = folder / f"{Path(source).stem.replace('512', '256')}.S"
            _run(["env", "CC=gcc", "perl", openssl / source, *flavour.split(), file.name], folder)
            text = re.sub(r"(?m)^\.comm\s+OPENSSL_.*", "", file.read_text())
            file.write_text(re.sub(recipe.without, "", text) if recipe.without else text)
        files.append(file)
    (folder / "recipe.h").write_text(_header(recipe))
    # Some files hold other functions too, which call what is not linked here.
    link = ["-static", "-Wl,--unresolved-symbols=ignore-all,-z,noexecstack", "-o", "routine"]
    includes = [f"-I{openssl}/crypto", f"-I{openssl}/include", "-I."]
    driver = Path(__file__).with_name("driver.c")
    _run([*compiler.split(), "-O2", *recipe.flags, *includes, driver, *files, *link], folder)
    return folder / "routine"


def library(isa, name, path):
    source = Path(__file__).with_name(name)
    flags = ["-O2", "-shared", "-fPIC", "-nostdlib"]
    _run([*_TARGETS[isa][0].split(), *flags, source, "-o", path], path.parent)


def _header(recipe):
    code = f"{recipe.setup}; {recipe.call}"
    functions = set(re.findall(r"\w*_\w+(?=[(}])", code))
    first, second, *_ = (*recipe.capabilities, 0)
    short, long = lengths(recipe)
    macros = {"SETUP": recipe.setup, "CALL": recipe.call, "SHORT": short, "LONG": long}
    macros |= {"CAPABILITY_0": first, "CAPABILITY_1": second, "REPEATS": REPEATS}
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


def _run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed in {folder}:\n{done.stderr[-2000:]}")
    return done.stdout
