"""The exceptions that Blockwatt raises for failures a user can mend."""


class BlockwattError(Exception):
    """Its text is one line that names the cause and, where there is one, the way out."""


class FileInTheWay(BlockwattError):
    """The file exists; it would be replaced if the user agreed."""


class about:
    """Puts the subject before any complaint from within.

    Not of `contextlib`, since `import blockwatt` loads this module and nothing else.
    """

    def __init__(self, subject: str) -> None:
        self._subject = subject

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, BlockwattError):
            raise BlockwattError(f"{self._subject}: {error}") from None
