"""What `report --by` takes, and where each `question.Kind` is. Imports nothing slow."""

KINDS = {
    "process": "blockwatt.analysis.tables:PROCESSES",
    "thread": "blockwatt.analysis.tables:THREADS",
    "block": "blockwatt.analysis.tables:BLOCKS",
    "category": "blockwatt.analysis.tables:CATEGORIES",
    "instruction": "blockwatt.analysis.tables:INSTRUCTIONS",
    "function": "blockwatt.analysis.function_tables:FUNCTIONS",
    "image": "blockwatt.analysis.function_tables:IMAGES",
    "line": "blockwatt.analysis.function_tables:LINES",
    "call": "blockwatt.analysis.function_tables:CALLS",
    "window": "blockwatt.analysis.tables:WINDOWS",
    "layer": "blockwatt.analysis.layers.split:LAYERS",
    "span": "blockwatt.analysis.pauses.reports:SPANS",
    "instance": "blockwatt.analysis.pauses.reports:INSTANCES",
    "length": "blockwatt.analysis.pauses.reports:LENGTHS",
    "syscall": "blockwatt.analysis.tables:SYSCALLS",
    "part": "blockwatt.analysis.breakdown:PARTS",
    "term": "blockwatt.analysis.breakdown:TERMS",
    "frequency": "blockwatt.analysis.breakdown:FREQUENCIES",
}
