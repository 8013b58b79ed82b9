"""7-Zip's gain from all the cores of a board, beside that in sbc-bench's logs.

7-Zip rates itself by the guest's clock, so the gain is taken from the board's elapsed time. With N
threads, N/2 encoders each compress what the one of a single thread does, and then N decoders run.
"""

from collections import defaultdict
from statistics import median

import numpy as np
from common import Outcome, read, table
from programs.packaged import SEVENZIP_RATE, recorded_sevenzip

from blockwatt.analysis.session.viewer import Viewer

_PHASES = ("compress", "decompress")
_TARGET = 0.10
#: By the number of threads. One recording is priced for every board.
_RECORDED_ON = {1: "rk3588", 4: "raspberry-pi-4", 8: "rk3588"}


def score(options):
    if options.sample is not None:
        return Outcome({})
    boards = defaultdict(list)
    for row in read("all_cores.csv"):
        boards[row["device"], int(row["mhz"])].append(row)
    lines, errors = [], []
    for (device, mhz), rows in boards.items():
        threads = max(int(row["threads"]) for row in rows)
        measured = _gains(*(_logged(rows, count) for count in (1, threads)))
        predicted = _gains(*_ratings(device, f"{mhz} MHz", threads, options.work))
        pairs = zip(measured, predicted, strict=True)
        lines.append(
            [
                device,
                *(f"{ours:.2f} for {real:.2f} ({ours / real - 1:+.0%})" for real, ours in pairs),
            ]
        )
        errors.append(predicted[-1] / measured[-1] - 1)
    text = table(["Board", "Compression", "Decompression", "Total rating"], lines)
    return Outcome({"all cores": text}, max(map(abs, errors)) <= _TARGET)


def _logged(rows, threads):
    chosen = [row for row in rows if int(row["threads"]) == threads]
    return np.array([median(int(row[phase]) for row in chosen) for phase in _PHASES])


def _gains(one, many):
    """Of each phase, and of the total rating, which is their mean."""
    return [*(many / one), many.sum() / one.sum()]


def _ratings(device, frequency, threads, work):
    """By phase: on one thread, and on all."""
    with Viewer(_recorded(threads, work)[0]) as viewer:
        profile, _ = viewer.priced(device=device, frequency=frequency)
        facts, pieces = profile.facts, profile.schedule.pieces
        main, *others = sorted(facts.threads)
        roles = [others[:-threads], others[-threads:], [main]]
        chosen = [pieces.at(np.isin(pieces.tid, tids)) for tids in roles[:2]]
        elapsed = np.array([each.end.max() - each.start.min() for each in chosen])
        decoded = chosen[1].instructions.sum()
        role_of = _roles_of_code(facts, roles)
    path, printed = _recorded(1, work)
    with Viewer(path) as viewer:
        profile, selection = viewer.priced(device=device, frequency=frequency)
        # One thread does everything here. Code that the other run lacks is of the lone encoder.
        role = np.array([role_of.get(place, 0) for place in _places(profile.facts.code)])
        costs = profile.block_totals(selection).by(role, len(roles)).at(slice(2))
    one = printed * costs.instructions / SEVENZIP_RATE / costs.seconds
    times_the_work = np.array([threads / 2, decoded / costs.instructions[1]])
    return one, one * times_the_work * costs.seconds / elapsed


def _roles_of_code(facts, roles):
    """For each block that ran, which of these groups of threads ran it most."""
    counts, size = facts.counts, len(facts.code)
    tid = counts.lane_tid[counts.lane]
    ran = np.array([np.bincount(counts.block, counts.count * np.isin(tid, r), size) for r in roles])
    return dict(zip(_places(facts.code), ran.argmax(axis=0).tolist(), strict=True))


def _places(code):
    names = [code.images[image] for image in code.image_id.tolist()]
    return list(zip(names, code.file_offset.tolist(), strict=True))


def _recorded(threads, work):
    path, ratings = recorded_sevenzip("aarch64", work, _RECORDED_ON[threads], threads, length=50)
    return path, np.array([ratings[phase] for phase in _PHASES])
