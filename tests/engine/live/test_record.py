"""`blockwatt record`: its file, its streams, and every way it can end."""

import os
import resource
import shutil
import signal
from pathlib import Path

import duckdb
import pytest

from blockwatt.engine.live.source import open_source


def ask(path, query):
    with open_source(path) as source:
        return list(source.rows(query).rows)


def emulator_pid(source):
    return int(next(source.rows("SELECT text FROM notes WHERE kind = 'pid'").rows)[0])


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


def test_the_guest_has_the_streams_and_gives_the_status(scripted, path):
    result = scripted("start cat tick tick exit=7", "-o", path, input="hello")
    assert (result.returncode, result.stdout, result.stderr) == (7, "hello", "")
    assert ask(path, "SELECT state, exit_status, instructions FROM run") == [["exited", 7, 6000]]
    assert os.listdir(path.parent) == [path.name]


def test_the_default_name_is_the_programs_and_never_a_taken_one(scripted, tmp_path):
    assert "blockwatt open guest.duckdb" in scripted("start exit=1").stderr
    assert "blockwatt open guest-2.duckdb" in scripted("start exit=2").stderr
    assert ask(tmp_path / "guest.duckdb", "SELECT exit_status FROM run") == [[1]]


def test_an_existing_file_needs_force_and_the_guest_does_not_run(scripted, path):
    path.write_text("mine")
    result = scripted("say=ran start exit=0", "-o", path)
    assert (result.returncode, result.stdout, path.read_text()) == (125, "", "mine")
    assert "--force" in result.stderr
    assert scripted("start exit=0", "-o", path, "--force").returncode == 0
    assert ask(path, "SELECT state FROM run") == [["exited"]]


@pytest.mark.parametrize(
    ("script", "options", "cause"),
    [
        ("fail=no-loader", [], "no-loader"),
        ("segfault", [], "SIGSEGV before the guest started"),
        ("say=ran start exit=0", ["--model", "magic"], "unknown model"),
        ("say=ran start exit=0", ["--device", "atom-bonnell"], "atom-bonnell"),
    ],
)
def test_force_spares_the_file_if_the_guest_never_starts(scripted, path, script, options, cause):
    path.write_text("mine")
    result = scripted(script, "-o", path, "--force", *options)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (125, "", 1)
    assert cause in result.stderr
    assert (path.read_text(), os.listdir(path.parent)) == ("mine", [path.name])


@pytest.mark.parametrize("name", [".", "/dev/null", "missing/run.duckdb", "folder/", "", "why?"])
def test_an_output_that_cannot_be_a_file_is_refused(scripted, name):
    result = scripted("say=ran start exit=0", "-o", name, "--force")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (125, "", 1)


def test_a_live_run_is_not_replaced_by_any_spelling(live, scripted, path):
    _, source = live()
    (path.parent / "link").symlink_to(path)
    result = scripted("start exit=0", "-o", "./link", "--force")
    assert result.returncode == 125
    assert "is being recorded by process" in result.stderr
    assert source.status().live


def test_notes_are_printed_in_short_and_as_text(scripted, path):
    notes = " ".join(f"note=call{number}\x1b[2J" for number in range(12))
    lines = scripted(f"start {notes} exit=0", "-o", path).stderr.splitlines()
    assert lines[0] == "blockwatt: call0\\x1b[2J"
    assert (len(lines), "4 more notes" in lines[-1]) == (9, True)


@pytest.mark.parametrize(
    ("step", "cause"), [("segfault", "SIGSEGV"), ("raise", "ZeroDivision"), ("fail=why", "why")]
)
def test_the_emulators_death_leaves_a_run_that_says_so(scripted, path, step, cause):
    result = scripted(f"start tick {step}", "-o", path)
    assert (result.returncode, result.stderr.count("\n")) == (125, 1)
    assert cause in result.stderr
    query = "SELECT state, instructions, kind FROM run, notes"
    assert ask(path, query) == [["cut_short", 3000, "cut_short"]]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_group_stops_the_guest_and_saves_the_run(live, path, number):
    process, _ = live()
    os.killpg(process.pid, number)
    assert "Traceback" not in process.stderr.read()
    assert process.wait() == 128 + number
    assert ask(path, "SELECT state FROM run") == [["stopped"]]
    assert os.listdir(path.parent) == [path.name]


def test_an_emulator_that_will_not_stop_is_killed(live):
    process, source = live("start pid tick hang")
    pid = emulator_pid(source)
    source.control("stop")
    assert (source.status().state, is_gone(pid), process.wait()) == ("cut_short", True, 125)


def timed_instructions(process, path):
    """Kills the recorder, and gives what a plain client finds on the time axis."""
    process.kill()
    process.wait()
    query = """
        SELECT sum(instructions) FROM epochs UNION ALL SELECT sum(instructions) FROM timeline
        UNION ALL SELECT sum(instructions) FROM windows WHERE elapsed_seconds > 0"""
    with duckdb.connect(path, read_only=True) as plain:
        return [instructions for (instructions,) in plain.execute(query).fetchall()]


def test_the_first_counts_come_with_a_time_axis(live, path, until):
    process, source = live("start tick hang")
    until(lambda: source.status().instructions)
    assert timed_instructions(process, path) == [3000] * 3


def test_the_time_axis_keeps_up_with_a_guest_that_never_stops_making_code(live, path, until):
    process, source = live("start flood")
    seen = until(lambda: source.status().instructions)
    # Not a user's query, which would have the run priced.
    stored = "SELECT coalesce(sum(instructions), 0) AS n FROM _raw.cell_costs"
    until(lambda: source.snapshot([stored])[1][0]["n"][0] > 2 * seen)
    assert min(timed_instructions(process, path)) > 2 * seen


def test_a_killed_recorder_leaves_what_it_committed_and_no_emulator(live, scripted, path, until):
    process, source = live("start pid tick hang")
    pid = emulator_pid(source)
    until(lambda: source.status().instructions)
    process.kill()
    process.wait()
    until(lambda: is_gone(pid))
    assert source.status().state == "cut_short"
    assert list(source.rows("SELECT count FROM blocks").rows) == [[1000]]
    source.close()

    # Its log and marker are still there, and must not leak into the next run of that name.
    assert sorted(os.listdir(path.parent)) == [path.name, f"{path.name}.live", f"{path.name}.wal"]
    assert scripted("start tick tick exit=0", "-o", path, "--force").returncode == 0
    assert ask(path, "SELECT count FROM blocks") == [[2000]]
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize(("limit_bytes", "drafts"), [(5000, []), (300_000, [[[2]]])])
def test_a_full_disk_gets_one_line_and_loses_nothing(scripted, path, limit_bytes, drafts):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes))

    scripted("start exit=1", "-o", path)
    result = scripted("start tick exit=2", "-o", path, "--force", preexec_fn=limit)
    assert (result.returncode, result.stderr.count("\n")) == (125, 1)
    assert "cannot write" in result.stderr
    runs = [path, *path.parent.glob("*.new")]
    assert [ask(run, "SELECT exit_status FROM run") for run in runs] == [[[1]], *drafts]


def test_a_disk_that_fills_during_a_run_leaves_what_was_committed(live, path, until):
    process, source = live()
    pid = emulator_pid(source)
    committed = until(lambda: source.status().instructions)
    size = os.path.getsize(f"{path}.wal") + 100
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, size))
    stderr = process.stderr.read()
    assert (process.wait(), stderr.count("\n"), "cannot write" in stderr) == (125, 1, True)
    assert (source.status().state, is_gone(pid)) == ("cut_short", True)
    ((instructions,),) = source.rows("SELECT instructions FROM run").rows
    assert instructions == source.status().instructions >= committed


def test_a_module_in_the_working_folder_is_not_imported(scripted, path):
    shutil.copy(__file__, path.parent / "ctypes.py")
    assert scripted("start exit=0", "-o", path).returncode == 0


def test_the_guest_is_told_the_devices_features_and_the_runs_own_files(scripted, path):
    options = scripted("options start exit=0", "-o", path, "--device", "cortex-a8").stdout
    assert "'neon'" in options
    assert f"'{path}.wal'" in options
    assert ask(path, "SELECT device FROM run") == [["cortex-a8"]]


def test_a_setting_that_the_model_ignores_is_named(scripted, path):
    said = scripted("start exit=0", "-o", path, "--set", "memory.access_share=0.1").stderr
    assert "The pipeline model ignores --set memory.access_share" in said
    options = ["--force", "--set", "memory.access_share=0.1", "--model", "flat"]
    assert scripted("start exit=0", "-o", path, *options).stderr == ""
