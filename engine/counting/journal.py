"""Collects the events that go to the recorder with the next batch."""

from blockwatt.engine.protocol import Message, Note, Output

#: Notes of one kind, so that a guest cannot fill the run with them.
MAX_NOTES_PER_KIND = 50
#: Smaller pieces of output are joined.
_PIECE_BYTES = 4096
#: More than a run keeps of the guests' output, so that the store sees that it must cut.
_KEPT_BYTES = (1 << 20) + _PIECE_BYTES


class Journal:
    def __init__(self) -> None:
        self._events: list[Message] = []
        self._notes: dict[str, set[str]] = {}
        self._added_bytes = 0
        #: Of the output in this batch that is not sent, by whether it is stored.
        self._skipped_bytes = {True: 0, False: 0}

    def emit(self, event: Message) -> None:
        self._events.append(event)

    def note(self, kind: str, text: str) -> None:
        seen = self._notes.setdefault(kind, set())
        if text in seen or len(seen) > MAX_NOTES_PER_KIND:
            return
        seen.add(text)
        if len(seen) > MAX_NOTES_PER_KIND:
            text = f"further notes of the kind '{kind}' were left out"
        self.emit(Note(kind, text))

    def add_output(self, stream: int, data: bytes | memoryview, stored: bool = True) -> None:
        """A run keeps only the end of its output, so what is older need not be sent."""
        if not data:
            return
        kept, last = bytes(data[-_KEPT_BYTES:]), self._events[-1] if self._events else None
        if isinstance(last, Output) and last.stream == stream and len(last.data) < _PIECE_BYTES:
            self._events[-1] = Output(stream, last.data + kept, stored)
        else:
            self.emit(Output(stream, kept, stored))
        self._skipped_bytes[stored] += len(data) - len(kept)
        self._added_bytes += len(kept)
        if self._added_bytes > _KEPT_BYTES:
            self._drop_old_output()

    def _drop_old_output(self) -> None:
        # What only live viewers see must not push out what the run stores.
        room, kept = {True: _KEPT_BYTES, False: _KEPT_BYTES}, []
        for event in reversed(self._events):
            if isinstance(event, Output):
                if room[event.stored] <= 0:
                    self._skipped_bytes[event.stored] += len(event.data)
                    continue
                room[event.stored] -= len(event.data)
            kept.append(event)
        self._events, self._added_bytes = kept[::-1], 0

    def take(self) -> list[Message]:
        events, self._events = self._events, []
        for place, event in enumerate(events):
            if isinstance(event, Output) and self._skipped_bytes[event.stored]:
                skipped, self._skipped_bytes[event.stored] = self._skipped_bytes[event.stored], 0
                events[place] = Output(event.stream, event.data, event.stored, skipped)
        return events


def readable(text: bytes | str) -> str:
    """Guest text for an event: bytes that are not UTF-8 become escapes."""
    data = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    return data.decode(errors="backslashreplace")
