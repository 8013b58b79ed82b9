import subprocess

import pytest
from support import blockwatt, tool


@pytest.fixture(scope="module")
def complete(tmp_path_factory):
    folder = tmp_path_factory.mktemp("completion")
    (folder / "script").write_bytes(blockwatt("--completion", "bash").stdout)
    (folder / "fft.duckdb").touch()

    def ask(*words):
        code = """source ./script; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            $(complete -p blockwatt | grep -o '_shtab[a-z_]*'); printf '%s\\n' "${COMPREPLY[@]}" """
        command = [tool("bash"), "-c", code, "bash", "blockwatt", *words]
        return sorted(subprocess.check_output(command, cwd=folder, text=True).split())

    return ask


def test_bash_completes_verbs_options_devices_and_files(complete):
    assert complete("re") == ["record", "report"]
    assert complete("record", "--sysr") == ["--sysroot"]
    assert complete("report", "--device", "mips") == ["mips-24k", "mips-74k"]
    assert complete("open", "ff") == ["fft.duckdb"]


def test_an_unknown_shell_is_refused():
    result = blockwatt("--completion", "cmd")
    assert (result.returncode, result.stdout) == (2, b"")
    assert b"bash" in result.stderr
