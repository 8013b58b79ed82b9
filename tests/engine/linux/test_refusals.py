"""What Linux would do and Blockwatt does not is refused with a note."""

import ast
import errno
import inspect
import os
import platform
import subprocess
from pathlib import Path

import pytest
from support import ISAS, build
from support.alone import emulate

from blockwatt.engine.linux import dispatch
from blockwatt.engine.linux.abi import abi_for
from blockwatt.engine.linux.common.errors import Unsupported, check_flags

HERE = Path(__file__).parent
#: How a kernel says that it lacks something.
REFUSALS = {
    errno.EAFNOSUPPORT,
    errno.EINVAL,
    errno.ENOPROTOOPT,
    errno.ENOSYS,
    errno.ENOTTY,
    errno.EOPNOTSUPP,
    errno.EPERM,
    errno.EPROTONOSUPPORT,
    errno.ESOCKTNOSUPPORT,
}


def outcomes(output):
    lines = (line.rpartition(": ") for line in output.decode().splitlines())
    return [(call, int(code)) for call, _, code in lines]


def test_whatever_linux_accepts_works_or_is_refused_by_name(tmp_path):
    program = build(HERE / "subjects/offers.c", platform.machine())
    native = subprocess.run([program], cwd=tmp_path, capture_output=True, check=True)
    run = emulate([program], cwd=tmp_path, strace=True)
    # Each try ends in its one write to standard output. A run keeps too few notes to name them all.
    traces = run.stderr.decode().split("] write(1, ")[:-1]
    accepted = {call for call, code in outcomes(native.stdout) if code == 0}
    refused = {
        call: "is not supported" in trace
        for (call, code), trace in zip(outcomes(run.stdout), traces, strict=True)
        if call in accepted and code in REFUSALS
    }
    assert len(accepted) > 400
    assert any(refused.values())
    assert [call for call, is_named in refused.items() if not is_named] == []


@pytest.mark.parametrize("isa", ISAS)
def test_a_call_without_a_handler_is_named(isa):
    abi = abi_for(isa)
    lacking = {
        number: name
        for number, name in abi.call_names.items()
        if abi.call_variants.get(name, name) not in dispatch.HANDLERS
    }
    numbers = sorted(lacking)[-40:]
    calls = "".join(f"wrong |= syscall({n}) != -1 || errno != ENOSYS;" for n in numbers)
    source = "#include <errno.h>\n#include <unistd.h>\n"
    source += f"int main(void) {{ int wrong = 0; {calls} return wrong; }}"
    run = emulate([build(source, isa)])
    assert run.status == 0
    assert run.notes == [
        f"the system call {lacking[n]} is not supported, and failed with ENOSYS" for n in numbers
    ]


def is_stub(function):
    (definition,) = ast.parse(inspect.getsource(function)).body
    body = definition.body[bool(function.__doc__) :]
    text = "\n".join(map(ast.unparse, body))
    return text in ("", "pass", "return 0") or text.startswith("raise error(")


def test_few_handlers_do_nothing_or_always_fail():
    """With each of these, Linux has no more to do on such a machine. `unknown` has its note."""
    stubs = {name for name, handler in dispatch.HANDLERS.items() if is_stub(handler.function)}
    assert stubs == {"cacheflush", "pkey_alloc", "pkey_free", "unknown"}


def test_only_a_flag_that_linux_has_is_named():
    check_flags(3, 3, {4: "THIRD"})
    with pytest.raises(Unsupported) as named:
        check_flags(5, 3, {4: "THIRD"})
    assert named.value.note("call") == "THIRD in call is not supported, and failed with EINVAL"
    with pytest.raises(OSError, match="Invalid argument") as unknown:
        check_flags(12, 3, {4: "THIRD"})
    assert not isinstance(unknown.value, Unsupported)


def test_becoming_another_user_is_noted(tmp_path):
    argv = [build(HERE / "guests/identity.c", platform.machine()), "become"]
    assert subprocess.run(argv, capture_output=True, check=False).stdout == b"ok\n"
    run = emulate(argv, cwd=tmp_path)
    assert run.stdout == b"ok\n"
    note = "a guest became another user, but still reaches files with your rights"
    assert run.notes == ([] if os.geteuid() else [note])
