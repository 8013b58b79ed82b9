"""Counts of a real program are right, and the same every time."""

import random
import subprocess

import pytest
from support import ISAS, busybox_root, counts, native_busybox, oracle, record, record_with
from support.sweep import mostly_swept

PIPELINE = "seq 1 20000 | sort -r | gzip | sha256sum"


@pytest.mark.parametrize("isa", ISAS)
def test_a_long_gzip_totals_what_the_oracle_counts(isa, tmp_path):
    words = [f"{number**3:x}" for number in range(3000)]
    text = tmp_path / "text"
    text.write_text(" ".join(random.Random(1).choices(words, k=150_000)))
    root = busybox_root(isa)
    argv = [root / "bin/busybox", "gzip", "-c", text]

    run = record(tmp_path / "run.duckdb", argv, sysroot=root)

    assert run.status == 0, run.stderr
    expected = oracle(isa, argv, env=counts.environment(run))
    assert run.stdout == expected.stdout
    assert expected.instructions > 10**8
    assert run.report()["totals"]["instructions"] == pytest.approx(expected.instructions, rel=0.005)


@pytest.mark.parametrize("isa", mostly_swept(ISAS, "aarch64", "i386"))
def test_a_pipeline_prints_and_counts_the_same_every_time_traced_or_not(isa, tmp_path):
    expected = subprocess.check_output([native_busybox(), "sh", "-c", PIPELINE], env={})
    root = busybox_root(isa)
    argv = [root / "bin/busybox", "sh", "-c", PIPELINE]

    first = record(tmp_path / "first.duckdb", argv, sysroot=root)
    second = record(tmp_path / "second.duckdb", argv, sysroot=root)
    untraced = record(tmp_path / "untraced.duckdb", argv, "--trace-off", sysroot=root)

    for run in (first, second, untraced):
        assert (run.status, run.stdout) == (0, expected), run.stderr
    assert len(first.report("process")["rows"]) == 5
    assert counts.differences(*map(counts.by_thread_and_block, (first, second))) == []
    assert counts.by_thread_and_block(untraced) == {}
    assert counts.executed(untraced) == counts.executed(first)


@pytest.mark.parametrize("isa", ISAS)
def test_preemption_changes_no_count(isa, tmp_path):
    root = busybox_root(isa)
    argv = [root / "bin/busybox", "awk", "BEGIN { for (; i < 300; i++) s += i / 7; print s }"]

    plain = record(tmp_path / "plain.duckdb", argv, sysroot=root)
    preempted = record_with(
        tmp_path / "preempted.duckdb", argv, sysroot=str(root), time_slice=61, flush_tlb=True
    )

    expected = f"{sum(i / 7 for i in range(300)):.6g}\n".encode()
    assert plain.stdout == preempted.stdout == expected, preempted.stderr
    assert counts.differences(counts.by_address(preempted), counts.by_address(plain)) == []
