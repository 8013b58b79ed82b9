"""Thresholds and suppressions: in flags, in a file and in the pane."""

import codecs
import os

import pytest
from support import REPOSITORY, blockwatt, blockwatt_json, build, record
from support.tui import viewing

import blockwatt as api
from blockwatt.analysis.findings.choices import choose
from blockwatt.base.errors import BlockwattError

EVERYTHING = ["--threshold", "share=0", "--threshold", "cycles=0"]
FILE = """# Known, and accepted.
suppress = ["leak:*.so*"]

[polymorphic-call]
share = "0.5%"
suppress = ["Größe::*"]
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    source = REPOSITORY / "sample_runs/findings/polymorphic-call.c"
    program = build(source, "aarch64", ["-O2", "-g", "-static"])
    folder = tmp_path_factory.mktemp("choices")
    (folder / source.name).write_text(source.read_text())
    return record(folder / "run.duckdb", [program]).path


def rules(path, **options):
    with api.open(path) as run:
        return {row["rule"] for row in run.findings(**options).rows}


@pytest.mark.parametrize(
    "options",
    [
        {"suppress": "polymorphic-call"},
        {"suppress": "Polymorphic_Call: visit_*"},
        {"suppress": "*:polymorphic-call"},
        {"thresholds": {"polymorphic-call.targets": 5}},
        {"thresholds": {"polymorphic-call.commonest": "20%"}},
        {"thresholds": {"share": "90 %"}},
    ],
)
def test_a_finding_can_be_put_away(path, options):
    assert "polymorphic-call" in rules(path, suppress="polymorphic-call:main")
    assert "polymorphic-call" not in rules(path, **options)


def test_findings_are_ranked_and_priced_for_the_device(path):
    found = blockwatt_json("findings", path, *EVERYTHING, "--device", "cortex-a72")
    joules = [row["joules"] for row in found["rows"]]

    assert joules == sorted(joules, reverse=True)
    assert (found["totals"]["device"], found["totals"]["findings"]) == ("cortex-a72", len(joules))
    assert list(found["rows"][0]) == [
        *("rule", "function", "image", "file", "line", "pc", "cycles", "seconds", "joules"),
        *("share", "evidence", "advice"),
    ]


def test_the_list_fits_a_small_screen(path):
    env = {**os.environ, "COLUMNS": "80"}
    result = blockwatt("findings", path, *EVERYTHING, env=env)
    lines = (result.stdout + result.stderr).decode().splitlines()

    assert lines[1].startswith("The first 5 of ")
    assert len(lines) <= 23
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + FILE.replace("\n", "\r\n").encode(),
        FILE.encode("utf-16"),
        FILE.encode("cp1252"),
        FILE.replace("polymorphic-call", "Polymorphic_Call").replace("share", "Share").encode(),
        FILE.replace('["leak:*.so*"]', "' leak : *.so* '").replace('"0.5%"', "0.005").encode(),
    ],
)
def test_a_file_as_people_save_it(saved, tmp_path):
    (tmp_path / "rules.toml").write_bytes(saved)
    typed = ["polymorphic-call:Größe::*", "leak:*.so*"]
    assert choose(tmp_path / "rules.toml", [], []) == choose(
        None, ["polymorphic-call.share=0.005"], typed
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[leaks]\ncount = 1", "did you mean leak?"),
        ("[leak]\ncuont = 1", "leak.cuont: unknown threshold 'cuont'; did you mean count?"),
        ("[leak]\nshare = 5", "leak.share: 5 is not between 0 and 1"),
        ("[leak]\ncount = nan", "leak.count: nan is not between"),
        ("leak = 5", "leak: expected a table"),
        ("suppress = [1]", "suppress: expected a list of names"),
        ("suppress = ['main']", "unknown rule 'main'"),
        ("suppress = leak", "is not a rules file in TOML"),
    ],
)
def test_a_mistake_in_a_file_is_named(text, cause, tmp_path):
    (tmp_path / "rules.toml").write_text(text)
    with pytest.raises(BlockwattError) as error:
        choose(tmp_path / "rules.toml", [], [])
    assert cause in str(error.value)


async def test_the_pane_goes_to_the_code_and_suppresses(path):
    async with viewing(path) as user:
        await user.press("L", *str(path.parent), "enter")
        await user.open("Findings")
        await user.press("/", *"poly", "enter")
        assert user.cursor.startswith("polymorphic-call visit_mixed")
        assert user.row("160 k calls to 4 targets")
        await user.press("enter")
        assert "sum += shape->area" in user.cursor
        await user.press("escape", "x")
        assert user.row("1 suppressed")
        await user.press("X", "T", *"share=2", "enter")
        assert user.row("2 is not between 0 and 1")
        assert user.cursor.startswith("polymorphic-call")


async def test_the_pane_of_indirect_calls(path):
    async with viewing(path) as user:
        await user.open("Indirect")
        assert " many 4 160 k " in user.cursor
        await user.press("o", "/", *"disc", "enter", "enter")
        assert user.row("of disc")
