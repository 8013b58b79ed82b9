"""Layers of a scripted Dalvik, whose every block is one instruction."""

import json

import pytest
from support import known_run
from support.runs import calls, contexts, count_rows, write_run
from support.tui import viewing

from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.cli.main import main
from blockwatt.engine import protocol as ev
from blockwatt.engine.options import GuestOptions

ADD, DISPATCH = "010080e2", "0cf388e0"
IMAGES = [
    "/system/lib/libdvm.so",
    "/system/lib/libc.so",
    "/dev/ashmem/dalvik-jit-code-cache",
    "/data/libgame.so",
    "/system/bin/sh",
]
#: Image, address, instruction and symbol.
BLOCKS = {
    "first handler": (0, 0x100, DISPATCH, None),
    "between": (0, 0x140, ADD, None),
    "last handler": (0, 0x180, DISPATCH, None),
    "helper": (0, 0x900, ADD, None),
    "collect": (0, 0xA00, ADD, "dvmCollectGarbageInternal(GcSpec const*)"),
    "malloc": (0, 0xB00, ADD, "dvmMalloc(unsigned int, int)"),
    "memset": (1, 0x100, ADD, "memset"),
    "trace": (2, 0x100, ADD, None),
    "physics": (3, 0x100, ADD, "step_physics(World*)"),
    "shell": (4, 0x100, ADD, None),
}
ID = {name: number for number, name in enumerate(BLOCKS)}
ROOT, IN_MALLOC, IN_COLLECT, DEEPER = range(4)
MAIN, COMPILER, DEXOPT, SHELL = 10, 11, 20, 30
#: Thread, context, block, executions, and the layer that they belong to.
COUNTS = [
    (MAIN, ROOT, "first handler", 1, "interpreter"),
    (MAIN, ROOT, "between", 2, "interpreter"),
    (MAIN, ROOT, "last handler", 4, "interpreter"),
    (MAIN, ROOT, "helper", 8, "runtime"),
    (MAIN, IN_MALLOC, "malloc", 16, "allocator"),
    (MAIN, IN_MALLOC, "helper", 32, "allocator"),
    (MAIN, IN_COLLECT, "collect", 64, "garbage collector"),
    (MAIN, DEEPER, "helper", 128, "garbage collector"),
    (MAIN, IN_COLLECT, "memset", 256, "libc"),
    (COMPILER, ROOT, "helper", 512, "JIT compiler"),
    (MAIN, ROOT, "trace", 1024, "compiled code"),
    (MAIN, ROOT, "physics", 2048, "JNI libraries"),
    (DEXOPT, ROOT, "helper", 4096, "AOT compiler"),
    (SHELL, ROOT, "shell", 8192, "native"),
]
EXPECTED = {name: sum(row[3] for row in COUNTS if row[4] == name) for *_, name in COUNTS}


def dalvik_run(path, with_calls=True):
    named = [(image, at, symbol) for image, at, _, symbol in BLOCKS.values() if symbol]
    blocks = [
        ev.Block(number, image, at, at, "a32", 1, bytes.fromhex(code), 0)
        for number, (image, at, code, _) in enumerate(BLOCKS.values())
    ]
    rows = count_rows(*((tid, ID[block], count) for tid, _, block, count, _ in COUNTS))
    tree = [
        contexts(
            (ROOT, None, ID["first handler"]),
            (IN_MALLOC, ROOT, ID["malloc"]),
            (IN_COLLECT, IN_MALLOC, ID["collect"]),
            (DEEPER, IN_COLLECT, ID["helper"]),
        ),
        calls(counts=[(tid, at, ID[block], count) for tid, at, block, count, _ in COUNTS]),
    ]
    events = [
        *(
            event
            for pid, program in ((MAIN, "dalvikvm"), (DEXOPT, "/system/bin/dexopt"), (SHELL, "sh"))
            for event in (
                ev.Process(pid, 1, (program, "-x"), "running", 0),
                ev.Thread(pid, pid, ""),
            )
        ),
        ev.Thread(COMPILER, MAIN, "Compiler"),
        *(ev.Image(number, name, None) for number, name in enumerate(IMAGES)),
        *(ev.JitSymbols(image, [(at, 4, symbol)]) for image, at, symbol in named),
        ev.Blocks(blocks),
        ev.Counts(0, 1, sum(EXPECTED.values()), 0, rows),
        *tree * with_calls,
    ]
    return write_run(path, events, options=GuestOptions(("dalvikvm",), calls=with_calls))


@pytest.fixture(autouse=True)
def no_rules_of_the_user(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return dalvik_run(tmp_path_factory.mktemp("layers") / "run.duckdb")


def layers(run, scope=None):
    with Viewer(run) as viewer:
        report = viewer.report("layer", scope or Scope())
    assert sum(row["joules"] for row in report.rows) == pytest.approx(report.totals["joules"])
    return {row["name"]: row["instructions"] for row in report.rows}, " ".join(report.notes)


def test_one_block_is_divided_by_thread_program_and_caller(run):
    assert layers(run)[0] == EXPECTED


def test_a_process_or_an_image_alone(run):
    assert layers(run, Scope(pid=DEXOPT))[0] == {"AOT compiler": 4096}
    assert layers(run, Scope(images=("libc",)))[0] == {"libc": 256}


def test_without_calls_a_note_says_what_is_lost(tmp_path):
    found, notes = layers(dalvik_run(tmp_path / "run.duckdb", with_calls=False))
    assert found == EXPECTED | {"runtime": 8 + 32 + 128, "allocator": 16, "garbage collector": 64}
    assert "no calls recorded" in notes


def test_a_program_without_a_runtime_is_native(tmp_path):
    found, notes = layers(write_run(tmp_path / "run.duckdb", known_run.EVENTS))
    assert list(found) == ["native"]
    assert "No code of Dalvik, ART or HotSpot" in notes


RULES = """
[[rule]]
layer = "[physics]"
function = "step_physics"

[[rule]]
Layer = "Garbage Collector"
under = "dvmCollect*"
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_users_rules_come_first(run, tmp_path, capsys, encoding):
    (tmp_path / "own.toml").write_text(RULES, encoding, newline="\r\n")
    flags = ["--by", "layer", "--layers", str(tmp_path / "own.toml"), "--format", "json"]
    assert main(["report", str(run), *flags]) == 0
    found = {r["name"]: r["instructions"] for r in json.loads(capsys.readouterr().out)["rows"]}
    assert (found["[physics]"], found["garbage collector"]) == (2048, 64 + 128 + 256)
    assert not {"libc", "JNI libraries"} & found.keys()


def test_rules_in_the_users_configuration_hold_for_every_run(run, tmp_path):
    (tmp_path / "blockwatt").mkdir()
    (tmp_path / "blockwatt/layers.toml").write_text(RULES)
    found, notes = layers(run)
    assert (found["[physics]"], "layers.toml come before" in notes) == (2048, True)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "has no rules"),
        ('[[rule]]\nimage = "x"', "rule 1.layer: is missing"),
        ('[[rule]]\nlayer = "x"', "says nothing of what is in it"),
        ('[[rule]]\nlayer = "x"\nimages = "y"', "did you mean image"),
        ('[[rule]]\nlayer = "x"\nimage = 3', "rule 1.image: expected a name"),
        ('[[rule]]\nlayer = "x"\naround = "("', "is no regular expression"),
        ('[[rule]]\nlayer = "x"\nruntime = "V8"', "unknown runtime"),
    ],
)
def test_a_mistake_in_rules_is_named(run, tmp_path, capsys, text, complaint):
    (tmp_path / "own.toml").write_text(text)
    assert main(["report", str(run), "--by", "layer", "--layers", str(tmp_path / "own.toml")]) == 2
    assert complaint in capsys.readouterr().err


async def test_the_pane_shows_a_layers_functions_and_reads_rules(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.toml").write_text(RULES)
    async with viewing(run, (100, 40)) as user:
        await user.open("Layers")
        await user.press("j", "j")
        assert user.cursor.startswith("JNI libraries 2048")
        assert user.row("step_physics").endswith("100.0%")
        await user.press("r")
        await user.answer("own.toml")
        assert user.row("[physics] ").startswith("[physics] 2048")
        await user.press("g", "j", "j", "enter", "enter")
        assert "step_physics" in user.row("Callers")
