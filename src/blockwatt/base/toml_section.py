from blockwatt.base.text import one_of
from blockwatt.base.toml import Section

__all__ = ["Section", "one_of"]
