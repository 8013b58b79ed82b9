"""Debian's programs give the output and status that they give natively or under qemu-user."""

import contextlib
import platform
import sqlite3
import sys
from pathlib import Path

import pytest
from support import ISAS, build, busybox_root, debian_root, native_busybox, tool

GUESTS = Path(__file__).with_name("guests")

pytestmark = pytest.mark.parametrize("isa", ISAS)


@pytest.fixture
def root(isa):
    return debian_root(isa)


@pytest.fixture
def text(tmp_path):
    path = tmp_path / "text"
    path.write_text("".join(f"line {i * i % 7919}\n" for i in range(120_000)))
    return path


def test_busybox(isa, trial):
    root, arguments = busybox_root(isa), ["sh", GUESTS / "busybox.sh"]
    expected = trial.natively([native_busybox(), *arguments])
    trial.check(expected, [root / "bin/busybox", *arguments], sysroot=root)


def test_dash_with_coreutils(root, trial):
    expected = trial.natively([tool("dash"), GUESTS / "shell.sh"])
    trial.record(expected, [root / "bin/dash", GUESTS / "shell.sh"], sysroot=root)


def test_sqlite3_on_a_file(isa, root, trial):
    argv = [root / "usr/bin/sqlite3", "file.db", f".read '{GUESTS}/database.sql'"]
    trial.record(trial.under_qemu(isa, argv, sysroot=root), argv, sysroot=root)
    with contextlib.closing(sqlite3.connect(trial.folder / "file.db")) as database:
        assert database.execute("SELECT count(*) FROM t").fetchall() == [(2000,)]


def test_openssl(isa, root, trial, text):
    argv = [root / "usr/bin/openssl", "enc", "-aes-256-cbc", "-in", text, "-pass", "pass:word"]
    argv += ["-pbkdf2", "-iter", "200", "-nosalt"]
    trial.check(trial.under_qemu(isa, argv, sysroot=root), argv, sysroot=root)


def test_xz_with_two_threads(isa, root, trial, text):
    argv = [root / "usr/bin/xz", "-T2", "-0", "--block-size=300k", "-c", text]
    trial.check_twice(trial.under_qemu(isa, argv, sysroot=root), argv, sysroot=root)


def test_zstd_with_two_threads(isa, root, trial, text):
    argv = [root / "usr/bin/zstd", "-T2", "-B524288", "-c", text]
    trial.check_twice(trial.under_qemu(isa, argv, sysroot=root), argv, sysroot=root)


def test_lua(isa, root, trial):
    argv = [root / "usr/bin/lua5.4", GUESTS / "script.lua"]
    trial.check(trial.under_qemu(isa, argv, sysroot=root), argv, sysroot=root)


def test_python3_with_threads_and_subprocess(root, trial):
    expected = trial.natively([sys.executable, GUESTS / "threads.py"])
    trial.check_twice(expected, [root / "usr/bin/python3", GUESTS / "threads.py"], sysroot=root)


def test_a_musl_program(isa, root, trial):
    (library,) = root.glob("usr/lib/*-linux-musl*")
    (loader,) = root.glob("usr/lib/ld-musl-*.so.1")
    flags = ["-O2", "-nostdinc", "-isystem", f"{root}/usr/include/{library.name}", "-nostdlib"]
    flags += [f"{library}/{name}" for name in ("Scrt1.o", "crti.o", "crtn.o")]
    flags += [f"-L{library}", "-lc", "-lgcc", f"-Wl,--dynamic-linker=/lib/{loader.name}"]
    # Not qemu-user: on i386 it returns from a signal handler with another thread's TLS.
    expected = trial.natively([build(GUESTS / "musl.c", platform.machine(), ["-pthread", "-lm"])])
    trial.check(expected, [build(GUESTS / "musl.c", isa, flags)], sysroot=root)
