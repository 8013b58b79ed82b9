"""The heap, strict mode and findings of a run that is still going."""

import subprocess
import time

from support import BLOCKWATT, build

import blockwatt
from blockwatt.errors import BlockwattError

GUEST = """
#include <stdlib.h>
#include <unistd.h>
void *volatile latest;
int main(void)
{
    char byte;
    for (int i = 0; i < 500; i++)
        latest = malloc(1000);
    unlink("absent");
    return read(0, &byte, 1);
}
"""


def once(question):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        try:
            if answer := question():
                return answer
        except BlockwattError:
            pass
        time.sleep(0.1)
    raise AssertionError("it never came about")


def test_blocks_are_no_leak_until_the_process_has_exited(tmp_path):
    path, program = tmp_path / "run.duckdb", build(GUEST, "arm")
    command = [*BLOCKWATT, "record", "-q", "-o", path, "--heap", "--strict=all", "--", program]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, cwd=tmp_path) as recorder,
        once(lambda: blockwatt.open(path)) as run,
    ):
        (violation,) = once(lambda: run.report("violation").rows)
        site = run.report("heap").rows[0]
        early = [row["rule"] for row in run.findings().rows]
        recorder.communicate()

        assert (violation["name"], violation["target"]) == ("main", "absent")
        assert (site["function"], site["left_bytes"]) == ("main", 500_000)
        assert "leak" not in early
        assert "leak" in [row["rule"] for row in run.findings().rows]
