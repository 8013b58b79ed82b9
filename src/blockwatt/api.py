"""The public API. Import it as `blockwatt`; docs/api.md describes it."""

import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any, Self, get_args

from blockwatt import limits
from blockwatt.analysis.reports.report import Report
from blockwatt.analysis.run.snapshots import Scope, Status
from blockwatt.analysis.session.viewer import Pricing, Viewer
from blockwatt.base.cpu_lists import CPUS
from blockwatt.base.errors import BlockwattError, about
from blockwatt.base.quantities import Quantity
from blockwatt.engine.live.request import Request, symbol_folder
from blockwatt.engine.options import CacheMode, GuestOptions, Penalty
from blockwatt.engine.store.types import Naming

_Path = str | os.PathLike[str]
_Stream = int | IO[Any] | None
_Names = str | Sequence[str]
_Paths = _Path | Sequence[_Path]
_Cores = str | int | Iterable[str | int] | None
_Settings = Mapping[str, str | float] | None


class Run:
    """A saved or live run, from `open` or `record`. Each answer is of the run as it is then."""

    def __init__(self, path: _Path, symbols: _Paths = (), native: bool = False) -> None:
        self._path = Path(path)
        self._viewer: Viewer | None = Viewer(path, symbol_folders=_each(symbols), native=native)
        self._last_status = self._viewer.status()

    @property
    def path(self) -> Path:
        return self._path

    @property
    def command(self) -> tuple[str, ...]:
        return self._last_status.command

    @property
    def isa(self) -> str:
        return self._last_status.isa

    @property
    def live(self) -> bool:
        return self._status().live

    @property
    def exit_status(self) -> int | None:
        """As a shell would give it; None while the run is live, or if it was cut short."""
        return self._status().exit_status

    def report(
        self,
        by: str = "process",
        *,
        device: _Path | None = None,
        model: str | None = None,
        frequency: str | float | None = None,
        settings: _Settings = None,
        cores: _Cores = None,
        cpus: int | None = None,
        pid: int | None = None,
        window: int | None = None,
        only_image: _Names = (),
        top: int = 0,
        inlines: bool = False,
        power_profile: _Path | None = None,
        explain: str | None = None,
    ) -> Report:
        """As `blockwatt report`. The run's own prices stay as they are."""
        options: dict[str, Any] = dict(
            _pricing(device, model, frequency, settings, cores, cpus), top=top
        )
        if power_profile is not None:
            from blockwatt.analysis.phone.phone_report import on_phone

            options["tabulate"] = partial(on_phone, power_profile)
        if explain is not None:
            from blockwatt.analysis.reports.bounds import explanation

            options["tabulate"] = partial(explanation, by, explain)
        viewer = self._current()
        viewer.set_inlines(inlines)
        return viewer.report(by, Scope(pid, window, _each(only_image)), **options)

    def findings(
        self,
        *,
        rules: _Path | None = None,
        thresholds: _Settings = None,
        suppress: _Names = (),
        device: _Path | None = None,
        model: str | None = None,
        frequency: str | float | None = None,
        settings: _Settings = None,
        cores: _Cores = None,
        cpus: int | None = None,
        pid: int | None = None,
        window: int | None = None,
        only_image: _Names = (),
        top: int = 0,
    ) -> Report:
        """As `blockwatt findings`."""
        from blockwatt.analysis.findings.choices import choose
        from blockwatt.analysis.findings.report import findings_table

        choices = choose(rules, _assignments(thresholds), _each(suppress))
        viewer, scope = self._current(), Scope(pid, window, _each(only_image))
        priced = viewer.priced(scope, **_pricing(device, model, frequency, settings, cores, cpus))
        return Report.of(findings_table(viewer, *priced, choices, top))

    def sql(self, query: str) -> list[dict[str, Any]]:
        """The rows of a read-only query, as `blockwatt sql --format json` gives them."""
        table = self._current().sql(query, None)
        if len(set(table.columns)) < len(table.columns):
            raise BlockwattError("two columns of the result have one name; rename one with AS")
        return [dict(zip(table.columns, row, strict=True)) for row in table.rows]

    def close(self) -> None:
        """Let go of the run. A live one goes on."""
        if self._viewer is not None:
            self._viewer.close()
            self._viewer = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<blockwatt.Run {str(self._path)!r}>"

    def _current(self) -> Viewer:
        if self._viewer is None:
            raise BlockwattError(f"{self._path} was closed; open it again")
        self._viewer.refresh(sparing=False)
        self._last_status = self._viewer.status()
        return self._viewer

    def _status(self) -> Status:
        if self._viewer is not None:
            self._current()
        return self._last_status


def open(path: _Path, *, symbols: _Paths = (), native: bool = False) -> Run:
    """Open a saved run read-only, or attach to a live one. The options are `-L` and `--native`."""
    return Run(path, symbols, native)


def record(
    command: Sequence[_Path],
    output: _Path | None = None,
    *,
    force: bool = False,
    sysroot: _Path | None = None,
    env: Mapping[str, str] | None = None,
    device: _Path | None = None,
    model: str | None = None,
    frequency: str | float | None = None,
    settings: _Settings = None,
    tracing: bool = True,
    trace_from: _Names = (),
    trace_until: _Names = (),
    calls: bool = True,
    cache: CacheMode = GuestOptions.cache,
    spans: _Names = (),
    heap: bool = False,
    strict: _Names = (),
    penalty: Penalty = GuestOptions.penalty,
    only_image: _Names = (),
    symbols: _Paths = (),
    max_instructions: int | None = None,
    timeout: float | None = None,
    net: bool = False,
    seed: int | None = None,
    keep_output: bool = False,
    cores: _Cores = None,
    cpus: int | None = None,
    clock_rate: int = GuestOptions.clock_rate,
    stdin: _Stream = None,
    stdout: _Stream = None,
    stderr: _Stream = None,
) -> Run:
    """Run a program to its end, as `blockwatt record` does, and open the run.

    A guest that fails or crashes is no error: see `Run.exit_status`.
    """
    from blockwatt.engine.live import recorder

    if isinstance(command, str | bytes | os.PathLike) or not command:
        raise BlockwattError('a command is a list of words, such as ["./program", "argument"]')
    if subprocess.PIPE in (stdin, stdout, stderr):
        raise BlockwattError("nothing would serve a PIPE while the guest runs; give a file")
    if cache not in get_args(CacheMode):
        raise BlockwattError(f"cache is one of {', '.join(get_args(CacheMode))}, not {cache!r}")
    if penalty not in get_args(Penalty):
        raise BlockwattError(f"penalty is {' or '.join(get_args(Penalty))}, not {penalty!r}")
    if timeout is not None and not timeout > 0:
        raise BlockwattError(f"timeout is a number of seconds above 0, not {timeout!r}")
    if max_instructions is not None:
        max_instructions = _whole("max_instructions", max_instructions, limits.INSTRUCTIONS)
    variables = dict(env or {})
    guest = limits.guest_options(
        argv=tuple(os.fspath(word) for word in command),
        sysroot=None if sysroot is None else limits.sysroot(sysroot),
        env=variables,
        inherited=_inherited(variables),
        seed=None if seed is None else _whole("seed", seed, limits.SEED),
        keep_output=keep_output,
        clock_rate=_whole("clock_rate", clock_rate, limits.CLOCK_RATE),
        tracing=tracing,
        trace_from=_each(trace_from),
        trace_until=_each(trace_until),
        calls=calls,
        cache=cache,
        spans=_each(spans),
        heap=heap,
        strict=_each(strict),
        penalty=penalty,
        max_instructions=max_instructions,
        net=net,
    )
    request = Request(
        guest,
        output=_spelled(output),
        force=force,
        device=_spelled(device),
        model=model,
        frequency=frequency,
        settings=_assignments(settings),
        naming=Naming(tuple(map(symbol_folder, _each(symbols))), _each(only_image)),
        timeout_seconds=timeout,
        cores=_core_list(cores),
        cpus=_cpus(cpus),
    )
    outcome = recorder.record(request, stdin=stdin, stdout=stdout, stderr=stderr)
    if outcome.clashes:
        raise BlockwattError(" ".join(outcome.clashes))
    return Run(outcome.path)


def _inherited(variables: dict[str, str]) -> frozenset[str]:
    """Those with this process's values, if `env` is mostly a copy of its environment."""
    same = frozenset(name for name, value in variables.items() if os.environ.get(name) == value)
    return same if 2 * len(same) > len(os.environ) else frozenset()


def _each(values: _Paths) -> tuple[str, ...]:
    """One name or path, or several."""
    several = [values] if isinstance(values, str | os.PathLike) else values
    return tuple(os.fspath(value) for value in several)


def _whole(name: str, value: float, quantity: Quantity) -> int:
    with about(name):
        return quantity.read_int(value)


def _spelled(path: _Path | None) -> str | None:
    return None if path is None else os.fspath(path)


def _pricing(
    device: _Path | None,
    model: str | None,
    frequency: str | float | None,
    settings: _Settings,
    cores: _Cores,
    cpus: int | None,
) -> Pricing:
    return Pricing(
        device=device,
        model=model,
        frequency=frequency,
        settings=_assignments(settings),
        cores=_core_list(cores),
        cpus=_cpus(cpus),
    )


def _core_list(cores: _Cores) -> str | None:
    if isinstance(cores, Iterable) and not isinstance(cores, str):
        return ",".join(map(str, cores))
    return None if cores is None else str(cores)


def _cpus(cpus: int | None) -> int | None:
    return None if cpus is None else _whole("cpus", cpus, CPUS)


def _assignments(settings: _Settings) -> tuple[str, ...]:
    return tuple(f"{key}={value}" for key, value in (settings or {}).items())
