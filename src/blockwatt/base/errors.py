"""The one exception that Blockwatt raises for failures a user can mend."""


class BlockwattError(Exception):
    """Its text is one line that names the cause and, where there is one, the way out."""
