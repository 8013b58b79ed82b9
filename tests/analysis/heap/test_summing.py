"""A long run sends the same sites again and again."""

import numpy as np
from support.runs import open_writer

from blockwatt.engine import layouts, protocol
from blockwatt.engine.store.write import sums


def test_tables_stay_small_and_keep_their_totals(tmp_path, monkeypatch):
    monkeypatch.setattr(sums, "LOOSE_ROWS", 4)
    writer = open_writer(tmp_path / "run.duckdb")
    made = np.array([(9, protocol.NO_ID, 0, 5, 2, 50, 30)], layouts.ALLOCATION_ROW).tobytes()
    read = protocol.Transfer(9, 0, 0, "read", "it's a file", 0, 3, 2, 3)
    for step in range(30):
        writer.add(protocol.Heap(made, b""))
        writer.add(protocol.Io(1, [read], []))
        level = np.array([(9, step, 100 - step)], layouts.HEAP_LEVEL_ROW)
        writer.add(protocol.HeapLevels(0, level.tobytes()))
        writer.commit()

    reader = writer.reader()
    queries = [
        "SELECT count(*) < 10, sum(bytes), max(largest_bytes), min(context_id) "
        "FROM _raw.allocations",
        "SELECT count(*) < 10, sum(continuations), min(target) FROM _raw.transfers",
        "SELECT live_bytes, peak_bytes FROM _raw.heap_levels",
    ]
    found = [[column.item() for column in one.values()] for one in reader.snapshot(queries)[1]]
    reader.close()
    writer.close()
    assert found == [[True, 1500, 30, -1], [True, 60, "it's a file"], [29, 100]]
