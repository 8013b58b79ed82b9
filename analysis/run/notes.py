"""What the figures of a selection rest on."""

from blockwatt.analysis.run import energy, errors, unnamed
from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.features import unoffered
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.selection import Selection, images_named
from blockwatt.base import units
from blockwatt.costs.devices.kernel_work import KERNEL
from blockwatt.costs.models.registry import model_named
from blockwatt.engine.pricing.untraced import FEWEST_OF_RUN
from blockwatt.engine.store.read.counts import UNTRACED


def notes(profile: Profile, selection: Selection) -> list[str]:
    facts = profile.facts
    priced = model_named(profile.model).notes(
        profile.device, facts.code.forms, selection.form_counts
    )
    found = list(facts.notes)
    # A recorder that was killed left no note of it.
    if facts.status.state == "cut_short" and not any("cut short" in note for note in found):
        found.insert(0, "The run was cut short: it holds what was recorded until then.")
    if selection.scope.window is None:
        found += _untraced(facts)
    if not facts.run.counts_kernel:
        found.append(f"The run is from a Blockwatt that did not count {KERNEL}; record it again.")
    found += _images(selection)
    found += unnamed.note(selection)
    found += energy.note(profile, selection)
    found += unoffered(profile.device, selection)
    return [
        *profile.remarks,
        *found,
        *priced,
        *profile.model_notes,
        *errors.note(profile, selection),
    ]


def _images(selection: Selection) -> list[str]:
    names = selection.scope.images
    if not names:
        return []
    shown = f"Only code in {', '.join(names)} is shown; --only-image '*' shows all."
    missing = (name for name in names if not images_named(selection.facts, name))
    return [shown, *(f"No code has run in an image called {name}." for name in missing)]


def _untraced(facts: Facts) -> list[str]:
    instructions = facts.epochs.instructions
    untraced = int(instructions[facts.epochs.window == UNTRACED].sum())
    if not untraced:
        return []
    is_known = instructions.sum() - untraced >= FEWEST_OF_RUN
    like = "the traced ones" if is_known else "usual code on the core, since too few were traced"
    return [
        f"Tracing was off for {units.percent(untraced / instructions.sum())} of the run's "
        f"instructions. They count only in elapsed time and energy, priced as {like}."
    ]
