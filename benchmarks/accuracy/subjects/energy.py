"""The energy formula against metered programs, each left out of the fit in turn."""

import json
import subprocess
import sys

from common import MEASURED, Outcome, table


def errors():
    """The totals of `blockwatt calibrate`."""
    command = [sys.executable, "-P", "-m", "blockwatt", "calibrate", MEASURED / "energy.csv"]
    command += ["--device", "cortex-a15", "--format", "json"]
    return json.loads(subprocess.check_output(command))["totals"]


def score(options):
    totals = errors()
    cells = [f"{totals[f'{kind}_error']:.1%}" for kind in ("mean", "median", "worst")]
    text = table(["Readings", "Mean error", "Median", "Worst"], [[totals["readings"], *cells]])
    return Outcome({"energy": text}, totals["mean_error"] <= 0.05)
