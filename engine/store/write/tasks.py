"""Turns processes, threads and system call totals into rows."""

import shlex
from typing import Any

from blockwatt.engine.protocol import Note, Process, Syscalls, Thread
from blockwatt.engine.store.database import Statement, replace_rows
from blockwatt.engine.store.types import CRASH_SIGNALS
from blockwatt.engine.store.write.code import CodeTables

_NOTED_CRASHES = 10


class TaskTables:
    def __init__(self, code: CodeTables) -> None:
        self._code = code
        self._crashed: set[int] = set()
        self._processes: dict[int, dict[str, Any]] = {}
        self._threads: dict[int, dict[str, Any]] = {}
        self._syscalls: dict[tuple[int, str], dict[str, Any]] = {}

    def add_process(self, process: Process) -> Note | None:
        place = process.place
        image, symbol = self._code.describe(place) if place else (None, None)
        row = process._asdict() | {"command": shlex.join(process.argv)}
        del row["place"]
        row |= {"signal_pc": place and place.pc, "signal_image": image, "signal_symbol": symbol}
        self._processes[process.pid] = row
        if process.signal not in CRASH_SIGNALS or process.pid in self._crashed:
            return None
        self._crashed.add(process.pid)
        if len(self._crashed) > _NOTED_CRASHES:
            return Note("crash", "More processes crashed; the view `processes` has them all.")
        name = f" ({process.argv[0].rpartition('/')[2]})" if process.argv else ""
        where = f" at PC {place.pc:#x}" if place else ""
        where += f" in {symbol} ({image})" if symbol else f" in <{image}>" if image else ""
        return Note("crash", f"Process {process.pid}{name} was killed by {process.signal}{where}.")

    def add_thread(self, thread: Thread) -> None:
        self._threads[thread.tid] = thread._asdict()

    def add_syscalls(self, message: Syscalls) -> None:
        for total in message.totals:
            self._syscalls[total.pid, total.name] = total._asdict()

    def take_changes(self) -> list[Statement]:
        changes = [
            *replace_rows("processes", ["pid"], self._processes.values()),
            *replace_rows("threads", ["tid"], self._threads.values()),
            *replace_rows("syscalls", ["pid", "name"], self._syscalls.values()),
        ]
        self._processes, self._threads, self._syscalls = {}, {}, {}
        return changes
