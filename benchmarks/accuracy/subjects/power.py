"""Power from simulated counts, against metered readings. `--fit-power` fits the figures first."""

from collections import Counter, defaultdict

from common import Outcome, summary, table
from power import files, predict
from power.fit import Fit
from power.readings import CHIP, FITTED, LEFT_OUT, UNSCORED, readings
from power.workloads import Workloads

from blockwatt.costs.devices.catalog import load_device

_TARGET = 0.15
#: They need no download.
_QUICK = ("idle", "bw_mem")


def add_options(parser):
    text = "fit the bundled devices' power figures, and write them into their files"
    parser.add_argument("--fit-power", action="store_true", help=text)


def score(options):
    every = list(readings())
    scored = [each for each in every if each.role not in UNSCORED]
    is_whole = options.sample is None and options.coremark is not None
    if options.sample is not None:
        scored = [each for each in scored if each.workload.startswith(_QUICK)]
    elif not is_whole:
        scored = [each for each in scored if each.workload != "CoreMark"]
    with Workloads(options) as workloads:
        device = load_device
        if options.fit_power:
            if not is_whole:
                raise SystemExit("--fit-power needs every reading: give --coremark DIR")
            fit = Fit(every, workloads)
            for name, changes in fit.changes.items():
                files.write(name, changes)
            device = fit.device
        errors = [
            (each, predict.watts(each, device(each.device), workloads) / each.watts - 1)
            for each in scored
        ]
    if not is_whole:
        return Outcome({"some power rows": _series_table(errors)})
    tables = {"power": _summary_table(errors), "power rows": _series_table(errors)}
    middle = summary(error for each, error in errors if each.role in LEFT_OUT)[1]
    return Outcome(tables | {"power unscored": _unscored_table(every)}, middle <= _TARGET)


def _summary_table(errors):
    groups = {
        "**All that were left out**": LEFT_OUT,
        "**Those of a chip that a device is fitted to**": [r for r in LEFT_OUT if r != CHIP],
        **{role: [role] for role in (*LEFT_OUT, FITTED)},
    }
    lines = []
    for name, roles in groups.items():
        count, middle, within = summary(error for each, error in errors if each.role in roles)
        lines.append([name, count, f"{middle:.1%}", f"{within:.0%}"])
    return table(["Readings", "Count", "Median error", "Within 25%"], lines)


def _series_table(errors):
    by_series = defaultdict(list)
    for each, error in errors:
        where = each.chip + f", {each.core} (core {each.cpu})" * bool(each.cpu)
        what = each.workload + f" on {each.busy or 'all'}" * (each.busy not in (0, 1))
        by_series[each.device, where, what, each.scope, each.role].append(error)
    lines = [
        [*key, len(each), f"{summary(each)[1]:.0%}", f"{max(each, key=abs):+.0%}"]
        for key, each in sorted(by_series.items())
    ]
    return table(["Device", "Chip", "Workload", "Meter", "Role", "Count", "Median", "Worst"], lines)


def _unscored_table(every):
    lines = []
    for role, about in zip(UNSCORED, ("core", "workload", "chip"), strict=True):
        which = Counter(getattr(each, about) for each in every if each.role == role)
        lines.append([role, which.total(), ", ".join(sorted(which, key=str.lower))])
    return table(["Why not", "Readings", "Which"], lines)
