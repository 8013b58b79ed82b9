"""Applies the rules, and ranks what they find."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace

from blockwatt.analysis.findings.choices import Choices
from blockwatt.analysis.findings.rule import Lead, Subject, greatest
from blockwatt.analysis.findings.rules import RULES
from blockwatt.analysis.run.profile import share
from blockwatt.analysis.run.question import Question
from blockwatt.analysis.source.analysis import InstructionPlace
from blockwatt.costs.models.registry import DEFAULT_MODEL, model_named
from blockwatt.engine.symbols.loaders import is_libc_too, is_loader

_LIBRARY_ADVICE = "Call this library code less"
_MUCH_UNNAMED = 0.25
#: What a rule may need, and how a run comes to have it.
_REMEDIES = {
    "heap": "record with --heap",
    "calls": "record without --no-calls",
    "caches": f"they need the {DEFAULT_MODEL} model, and a run without --cache off",
}


@dataclass(frozen=True)
class Finding:
    rule: str
    function_id: int
    function: str
    image: str
    #: None without debug information.
    file: str | None
    line: int | None
    pc: int | None
    #: What is at stake: the most that a fix could save.
    cycles: float
    seconds: float
    joules: float
    #: Of the selection's energy.
    share: float
    evidence: str
    advice: str


@dataclass(frozen=True)
class Findings:
    #: The most joules first.
    rows: tuple[Finding, ...]
    #: Before the limit, and without the suppressed.
    matched: int
    suppressed: int
    notes: tuple[str, ...]


def find(question: Question, choices: Choices) -> Findings:
    subject = Subject(question)
    lacking = _lacking(subject)
    kept, suppressed = [], 0
    for rule, lead in _leads(subject, choices, lacking):
        names = rule, subject.names[lead.function], subject.image_of(lead.function)
        if any(suppression.covers(*names) for suppression in choices.suppressions):
            suppressed += 1
        else:
            kept.append((rule, lead))
    kept.sort(key=lambda found: -found[1].joules)
    rows = tuple(_finding(subject, rule, lead) for rule, lead in kept[: question.limit])
    return Findings(rows, len(kept), suppressed, tuple(_notes(subject, lacking)))


def _lacking(subject: Subject) -> set[str]:
    has = {
        "heap": subject.heap.recorded,
        "calls": subject.profile.facts.run.calls,
        "caches": model_named(subject.profile.model).uses_events
        and subject.profile.prices.lead.simulated,
    }
    return {need for need, there in has.items() if not there}


def _leads(subject: Subject, choices: Choices, lacking: set[str]) -> Iterator[tuple[str, Lead]]:
    total = subject.graph.total.instructions
    for name, rule in RULES.items():
        if total and lacking.isdisjoint(rule.needs):
            limits = choices.limits(name)
            for lead in rule.find(subject, limits):
                if lead.cycles < subject.least_cycles(limits):
                    continue
                if not rule.of_whole:
                    lead = _for_the_owner(subject, lead)
                if not (rule.edits_code and subject.is_system(lead.function)):
                    yield name, lead
                elif found := _for_the_caller(subject, lead):
                    yield name, found


def _for_the_owner(subject: Subject, lead: Lead) -> Lead:
    """Of a lead in code that may have been inlined."""
    at = lead.where
    if isinstance(at, int) and subject.instruction_function[at] == lead.function:
        return lead._replace(function=int(subject.owners[at]))
    return lead


def _for_the_caller(subject: Subject, lead: Lead) -> Lead | None:
    """Of a lead in the system's code. The loader's is the business of start-up."""
    graph = subject.calls.graph(subject.profile, subject.selection, native=True)
    image = graph.image_names[lead.function]
    if is_loader(image) and not is_libc_too(image):
        return None
    # Only a viewer that shows the interpreter's functions is told of their code.
    if subject.graph is not graph and lead.function in graph.block_function[graph.is_interpreter]:
        return None
    node = greatest(graph.tree.self_costs.cycles, graph.tree.function == lead.function)
    caller = graph.frames.caller(node, graph.frames.is_system).function
    if graph.frames.is_system(caller):
        return None if graph.has_calls else lead._replace(advice=f"{_LIBRARY_ADVICE}.")
    return lead._replace(advice=f"{_LIBRARY_ADVICE}, as from {graph.names[caller]}.")


def _finding(subject: Subject, rule: str, lead: Lead) -> Finding:
    graph, total = subject.graph, subject.graph.total
    if isinstance(at := lead.where, int):
        pc, file, line = astuple(_place(subject, lead.function, at))
        ran = int(subject.instruction_function[at])
    else:
        pc, ran = None, lead.function
        file, line = at or graph.sources.get(lead.function) or (None, 0)
    # Its cycles are at the clocks of the cores that ran its function.
    own = graph.self_costs.at(slice(ran, ran + 1)).total()
    timed = own if own.cycles else total
    return Finding(
        rule,
        lead.function,
        subject.names[lead.function],
        subject.image_of(lead.function),
        file=file,
        line=line or None,
        pc=pc,
        cycles=float(lead.cycles),
        seconds=float(lead.cycles) * share(timed.seconds, timed.cycles),
        joules=float(lead.joules),
        share=min(share(float(lead.joules), total.joules + lead.more_joules), 1.0),
        evidence=lead.evidence,
        advice=lead.advice,
    )


def _place(subject: Subject, function: int, instruction: int) -> InstructionPlace:
    """Of code that was inlined into that function, the line that calls it."""
    place, inlines = subject.calls.place(instruction), subject.inlines
    for site in inlines.outwards(int(inlines.of_instruction[instruction])):
        if inlines.function[site] == function:
            break
        if (inlined := inlines.sites[site]).call_file:
            place = replace(place, file=inlined.call_file, line=inlined.call_line)
    return place


def _notes(subject: Subject, lacking: set[str]) -> Iterator[str]:
    for need in (need for need in _REMEDIES if need in lacking):
        names = [name for name, rule in RULES.items() if need in rule.needs]
        names = ["hot-allocation for malloc"] * (need == "heap") + names
        yield f"Not checked: {', '.join(names)}; {_REMEDIES[need]}."
    graph = subject.graph
    part = share(graph.self_costs.cycles[graph.unnamed].sum(), graph.total.cycles)
    if part >= _MUCH_UNNAMED:
        yield f"{part:.0%} of the cycles are in code without names; give symbols with -L."
