"""The heap, strict mode and findings of a run that is still going."""

import contextlib
import subprocess
import time

from support import BLOCKWATT, build

import blockwatt
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.base.errors import BlockwattError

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
# The second caller's calls run in blocks that are known already, but in new contexts.
TWO_CALLERS = """
#include <stdlib.h>
#include <unistd.h>
void *volatile latest;
__attribute__((noipa)) void *xmalloc(size_t size) { return latest = malloc(size); }
__attribute__((noipa)) int first(void) { return !xmalloc(1000) + unlink("first"); }
__attribute__((noipa)) int second(void) { return !xmalloc(2000) + unlink("second"); }
int main(void)
{
    char byte;
    first();
    read(0, &byte, 1);
    second();
    return read(0, &byte, 1);
}
"""
TIDY_CHILD = """
#include <stdlib.h>
#include <unistd.h>
void *volatile held[500];
int main(void)
{
    char byte;
    int done[2];
    pipe(done);
    if (fork()) {
        close(done[1]);
        return read(done[0], &byte, 1) + read(0, &byte, 1);
    }
    for (int i = 0; i < 500; i++)
        held[i] = malloc(1000);
    read(0, &byte, 1);
    for (int i = 0; i < 500; i++)
        free(held[i]);
    return 0;
}
"""


@contextlib.contextmanager
def recording(folder, source):
    """The guest ends when its input is closed."""
    path, program = folder / "run.duckdb", build(source, "arm")
    command = [*BLOCKWATT, "record", "-q", "-o", path, "--heap", "--strict=all", "--", program]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=folder) as recorder:
        yield recorder, path


def send_byte(recorder):
    recorder.stdin.write(b"x")
    recorder.stdin.flush()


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
    with recording(tmp_path, GUEST) as (recorder, path), once(lambda: blockwatt.open(path)) as run:
        (violation,) = once(lambda: run.report("violation").rows)
        site = run.report("heap").rows[0]
        early = [row["rule"] for row in run.findings().rows]
        recorder.communicate()

        assert (violation["name"], violation["target"]) == ("main", "absent")
        assert (site["function"], site["left_bytes"]) == ("main", 500_000)
        assert "leak" not in early
        assert "leak" in [row["rule"] for row in run.findings().rows]


def test_rows_ahead_of_a_viewer_wait_for_their_stacks(tmp_path):
    with recording(tmp_path, TWO_CALLERS) as (recorder, path), once(lambda: Viewer(path)) as viewer:

        def callers():
            return (
                {row["name"] for row in viewer.report("violation").rows},
                {row["function"] for row in viewer.report("heap").rows if row["bytes"] >= 1000},
            )

        def refreshed_callers():
            viewer.refresh(sparing=False)
            return callers()

        once(lambda: "first" in refreshed_callers()[0])
        send_byte(recorder)
        once(lambda: viewer.sql("SELECT 1 FROM violations WHERE target = 'second'").rows)
        # A new device drops what was worked out before, and fetches no counts.
        stale = viewer.report("heap", frequency="123 MHz").rows
        large = [(row["function"], row["bytes"]) for row in stale if row["bytes"] >= 1000]

        assert large == [("first", 1000)]
        assert callers() == ({"first"}, {"first"})
        assert refreshed_callers() == ({"first", "second"}, {"first", "second"})


def test_a_process_has_not_exited_before_its_last_frees_are_in(tmp_path):
    left = "SELECT sum(left_bytes) AS bytes FROM allocations WHERE function = 'main'"
    left_at_exit = f"SELECT ({left}) AS bytes FROM processes WHERE state = 'exited'"
    with (
        recording(tmp_path, TIDY_CHILD) as (recorder, path),
        once(lambda: blockwatt.open(path)) as run,
    ):
        once(lambda: run.sql(left) == [{"bytes": 500_000}])
        send_byte(recorder)

        assert once(lambda: run.sql(left_at_exit)) == [{"bytes": 0}]
