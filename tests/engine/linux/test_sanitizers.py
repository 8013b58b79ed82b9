"""Programs built with a sanitizer run to their end, and report what they report natively."""

import platform
import subprocess
from pathlib import Path

import pytest
from support import build
from support.alone import emulate

SOURCE = Path(__file__).parent / "subjects/sanitized.c"
#: Naming the functions takes most of a report's time.
OPTIONS = {f"{tool}SAN_OPTIONS": "symbolize=0" for tool in "ALT"}
#: The sanitizer, the mistake, the status and the report. The other thread's block is no leak.
CLEAN = "address", "none", 0, ""
LEAK = "address", "leak", 1, "616 byte(s) leaked in 8 allocation(s)"
LEAK_ALONE = "leak", "leak", 23, "616 byte(s) leaked in 8 allocation(s)"
OVERRUN = "address", "overrun", 1, "heap-buffer-overflow"
OVERFLOW = "undefined", "overflow", 0, "signed integer overflow"
RACE = "thread", "race", 66, "data race"


def sanitized(isa, sanitizer):
    return build(SOURCE, isa, (f"-fsanitize={sanitizer}",))


@pytest.mark.parametrize("case", [CLEAN, LEAK, LEAK_ALONE, OVERRUN, OVERFLOW])
def test_the_expected_reports_are_the_native_ones(case):
    sanitizer, mistake, status, report = case
    # Older sanitizers cannot start under the wider randomization of newer kernels.
    argv = ["setarch", "-R", sanitized(platform.machine(), sanitizer), mistake]
    result = subprocess.run(argv, env=OPTIONS, capture_output=True, text=True, check=False)
    assert (result.returncode, report in result.stderr) == (status, True), result.stderr


# On AArch64 the search for leaks runs 13 billion instructions, natively too.
@pytest.mark.parametrize(
    ("isa", "case"),
    [
        *(("x86_64", case) for case in (CLEAN, LEAK, LEAK_ALONE, RACE)),
        *(("aarch64", case) for case in (OVERRUN, OVERFLOW, RACE)),
        ("arm", LEAK),
        ("i386", LEAK),
    ],
)
def test_a_sanitizer_reports_the_mistake(isa, case):
    sanitizer, mistake, status, report = case
    run = emulate([sanitized(isa, sanitizer), mistake], env=OPTIONS)
    assert (run.status, run.notes) == (status, []), run.explain()
    assert report in run.stderr.decode() if report else (run.stdout, run.stderr) == (b"end\n", b"")
