"""What the recorder tells the emulator, and the line between the two."""

from typing import Literal, NamedTuple, Protocol

from blockwatt.engine.protocol import Message


class Control(NamedTuple):
    action: Literal["trace-on", "trace-off", "pause", "resume", "stop"]


class Input(NamedTuple):
    """Typed to the guest's console. Ctrl+D (4) and Ctrl+C (3) act as on a terminal."""

    data: bytes


class Interrupt(NamedTuple):
    """Asks the guests to end by this signal. If none of them handles it, it is a stop."""

    signal: str


Command = Control | Input | Interrupt


class Link(Protocol):
    """The emulator's end of its line to the recorder."""

    def send(self, messages: list[Message]) -> None: ...

    def receive(self) -> list[Command]:
        """The commands that have arrived, without waiting; "stop" if the recorder is gone."""

    def fileno(self) -> int:
        """Readable when `receive` has something."""
