"""A first run leaves nothing behind that changes the count of the second."""

import fcntl
import shutil
from concurrent.futures import ThreadPoolExecutor, wait

from support import build, debian_root, record
from support.alone import emulate


def test_python_with_modules_that_have_no_bytecode(tmp_path):
    unused = shutil.ignore_patterns("share", "include", "*.a")
    root = shutil.copytree(debian_root("i386"), tmp_path / "root", symlinks=True, ignore=unused)
    (root / "usr/lib/python3/dist-packages").mkdir(parents=True, exist_ok=True)
    (root / "usr/lib/python3/dist-packages/theirs.py").write_text("x = 6")
    (tmp_path / "own.py").write_text("x = 7")
    argv = ["sh", "-c", "python3 -c 'import own, theirs; print(own.x * theirs.x)'"]
    first, second = (emulate(argv, sysroot=root, cwd=tmp_path) for _ in range(2))
    assert first.stdout == b"42\n" and first.counts == second.counts


def test_compiling_androids_boot_classes_uses_none_of_the_timeout(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "system/bin").mkdir(parents=True)
    (tmp_path / "system/build.prop").touch()
    shutil.copy(build("int main() { return 7; }", "arm"), tmp_path / "system/bin/native")
    options = {"sysroot": tmp_path / "system"}
    assert emulate(["native"], **options).status == 7
    # As if another run were compiling them.
    (lock,) = tmp_path.glob("cache/blockwatt/android/*/turn")
    with ThreadPoolExecutor() as pool, open(lock) as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        run = pool.submit(record, tmp_path / "run.duckdb", ["native"], "--timeout", "2", **options)
        wait([run], 4)
        turn.close()
    assert run.result().status == 7
