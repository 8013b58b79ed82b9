"""Finds out when a thread joins one that has ended already, for which it makes no system call.

Having joined it, glibc writes -1 where the thread's id was, and Bionic unmaps that word.
"""

from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.waits import WaitKind

#: Those that ended last are the likeliest to be waited for on another board.
_WATCHED = 32


def expect_join(thread: Thread) -> None:
    """It ends. Only the thread that made it is watched, to keep the cost down."""
    creator = thread.kernel.threads.get(thread.creator_tid)
    if thread.clear_tid_address and creator and creator.process is thread.process:
        mark = thread.kernel.profiler.waits.mark()
        creator.unjoined = [*creator.unjoined[1 - _WATCHED :], (thread.clear_tid_address, mark)]


def note_joins(thread: Thread) -> None:
    """For the running thread, before it lets another run or uses such a word again."""
    watched, thread.unjoined = thread.unjoined, []
    for address, mark in watched:
        try:
            (word,) = thread.memory.unpack("i", address)
        except OSError:
            word = -1
        if word == -1:
            thread.kernel.profiler.waits.follow(mark, WaitKind.EXIT)
        elif not word:
            thread.unjoined.append((address, mark))
