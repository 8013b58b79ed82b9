import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from support.scripted import COMMAND

from blockwatt.engine.live.marker import live_run_with
from blockwatt.engine.live.source import open_source


def _until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


@pytest.fixture(autouse=True)
def runtime_folder(monkeypatch):
    """Where this test's live runs keep their sockets, apart from the user's own."""
    with tempfile.TemporaryDirectory(prefix="runs-", dir="/tmp") as folder:
        monkeypatch.setenv("BLOCKWATT_RUNTIME_DIR", folder)
        yield Path(folder)


@pytest.fixture
def until():
    """Waits for a condition, and gives its value."""
    return _until


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.duckdb"


@pytest.fixture
def scripted(tmp_path):
    """Runs `blockwatt record OPTIONS` to its end, on a script."""

    def run(script, *options, **how):
        command = [*COMMAND, "record", *map(str, options), "--", "guest", *script.split()]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, **how)

    return run


@pytest.fixture
def live(path):
    """Starts a recording of a script, and gives its process and a Source once it has begun."""
    started = []

    def start(script="start pid loop exit=0", *options, **how):
        command = [*COMMAND, "record", "-o", path, *options, "--", "guest", *script.split()]
        how = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, **how}
        process = subprocess.Popen(command, text=True, start_new_session=True, **how)
        started.append(process)
        _until(lambda: path.with_name(f"{path.name}.live").exists() and path.exists())
        # With --force, both files may be an earlier run's.
        _until(lambda: live_run_with(path) or process.poll() is not None)
        source = open_source(path)
        _until(lambda: source.status().revision)
        return process, source

    yield start
    for process in started:
        process.terminate()
        process.communicate()
