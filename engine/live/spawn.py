"""The command that runs one of Blockwatt's functions in a new Python process."""

import os
import sys


def python_command(module: str, *arguments: object) -> list[str]:
    """Calls `module.main(*arguments)`, with the arguments as text.

    The process looks for modules where this one does, and nowhere else: a `numpy.py` in the
    working folder is the user's own business.
    """
    folders = os.pathsep.join(os.path.abspath(folder) for folder in sys.path if folder)
    code = (
        f"import sys; sys.path[:] = sys.argv[1].split({os.pathsep!r}); "
        f"from {module} import main; main(*sys.argv[2:])"
    )
    return [sys.executable, "-P", "-c", code, folders, *map(str, arguments)]
