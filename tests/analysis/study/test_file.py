"""From a study file to its cells."""

import pytest

from blockwatt.analysis.study.file import read_study
from blockwatt.base.errors import BlockwattError
from blockwatt.cli.main import main
from blockwatt.sample_runs import STUDIES

STUDY = """\
title = "Größe"
command = "prog {flags} --size={size} 'two words' {level} {{x}}"
options = "--no-calls"

[variables]
size = 1e6
flags = []

[workloads]
small.size = 10
large = { options = ["--cpus", 2] }

[variants]
plain = {}
tuned = { flags = ["-a", "-b {level}"] }

[parameters]
level = [1, 2.5]

[quick]
workloads.small.size = 3
parameters.level = 7
"""


@pytest.fixture
def read(tmp_path):
    def read(text=STUDY, encoding="utf-8", **options):
        (tmp_path / "s.toml").write_bytes(text.encode(encoding))
        return read_study(str(tmp_path / "s.toml"), str(tmp_path / "out"), **options)

    return read


def commands(study):
    return {cell.place.label: cell.command for cell in study.cells}


def test_every_combination_is_a_cell_with_its_own_words(read):
    study = read()
    found = commands(study)
    assert len(found) == len({cell.folder for cell in study.cells}) == 8
    assert found["small level=1, plain"] == ("prog", "--size=10", "two words", "1", "{x}")
    assert found["large level=2.5, tuned"][:4] == ("prog", "-a", "-b 2.5", "--size=1000000")
    assert study.cells[-1].options == ("--no-calls", "--cpus", "2")
    assert study.baselines == {"tuned": "plain"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_reads_the_same(read, encoding):
    assert read(STUDY.replace("\n", "\r\n").replace("options", "Options"), encoding) == read()


def test_pasted_spaces_and_quoted_numbers_read_the_same(read):
    pasted = 'tries\N{NO-BREAK SPACE}= "2"\n' + STUDY
    assert read(pasted) == read("tries = 2\n" + STUDY)
    assert len(read(pasted).cells) == 16


def test_quick_changes_only_what_it_names(read):
    assert [(c.place.label, c.command[-4]) for c in read(quick=True).cells][::2] == [
        ("small level=7, plain", "--size=3"),
        ("large level=7, plain", "--size=1000000"),
    ]


def test_a_given_value_wins_and_stays_one_word_of_text(read):
    given = [("size", "{level}; rm 'x'"), ("level", "9")]
    study = read(given=given, only=[("workload", "SMALL"), ("variant", "plain")])
    words = ("prog", "--size={level}; rm 'x'", "two words", "9", "{x}")
    assert commands(study) == {"small level=9, plain": words}


def test_names_that_look_alike_get_folders_of_their_own(read, tmp_path):
    study = read('command = "p {variant}"\nvariants = ["a/b", "a b", "../.."]')
    assert [cell.command[1] for cell in study.cells] == ["a/b", "a b", "../.."]
    assert len({cell.folder for cell in study.cells}) == 3
    assert {cell.folder.resolve().parent for cell in study.cells} == {tmp_path / "out/cells"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "has no command"),
        ("command = p q", "is not a study in TOML: Invalid value (at line 1, column 11): 'command"),
        ('comand = "p"', "did you mean command"),
        ('command = "p {n}"', "give it one with --var n=VALUE"),
        ('command = "p \'x"', "command: no closing quotation"),
        ('command = "p {a}"\nvariables = {a = "{b}", b = "{a}"}', "is defined by itself"),
        ('command = "p"\nparameters.n = []', "parameters.n: needs at least one value"),
        ('command = "p"\nparameters.joules = 1', "a metric has this name"),
        ('command = "p"\nvariants = ["a"]\nbaseline = "z"', "unknown variant 'z'"),
        ('command = "p"\ndevices = "cortex-a1"', "devices: unknown device"),
        ('command = "p"\nmetrics = "throughput"', "throughput needs work"),
        ('command = "p"\nfigures.n = "made"', "figures.n: put one (group)"),
        ('command = "p"\ntries = 0', "tries: 0 is not between 1 and"),
        ('command = "p"\ntries = 10_000_000_000', "more than the limit of 10,000"),
    ],
)
def test_a_mistake_is_named(read, text, complaint):
    with pytest.raises(BlockwattError) as caught:
        read(text)
    assert complaint in str(caught.value)
    assert "s.toml" in str(caught.value)


def test_a_misspelt_variable_is_refused(read):
    with pytest.raises(BlockwattError, match="did you mean size"):
        read(given=[("sise", "1")])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [("--cache maybe", "invalid choice"), ("-o x", "leave out -o"), ("prog", "is no option")],
)
def test_options_are_checked_before_anything_runs(tmp_path, capsys, options, complaint):
    (tmp_path / "s.toml").write_text(f'command = "p"\noptions = "{options}"')
    assert main(["study", str(tmp_path / "s.toml"), "-o", str(tmp_path / "out")]) == 2
    assert complaint in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("quick", [[], ["--quick"]])
@pytest.mark.parametrize(
    ("name", "trees", "cells"),
    [
        ("dalvik-art", ["dalvik", "art"], (15, 15)),
        ("dalvik-x86", ["dalvik"], (3, 3)),
        ("java-jni", ["dalvik", "art"], (12, 12)),
        ("cms-ss", ["art"], (32, 4)),
        ("hotspot-jit", ["root"], (10, 4)),
        ("hotspot-jni", ["root"], (6, 4)),
        ("hotspot-gc", ["root"], (32, 2)),
    ],
)
def test_each_sample_lists_its_cells(tmp_path, capsys, name, trees, cells, quick):
    given = [f"--var={tree}={tmp_path}" for tree in trees]
    assert main(["study", name, "--list", *given, *quick]) == 0
    assert capsys.readouterr().out.count(f"-cp {STUDIES}/workloads.jar") == cells[len(quick)]
