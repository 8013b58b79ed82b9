"""Collects the events that go to the recorder with the next batch."""

from blockwatt.engine.events import Event, Note

#: Notes of one kind, so that a guest cannot fill the run with them.
MAX_NOTES_PER_KIND = 50


class Journal:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self._notes: dict[str, set[str]] = {}

    def emit(self, event: Event) -> None:
        self.events.append(event)

    def note(self, kind: str, text: str) -> None:
        seen = self._notes.setdefault(kind, set())
        if text in seen or len(seen) > MAX_NOTES_PER_KIND:
            return
        seen.add(text)
        if len(seen) > MAX_NOTES_PER_KIND:
            text = f"further notes of the kind '{kind}' were left out"
        self.emit(Note(kind, text))

    def take(self) -> list[Event]:
        events, self.events = self.events, []
        return events


def readable(text: bytes | str) -> str:
    """Guest text for an event: bytes that are not UTF-8 become escapes."""
    data = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    return data.decode(errors="backslashreplace")
