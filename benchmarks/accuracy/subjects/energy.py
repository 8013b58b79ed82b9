"""The energy formula against metered programs, each left out of the fit in turn."""

import json
import subprocess
import sys

from rows import MEASURED


def errors():
    """The totals of `blockwatt calibrate`."""
    command = [sys.executable, "-P", "-m", "blockwatt", "calibrate", MEASURED / "energy.csv"]
    command += ["--device", "cortex-a15", "--format", "json"]
    return json.loads(subprocess.check_output(command))["totals"]
