"""Starting a Python process for one of Blockwatt's functions, and making it start quickly."""

import atexit
import contextlib
import gc
import os
import sys

from blockwatt.engine.ulimits import spare_address_space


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


def inherited_fds() -> tuple[int, ...]:
    """Those above 2 that this process was started with. Ask before a C library opens any."""
    found = []
    for fd in sorted(map(int, os.listdir("/proc/self/fd"))):
        # Python's own are not inheritable, and that of the listing is closed by now.
        with contextlib.suppress(OSError):
            found += [fd] if fd > 2 and os.get_inheritable(fd) else []
    return tuple(found)


def tune_own_process() -> None:
    """For a process that is Blockwatt's alone, before it loads NumPy."""
    # NumPy would start a thread for every core. A guest's environment comes from its options.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Modules and blocks are many objects and no garbage, yet each collection scans them.
    gc.set_threshold(100_000)
    spare_address_space()
    atexit.register(gc.freeze)
