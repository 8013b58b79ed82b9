"""Symbols and lines that are kept apart from the image, and lines against objdump."""

import lzma
import os
import random
import re
import shutil
import subprocess

import numpy as np
import pytest
from support import ISAS, TOOLS, build, tool
from support.images import read_image

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.protocol import Image
from blockwatt.engine.store.write.images import ImageTable
from blockwatt.engine.symbols.dwarf.table import LineTable
from blockwatt.engine.symbols.elf import ElfFile
from blockwatt.engine.symbols.excerpt import excerpt_of
from blockwatt.engine.symbols.search import Search, check_folders

SOURCE = """
#include <stdlib.h>
#include <ctype.h>
static __attribute__((noinline)) int hidden(const char *text) {
    int sum = 0;
    for (; *text; text++)
        sum += toupper(*text) * FACTOR;
    return sum;
}
int dropped(const char *text) {
#define TEN(x) x x x x x x x x x x
    TEN(TEN(TEN(rand();)))
    return hidden(text);
}
#line 70000 "far/away.c"
int main(int argc, char **argv) {
    if (argc > 5)
        abort();
    return hidden(argv[0]) + atoi(argv[1]);
}
"""


def guest(*flags, isa="arm", factor=3):
    gc = ("-ffunction-sections", "-Wl,--gc-sections")
    return build(SOURCE, isa, ("-O2", "-g", f"-DFACTOR={factor}", *gc, *flags))


def binutils(name, *arguments, isa="arm"):
    program = tool(TOOLS[isa].gcc.removesuffix("gcc") + name)
    return subprocess.check_output([program, *arguments], text=True)


def names(path, sysroot=None, folders=()):
    image = read_image(str(path), "/usr/bin/guest", Search(sysroot, map(str, folders)))
    return {symbol.name for n in range(0, 4096, 4) if (symbol := image.symbols.find(n))}, image


def split(whole, folder, debug, *, link=False):
    """A stripped copy in `folder`, whose symbols are in the file `debug`."""
    for place in (folder, debug.parent):
        place.mkdir(parents=True, exist_ok=True)
    binutils("objcopy", "--only-keep-debug", whole, debug)
    binutils("objcopy", "-S", *[f"--add-gnu-debuglink={debug}"] * link, whole, folder / "guest")
    return folder / "guest"


def test_a_build_id_leads_to_the_sysroots_debug_folder(tmp_path):
    build_id = read_image(str(guest())).build.build_id
    debug = tmp_path / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    stripped = split(guest(), tmp_path / "usr/bin", debug)
    assert "hidden" not in names(stripped)[0]
    assert names(stripped, str(tmp_path))[0] == names(guest())[0] > {"hidden", "abort@plt"}


@pytest.mark.parametrize("place", ["usr/bin", "usr/bin/.debug", "usr/lib/debug/usr/bin"])
def test_a_debug_link_is_followed_while_its_checksum_holds(tmp_path, place):
    debug = tmp_path / place / "symbols.dbg"
    stripped = split(guest("-Wl,--build-id=none"), tmp_path / "usr/bin", debug, link=True)
    assert "hidden" in names(stripped, str(tmp_path))[0]
    binutils("objcopy", "--only-keep-debug", guest("-Wl,--build-id=none", factor=5), debug)
    assert "hidden" not in names(stripped, str(tmp_path))[0]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("place", ["guest", "usr/bin/guest"])
def test_a_folder_gives_an_unstripped_copy_but_not_another_build(tmp_path, build_id, place):
    flag, copy = f"-Wl,--build-id={build_id}", tmp_path / "symbols" / place
    stripped = split(guest(flag), tmp_path, copy)
    shutil.copy(guest(flag), copy)
    found, image = names(stripped, folders=[tmp_path / "symbols"])
    assert "hidden" in found
    assert image.refusal is None
    shutil.copy(guest(flag, factor=5), copy)
    found, image = names(stripped, folders=[tmp_path / "symbols"])
    assert "hidden" not in found
    assert image.refusal.startswith(f"{copy} is of another build")


def test_in_a_folder_a_file_of_any_name_is_found_by_its_build_id(tmp_path):
    stripped = split(guest(), tmp_path / "bin", tmp_path / "any name")
    os.mkfifo(tmp_path / "guest.debug")
    shutil.copy(guest(factor=5), tmp_path / "guest")
    found, image = names(stripped, folders=[tmp_path])
    assert "hidden" in found
    assert image.refusal is None


def test_mini_debug_info_names_a_stripped_image(tmp_path):
    stripped = split(guest(), tmp_path, tmp_path / "mini")
    (tmp_path / "mini.xz").write_bytes(lzma.compress((tmp_path / "mini").read_bytes()))
    binutils("objcopy", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz", stripped)
    assert names(stripped)[0] == names(guest())[0]


def test_only_a_folder_is_taken(tmp_path):
    for path, why in [(guest(), "name its folder"), (tmp_path / "none", "no folder"), ("", "no")]:
        with pytest.raises(BlockwattError, match=why):
            check_folders([path])


def our_lines(path, addresses):
    with open(path, "rb") as file:
        table = LineTable(ElfFile(file))
    file, line = table.find(np.array(addresses))
    return [f"{table.files[f]}:{n}" if n else None for f, n in zip(file, line, strict=True)], table


def instructions(path, isa):
    listing = binutils("objdump", "-d", "-j", ".text", path, isa=isa)
    return [int(address, 16) for address in re.findall(r"^ +(\w+):\t", listing, re.MULTILINE)]


FORMS = [(isa, "-gdwarf-5", ()) for isa in ISAS] + [("arm", f"-gdwarf-{n}", ()) for n in (2, 3, 4)]
FORMS += [("x86_64", "-gdwarf64", ()), ("x86_64", "-gsplit-dwarf", ())]
FORMS += [("i386", "-g", (f"--compress-debug-sections={m}",)) for m in ("zlib", "zlib-gnu", "zstd")]
FORMS += [("aarch64", f"-gdwarf-{n}", ("-R", ".debug_aranges")) for n in (4, 5)]


@pytest.mark.parametrize(("isa", "flag", "change"), FORMS)
def test_lines_agree_with_objdump(isa, flag, change, tmp_path):
    path = guest(flag, isa=isa)
    binutils("objcopy", *change, path, tmp_path / "changed", isa=isa)
    addresses = instructions(path, isa)
    # The last row at or before an address holds, in sequences other than the dropped one at 0.
    listing = binutils("objdump", "--dwarf=decodedline", "--wide", path, isa=isa)
    rows = re.findall(r"^(\S+) +(\d+|-) +(0x\w+|0)\b", listing, re.MULTILINE)
    expected, sequence = dict.fromkeys(addresses), []
    for file, line, address in rows:
        sequence.append((int(address, 16), f"{os.path.basename(file)}:{line}"))
        if line == "-":
            start, end = sequence[0][0], sequence[-1][0]
            for at in (at for at in addresses if 0x100 < start <= at < end):
                expected[at] = [place for begin, place in sequence if begin <= at][-1]
            sequence = []
    ours, table = our_lines(tmp_path / "changed", addresses)
    assert [place and os.path.basename(place) for place in ours] == list(expected.values())
    folder = path.parent.resolve()
    assert {f"{folder}/guest.c:7", f"{folder}/far/away.c:70001"} <= set(ours)
    assert not table.damaged


def test_damaged_lines_give_what_they_can_and_never_fail(tmp_path):
    path = guest(isa="aarch64")
    sound, addresses, chance = path.read_bytes(), instructions(path, "aarch64"), random.Random(5)
    with open(path, "rb") as file:
        sections = [s for s in ElfFile(file).sections if s.name.startswith(".debug")]
    outcomes = set()
    for section in sections * 3:
        data = bytearray(sound)
        for _ in range(4):
            data[section.offset + chance.randrange(min(section.size, 200))] = chance.randrange(256)
        (tmp_path / "elf").write_bytes(data)
        table = our_lines(tmp_path / "elf", addresses)[1]
        table.find_sites(np.array(addresses))
        outcomes.add(table.damaged)
    assert outcomes == {False, True}


def test_a_recording_goes_on_without_a_file_of_another_build(tmp_path):
    stripped = split(guest(), tmp_path / "bin", tmp_path / "bin/unused")
    shutil.copy(guest(factor=5), tmp_path / "guest")
    with open(stripped, "rb") as file:
        image = Image(0, "/bin/guest", str(stripped), excerpt_of(file))
    note = ImageTable(None, [str(tmp_path)]).add(image)
    assert note.text.startswith(f"Refused as symbols: {tmp_path}/guest is of another build")
