"""`python -m blockwatt`."""

import sys

from blockwatt.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
