"""Records each routine once, and prices it on a device."""

import hashlib
from contextlib import contextmanager

import build
import numpy as np

import blockwatt
from blockwatt.analysis.run.facts import Facts
from blockwatt.engine.live.source import open_source

#: The bundled device of each ISA that has every feature that a routine needs.
_RECORD_WITH = {
    "arm": "cortex-a53",
    "aarch64": "cortex-a53",
    "i386": "atom-goldmont",
    "x86_64": "atom-goldmont",
}


def folder_of(recipe, work):
    return work / f"{recipe.isa}-{hashlib.sha1(repr(recipe).encode()).hexdigest()[:10]}"


def recorded(recipe, work):
    """The path of the recipe's run, which is kept."""
    folder = folder_of(recipe, work)
    program, path = folder / "routine", folder / "run.duckdb"
    if not program.exists():
        build.build(recipe, folder)
    if not path.exists():
        record_exactly(program, path, _RECORD_WITH[recipe.isa], recipe)
    return path


def record_exactly(program, path, device, about):
    with blockwatt.record([program], path, device=device, cache="exact", calls=False) as run:
        status = run.exit_status
    if status:
        path.unlink()
        raise SystemExit(f"{program} failed with status {status}: {about}")


@contextmanager
def facts_of(path):
    with open_source(path) as source:
        yield Facts(source).counted.facts


def extra_executions(run, recipe, block_count):
    """By block, for each byte or limb."""
    *_, short, long = (row["pid"] for row in run.sql("SELECT pid FROM processes ORDER BY pid"))
    extra = np.zeros(block_count)
    for row in run.sql("SELECT pid, block_id, count FROM counts"):
        extra[row["block_id"]] += row["count"] * {short: -1, long: 1}.get(row["pid"], 0)
    return extra / units(recipe)


def units(recipe):
    """How many more bytes or limbs the second child works on than the first."""
    short, long = build.lengths(recipe)
    return (long - short) * build.REPEATS * recipe.units


def cycles_a_unit(run, recipe, device, model):
    """The longer input also faults in more pages, which the authors' timings leave out."""
    options = {"device": device, "model": model, "top": 0, "only_image": "routine"}
    *_, short, long = sorted(run.report("process", **options).rows, key=lambda row: row["pid"])
    return (long["cycles"] - short["cycles"]) / units(recipe)
