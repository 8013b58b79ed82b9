"""Power over time, stacked by process, with untraced stretches hatched."""

from typing import TYPE_CHECKING

from blockwatt.analysis.run.snapshots import Scope
from blockwatt.tui.common.host import Watch
from blockwatt.tui.widgets import palette, text
from blockwatt.tui.widgets.plot import Layer, Stack, StackedPlot, prepare

if TYPE_CHECKING:
    from blockwatt.analysis.run.timeline import Series, Timeline
    from blockwatt.analysis.session.session import Session


#: Of the plot's height.
_VISIBLE = 0.02


class PowerPlot(StackedPlot):
    def __init__(self) -> None:
        super().__init__("Power", "over time on the device")

    def timeline_watch(self, scope: Scope) -> Watch[Stack | None]:
        columns, series = self.columns, 8 if self.size.width > 90 else 6

        def fetch(session: "Session") -> Stack | None:
            return prepare(by_process(session.timeline(scope, columns=columns, series=series)))

        return Watch(fetch, self.set_stack, ("power", columns, series))


def by_process(timeline: "Timeline") -> Stack:
    # By PID, so that layers keep their places as their costs overtake each other.
    ordered = sorted(timeline.series, key=lambda series: (series.pid is None, series.pid))
    # With nothing traced, the plot's room goes to saying why.
    has_floor = bool(ordered) and any(timeline.idle_watts)
    floor = [Layer("idle", palette.IDLE_COLOUR, timeline.idle_watts)] * has_floor
    return Stack(
        (*floor, *map(_layer, ordered), *_untraced(timeline)),
        timeline.start_seconds,
        timeline.end_seconds,
        untraced=timeline.untraced if timeline.gaps else (),
    )


def _untraced(timeline: "Timeline") -> list[Layer]:
    """Threads pass a window's edge at different moments, so some is outside the hatching."""
    drawn = zip(timeline.idle_watts, *(each.watts for each in timeline.series), strict=True)
    columns = zip(timeline.total_watts, drawn, timeline.untraced, strict=True)
    watts = [0.0 if hatched else total - sum(parts) for total, parts, hatched in columns]
    shows = timeline.series and max(watts) > _VISIBLE * max(timeline.total_watts)
    return [Layer("untraced", palette.OTHERS_COLOUR, watts)] if shows else []


def _layer(series: "Series") -> Layer:
    name = text.fit(text.plain(series.name), 12).rstrip()
    if series.pid is None:
        return Layer(name, palette.OTHERS_COLOUR, series.watts)
    return Layer(f"{series.pid} {name}", palette.process_colour(series.pid), series.watts)
