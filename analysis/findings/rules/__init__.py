"""The rules, one a module. Their names and those of their thresholds are public."""

from importlib import import_module

from blockwatt.analysis.findings.rule import Rule

_NAMES = (
    "hot-allocation",
    "large-allocation",
    "polymorphic-call",
    "tiny-function",
    "slow-float",
    "hot-division",
    "start-up",
    "cache-misses",
    "mispredicted-branch",
    "library-call",
    "lock-contention",
    "small-io",
    "leak",
)
RULES: dict[str, Rule] = {
    name: import_module(f"{__name__}.{name.replace('-', '_')}").RULE for name in _NAMES
}
