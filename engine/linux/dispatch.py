"""Carries out system calls: from registers to a handler, and its result back."""

import errno
import importlib
import pkgutil

from blockwatt.costs.devices.kernel_work import CALL, VDSO_CALL
from blockwatt.engine.linux import syscalls
from blockwatt.engine.linux.common.errors import Interrupted, Unsupported
from blockwatt.engine.linux.process.tasks import Kernel, PendingCall, Thread
from blockwatt.engine.linux.profiling.transfers import transfer_counters
from blockwatt.engine.linux.signals.delivery import call_is_repeated
from blockwatt.engine.linux.syscalls.common.arguments import Signature
from blockwatt.engine.linux.syscalls.common.registry import HANDLERS, NO_RESULT
from blockwatt.engine.linux.syscalls.common.strace import describe_call, print_call, print_line

# Importing a family registers its calls.
for _family in pkgutil.iter_modules(syscalls.__path__, f"{syscalls.__name__}."):
    importlib.import_module(_family.name)


class Dispatcher:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._abi = kernel.abi
        self._machine = kernel.machine
        self._profiler = kernel.profiler
        self._work = kernel.profiler.kernel
        self._transfers = transfer_counters(self._work)
        self._strace = kernel.options.strace
        self._known: dict[int, tuple[str, Signature, int]] = {}

    def _look_up(self, number: int) -> tuple[str, Signature, int]:
        """Its name, how to carry it out, and the profiler's number for it."""
        abi = self._abi
        name = abi.call_names.get(number) or f"number {number}"
        handler = HANDLERS.get(abi.call_variants.get(name, name))
        if handler is None:
            self._kernel.journal.note("syscall", Unsupported(code=errno.ENOSYS).note(name))
            handler = HANDLERS["unknown"]
            if number not in abi.call_names:
                # Not remembered, since a guest can make up any amount of numbers.
                return "unknown", Signature(handler, abi), self._work.number_call("unknown", CALL)
        work = VDSO_CALL if name in abi.vdso_calls else CALL
        self._known[number] = name, Signature(handler, abi), self._work.number_call(name, work)
        return self._known[number]

    def enter_foreign(self, thread: Thread) -> None:
        """A call in the manner of another ISA."""
        try:
            registers = self._abi.foreign_call(self._machine)
        except Unsupported as problem:
            result = self._failed(thread, "a call of another ISA", problem)
            self._abi.set_result(self._machine, result)
        else:
            self.enter(thread, registers)

    def enter(self, thread: Thread, registers: tuple[int, ...] = ()) -> None:
        """Afterwards the call is done, or `thread.wait` says what it waits for."""
        registers = registers or self._machine.read_registers(self._abi.call_registers)
        name, signature, counted = self._known.get(registers[0]) or self._look_up(registers[0])
        text = name
        try:
            arguments = signature.decode(registers, self._machine, thread.process.memory)
            if self._strace:
                text = describe_call(thread, name, signature.kinds, arguments)
            if observe := self._kernel.on_call.get(name):
                observe(thread, arguments)
                if thread.ended:
                    return
            # Counted first, since `exit_group` reports the process's totals.
            self._profiler.called(name, counted)
            result = signature.function(thread, *arguments, **signature.keywords)
        except OSError as problem:
            result = self._failed(thread, name, problem)
        if result is None or isinstance(result, int):
            self._finish(thread, name, text, result or 0)
        else:
            thread.call = PendingCall(name, result, text)
            self.resume(thread)

    def resume(self, thread: Thread) -> None:
        call = thread.call
        assert call
        try:
            thread.start_waiting(call.coroutine.send(None))
            self._work.did("context switch")
            return
        except StopIteration as done:
            result = done.value or 0
        except Interrupted as interruption:
            result = self._interrupted(thread, interruption.restart)
        except OSError as problem:
            result = self._failed(thread, call.name, problem)
        thread.call = None
        self._finish(thread, call.name, call.text, result)

    def _failed(self, thread: Thread, name: str, problem: OSError) -> int:
        if isinstance(problem, Unsupported):
            self._kernel.journal.note("unsupported", problem.note(name))
            if self._strace:
                print_line(thread, problem.note(name))
        return -(problem.errno or errno.EIO)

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
        read, written = thread.bytes_read, thread.bytes_written
        failed = -4096 < result < 0
        if failed or read or written or thread.network_bytes:
            self._profiler.returned(name, failed, read, written, thread.network_bytes)
            thread.bytes_read = thread.bytes_written = thread.network_bytes = 0
        if read or written:
            # A call that moves bytes from one file to another copies them once.
            once, each = self._transfers[thread.medium][written > 0]
            if once:
                once(1)
            if each:
                each(written or read)
        if thread.saved_blocked is not None and result not in (NO_RESULT, -errno.EINTR):
            thread.restore_mask()
        if self._strace:
            print_call(thread, text, result)
