"""Finding and loading programs, and refusing in one line what cannot be loaded."""

import struct

import pytest
from support import ISAS, build, busybox_root, debian_root, tool
from support.alone import emulate
from support.compile import run_tool
from support.isas import TOOLS

from blockwatt.base.errors import BlockwattError
from blockwatt.engine import protocol
from blockwatt.engine.linux.program import identify
from blockwatt.engine.options import GuestOptions

PLUGIN = """
static __thread int step = 3;
int triple(int n) { volatile int sum = 0; while (n--) sum += step; return sum; }
"""
HOST = r"""
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **arguments) {
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(arguments[1], RTLD_NOW);
        printf("%d\n", ((int (*)(int))dlsym(library, "triple"))(500));
        dlclose(library);
    }
}
"""


def refusal(*argv, sysroot=None):
    with pytest.raises(BlockwattError) as refused:
        identify(GuestOptions(tuple(map(str, argv)), sysroot and str(sysroot)))
    assert "\n" not in str(refused.value)
    return str(refused.value)


@pytest.mark.parametrize("isa", ISAS)
def test_dlopen_with_the_toolchains_libraries_found_unasked(isa):
    library = build(PLUGIN, isa, ["-O1", "-shared", "-fPIC"], name="libplugin.so")
    run = emulate([build(HOST, isa, ["-O2", "-fPIE", "-pie"]), library])
    assert (run.stdout, run.status) == (b"1500\n1500\n", 0), run.explain()
    (image,) = [image for image in run.of(protocol.Image) if image.name.endswith(library.name)]
    nm = tool(TOOLS[isa].gcc.replace("gcc", "nm"))
    (line,) = [line for line in run_tool([nm, "-S", library]).splitlines() if "triple" in line]
    start, size = (int(word, 16) & ~1 for word in line.split()[:2])
    counts = run.counts
    hottest = max(
        (block for block in run.blocks if block.image_id == image.image_id),
        key=lambda block: counts[100, block.block_id],
    )
    assert start <= hottest.offset < start + size


def test_a_script_runs_its_interpreter_from_the_sysroot(tmp_path):
    script = tmp_path / "script"
    script.write_text('#!/bin/sh -e\necho "$1" "$(uname -m)" $$; date -u +%F\n')
    run = emulate([script, "given"], sysroot=debian_root("arm"))
    assert run.stdout == b"given armv7l 100\n2030-01-01\n", run.explain()


def test_a_sysroot_never_falls_back_on_the_hosts_programs():
    assert "not found on the guest's PATH" in refusal("env", sysroot=busybox_root("arm"))


def test_a_missing_loader_says_how_to_get_one():
    message = refusal(build(HOST, "arm", ["-O2", "-fPIE", "-pie"]), sysroot=busybox_root("arm"))
    assert "needs the loader /lib/ld-linux-armhf.so.3" in message
    assert "blockwatt sysroot arm DIR libc6" in message


def changed(data, offset, new):
    return data[:offset] + new + data[offset + len(new) :]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: b"int main;", "is not an ELF program"),
        (lambda data: data[:30], "is truncated"),
        (lambda data: data[:5000], "is truncated"),
        (lambda data: changed(data, 18, struct.pack("<H", 243)), "built for 64-bit RISC-V"),
        (lambda data: changed(data, 16, b"\1"), "object file that is not linked"),
        (lambda data: changed(data, 54, b"\1"), "no usable program headers"),
        (lambda data: b"#!/bin/sh\r\n", "Windows line endings"),
        (lambda data: b"#!/no/such\n", "/no/such, the interpreter of"),
    ],
)
def test_a_bad_program_is_refused_by_its_cause(spoil, cause, tmp_path):
    path = tmp_path / "program"
    path.write_bytes(spoil((busybox_root("aarch64") / "bin/busybox").read_bytes()))
    assert cause in refusal(path)
