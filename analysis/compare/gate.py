"""Whether a comparison shows a regression."""

from blockwatt.analysis.compare.result import LETTERS, ROUNDING, Comparison
from blockwatt.analysis.compare.text import NOUNS, amount
from blockwatt.errors import BlockwattError


def regressions(comparison: Comparison, limit: float) -> list[str]:
    """A line for each side whose total exceeds the first's by more than the share `limit`."""
    _check_whole(comparison)
    metric, total = comparison.metric, comparison.total
    first = total.value(metric, 0)
    return [
        f"regression: {LETTERS[side].upper()} ({comparison.labels[side]}) takes "
        f"{amount(total.value(metric, side), metric)} against {amount(first, metric)}, a change "
        f"in {NOUNS[metric]} of {100 * growth:+.4g}%; the limit is {100 * limit:g}%"
        for side in range(1, len(comparison.sides))
        if (growth := total.difference(metric, side) / first) > limit + abs(limit) * ROUNDING
    ]


def _check_whole(comparison: Comparison) -> None:
    """A run that did only part of its work is cheap, and must not pass for an improvement."""
    states = {about.state for about in comparison.sides}
    for side, about in enumerate(comparison.sides):
        # A limit set for the recording, or a crash that is the subject, ends all sides alike.
        alike = states in ({"killed"}, {"limit"})
        if about.state != "exited" and not alike:
            raise BlockwattError(
                f"--fail-above needs runs that ran to their end; {about.path} is in the state "
                f"{about.state!r}"
            )
        if not comparison.total.value(comparison.metric, side):
            raise BlockwattError(f"--fail-above has nothing to judge: {about.path} traced nothing")
