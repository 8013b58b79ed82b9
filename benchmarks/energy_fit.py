"""Checks the energy formula against metered programs, leaving one program out at a time.

    python benchmarks/energy_fit.py READINGS.csv [--device NAME]

The readings have hardware counters (docs/calibrate.md), so this checks the formula and the fit
alone, not the simulated counts. It fails if the mean error is over 5%.
"""

import argparse
import sys
from statistics import fmean

from blockwatt.analysis.calibrate.device import calibrate_device
from blockwatt.base.errors import BlockwattError

TARGET = 0.05


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("readings")
    parser.add_argument("--device", default="cortex-a15")
    args = parser.parse_args()
    try:
        result = calibrate_device(args.readings, args.device)
    except BlockwattError as error:
        sys.exit(str(error))
    totals, readings = result.totals, result.readings
    print(f"Terms at {totals['voltage_v']:g} V")
    for figure in result.figures:
        print(f"  {figure.name:<24}{figure.value:.4g} {figure.unit}")
    print(f"{len(readings)} readings of {len({r.name for r in readings})} programs, each left out")
    for mhz in sorted({reading.frequency_mhz for reading in readings}):
        errors = [abs(r.error) for r in readings if r.frequency_mhz == mhz]
        print(f"  {mhz:6g} MHz: mean {fmean(errors):.2%}, worst {max(errors):.1%}")
    print(
        f"Mean {totals['mean_error']:.2%} (target {TARGET:.0%}), "
        f"median {totals['median_error']:.2%}, "
        f"worst {totals['worst_error']:.1%} ({totals['worst_name']})"
    )
    return totals["mean_error"] > TARGET


if __name__ == "__main__":
    sys.exit(main())
