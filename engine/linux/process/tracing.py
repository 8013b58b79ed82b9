"""Threads that a tracer holds still."""

from blockwatt.engine.linux.process.tasks import Process, Thread
from blockwatt.engine.waits import WaitKind


def hold(tracer: Process, thread: Thread) -> None:
    thread.tracer = tracer
    tracer.tracees[thread] = False
    # SIGKILL ends it all the same.
    thread.process.signalled.listeners[thread.wake] = None
    tracer.changed.wake()


def let_go(thread: Thread) -> None:
    if tracer := thread.tracer:
        del tracer.tracees[thread]
        thread.tracer = None
        thread.process.signalled.listeners.pop(thread.wake, None)
        thread.kernel.profiler.waits.make_follow(thread.tid, WaitKind.SIGNAL)
        thread.wake()
        tracer.changed.wake()
