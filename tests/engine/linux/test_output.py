"""What a run keeps of the guests' output."""

import os
import pty
import subprocess

import pytest
from support import BLOCKWATT, Recorded, build, record

from blockwatt.engine.counting.journal import Journal

FLOOD = r"""
#include <unistd.h>
static char data[3 << 20];
int main(void) { return write(2, "warning\n", 8) < 0 || write(1, data, sizeof data) < 0; }
"""
PIECES = r"""
#include <stdlib.h>
#include <unistd.h>
static char data[10 << 20];
int main(int argc, char **argv) {
    for (int at = 0; at < sizeof data; at += 4099) data[at] = at;
    for (int at = 0, n; at < sizeof data; at += n)
        if ((n = write(1, data + at, atoi(argv[1]))) < 0) return 1;
}
"""
MIB = 1 << 20


def test_a_flood_of_redirected_output_leaves_the_terminals_in_the_run(tmp_path):
    path = tmp_path / "run.duckdb"
    ours, theirs = pty.openpty()
    with open(tmp_path / "out", "w") as out:
        command = [*BLOCKWATT, "record", "-q", "-o", path, "--", build(FLOOD, "arm")]
        subprocess.run(command, stdout=out, stderr=theirs, check=True)
    os.close(ours), os.close(theirs)
    assert (tmp_path / "out").stat().st_size == 3 * MIB
    stored = Recorded(path, 0, b"", b"").sql("SELECT stream, decode(data) AS text FROM output")
    assert stored == [{"stream": 2, "text": "warning\n"}]


@pytest.mark.parametrize("piece", [5 * MIB, MIB // 8])
def test_every_byte_of_output_is_either_kept_or_counted_as_dropped(tmp_path, piece):
    run = record(tmp_path / "run.duckdb", [build(PIECES, "arm"), piece], "-q", "--keep-output")
    assert run.status == 0
    printed = run.stdout
    chunks = run.sql("SELECT position, hex(data) AS data FROM output ORDER BY position")
    assert len(printed) == 10 * MIB
    assert b"".join(bytes.fromhex(chunk["data"]) for chunk in chunks) == printed[-MIB:]
    assert chunks[0]["position"] == 9 * MIB
    assert run.sql("SELECT output_dropped_bytes AS n FROM _raw.progress") == [{"n": 9 * MIB}]


def test_a_batch_keeps_the_end_of_stored_and_of_unstored_output():
    for flood_is_stored in (False, True):
        journal = Journal()
        journal.add_output(2, b"first", not flood_is_stored)
        for piece in range(100):
            journal.add_output(1, bytes([piece]) * (MIB // 10), flood_is_stored)
        first, *rest = journal.take()
        flood = b"".join(output.data for output in rest)
        assert first.data == b"first"
        assert flood[-1] == 99
        assert MIB < len(flood) < 3 * MIB
        assert (first.skipped_bytes, rest[0].skipped_bytes) == (0, MIB // 10 * 100 - len(flood))
