"""The counts of one part of a run. Nothing here depends on prices, so edits leave it alone."""

import re
from fnmatch import fnmatchcase
from functools import cached_property
from posixpath import basename

import numpy as np

from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.base.arrays import (
    Array,
    Flags,
    Ints,
    pair,
    ranges,
    run_starts,
    sum_by,
    sum_runs,
    unpair,
)
from blockwatt.base.errors import BlockwattError

_MOST_LISTED = 12
#: What may follow a name that is given for an image: libz stands for libz.so.1.3.
_VERSION = re.compile(r"([-.]\d[\d.]*)?(\.so)?(\.\d+)*")


class Selection:
    """Valid until the facts are next refreshed."""

    def __init__(self, facts: Facts, scope: Scope) -> None:
        _check(facts, scope)
        self.facts = facts
        self.scope = scope
        self.lane_pid = facts.pids_of(facts.counts.lane_tid)

    @cached_property
    def lanes(self) -> Flags:
        return self.lanes_of(self.scope)

    def lanes_of(self, scope: Scope) -> Flags:
        lanes = np.ones(len(self.lane_pid), np.bool_)
        if scope.pid is not None:
            lanes &= self.lane_pid == scope.pid
        if scope.window is not None:
            lanes &= self.facts.counts.lane_window == scope.window
        return lanes

    @cached_property
    def blocks(self) -> Flags | None:
        """By block id, whether it is in the scope's images. None if all are."""
        if not self.scope.images:
            return None
        ids = [image for name in self.scope.images for image in images_named(self.facts, name)]
        return np.isin(self.facts.code.image_id, ids)

    @cached_property
    def rows(self) -> Flags | slice:
        """Those of `facts.counts` that are selected."""
        counts = self.facts.counts
        if self.blocks is None:
            return slice(None) if self.lanes.all() else self.lanes[counts.lane]
        rows: Flags = self.lanes[counts.lane] & self.blocks[counts.block]
        return rows

    @cached_property
    def block_counts(self) -> Ints:
        """Executions by block id."""
        counts = self.facts.counts
        return sum_by(counts.block[self.rows], counts.count[self.rows], len(self.facts.code))

    @cached_property
    def form_counts(self) -> Ints:
        """Instructions executed by form id."""
        code = self.facts.code
        executed = self.block_counts[code.instruction_block]
        return sum_by(code.instruction_form, executed, len(code.forms))

    @cached_property
    def process_blocks(self) -> tuple[Ints, Ints, Ints]:
        """PID, block and executions of each block of each process, in that order."""
        keys, _, _ = self._by_process
        return *unpair(keys), self.by_process_block(self.facts.counts.count)

    def by_process_block(self, by_row: Array) -> Array:
        """A figure of each row of `facts.counts`, added up as `process_blocks` is."""
        _, order, starts = self._by_process
        return by_row[order] if len(starts) == len(order) else sum_runs(by_row[order], starts)

    def process_block_rows(self, chosen: Ints) -> tuple[Ints, Ints]:
        """The rows of `facts.counts` behind some `process_blocks`, and each one's place there."""
        _, order, starts = self._by_process
        following = starts.take(chosen + 1, mode="clip") if len(starts) else starts
        lengths = np.where(chosen + 1 < len(starts), following, len(order)) - starts[chosen]
        places, rows = ranges(starts[chosen], lengths)
        return order[rows], places

    @cached_property
    def _by_process(self) -> tuple[Ints, Ints, Ints]:
        """The distinct keys, the rows in order of key, and where each key's rows begin."""
        counts = self.facts.counts
        rows = np.arange(len(counts.count))[self.rows]
        rows = rows[counts.count[rows] != 0]
        keys = pair(self.lane_pid[counts.lane[rows]], counts.block[rows])
        # Stable sorting is by far the quickest on keys that come in sorted stretches.
        order = np.argsort(keys, kind="stable")
        starts = run_starts(keys[order])
        return keys[order[starts]], rows[order], starts


def images_named(facts: Facts, name: str) -> list[int]:
    """By their whole name, their file's name with or without its version, or a pattern."""

    def is_named(image: str) -> bool:
        return any(
            fnmatchcase(spelling, name)
            or (spelling.startswith(name) and _VERSION.fullmatch(spelling, len(name)))
            for spelling in (image, basename(image), f"<{basename(image)}>", image.strip("[]"))
        )

    return [image_id for image_id, image in facts.code.images.items() if is_named(image)]


def check_images(facts: Facts, names: tuple[str, ...]) -> None:
    """A live run may load the image yet."""
    for name in names:
        if not facts.status.live and not images_named(facts, name):
            there = list(dict.fromkeys(map(basename, facts.code.images.values())))
            raise _missing("image", name, there, "image")
        if _is_source(facts, name):
            raise BlockwattError(
                f"{name!r} is interpreted, and only native code can be shown alone; "
                "`report --by image` has each file's costs"
            )


def _is_source(facts: Facts, name: str) -> bool:
    """Whether it names only files of interpreted functions."""
    code = facts.code
    blocks = np.flatnonzero(np.isin(code.image_id, images_named(facts, name)))
    return bool(len(blocks) and code.is_stand_in[blocks].all() and blocks[0] not in code.kernel)


def _check(facts: Facts, scope: Scope) -> None:
    if scope.pid is not None and scope.pid not in facts.processes:
        there = [f"{process.pid} ({process.name})" for process in facts.processes.values()]
        raise _missing("PID", scope.pid, there, "process")
    if scope.window is not None and scope.window not in facts.windows():
        raise _missing("traced window", scope.window, list(map(str, facts.windows())), "window")


def _missing(what: str, which: int | str, there: list[str], by: str) -> BlockwattError:
    listed = ", ".join(there[:_MOST_LISTED]) or "none"
    if len(there) > _MOST_LISTED:
        listed += f" and {len(there) - _MOST_LISTED} more: see `report --by {by} --top 0`"
    return BlockwattError(f"the run has no {what} {which!r}; it has {listed}")
