"""The process behind `support.record_with`."""

import json
import sys

from blockwatt.engine.live.recorder import record
from blockwatt.engine.live.request import Request
from blockwatt.engine.options import GuestOptions

if __name__ == "__main__":
    path, argv, options = json.loads(sys.argv[1])
    outcome = record(Request(GuestOptions(tuple(argv), **options), path))
    for note in outcome.notes:
        print(note.text, file=sys.stderr)
    sys.exit(125 if outcome.exit_status is None else outcome.exit_status)
