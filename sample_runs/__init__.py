"""The sample guest and its recorded run, as installed with the package."""

from pathlib import Path

_FOLDER = Path(__file__).resolve().parent

#: A static ARM program: `demo [SIZE]` runs all five workers, `demo WORKER [SIZE]` one of them.
DEMO = _FOLDER / "demo" / "demo"
#: A recording of `demo 3`.
DEMO_RUN = _FOLDER / "demo.duckdb"
#: The sample study files, with their workloads.
STUDIES = _FOLDER / "studies"
