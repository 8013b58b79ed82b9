from pathlib import Path

import pytest
from support import ISAS, blockwatt, build, debian_root, record
from support.tui import viewing

import blockwatt as api

SOURCE = Path(__file__).parent / "guests/habits.c"
FLAGS = ["-O1", "-g", "-w", "-pthread"]


def caught(path):
    with api.open(path) as run:
        rows = run.report("violation").rows
    return {(row["policy"], row["name"], Path(row["target"]).name): row for row in rows}


def habits(folder, *options, isa="arm", static=False):
    program = build(SOURCE, isa, FLAGS + ["-static"] * static)
    sysroot = None if static else debian_root(isa)
    return record(folder / "run.duckdb", [program], *options, sysroot=sysroot, cwd=folder)


@pytest.mark.parametrize(("isa", "static"), [*((isa, False) for isa in ISAS), ("arm", True)])
def test_the_main_thread_is_caught_and_the_loader_is_not(isa, static, tmp_path):
    run = habits(
        tmp_path,
        "--strict",
        "disk-read,disk-write",
        "--strict=Network, leaked_fd",
        isa=isa,
        static=static,
    )
    found = caught(run.path)

    assert (run.status, run.stdout) == (0, b"harmless\nstarted\ndone\n")
    (socket,) = (target for _, _, target in found if target.startswith("socket:"))
    assert {key: row["count"] for key, row in found.items()} == {
        ("disk-write", "save_settings", "settings"): 3,
        ("disk-read", "load_settings", "settings"): 1,
        ("network", "send_report", "127.0.0.1:4242"): 1,
        ("network", "send_report", socket): 1,
        ("disk-write", "remove_settings", "settings"): 1,
        ("leaked-fd", "forget_descriptor", "settings (deleted)"): 1,
    }
    stack = found["disk-read", "load_settings", "settings"]["stack"]
    assert " < load_settings < start_up < main < " in stack
    line = SOURCE.read_text().splitlines().index('        write(fd, "abcd", 4);') + 1
    assert f"at save_settings (habits.c:{line})\n".encode() in run.stderr


def test_the_view_has_the_stacks_of_the_report(tmp_path):
    run = habits(tmp_path, "--strict", "disk-read")
    (row,) = run.sql("FROM violations")
    assert (row["policy"], row["syscall"], row["count"]) == ("disk-read", "read", 1)
    assert "load_settings < start_up < main" in " < ".join(row["stack"])
    assert run.sql("SELECT strict, penalty FROM run") == [
        {"strict": ["disk-read"], "penalty": "log"}
    ]


@pytest.mark.parametrize(
    ("policy", "output", "left"),
    [("disk-write", b"harmless\n", b""), ("leaked-fd", b"harmless\nstarted\ndone\n", None)],
)
def test_death_comes_before_the_call_is_made(policy, output, left, tmp_path):
    run = habits(tmp_path, "--strict", policy, "--penalty", "death")
    settings = tmp_path / "settings"

    assert (run.status, run.stdout) == (134, output)
    assert (settings.read_bytes() if settings.exists() else None) == left
    assert [key[0] for key in caught(run.path)] == [policy]
    assert f"strict mode killed process 100 for {policy}".encode() in run.stderr


def test_only_while_tracing_is_on(tmp_path):
    window = ["--trace-from", "send_report", "--trace-until", "forget_descriptor"]
    run = habits(tmp_path, "--strict", "all", *window)
    assert {key[:2] for key in caught(run.path)} == {("network", "send_report")}


def test_a_library_that_is_opened_later_is_the_loaders_too(tmp_path):
    text = '#include <dlfcn.h>\nint main(void) { return !dlopen("libm.so.6", RTLD_NOW); }'
    program, options = build(text, "aarch64", ["-O1"]), ["--strict=all", "--penalty=death"]
    run = record(tmp_path / "run.duckdb", [program], *options, sysroot=debian_root("aarch64"))
    assert (run.status, caught(run.path)) == (0, {})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--strict", "disk"], b"not 'disk'"),
        (["--strict", ""], b"not ''"),
        (["--strict", "all", "--no-calls"], b"leave out --no-calls"),
        (["--penalty", "death"], b"with --strict"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(options, cause, tmp_path):
    result = blockwatt("record", *options, "--", "/bin/true", cwd=tmp_path)
    assert (result.returncode, list(tmp_path.iterdir())) == (125, [])
    assert cause in result.stderr


async def test_the_pane_leads_from_a_stack_to_the_code(tmp_path):
    async with viewing(habits(tmp_path, "--strict", "all").path) as user:
        await user.open("Strict")
        assert "disk-write" in user.cursor
        assert "save_settings" in user.cursor
        await user.press("o", "/", *"start_up", "enter", "enter")
        assert user.row("of start_up")


NAMING = r"""
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
int main(void) {
    mkdir("made", 0700), rmdir("removed"), unlink("unlinked"), rename("renamed", "to");
    link("from", "linked"), symlink("from", "pointing"), truncate("cut", 0);
}
"""


@pytest.mark.parametrize("isa", ["arm", "aarch64"])
def test_a_change_is_named_by_its_path_in_the_old_calls_and_the_new(isa, tmp_path):
    program = build(NAMING, isa, ["-w", "-static"])
    run = record(tmp_path / "run.duckdb", [program], "--strict", "all", "--strace", cwd=tmp_path)
    targets = {target for _, _, target in caught(run.path)}
    assert targets == {"made", "removed", "unlinked", "renamed", "linked", "pointing", "cut"}
    call = {"arm": b'mkdir("made", 448) = 0', "aarch64": b'mkdirat(-100, "made", 448) = 0'}
    assert call[isa] in run.stderr
