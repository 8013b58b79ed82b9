"""The lengths of a guest's path, arguments and environment do not move its memory."""

import shutil
from pathlib import Path

import pytest
from support import ISAS, build, qemu, record
from support.sweep import mostly_swept

GUEST = Path(__file__).with_name("guests") / "placed.c"
#: The lengths of a folder's name, of a variable and of a last argument.
LENGTHS = [(1, 0, 1), (12, 0, 1), (1, 9, 1), (200, 70_000, 5000)]
OWN = """
    SELECT file_offset, count FROM blocks WHERE symbol IN ('main', 'own_walk') ORDER BY ALL"""


BUILDS = [*((isa, "-static") for isa in ISAS), ("arm", "-pie")]


@pytest.mark.parametrize(
    ("isa", "linking"), mostly_swept(BUILDS, ("x86_64", "-static"), ("arm", "-pie"))
)
def test_no_length_changes_an_address_or_a_count(isa, linking, tmp_path):
    seen = []
    for number, (folder, variable, argument) in enumerate(LENGTHS):
        (place := tmp_path / str(number) / ("p" * folder)).mkdir(parents=True)
        program = shutil.copy(build(GUEST, isa, ("-O2", linking)), place)
        env = {"UNUSED": "v" * variable} if variable else {}
        argv = [program, "first", "a" * argument]
        run = record(place / "run.duckdb", argv, "--no-calls", "--cache=off", env=env)
        addresses, words = run.stdout.decode().splitlines()
        assert words == f"{program} {program} {argv[-1]} {int(bool(env))}"
        seen.append((addresses, run.sql(OWN)))
    assert sum(row["count"] for row in seen[0][1]) > 1000
    assert seen == [seen[0]] * len(LENGTHS)


def test_the_stack_keeps_its_whole_size_beside_the_longest_arguments(tmp_path):
    source = r"""
        #define _GNU_SOURCE
        #include <pthread.h>
        #include <stdio.h>
        #include <string.h>
        #include <unistd.h>
        int main(int argc, char **argv) {
            static char word[100000], *words[21] = {"again"};
            memset(word, 'w', sizeof word - 1);
            for (int i = 1; i < 20; i++) words[i] = word;
            if (argc == 1) execv(argv[0], words);
            pthread_attr_t attributes;
            size_t size;
            pthread_getattr_np(pthread_self(), &attributes);
            pthread_attr_getstacksize(&attributes, &size);
            volatile char deep[8000 << 10];
            deep[0] = 1;
            printf("%d %d %zu", argc, !strcmp(argv[19], word), size >> 10);
        }"""
    run = record(tmp_path / "run.duckdb", [build(source, "aarch64", ("-O1", "-static"))])
    assert (run.status, run.stdout) == (0, b"20 1 8192")


def test_a_static_program_still_finds_what_lies_beside_it(tmp_path):
    source = r"""
        #include <dlfcn.h>
        int main(void) {
            void *library = dlopen("$ORIGIN/libf.so", RTLD_NOW);
            return library ? ((int (*)(void))dlsym(library, "f"))() : 1;
        }"""
    library = build("int f(void) { return 7; }", "aarch64", ("-shared", "-nostdlib"))
    shutil.copy(library, tmp_path / "libf.so")
    program = shutil.copy(build(source, "aarch64"), tmp_path)
    assert (
        record(tmp_path / "run.duckdb", [program]).status
        == qemu("aarch64", [program]).returncode
        == 7
    )
