"""Names of the linker's stubs and of C++ and Rust functions, against binutils and LLVM."""

import re
import subprocess

import pytest
from support import ISAS, TOOLS, build, tool
from support.images import read_image

from blockwatt.engine.symbols.demangle import demangle

PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int (*volatile taken)(const char *);
int main(int argc, char **argv) {
    taken = atoi;
    puts(argv[0]);
    return atoi(argv[1]) + strlen(argv[2]) + strcmp(argv[0], argv[1]);
}
"""
LINKS = [(isa, flags) for isa in ISAS for flags in ("-pie -fPIE", "-no-pie -fno-pie")]
LINKS += [(isa, "-fcf-protection -Wl,-z,ibtplt") for isa in ("i386", "x86_64")]
LINKS += [("aarch64", "-no-pie -Wl,-z,force-bti"), ("arm", "-Wl,--long-plt")]
LINKS += [("mipsel", "-no-pie -fno-pie -mplt -mno-shared")]


def objdump(isa, *arguments):
    program = tool(TOOLS[isa].gcc.removesuffix("gcc") + "objdump")
    return subprocess.check_output([program, *arguments], text=True)


@pytest.mark.parametrize(("isa", "flags"), LINKS)
def test_stubs_are_named_as_objdump_names_them(isa, flags):
    path = build(PROGRAM, isa, ("-O0", *flags.split()))
    symbols, listing = read_image(str(path)).symbols, objdump(isa, "-dF", path)
    stubs = re.findall(r"^\w+ <(\w+@plt)> \(File Offset: (\w+)\):", listing, re.MULTILINE)
    expected = {name: int(offset, 16) for name, offset in stubs}
    if isa == "mipsel" and not stubs:
        # Such a stub's address is the value of its undefined symbol.
        bias = read_image(str(path)).build.segments[0].address
        values = re.findall(r"^(\w+) .*\*UND\*.* (\w+)$", objdump(isa, "-T", path), re.MULTILINE)
        expected = {f"{name}@plt": int(at, 16) - bias for at, name in values if int(at, 16)}
    assert "puts@plt" in expected
    for name, offset in expected.items():
        assert symbols.find(offset)[:2] == symbols.find(offset + 5)[:2] == (name, offset)


@pytest.mark.parametrize("isa", ["arm", "aarch64", "i386", "x86_64"])
def test_the_stub_of_an_indirect_function_is_named_after_it(isa):
    source = """
    static int chosen(void) { return 1; }
    static void *which_of_them(void) { return chosen; }
    int pick(void) __attribute__((ifunc("which_of_them")));
    int _start(void) { return pick() + 1; }
    """
    path = build(source, isa, ("-O1", "-static", "-nostdlib", "-fno-pie"))
    symbols = read_image(str(path)).symbols
    names = {symbol.name for n in range(8192) if (symbol := symbols.find(n))}
    assert "pick@plt" in names


@pytest.mark.parametrize(
    "name",
    [
        "_ZNK3geo6Circle4areaEv",
        "_ZN3geoplERKNS_3VecIdEES3_",
        "_ZN4core3ptr42drop_in_place$LT$alloc..string..String$GT$17h0123456789abcdefE",
        "_ZN60_$LT$alloc..string..String$u20$as$u20$core..fmt..Display$GT$3fmt17h0a1b2c3d4e5f6789E",
        "_ZN3std2rt10lang_start28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE.llvm.77",
        "_RNvNtCs1234_7mycrate5inner4work",
        "_Znot_mangled",
        "i",
        "main.(*T).run",
    ],
)
def test_names_are_demangled_as_by_binutils(name):
    theirs = subprocess.check_output([tool("c++filt"), "--no-verbose", name], text=True)
    assert demangle(name) == theirs.strip()


def test_a_name_that_would_double_sixty_times_stays_mangled():
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    earlier = [f"S{digits[n // 36].strip('0')}{digits[n % 36]}_" for n in range(60)]
    name = "_Z1f1AIiiE" + "".join(f"S_I{last}{last}E" for last in earlier)
    assert demangle(name) == name
    assert demangle(name[: name.index("S_IS2_")]).count("int") == 2 + 4 + 8
