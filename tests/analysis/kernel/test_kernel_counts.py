"""What is counted of the kernel's work, for whom, and what it costs."""

import pytest
from support import ISAS

import blockwatt
from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.kernel_work import CALLS, FIGURES, kind_of_call
from blockwatt.engine.linux.abi import abi_for
from blockwatt.engine.linux.dispatch import HANDLERS

KERNEL_BLOCKS = "SELECT name, count FROM blocks WHERE image = '[kernel]' AND count > 0"


def counts(run):
    return {row["name"].removeprefix("[kernel] "): row["count"] for row in run.sql(KERNEL_BLOCKS)}


def kernel_cycles(run, **pricing):
    return run.report("image", only_image="kernel", **pricing).totals["cycles"]


def test_the_work_is_counted_as_the_guest_caused_it(run):
    expected = {
        "bytes copied in pread64": 2000,
        "file read in pread64": 2,
        "path lookup in newfstatat": 10,
        "path components in newfstatat": 30,
        "pages unmapped in munmap": 200,
        "clock_gettime": 107,
        "CPU clock in clock_gettime": 7,
        "signal delivery": 5,
        "bytes piped in read": 100,
        "bytes stored in write": 2000,
        "address space forked in clone": 1,
        "address space freed in exit_group": 2,
    }
    found = counts(run)
    assert {name: found[name] for name in expected} == expected
    # On one core, a hand-off puts one thread to sleep and wakes the other.
    assert found["context switch in read"] == pytest.approx(100, abs=2)
    assert found["wake-up in write"] == pytest.approx(100, abs=2)


def test_it_is_called_from_where_the_thread_stood(run):
    calls = {(row["caller"], row["name"]): row["calls"] for row in run.report("call").rows}
    assert calls["ask_pid", "getpid"] == 1000
    assert calls["getpid", "[kernel] getpid"] >= 1000
    assert calls["touch_pages", "[kernel] anonymous page fault"] == 200
    assert calls["[kernel] pread64", "[kernel] bytes copied"] == 2


def test_the_guest_is_told_of_the_faults_that_are_counted(run, recorded):
    query = """
        SELECT sum(c.count) AS faults FROM counts c JOIN blocks USING (block_id)
        WHERE pid = 100 AND name LIKE '[kernel] % fault%'"""
    told = int(recorded.stdout.split()[0])
    # It takes a few more as it prints.
    assert 200 < told <= run.sql(query)[0]["faults"] <= told + 10


def test_getpid_takes_as_long_as_on_a_cortex_a53(run):
    (row,) = (row for row in run.report("function").rows if row["name"] == "ask_pid")
    assert 370e-9 < row["inclusive_seconds"] / 1000 < 460e-9


def test_a_clock_costs_less_than_a_call_where_the_vdso_reads_it(run):
    each = {row["name"]: row["cycles"] / row["calls"] for row in run.report("syscall").rows}
    assert each["clock_gettime"] < each["getpid"] / 2
    # Without a generic timer it cannot.
    a9 = load_device("cortex-a9")
    assert a9.value("kernel.vdso_cycles") > a9.value("kernel.call_cycles")


def test_a_figure_prices_its_own_work(run):
    free = dict.fromkeys(FIGURES, 0)
    assert kernel_cycles(run, settings=free) == 0
    switching = kernel_cycles(run, settings=free | {"kernel.switch_cycles": 1000})
    assert switching == pytest.approx(100 * 1000, rel=0.03)


def test_flat_and_category_keep_their_formulas(run):
    flat = run.report("image", model="flat", settings={"flat.cpi": 2})
    assert flat.totals["cycles"] == 2 * flat.totals["instructions"]
    assert "The flat model prices only instructions, so [kernel] costs nothing." in flat.notes
    assert kernel_cycles(run, model="category") == 0


def test_typed_figures_leave_it_alone(run):
    assert kernel_cycles(run, settings={"categories.system.cycles": 9}) == kernel_cycles(run)


def test_the_way_of_recording_changes_neither_counts_nor_what_the_guest_sees(
    run, recorded, recorder
):
    plain = recorder("--no-calls", "--cache=off")
    assert plain.stdout == recorded.stdout
    with blockwatt.open(plain.path) as other:
        assert counts(other) == counts(run)
        assert other.report("syscall").rows[0]["cycles"] == run.report("syscall").rows[0]["cycles"]


def test_its_time_is_not_lost_while_tracing_is_off(run, recorded, recorder):
    # What is traced here is all but free of the kernel, and the rest is nearly all the kernel's.
    part = recorder("--trace-from=_IO_cleanup", "--trace-until=_IO_flush_all_lockp")
    assert part.stdout == recorded.stdout
    whole = run.report().totals["elapsed_seconds"]
    assert part.report()["totals"]["elapsed_seconds"] == pytest.approx(whole, rel=0.15)


def test_every_call_has_a_kind_and_every_kind_has_calls():
    variants = [pair for isa in ISAS for pair in abi_for(isa).call_variants.items()]
    # A variant is counted under the name that the guest called it by.
    known = {*HANDLERS, *(name for name, handler in variants if handler in HANDLERS)}
    assert [name for name in known if not kind_of_call(name)] == []
    assert [name for name in CALLS if not any(one.startswith(name) for one in known)] == []


def test_a_core_without_figures_gets_those_of_its_capacity(tmp_path):
    path = tmp_path / "core.toml"
    path.write_text(
        'isas = ["aarch64"]\nfrequency = "1 GHz"\nflat = { cpi = 1, core_power_w = 1 }\n'
        "cpu.capacity = 854\n"
    )
    twice_a53 = load_device(str(path))
    assert (twice_a53.value("kernel.cpi"), twice_a53.value("kernel.call_cycles")) == (1, 570)
