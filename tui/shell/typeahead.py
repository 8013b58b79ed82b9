"""Keys typed ahead, held until the rows or the menu that they were meant for have arrived."""

from collections import deque
from collections.abc import Awaitable, Callable

from textual import events
from textual.message_pump import MessagePump
from textual.timer import Timer

Stroke = events.Key | events.Paste

#: If the session takes longer than this, keys act on what is on the screen.
_HOLD_S = 1.0
#: What Textual makes of Esc with 1 to 9 right behind it: the characters of a Mac's Option key.
_AFTER_ESCAPE = dict(zip("¡™£¢∞§¶•ª", "123456789", strict=True))


def parted(stroke: Stroke, *, is_text: bool) -> list[Stroke]:
    """Esc and the next key read as one with Alt if a slow link brings them together."""
    if not (isinstance(stroke, events.Key) and (char := stroke.character)):
        return [stroke]
    if stroke.key.startswith("alt+") or (char in _AFTER_ESCAPE and not is_text):
        char = _AFTER_ESCAPE.get(char, char)
        return [events.Key("escape", "\x1b"), events.Key(char, char)]
    return [stroke]


class TypeAhead:
    def __init__(
        self,
        app: MessagePump,
        must_wait: Callable[[Stroke], bool],
        press: Callable[[Stroke], Awaitable[None]],
    ) -> None:
        self._app = app
        self._must_wait = must_wait
        self._press = press
        self.held: deque[Stroke] = deque()
        self._timer: Timer | None = None
        self._overdue = False

    async def add(self, stroke: Stroke) -> None:
        self.held.append(stroke)
        await self._release()

    async def answered(self) -> None:
        """The session has been heard from."""
        self._overdue = False
        await self._release()

    async def _give_up(self) -> None:
        self._overdue = True
        await self._release()

    async def _release(self) -> None:
        while self.held and (self._overdue or not self._must_wait(self.held[0])):
            if self._timer:
                self._timer.stop()
                self._timer = None
            await self._press(self.held.popleft())
        if self.held and not self._timer:
            self._timer = self._app.set_timer(_HOLD_S, self._give_up)
