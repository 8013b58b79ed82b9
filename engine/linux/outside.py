"""The emulator's dealings with real time: commands, batches of events, and host descriptors.

Nothing here may change the order in which guests run, except by input that they wait for.
"""

import select
import time
from collections.abc import Callable, Sequence
from typing import Literal

from blockwatt.engine import protocol
from blockwatt.engine.commands import Command, Input, Interrupt, Link
from blockwatt.engine.linux.abi.signals import SIG_DFL, SIG_IGN, SignalInfo, bit
from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.common.waiting import (
    HostQueue,
    OutsideQueue,
    Wait,
    WaitQueue,
    WatchQueue,
)
from blockwatt.engine.linux.devfs.streams import Console
from blockwatt.engine.linux.process.signalling import action_of, send_signal, signal_group
from blockwatt.engine.linux.process.tasks import FIRST_PID, Kernel, Process, Thread

_POLL_INTERVAL_S = 0.02
_BATCH_INTERVAL_S = 0.1
_State = Literal["running", "waiting", "paused"]


class Stopped(Exception):
    """The run was told to stop."""


class Outside:
    def __init__(self, kernel: Kernel, link: Link) -> None:
        self._kernel = kernel
        self._link = link
        #: When `serve` is next due, on `time.monotonic`.
        self.next_poll_s = 0.0
        self._next_batch_s = 0.0
        #: Whether the guests have been asked to end.
        self.interrupted = False
        self._paused = False
        self._waits: dict[Thread, Wait] = {}

    def watch(self, thread: Thread, wait: Wait) -> None:
        if any(isinstance(queue, HostQueue | OutsideQueue) for queue in wait.queues):
            self._waits[thread] = wait

    def is_awaited(self) -> bool:
        """Whether a guest waits for something from outside the run."""
        waits = self._current_waits()
        if self._kernel.exit_status is None:
            return bool(waits)
        return any(_brings_work(queue) for wait in waits for queue in wait.queues)

    def _current_waits(self) -> list[Wait]:
        self._waits = {t: wait for t, wait in self._waits.items() if t.wait is wait}
        return [wait for thread, wait in self._waits.items() if not thread.process.stopped]

    def serve(self, state: _State = "running") -> None:
        """Wake the guests whose input has come, and obey commands."""
        ready = self._poll(self._host_queues(), 0.0)
        self._kernel.serving_outside = True
        for queue in ready:
            queue.wake()
        self._obey(state)
        self._kernel.serving_outside = False

    def await_input(self, most_ns: int | None, idle: Callable[[int], None]) -> None:
        """For a short while, which `idle` is told of before any guest wakes."""
        started_ns = time.monotonic_ns()
        self._poll(self._host_queues(), 1.0 if most_ns is None else most_ns / NS_PER_S)
        waited_ns = time.monotonic_ns() - started_ns
        idle(waited_ns if most_ns is None else min(waited_ns, most_ns))
        self.serve("waiting")

    def _host_queues(self) -> list[HostQueue]:
        return [q for w in self._current_waits() for q in w.queues if isinstance(q, HostQueue)]

    def hold(self, host_fd: int) -> None:
        """Wait until a host descriptor takes more, while the guests and their clock stand still."""
        while not self._poll([HostQueue(host_fd, select.POLLOUT)], _BATCH_INTERVAL_S):
            self._obey("waiting")

    def _poll(self, queues: Sequence[HostQueue], timeout_s: float) -> list[HostQueue]:
        masks = {self._link.fileno(): select.POLLIN}
        for queue in queues:
            masks[queue.host_fd] = masks.get(queue.host_fd, 0) | queue.events
        poller = select.poll()
        for fd, mask in masks.items():
            poller.register(fd, mask)
        ready = dict(poller.poll(1000 * min(timeout_s, _BATCH_INTERVAL_S)))
        trouble = select.POLLERR | select.POLLHUP | select.POLLNVAL
        return [queue for queue in queues if ready.get(queue.host_fd, 0) & (queue.events | trouble)]

    def _obey(self, state: _State) -> None:
        while True:
            commands = self._link.receive()
            for command in commands:
                self._carry_out(command)
            if commands or time.monotonic() >= self._next_batch_s:
                self.send_batch("paused" if self._paused else state)
            if not self._paused:
                break
            self._poll([], _BATCH_INTERVAL_S)
        self.next_poll_s = time.monotonic() + _POLL_INTERVAL_S

    def _carry_out(self, command: Command) -> None:
        kernel = self._kernel
        if isinstance(command, Input):
            if isinstance(console := kernel.devices.streams, Console):
                for name in console.terminal.type(command.data):
                    signal_group(kernel, console.terminal.group or FIRST_PID, name)
        elif isinstance(command, Interrupt):
            self._interrupt(kernel.abi.signals[command.signal])
        elif command.action == "stop":
            raise Stopped
        elif command.action in ("pause", "resume"):
            self._paused = command.action == "pause"
        else:
            kernel.profiler.set_tracing(command.action == "trace-on")

    def _interrupt(self, number: int) -> None:
        """Every guest gets the signal, since all are about to end."""
        processes = [one for one in self._kernel.processes.values() if not one.ended]
        if not any(_attends_to(process, number) for process in processes):
            raise Stopped
        self.interrupted, self._paused = True, False
        for process in processes:
            send_signal(process, SignalInfo(number))

    def send_batch(self, state: _State, *last: protocol.Message) -> None:
        kernel, clock = self._kernel, self._kernel.clock
        states = {pid: _state_of(process) for pid, process in kernel.processes.items()}
        batch = kernel.profiler.take_batch(states, whole=bool(last) or state == "paused")
        clock_ns = clock.in_ns(kernel.cores.latest_time)
        status = protocol.Status(state, kernel.profiler.tracing, clock.instructions, clock_ns)
        self._link.send([*batch, status, *last])
        self._next_batch_s = time.monotonic() + _BATCH_INTERVAL_S


def _brings_work(queue: WaitQueue) -> bool:
    """For what the first process leaves behind, a change to a file or a hang-up is none."""
    if isinstance(queue, HostQueue) and not isinstance(queue, WatchQueue):
        return bool(queue.events & (select.POLLIN | select.POLLOUT))
    return isinstance(queue, OutsideQueue)


def _attends_to(process: Process, number: int) -> bool:
    """A signal that is blocked may be awaited by `sigwait` or `signalfd`."""
    handled = action_of(process, number).handler not in (SIG_DFL, SIG_IGN)
    return handled or any(thread.blocked & bit(number) for thread in process.threads)


def _state_of(process: Process) -> protocol.ProcessState:
    if process.stopped:
        return "stopped"
    busy = any(thread.queued or not thread.wait for thread in process.threads)
    return "running" if busy else "waiting"
