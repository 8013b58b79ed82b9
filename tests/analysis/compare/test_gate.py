"""What `compare --fail-above` judges, and by which prices."""

import gzip
import shutil
import time
from pathlib import Path

import pytest
from support import build, known_run, record
from support.runs import count_rows, open_writer

from blockwatt.analysis.session.session import Session
from blockwatt.cli.main import main
from blockwatt.engine import protocol as ev
from blockwatt.engine.live.background import start
from blockwatt.engine.live.request import Request
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.store.read.run import recording

ADD = bytes.fromhex("010080e0")
EXITED, STOPPED, LIMIT = ("exited", 0), ("stopped", 137), ("limit", 124)


@pytest.fixture
def gate(capsys):
    def run(*words):
        status = main(["compare", *map(str, words), "--fail-above=2%"])
        return status, capsys.readouterr().err

    return run


@pytest.fixture
def make(tmp_path):
    """A run of stretches of so many instructions; the negative ones are untraced."""

    def write(name, stretches=(1000,), end=EXITED, children=(), steered=False, **given):
        naming = {"only_images": given.pop("only_images", ())}
        pricing = {"device": given.pop("device", "cortex-a9"), "model": given.pop("model", None)}
        options = GuestOptions(("bench",), **given)
        writer = open_writer(tmp_path / name, options=options, **pricing, **naming)
        writer.steered = steered
        events = [ev.Process(1, 0, ("bench",), "running", 0), ev.Thread(1, 1, "bench")]
        events += [ev.Image(0, "/bench", None), ev.Blocks([ev.Block(0, 0, 0, 0, "a32", 1, ADD, 0)])]
        for pid, how in enumerate(children, 2):
            code, signal = (how, None) if isinstance(how, int) else (None, how)
            state = "killed" if signal else "exited"
            events.append(ev.Process(pid, 1, ("worker",), state, 0, 1, code, signal))
        for epoch, length in enumerate(stretches):
            window = sum(n > 0 for n in stretches[: epoch + 1]) if length > 0 else None
            rows = count_rows((1, 0, length)) if window else b""
            events.append(ev.Counts(epoch, window, abs(length), 0, rows))
        events.append(ev.Status("waiting", stretches[-1] > 0, sum(map(abs, stretches)), 0))
        for event in (*events, ev.Finished(*end)):
            writer.add(event)
        writer.commit()
        writer.price()
        writer.close()
        return tmp_path / name

    return write


EDITS = [
    lambda session: session.set_frequency("100 MHz"),
    lambda session: session.set_device("cortex-a8"),
    lambda session: session.set_model("flat"),
    lambda session: session.set_category("integer", "90", "9 W"),
]


@pytest.mark.parametrize("edit", EDITS)
def test_no_edit_of_a_viewer_changes_the_verdict(gate, make, edit):
    old, same, worse = make("old"), make("same"), make("worse", [1110])
    before = gate(old, worse, "--metric=seconds")[1].splitlines()[-1]
    assert "+11%" in before
    with Session(old) as session:
        edit(session)
    status, said = gate(old, worse, "--metric=seconds")
    assert (status, said.splitlines()[-1]) == (1, before)
    assert (gate(same, old)[0], gate(old, same)[0]) == (0, 0)


def test_nor_does_one_that_was_made_while_the_baseline_was_live(gate, tmp_path):
    def said_of(name, edits):
        with known_run.SteppedRun(tmp_path / name, "category") as live:
            live.commit(*known_run.EVENTS)
            with Session(live.path) as session:
                for edit in edits:
                    edit(session)
            live.finish()
        status, said = gate(live.path, "--device=cortex-a8", "--metric=seconds")
        return status, said.partition(" takes ")[2]

    assert said_of("edited", EDITS) == said_of("plain", []) != (1, "")


def test_all_sides_are_priced_as_the_first_was_recorded_unless_the_command_says(gate, make):
    old, worse = make("old", device="cortex-a8"), make("worse", [1110], model="flat")
    status, said = gate(old, worse, "--metric=seconds")
    assert (status, "+11%" in said) == (1, True)
    assert gate(old, worse, "--metric=seconds", "--frequency=1GHz", "--frequency=2GHz")[0] == 0


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({}, {"stretches": [5], "end": ("exited", 1)}, "exit status 1"),
        ({"end": ("killed", 139)}, {"end": ("killed", 134)}, "exit status 134"),
        ({"children": [0]}, {"children": ["SIGSEGV"]}, "worker killed by SIGSEGV"),
        ({"children": [0]}, {"children": ["SIGKILL"]}, "worker killed by SIGKILL"),
        ({"children": [0]}, {"children": [127]}, "worker exiting with 127"),
        ({}, {"only_images": ("bench",)}, "--only-image bench"),
        ({}, {"stretches": [100, -1900]}, "95.0% of its instructions untraced"),
        ({"stretches": [1000, -10]}, {"stretches": [100, -1900]}, "untraced"),
        ({"stretches": [-9, 999]}, {"stretches": [-9, 999], "steered": True}, "from outside"),
        ({"trace_from": ("f",)}, {"trace_from": ("g",)}, "--trace-from g"),
        ({}, {"trace_until": ("g",)}, "--trace-until g"),
        ({"model": "pipeline"}, {"cache": "off", "model": "pipeline"}, "--cache off"),
        ({}, {"cpus": 4}, "--cpus 4"),
        ({}, {"clock_rate": 1000}, "--clock-rate 1000"),
        ({}, {"seed": 0}, "--seed 0"),
        ({}, {"features": frozenset({"neon"})}, "[neon]"),
        ({"end": LIMIT}, {"end": LIMIT}, "timed out"),
        ({"end": STOPPED}, {"end": STOPPED}, "in the midst of a traced window"),
        ({"end": ("limit", 137)}, {"end": ("limit", 137)}, "memory or tasks"),
        (
            {"end": LIMIT, "max_instructions": 1000},
            {"end": LIMIT, "max_instructions": 500, "stretches": [500]},
            "limit of 500 instructions",
        ),
        (
            {"end": LIMIT, "max_instructions": 5000},
            {"end": LIMIT, "max_instructions": 5000},
            "timed out",
        ),
        (
            {"stretches": [-5, 9, -5, 9, -5], "end": STOPPED},
            {"stretches": [-5, 9, -5], "end": STOPPED},
            "windows",
        ),
    ],
)
def test_unlike_sides_are_not_judged_either_way(gate, make, first, second, cause):
    runs = make("a", **first), make("b", **second)
    for order in (runs, runs[::-1]):
        status, said = gate(*order)
        assert (status, cause in said.splitlines()[-1]) == (2, True), said


def test_more_failures_of_a_usual_kind_are_not_judged(gate, make):
    assert "2 times" in gate(make("a", children=[1, 0]), make("b", children=[1, 1]))[1]


@pytest.mark.parametrize(
    ("both", "second", "options"),
    [
        ({"end": ("exited", 3), "children": [1, "SIGTERM"]}, {}, []),
        ({}, {"children": ["SIGPIPE", 0]}, []),
        ({}, {"calls": False, "heap": True, "max_instructions": 10**9, "env": {"A": "b"}}, []),
        ({}, {"only_images": ("bench",)}, ["--only-image=*"]),
        ({"model": "pipeline"}, {"cache": "off"}, ["--metric=instructions"]),
    ],
)
def test_what_changes_no_work_is_judged(gate, make, both, second, options):
    old = make("old", **both)
    assert gate(old, make("same", **both | second), *options)[0] == 0
    assert gate(old, make("worse", [1030], **both | second), *options)[0] == 1


def test_a_region_that_got_much_faster_is_judged(gate, make):
    assert gate(make("old", [-5000, 1000, -9]), make("new", [-5010, 50, -9]))[0] == 0


def test_complete_windows_of_a_stopped_server_are_judged(gate, make):
    def server(name, request, idle, last=(), end=STOPPED):
        stretches = [-idle, request, -idle, *last]
        return make(name, stretches, end, ["SIGKILL"] * (idle > 10), steered=True, tracing=False)

    old = server("old", 1000, 10)
    assert gate(old, server("better", 500, 9000, end=LIMIT))[0] == 0
    assert gate(old, server("worse", 1100, 7))[0] == 1
    unfinished = server("unfinished", 1100, 7, [50])
    assert gate(old, unfinished, "--window=1")[0] == 1
    assert gate(unfinished, "--window=1", "--window=2")[0] == 2


BENCH = r"""
#include <string.h>
volatile long sum;
int main(void) {
    char text[256] = {0};
    memset(text, 'x', 216);
    for (int i = 0; i < 100000; i++) {
        char *volatile start = text;
        sum += strlen(start);
    }
}
"""


def test_a_real_program_passes_from_any_folder_and_within_one_limit(gate, tmp_path):
    def recorded(folder, *options, **how):
        (tmp_path / folder).mkdir()
        program = shutil.copy(build(BENCH, "aarch64"), tmp_path / folder)
        return record(tmp_path / f"{folder}.duckdb", [program], *options, **how).path

    runs = recorded("main"), recorded("pull-request"), recorded("env", env={"UNUSED": "12345"})
    for order in (runs, runs[::-1]):
        assert main(["compare", *map(str, order), "--metric=cycles", "--fail-above=0.1%"]) == 0
    limited = [recorded(name, "--max-instructions=1M") for name in ("a", "bb")]
    assert gate(*limited)[0] == 0
    status, said = gate(recorded("large", "--set=l1d.size=256K"), runs[0])
    assert (status, "record both with one --device" in said) == (2, True)


def test_a_server_that_got_fewer_requests_does_not_pass(gate, tmp_path):
    source = "#include <stdio.h>\nint main(void) { while (getchar() != EOF); }"
    guest = GuestOptions((str(build(source, "arm")),), tracing=False)

    def served(name, requests):
        recording = start(Request(guest, output=str(tmp_path / name)))
        try:
            with Session(recording.wait_until_ready()) as session:
                for _ in range(requests):
                    session.control("trace-on")
                    before = session.source.status().instructions
                    session.send_input(b"request\n")
                    while session.source.status().instructions == before:
                        time.sleep(0.02)
                    session.control("trace-off")
                session.control("stop")
        finally:
            recording.cancel()
        return tmp_path / name

    one, two = served("one", 1), served("two", 2)
    with Session(one) as session:
        assert session.source.read(recording()).steered
    assert (gate(one, one)[0], gate(two, one)[0]) == (0, 2)


def test_a_run_of_format_1_is_judged(gate, tmp_path):
    kept = Path(__file__).parents[2] / "formats/1/run.duckdb.gz"
    for name in "ab":
        (tmp_path / name).write_bytes(gzip.decompress(kept.read_bytes()))
    assert gate(tmp_path / "a", tmp_path / "b")[0] == 0
