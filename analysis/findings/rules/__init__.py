"""The rules, one a module. Their names and those of their thresholds are public."""

from blockwatt.analysis.findings.rules import (
    cache_misses,
    hot_allocation,
    hot_division,
    large_allocation,
    leak,
    mispredicted_branch,
    polymorphic_call,
    slow_float,
    small_io,
    start_up,
    tiny_function,
)

RULES = {
    "hot-allocation": hot_allocation.RULE,
    "large-allocation": large_allocation.RULE,
    "polymorphic-call": polymorphic_call.RULE,
    "tiny-function": tiny_function.RULE,
    "slow-float": slow_float.RULE,
    "hot-division": hot_division.RULE,
    "start-up": start_up.RULE,
    "cache-misses": cache_misses.RULE,
    "mispredicted-branch": mispredicted_branch.RULE,
    "small-io": small_io.RULE,
    "leak": leak.RULE,
}
