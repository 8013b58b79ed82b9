"""Carries out system calls: from registers to a handler, and its result back."""

import errno
from types import CoroutineType
from typing import cast

from blockwatt.engine.linux.arguments import Signature
from blockwatt.engine.linux.errors import Interrupted
from blockwatt.engine.linux.signals.delivery import call_is_repeated
from blockwatt.engine.linux.strace import describe_call, print_call
from blockwatt.engine.linux.syscalls import families  # noqa: F401
from blockwatt.engine.linux.syscalls.registry import HANDLERS, NO_RESULT, Handler
from blockwatt.engine.linux.tasks import Kernel, PendingCall, Thread


class Dispatcher:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._abi = kernel.abi
        self._machine = kernel.machine
        self._strace = kernel.options.strace
        self._known: dict[int, tuple[str, Handler, Signature]] = {}

    def _look_up(self, number: int) -> tuple[str, Handler, Signature]:
        abi = self._abi
        name = abi.call_names.get(number) or f"number {number}"
        handler = HANDLERS.get(f"{abi.isa}:{name}")
        if handler is None and name not in abi.obsolete_calls:
            handler = HANDLERS.get(name)
        if handler is None:
            text = f"the system call {name} is not supported, and failed with ENOSYS"
            self._kernel.journal.note("syscall", text)
            handler = HANDLERS["unknown"]
            if number not in abi.call_names:
                # Not remembered, since a guest can make up any amount of numbers.
                return "unknown", handler, Signature(handler.function, abi)
        self._known[number] = name, handler, Signature(handler.function, abi)
        return self._known[number]

    def enter(self, thread: Thread) -> None:
        """Afterwards the call is done, or `thread.wait` says what it waits for."""
        registers = self._machine.read_registers(self._abi.call_registers)
        name, handler, signature = self._known.get(registers[0]) or self._look_up(registers[0])
        text = name
        try:
            arguments = signature.decode(registers, self._machine, thread.memory)
            if self._strace:
                text = describe_call(thread, name, signature.kinds, arguments)
            if observe := self._kernel.on_call.get(name):
                observe(thread, arguments)
                if thread.ended:
                    return
            # Counted first, since `exit_group` reports the process's totals.
            _totals(thread, name)[0] += 1
            result = handler.function(thread, *arguments, **handler.keywords)
        except OSError as problem:
            result = -(problem.errno or errno.EIO)
        if type(result) is CoroutineType:
            thread.call = PendingCall(name, result, text)
            self.resume(thread)
        else:
            self._finish(thread, name, text, cast(int, result))

    def resume(self, thread: Thread) -> None:
        call = thread.call
        assert call
        try:
            thread.start_waiting(call.coroutine.send(None))
            return
        except StopIteration as done:
            result = done.value
        except Interrupted as interruption:
            result = self._interrupted(thread, interruption.restart)
        except OSError as problem:
            result = -(problem.errno or errno.EIO)
        thread.call = None
        self._finish(thread, call.name, call.text, result)

    def _interrupted(self, thread: Thread, restartable: bool) -> int:
        if not call_is_repeated(thread, restartable):
            return -errno.EINTR
        self._abi.repeat_call(self._machine)
        return NO_RESULT

    def _finish(self, thread: Thread, name: str, text: str, result: int) -> None:
        if result != NO_RESULT:
            self._abi.set_result(self._machine, result)
        if observe := thread.on_result:
            thread.on_result = None
            observe(result)
        totals = _totals(thread, name)
        totals[1] += -4096 < result < 0
        totals[2] += thread.bytes_read
        totals[3] += thread.bytes_written
        totals[4] += thread.network_bytes
        thread.bytes_read = thread.bytes_written = thread.network_bytes = 0
        if thread.saved_blocked is not None and result not in (NO_RESULT, -errno.EINTR):
            thread.restore_mask()
        if self._strace:
            print_call(thread, text, result)


def _totals(thread: Thread, name: str) -> list[int]:
    process = thread.process
    process.made_calls = True
    return process.syscalls.get(name) or process.syscalls.setdefault(name, [0] * 5)
