"""Fills the cache from the servers in DEBUGINFOD_URLS, in the background."""

import io
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from blockwatt.engine.symbols.debuginfod import cache
from blockwatt.engine.symbols.debuginfod.cache import Wish
from blockwatt.engine.symbols.elf import DAMAGE, open_elf

if TYPE_CHECKING:
    from blockwatt.engine.symbols.debuginfod.transfer import Limits

_AT_ONCE = 8
_GLANCE_SECONDS = 0.1


class Downloads:
    """Use it from one thread. Without servers it does nothing."""

    def __init__(self) -> None:
        self._servers = cache.servers()
        self._unreachable: set[str] = set()
        self._asked: set[Wish] = set()
        self._threads: dict[Wish, threading.Thread] = {}
        self._turns = threading.Semaphore(_AT_ONCE)
        #: Why some did not come, each the end of a sentence.
        self.problems: list[str] = []
        self._told = 0
        self._waited_seconds = 0.0

    @property
    def pending(self) -> bool:
        """Whether `take_ended` has yet to give some."""
        return bool(self._threads)

    def start(self, wish: Wish) -> bool:
        """Each is tried once. Gives whether this one is pending."""
        if self._servers and wish.is_sound and wish not in self._asked:
            self._asked.add(wish)
            if not _is_cached(wish) and not cache.was_missed(wish):
                work = self._download, None, (wish, self._limits)
                self._threads[wish] = threading.Thread(None, *work, daemon=True)
                self._threads[wish].start()
        return wish in self._threads

    def wait(self, give_up: Callable[[], object] = lambda: False) -> None:
        """For all that are pending. All waits together take no longer than one download may."""
        for thread in self._threads.values():
            while thread.is_alive() and not give_up():
                if self._waited_seconds >= self._limits.most_seconds:
                    seconds = self._limits.most_seconds
                    self.problems.append(
                        f"the servers took over {seconds:g} s (DEBUGINFOD_MAXTIME)"
                    )
                    return
                began = time.monotonic()
                thread.join(_GLANCE_SECONDS)
                self._waited_seconds += time.monotonic() - began

    def take_ended(self) -> list[Wish]:
        """What came of them is in the cache."""
        ended = [wish for wish, thread in self._threads.items() if not thread.is_alive()]
        for wish in ended:
            del self._threads[wish]
        return ended

    def take_notes(self) -> list[str]:
        problems = list(dict.fromkeys(self.problems))
        new, self._told = problems[self._told :], len(problems)
        return [f"Not all was fetched from debuginfod: {problem}." for problem in new]

    @cached_property
    def _limits(self) -> "Limits":
        # Not at the top: urllib is slow to import.
        from blockwatt.engine.symbols.debuginfod.transfer import Limits

        return Limits()

    def _download(self, wish: Wish, limits: "Limits") -> None:
        try:
            with self._turns:
                answers = []
                for server in self._servers:
                    answers.append(self._ask(server, wish, limits))
                    if answers[-1]:
                        return
            if None not in answers:
                cache.store(wish, io.BytesIO())
        except OSError as error:
            self.problems.append(f"cannot keep it in {cache.folder()} ({error.strerror})")

    def _ask(self, server: str, wish: Wish, limits: "Limits") -> bool | None:
        """Whether the server had it; None if that stays unknown."""
        import tempfile

        from blockwatt.engine.symbols.debuginfod.transfer import Refused, Unreachable, transfer

        if server in self._unreachable:
            return None
        with tempfile.TemporaryFile() as file:
            try:
                found = transfer(server, wish, file, limits)
            except Refused as refusal:
                if isinstance(refusal, Unreachable):
                    self._unreachable.add(server)
                # A run keeps its notes, and a URL may hold a password or a token.
                host = re.sub(r"^\w+://(?:.*@)?([^/?]*).*", r"\1", server)
                self.problems.append(f"{host or 'a folder'} {refusal}")
                return None
            if found:
                cache.store(wish, file)
            return found


def _is_cached(wish: Wish) -> bool:
    """And of use: another client may have spoilt it, or fetched only a stripped program."""
    for path in cache.cached(wish):
        if wish.source is not None:
            return True
        with suppress(OSError, *DAMAGE), open_elf(path) as elf:
            if elf.build_id == wish.build_id and (elf.has_lines or path.endswith("debuginfo")):
                return True
    return False
