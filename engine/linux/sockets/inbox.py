"""What waits to be read from a socket between guests."""

import errno
from collections import deque

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.sockets.socket import Message, drop_files

#: Each message costs this much beside its data, so that empty ones fill a queue too.
_OVERHEAD = 64


class Inbox:
    def __init__(self) -> None:
        self.messages: deque[Message] = deque()
        self.size = 0
        #: The one byte among the messages that was last sent out of band.
        self.mark: Message | None = None
        #: Whether that byte is still to be fetched.
        self.urgent = False

    @property
    def cost(self) -> int:
        return self.size + _OVERHEAD * len(self.messages)

    def add(self, message: Message) -> None:
        for file in message.files:
            file.references += 1
        self.messages.append(message)
        self.size += len(message.data)

    def add_urgent(self, message: Message, inline: bool) -> None:
        """An earlier mark becomes plain data, unless the reader has come to it."""
        if self.at_mark() and not inline:
            self._pop()
        self.add(message)
        self.mark, self.urgent = message, True

    def clear(self) -> None:
        while self.messages:
            drop_files(self._pop().files)

    def at_mark(self) -> bool:
        return self.mark is not None and self.messages[0] is self.mark

    def before_mark(self) -> int:
        size = 0
        for message in self.messages:
            if message is self.mark:
                break
            size += len(message.data)
        return size

    def take_urgent(self, peek: bool) -> Message:
        if self.mark is None or not self.urgent:
            raise error(errno.EINVAL)
        self.urgent = peek
        return self.mark

    def take_datagram(self, peek: bool) -> Message:
        return _shared(self.messages[0]) if peek else self._pop()

    def take_bytes(self, size: int, peek: bool, inline: bool, by_sender: bool) -> Message:
        """The first messages of a stream as one. Descriptors end it, and so does the mark."""
        first = self.messages[0]
        if len(first.data) <= size and len(self.messages) == 1 and not peek:
            return self._pop()
        skipped = first is self.mark and not inline
        parts: list[Message] = []
        length = 0
        for message in self.messages:
            if parts and (
                message is self.mark or (by_sender and message.credentials != parts[0].credentials)
            ):
                break
            if not (skipped and message is self.mark):
                parts.append(message)
                length += len(message.data)
                if length >= size or message.files:
                    break
        data = b"".join(part.data for part in parts)
        taken = parts[0]._replace(data=data[:size], files=parts[-1].files)
        if peek:
            return _shared(taken)
        for _ in range(skipped + len(parts)):
            self._pop()
        if rest := data[size:]:
            self.messages.appendleft(parts[-1]._replace(data=rest, files=()))
            self.size += len(rest)
        return taken

    def _pop(self) -> Message:
        message = self.messages.popleft()
        self.size -= len(message.data)
        if message is self.mark:
            self.mark, self.urgent = None, False
        return message


def _shared(message: Message) -> Message:
    for file in message.files:
        file.references += 1
    return message
