"""Every pane, and the numbered tab that it is in. A new pane is one file and one line here."""

from typing import NamedTuple

#: Tabs 1 to 9, each with the title that it takes when all nine must fit in 80 columns.
TABS = {
    "Processes": "Procs",
    "Blocks": "Blocks",
    "Functions": "Funcs",
    "Plots": "Plots",
    "Categories": "Categories",
    "Compare": "Compare",
    "System": "Sys",
    "Output": "Output",
    "Notes": "Notes",
}


class Entry(NamedTuple):
    #: None for a pane that is only visited from others.
    tab: str | None
    name: str
    #: module:Class in `panes`. It is imported when it is first opened, which keeps start-up short.
    where: str
    #: For the menu of panes.
    about: str = ""


PANES = (
    Entry("Processes", "Processes", "processes:Processes", "who ran, when, and in which code"),
    Entry("Blocks", "Blocks", "blocks:Blocks", "the costliest blocks and their instructions"),
    Entry("Functions", "Functions", "functions:Functions", "their costs, callers and callees"),
    Entry("Functions", "Flame graph", "flame:Flame", "call paths, as wide as they cost"),
    Entry("Functions", "Lines", "lines:Lines", "the costliest source lines"),
    Entry("Functions", "Data", "data:Data", "the variables and heap sites that miss"),
    Entry("Functions", "Loops", "loops:Loops", "their iterations, and what bounds each"),
    Entry("Functions", "Images", "images:Images", "cost by program and library"),
    Entry("Functions", "Layers", "layers:Layers", "interpreter, JIT, collector and the rest"),
    Entry("Functions", "Indirect", "indirect:Indirect", "the targets of calls through pointers"),
    Entry("Plots", "Power", "plots:Power", "power over time, by process"),
    Entry("Plots", "Per process", "plots:PerProcess", "cycles and energy of each process"),
    Entry("Plots", "Top blocks", "plots:TopBlocks", "a histogram of the costliest blocks"),
    Entry("Plots", "Mix", "plots:Mix", "executed instructions by category"),
    Entry("Plots", "Breakdown", "breakdown:Breakdown", "issue, stalls, misses, mispredictions"),
    Entry("Plots", "Frequency", "frequency:Frequency", "time and energy against the clock"),
    Entry("Plots", "Battery", "battery:Battery", "the whole phone, from its power profile"),
    Entry("Categories", "Categories", "categories:Categories", "edit what instructions cost"),
    Entry("Compare", "Devices", "devices:Devices", "this run on every device and clock"),
    Entry("Compare", "Runs", "compare:Runs", "this run against another"),
    Entry("System", "Syscalls", "syscalls:Syscalls", "calls, errors and bytes per process"),
    Entry("System", "Spans", "spans:Spans", "pauses, collections and spans of your own"),
    Entry("System", "Heap", "heap:Heap", "live bytes, allocation sites and sizes"),
    Entry("System", "Strict", "strict:Strict", "what strict mode caught, with call stacks"),
    Entry("System", "Cores", "cores:Cores", "which thread ran on each core, and when"),
    Entry("System", "Critical path", "path:CriticalPath", "what the elapsed time is made of"),
    Entry("System", "Locks", "locks:Locks", "what threads waited on, and where"),
    Entry("Output", "Output", "output:Output", "what the guest printed; type to it"),
    Entry("Notes", "Notes", "notes:Notes", "crashes, and what the figures rest on"),
    Entry("Notes", "Findings", "findings:Findings", "what to fix, and what is at stake"),
    Entry(None, "Source", "source:Source"),
    Entry(None, "Bounds", "bounds:Bounds"),
    Entry(None, "SQL", "sql:Sql"),
    Entry(None, "Help", "help:Help"),
)


def entry(name: str) -> Entry:
    return {each.name: each for each in PANES}[name]


def in_tab(tab: str | None) -> list[Entry]:
    return [each for each in PANES if tab and each.tab == tab]


def in_order() -> list[Entry]:
    """The panes that have a tab, as the Tab key reaches them."""
    return [each for tab in TABS for each in in_tab(tab)]


def number(name: str) -> int:
    """The key that opens a pane's tab."""
    return list(TABS).index(entry(name).tab or "") + 1
