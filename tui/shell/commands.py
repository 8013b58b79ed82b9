"""The keys that work in every pane: steering the guest, choosing prices, narrowing the view."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from blockwatt.analysis.session.overview import Overview
from blockwatt.base import units
from blockwatt.base.quantities import format_frequency
from blockwatt.costs.models.registry import MODELS
from blockwatt.tui.common import transfers
from blockwatt.tui.common.host import Host, Job
from blockwatt.tui.widgets.dialogs import Choice
from blockwatt.tui.widgets.keys import Key

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session
    from blockwatt.costs.devices.summaries import Summary
    from blockwatt.engine.live.client import Action

#: How long a switch is taken to be as it was last set, while the guest has yet to confirm it.
_TRUST_S = 2.0


class Commands:
    def __init__(self, host: Host, leave: Callable[[], object]) -> None:
        self._host = host
        self._leave = leave
        self._asked: dict[Action, tuple[bool, float]] = {}
        #: Whether to leave as soon as the run has ended.
        self.stopping = False

    def keys(self, overview: Overview) -> list[Key]:
        status = overview.status
        paused = status.state == "paused"
        trace = partial(self._switch, status.tracing, "trace-on", "trace-off")
        pause = partial(self._switch, paused, "pause", "resume")
        guest = [Key("t", trace, "trace"), Key("space", pause, "resume" if paused else "pause")]
        if not status.live:
            guest = [Key("t space", lambda: self._host.say("The run has ended."))]
        return [
            *guest,
            Key("u", self._undo, "undo" * status.can_undo),
            Key("]", lambda: self._step_process(overview, 1), "PID", "[ ]", minor=True),
            Key("[", lambda: self._step_process(overview, -1)),
            Key("w", lambda: self._pick_window(overview), "window" * (len(overview.windows) > 1)),
            Key("L", self._ask_symbols),
            Key("d", lambda: self._pick_device(overview), "device"),
            Key("f", lambda: self._ask_frequency(status.frequency_hz), "freq", minor=True),
        ]

    def _undo(self) -> None:
        transfers.edit(self._host, lambda session: session.undo())

    def _switch(self, shown: bool, on: "Action", off: "Action") -> None:
        """Two quick presses must cancel out, though the screen has not caught up with the first."""
        asked, when = self._asked.get(on, (shown, 0.0))
        now = time.monotonic()
        wanted = not (asked if now - when < _TRUST_S else shown)
        self._asked[on] = (wanted, now)
        self._control(on if wanted else off, switch=on)

    def _control(self, action: "Action", switch: "Action | None" = None) -> None:
        self._host.submit(Job(lambda s: s.control(action), eager=True, switch=switch))

    def _step_process(self, overview: Overview, step: int) -> None:
        scope = self._host.scope
        pids = [None, *(process.pid for process in overview.processes)]
        index = pids.index(scope.pid) if scope.pid in pids else 0
        self._host.narrow(replace(scope, pid=pids[(index + step) % len(pids)]))

    def _pick_window(self, overview: Overview) -> None:
        host = self._host
        if not overview.windows:
            host.say("Nothing has been traced, so there is no window.")
            return

        def view(window: int | None) -> Callable[[], None]:
            return lambda: host.narrow(replace(host.scope, window=window))

        choices = [Choice("All windows", view(None), key="0")]
        for row in overview.windows:
            span = f"{units.duration(row.start_seconds):>7} to {units.duration(row.end_seconds):7}"
            instructions = units.brief_count(row.cost.instructions)
            cost = f"{instructions:>6} instr  {units.joules(row.cost.joules):>7}"
            key = str(row.window) if row.window < 10 else ""
            choices.append(Choice(f"Window {row.window}", view(row.window), f"{span}  {cost}", key))
        windows = [None, *(row.window for row in overview.windows)]
        at = windows.index(host.scope.window) if host.scope.window in windows else 0
        host.choose("View one traced window alone", choices, at)

    def _pick_device(self, overview: Overview) -> None:
        host, status = self._host, overview.status

        def switch(session: "Session", path: str) -> str:
            return session.set_device(path)

        def device(row: "Summary") -> Choice:
            return Choice(
                row.name,
                lambda: transfers.edit(host, lambda session: session.set_device(row.name)),
                f"{format_frequency(row.frequency_hz):>8}  {row.description}",
            )

        def model(name: str) -> Choice:
            return Choice(
                f"{name} model",
                lambda: transfers.edit(host, lambda session: session.set_model(name)),
                "in use" if name == status.model else "",
            )

        def offer(devices: Sequence["Summary"]) -> None:
            names = [row.name for row in devices]
            choices = [
                *map(device, devices),
                Choice("A device file…", lambda: transfers.load(host, "Device file", switch)),
                Choice("Which cores…", self._ask_cores, status.clocks),
                *map(model, MODELS),
            ]
            own = status.given_device
            at = names.index(own) if own in names else 0
            host.choose("Price the run for", choices, at)

        host.submit(Job(lambda session: session.devices(), offer))

    def _ask_frequency(self, frequency_hz: float) -> None:
        transfers.ask_and_edit(
            self._host,
            "Frequency",
            "such as 1.2 GHz, or on a board big=1.8 GHz",
            lambda session, typed: session.set_frequency(typed),
            format_frequency(frequency_hz),
        )

    def _ask_cores(self) -> None:
        transfers.ask_and_edit(
            self._host,
            "Cores",
            "of a board, such as big, 4-7 or all; of a bare core, how many",
            lambda session, typed: session.set_cores(typed),
        )

    def _ask_symbols(self) -> None:
        def add(session: "Session", folder: str) -> str:
            return " ".join(session.add_symbols([folder])) or f"Took symbols from {folder}."

        transfers.load(self._host, "A folder with symbols or source", add)

    def quit(self) -> None:
        host = self._host
        status = host.overview.status if host.overview else None
        if status is None or self.stopping:
            self._leave()
        elif status.live:
            choices = [
                Choice("Stop", self._stop, "end the guest, and keep the run", "s"),
                Choice("Detach", self._leave, "it goes on; `blockwatt open` comes back", "d"),
            ]
            host.choose("The guest is still running.", choices)
        elif status.unsaved_edits:
            choices = [
                Choice("Save them as a device file…", lambda: transfers.save_device(host), key="s"),
                Choice("Discard them and quit", self._leave, key="d"),
            ]
            host.choose("Your edits could not be kept beside the run.", choices)
        else:
            self._leave()

    def _stop(self) -> None:
        self.stopping = True
        self._host.say("Stopping the guest and saving the run… q leaves without waiting.")
        self._control("stop")
