"""The tests pass without any of their optional tools, and end by saying how to get them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import REPOSITORY, tool
from support.optional import PACKAGES

CC, CXX = "arm-linux-gnueabihf-gcc", "arm-linux-gnueabihf-g++"


@pytest.fixture
def run_without(tmp_path):
    """Runs tests with a PATH of links to all but some programs; gives pytest's last two lines."""

    def run(absent, *arguments, scripts=(), **variables):
        folder = tmp_path / "bin"
        folder.mkdir()
        for name, text in dict(scripts).items():
            (folder / name).write_text(f"#!/bin/sh\n{text}\n")
            (folder / name).chmod(0o755)
        for program in (path for place in os.get_exec_path() for path in Path(place).glob("*")):
            link = folder / program.name
            if not re.fullmatch(absent, program.name) and not os.path.lexists(link):
                link.symlink_to(program)
        env = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST", "BLOCKWATT_NO"))}
        result = subprocess.run(
            [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments],
            cwd=REPOSITORY,
            env=env | {"PATH": str(folder), **variables},
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == 0, result.stdout
        return result.stdout.splitlines()[-2:]

    return run


def test_a_cross_compiler_for_c_but_not_for_cpp(run_without):
    # As gcc does when it has no cc1plus.
    gcc = f'case "$*" in *.cc*) exit 1 ;; esac; exec {tool(CC)} "$@"'
    files = ["tests/analysis/calls/test_source.py", "-k", "line"]
    counts, advice = run_without(re.escape(CXX), *files, scripts={CC: gcc})
    assert "skipped" in counts and "g++-arm-linux-gnueabihf" in advice.split()
    assert "gcc-arm-linux-gnueabihf" not in advice.split()


def test_a_compiler_without_its_library(run_without):
    gcc = f'exec {tool(CC)} -nostdinc "$@"'
    files = ["tests/engine/linux/test_android.py", "-k", "version"]
    counts, advice = run_without("", *files, scripts={CC: gcc})
    assert counts.startswith("3 skipped") and "libc6-dev-armhf-cross" in advice.split()


def test_no_tool_at_all_in_parallel(run_without, tmp_path):
    files = [
        "tests/programs",
        "tests/analysis/exports/test_callgrind.py",
        "tests/engine/sysroot/test_sysroot.py",
    ]
    counts, advice = run_without(".*", "-n2", *files, BLOCKWATT_TEST_ROOTS=str(tmp_path / "none"))
    assert "skipped" in counts
    pattern = (
        r"To run the skipped tests too: (?:sudo )?apt-get install (.*) && make roots && .*test"
    )
    # Of these, the skipped tests came far enough to miss only a few.
    wanted = {"qemu-user", "valgrind", "golang-go", "npm", "tmux", "graphviz", "g++", "apt"}
    assert wanted <= set(re.fullmatch(pattern, advice)[1].split())


def test_every_tool_that_a_test_names_has_its_package():
    texts = (path.read_text() for path in (REPOSITORY / "tests").rglob("*.py"))
    named = {name for text in texts for name in re.findall(r'\btool\("([^"]+)"\)', text)}
    assert "tmux" in named and named <= PACKAGES.keys()
