"""Every kind of figure that users type goes through one parser."""

import numpy as np
import pytest

from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import COUNT, DURATION, ENERGY, FREQUENCY, POWER, SHARE, SIZE


@pytest.mark.parametrize(
    ("quantity", "text", "value"),
    [
        (COUNT, "1e10", 10_000_000_000),
        (COUNT, "1.5 M", 1_500_000),
        (COUNT, "2,000,000", 2_000_000),
        (COUNT, "10_000k", 10_000_000),
        (SIZE, "1,024KiB", 1_048_576),
        (SIZE, "1.5G", 1_610_612_736),
        (DURATION, "1.5min", 90),
        (DURATION, "250ms", 0.25),
        (DURATION, "2d", 172_800),
        (SHARE, "7%", 0.07),
        (POWER, "113 mW", 0.113),
        (ENERGY, "2.61 µJ", 2.61e-6),
        (FREQUENCY, "1.2GHz", 1.2e9),
    ],
)
def test_units(quantity, text, value):
    assert quantity.read(text) == value


def test_a_count_past_the_precision_of_a_float_is_exact():
    seed = COUNT.within(0, 2**63 - 1, "42")
    assert seed.read_int("9223372036854775807") == 2**63 - 1
    with pytest.raises(BlockwattError, match="is not between"):
        seed.read_int("9223372036854775808")


@pytest.mark.parametrize(
    ("quantity", "text", "cause"),
    [
        (COUNT, "1.5", "not a whole number"),
        (COUNT, "1,5k", "cannot read"),
        (COUNT, "0,500k", "cannot read"),
        (COUNT, "1e999", "not between"),
        (FREQUENCY, "1,200 GHz", "cannot read"),
        (DURATION, "-1", "not between"),
        (POWER, "1 J", "cannot read"),
    ],
)
def test_refusals(quantity, text, cause):
    with pytest.raises(BlockwattError, match=cause):
        quantity.read(text)


@pytest.mark.parametrize("typed", ["2000_000", "2000,000", "20_00000", np.int64(2_000_000)])
def test_a_count_may_be_grouped_in_part_or_come_from_numpy(typed):
    assert COUNT.read_int(typed) == 2_000_000
