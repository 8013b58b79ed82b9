"""Reads exact counts from a run file."""

from collections import Counter

import duckdb


def _rows(run, query):
    with duckdb.connect(str(run.path), read_only=True) as database:
        return database.execute(query).fetchall()


def by_address(run):
    """Executions of each instruction, as the oracle gives them."""
    query = """
        SELECT pc + byte_offset, sum(count)
        FROM _raw.counts JOIN _raw.blocks USING (block_id) JOIN _raw.instructions USING (block_id)
        GROUP BY ALL HAVING sum(count) != 0"""
    return Counter(dict(_rows(run, query)))


def by_thread_and_block(run):
    query = """
        SELECT tid, pc, code, sum(count) FROM _raw.counts JOIN _raw.blocks USING (block_id)
        GROUP BY ALL"""
    return {(tid, pc, code): count for tid, pc, code, count in _rows(run, query)}


def executed(run):
    """All instructions, traced or not."""
    return _rows(run, "SELECT sum(instructions) FROM _raw.epochs")[0][0]


def environment(run):
    return _rows(run, "SELECT environment FROM _raw.run")[0][0]


def differences(ours, theirs):
    """A readable start of the list of keys whose counts differ."""
    keys = sorted(key for key in {*ours, *theirs} if ours.get(key) != theirs.get(key))
    return [
        f"{hex(key) if isinstance(key, int) else key}: {ours.get(key)} for {theirs.get(key)}"
        for key in keys[:12]
    ]
