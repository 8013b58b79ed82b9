"""What a file that is a terminal offers."""

import os
import termios
from abc import ABC, abstractmethod
from termios import ECHO, ECHOCTL, ECHOE, ICANON, ICRNL, IEXTEN, ISIG
from typing import NamedTuple

CONSOLE_DEVICE = (5, 1)


class Settings(NamedTuple):
    """The defaults are those of a new Linux pseudo-terminal."""

    input: int = ICRNL | termios.IXON
    output: int = termios.OPOST | termios.ONLCR
    control: int = termios.B38400 | termios.CS8 | termios.CREAD
    local: int = ISIG | ICANON | ECHO | ECHOE | termios.ECHOK | ECHOCTL | termios.ECHOKE | IEXTEN
    line: int = 0
    keys: bytes = b"\3\x1c\x7f\x15\4\0\1\0\x11\x13\x1a\0\x12\x0f\x17\x16\0\0\0"


class Terminal(ABC):
    def __init__(self) -> None:
        self.device = os.makedev(*CONSOLE_DEVICE)
        #: The session that it controls, and that session's foreground process group.
        self.session: int | None = None
        self.group = 0
        #: Whether only root may open it again.
        self.exclusive = False

    def ignored_flags(self) -> list[str]:
        """Those that are set, and that it does not act on."""
        return ["TOSTOP"] if self.settings().local & termios.TOSTOP else []

    @abstractmethod
    def settings(self) -> Settings: ...

    @abstractmethod
    def configure(self, settings: Settings) -> None: ...

    @abstractmethod
    def window(self) -> bytes:
        """A struct winsize."""

    @abstractmethod
    def resize(self, window: bytes) -> None: ...

    @abstractmethod
    def discard_input(self) -> None: ...
