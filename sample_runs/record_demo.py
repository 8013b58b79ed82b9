"""Records demo.duckdb anew: python -m blockwatt.sample_runs.record_demo"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb

from blockwatt.sample_runs import DEMO, DEMO_RUN

# Names no folder or host of the recording machine. Copying leaves the old values behind, and
# small blocks keep the file small.
_PUBLISH = """
    ATTACH 'recorded.duckdb' AS recorded;
    UPDATE recorded._raw.run SET host = 'localhost', program_path = './demo';
    UPDATE recorded._raw.images SET name = 'demo', host_path = './demo' WHERE host_path IS NOT NULL;
    UPDATE recorded._raw.data SET image = 'demo' WHERE image IS NOT NULL;
    UPDATE recorded._raw.files SET host_path = './demo';
    ATTACH 'demo.duckdb' AS demo (BLOCK_SIZE 16384, STORAGE_VERSION 'v1.0.0');
    COPY FROM DATABASE recorded TO demo;
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(DEMO, folder)
        record = ["record", "--keep-output", "-o", "recorded.duckdb", "--", "./demo", "3"]
        subprocess.run([sys.executable, "-m", "blockwatt", *record], cwd=folder, check=True)
        with duckdb.connect() as connection:
            connection.execute(_PUBLISH.replace("ATTACH '", f"ATTACH '{folder}/"))
        shutil.move(Path(folder, "demo.duckdb"), DEMO_RUN)


if __name__ == "__main__":
    main()
