"""Whether sides can be judged against each other.

A run that did less of its work, or shows less of it, is cheap and must not pass for a better one.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from blockwatt.analysis.compare.comparison import Side
from blockwatt.base import units
from blockwatt.base.cpu_lists import format_cpus
from blockwatt.costs.devices.device_file import from_run
from blockwatt.costs.models.matching import match
from blockwatt.costs.models.registry import model_named
from blockwatt.engine.options import MAX_WINDOWS
from blockwatt.engine.protocol import TIMED_OUT
from blockwatt.engine.store.read.counts import UNTRACED

#: Of the traced instructions: how many may seem to have moved out of tracing, or into it.
_MOST_MOVED = 0.25
_FROM_OUTSIDE = "was stopped, or timed out"


def objection(sides: Sequence[Side], metric: str) -> str | None:
    """Why the sides cannot be judged. Each has its device and model named."""
    first, *others = runs = [_Run(side) for side in sides]
    for run in runs:
        for reason in run.gaps():
            return f"{run.path} {reason}"
    for run in others:
        for what, ours, theirs in _differences(first, run, metric):
            return f"the runs {what}: {first.path} {ours}, and {run.path} {theirs}"
    return None


class _Run:
    def __init__(self, side: Side) -> None:
        self.side, self.facts = side, side.viewer.facts
        self.path = str(side.viewer.source.path)
        self.recording = self.facts.run
        epochs = self.facts.epochs
        self.untraced = int(epochs.instructions[epochs.window == UNTRACED].sum())
        self.traced = int(epochs.instructions.sum()) - self.untraced
        self.windows = self.facts.windows()

    @property
    def ending(self) -> str:
        status, limit = self.facts.status, self.recording.max_instructions
        if status.state == "limit" and limit and status.instructions >= limit:
            return f"reached its limit of {limit:,} instructions"
        if status.state == "stopped" or (status.state, status.exit_status) == ("limit", TIMED_OUT):
            return _FROM_OUTSIDE
        return f"has the state {status.state!r} and the exit status {status.exit_status}"

    def gaps(self) -> Iterator[str]:
        status = self.facts.status
        if status.live or status.state in ("cut_short", "deadlock"):
            yield f"did not run to its end: it is in the state {status.state!r}"
        if status.state == "limit" and status.exit_status != TIMED_OUT:
            yield "did not run to its end: it reached its limit of memory or tasks"
        if not self.traced:
            yield "traced nothing"
        with_last = self.side.scope.window in (None, *self.windows[-1:])
        if len(self.windows) >= MAX_WINDOWS and with_last:
            yield f"has {MAX_WINDOWS:,} windows, after which tracing stayed on"
        if self.ending == _FROM_OUTSIDE and status.tracing and with_last:
            advice = "; --window chooses an earlier one" * (len(self.windows) > 1)
            yield f"{_FROM_OUTSIDE}, in the midst of a traced window{advice}"

    def failures(self, names: set[str]) -> Counter[str]:
        """How its processes failed. Only `names` are told, since builds may differ in theirs."""
        # The end of the run kills what is left, and a reader that has had enough its writer.
        usual = {"SIGPIPE"} if self.facts.status.state == "exited" else {"SIGPIPE", "SIGKILL"}
        return Counter(
            f"{process.name if process.name in names else 'a process'} "
            + (
                f"killed by {process.signal}"
                if process.signal
                else f"exiting with {process.exit_code}"
            )
            for process in self.facts.processes.values()
            if (process.exit_code or process.signal)
            and process.signal not in usual
            and self.side.scope.pid in (None, process.pid)
        )

    def options(self, simulated: bool) -> dict[str, object]:
        """Those that change what is executed or what is counted of it. None is not known."""
        made = self.recording
        images = self.side.scope.images or made.only_images
        return {
            "--only-image": sorted(() if "*" in images else images),
            "--trace-from": sorted(made.trace_from),
            "--trace-until": sorted(made.trace_until),
            "--trace-off": None if made.tracing is None else not made.tracing,
            "tracing switched from outside": made.steered,
            "--cache": made.cache if simulated else None,
            "--cpus": made.cpus,
            "--cores": format_cpus(from_run(made.device_toml).usable or ()) or [],
            "--clock-rate": made.clock_rate,
            "--time-slice": made.time_slice,
            "--net": made.net,
            "--seed": None if made.net is None else [] if made.seed is None else made.seed,
        }

    def stand_ins(self) -> list[str]:
        """A note for each cache or predictor of the device that the run did not simulate."""
        side = self.side
        profile, _ = side.viewer.priced(side.scope, device=side.device, settings=side.settings)
        return match(profile.device, self.facts.counted.facts.units).notes


def _differences(one: _Run, other: _Run, metric: str) -> Iterator[tuple[str, str, str]]:
    if one.path == other.path:
        return
    models = (model_named(run.side.model) for run in (one, other) if run.side.model)
    simulated = metric != "instructions" and any(model.uses_events for model in models)
    for check, what in (
        (_in_ending(one, other), "did not end alike"),
        (_in_options(one, other, simulated), "were not recorded alike"),
        (_in_machine(one, other, simulated), "were not recorded alike"),
        (_in_tracing(one, other), "were not traced alike"),
    ):
        yield from ((what, *pair) for pair in check)


def _in_ending(one: _Run, other: _Run) -> Iterator[tuple[str, str]]:
    if one.ending != other.ending:
        yield one.ending, other.ending
    names, others = ({p.name for p in run.facts.processes.values()} for run in (one, other))
    ours, theirs = (run.failures(names & others) for run in (one, other))
    for failure in sorted(ours | theirs):
        if theirs[failure] > ours[failure] or not theirs[failure]:
            yield _failing(failure, ours[failure]), _failing(failure, theirs[failure])


def _failing(failure: str, times: int) -> str:
    return f"has {failure}{f' {times} times' * (times > 1)}" if times else "has no such failure"


def _in_options(one: _Run, other: _Run, simulated: bool) -> Iterator[tuple[str, str]]:
    theirs = other.options(simulated)
    for name, ours in one.options(simulated).items():
        if None not in (ours, theirs[name]) and ours != theirs[name]:
            yield _having(name, ours), _having(name, theirs[name])


def _having(name: str, value: object) -> str:
    if value is False or value == []:
        return f"has no {name}"
    words = value if isinstance(value, list) else [] if value is True else [value]
    return " ".join(map(str, ["has", name, *words]))


def _in_machine(one: _Run, other: _Run, simulated: bool) -> Iterator[tuple[str, str]]:
    if simulated and one.recording.counts_kernel != other.recording.counts_kernel:
        ours, theirs = (
            "has the kernel's work" if run.recording.counts_kernel else "is too old to have it"
            for run in (one, other)
        )
        yield ours, theirs
    named = [isinstance(run.side.device, str) for run in (one, other)]
    if all(named) and one.side.device != other.side.device:
        return
    isas = one.facts.run.isa, other.facts.run.isa
    if isas[0] != isas[1]:
        if not all(named):
            yield f"is of {isas[0]}", f"of {isas[1]}; name their devices with --device"
        return
    if unlike := set(one.recording.features) ^ set(other.recording.features):
        ours, theirs = (
            " ".join(sorted(unlike & {*run.recording.features})) for run in (one, other)
        )
        yield f"saw the CPU features [{ours}]", f"[{theirs}]; record both with one --device"
    if simulated and one.stand_ins() != other.stand_ins():
        yield "simulated some caches or predictors", "others; record both with one --device"


def _in_tracing(one: _Run, other: _Run) -> Iterator[tuple[str, str]]:
    runs = one, other
    ours, theirs = (
        f"has {units.percent(run.untraced / (run.traced + run.untraced))} of its instructions "
        "untraced"
        for run in runs
    )
    if bool(one.untraced) != bool(other.untraced):
        yield ours, theirs
    if any(run.side.scope.window is not None for run in runs):
        return
    # The number of requests that a server got is up to others, and so is its time between them.
    if one.ending == _FROM_OUTSIDE or one.recording.steered:
        if len(one.windows) != len(other.windows):
            yield f"has {len(one.windows)} windows", f"{len(other.windows)}; choose with --window"
        return
    changes = other.traced - one.traced, other.untraced - one.untraced
    moved = min(map(abs, changes)) if changes[0] * changes[1] < 0 else 0
    if moved > _MOST_MOVED * max(one.traced, other.traced):
        yield ours, theirs
