"""Recording under a batch scheduler's limits on address space."""

import resource

import pytest
from support import build
from support.cli import blockwatt, blockwatt_json

#: Touches a number of MiB, and prints how many pages that was.
TOUCH = r"""
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv)
{
    size_t bytes = (size_t)atoi(argv[1]) << 20, pages = 0;
    volatile char *memory = malloc(bytes);
    for (size_t at = 0; at < bytes; at += 4096)
        pages += ++memory[at];
    printf("%zu\n", pages);
}
"""


def limited(path, kind, kib, isa, mib):
    def limit():
        resource.setrlimit(kind, (kib << 10, kib << 10))

    program = build(TOUCH, isa)
    return blockwatt("record", "-o", path, "--", program, mib, preexec_fn=limit)


@pytest.mark.parametrize(
    ("kind", "kib", "isa"),
    [
        (resource.RLIMIT_AS, 8_000_000, "x86_64"),
        (resource.RLIMIT_DATA, 8_000_000, "aarch64"),
        (resource.RLIMIT_AS, 1_000_000, "arm"),
    ],
)
def test_a_guest_that_fits_runs(path, kind, kib, isa):
    result = limited(path, kind, kib, isa, 100)
    assert (result.returncode, result.stdout) == (0, b"%d\n" % (100 * 256)), result.stderr


def test_a_guest_that_does_not_fit_is_saved_with_the_cause(path):
    result = limited(path, resource.RLIMIT_AS, 1_000_000, "aarch64", 1000)
    assert b"that `ulimit -v` leaves them" in result.stderr
    assert blockwatt_json("sql", path, "SELECT state FROM run")["rows"] == [{"state": "limit"}]


def test_too_little_is_refused_at_once(path):
    result = limited(path, resource.RLIMIT_AS, 300_000, "aarch64", 1)
    assert (result.returncode, path.exists()) == (125, False)
    assert b"`ulimit -v` allows 292 MiB" in result.stderr
