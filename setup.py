"""What pyproject.toml cannot say: the packages in the top-level folders, and the C probes."""

import os
import runpy
import shlex
import shutil
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

FOLDERS = {"blockwatt": "src/blockwatt"} | {
    f"blockwatt.{name}": name for name in ("tui", "analysis", "engine", "costs", "sample_runs")
}
PROBE = Path("engine/cpu/probe")
SHARED_NUMBERS = "engine/cpu/stops.py"


def files_in(folder):
    """Relative paths. The links from src/blockwatt to the other folders are not followed."""
    return sorted(
        Path(parent, name).relative_to(folder)
        for parent, _, names in os.walk(folder)
        for name in names
        if not name.startswith(".") and not name.endswith((".pyc", ".so", "~"))
    )


def compiler_requirements():
    """Ask for Zig's C compiler where the machine has none."""
    compiler = os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc"
    if shutil.which(shlex.split(compiler)[0]):
        return []
    found = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")
    os.environ["CC"] = shlex.join([found] if found else [sys.executable, "-m", "ziglang", "cc"])
    os.environ["LDSHARED"] = os.environ["CC"] + " -shared"
    return [] if found else ["ziglang>=0.13"]


class BuildProbe(build_ext):
    def build_extension(self, extension):
        if not Path(sysconfig.get_path("include"), "Python.h").exists():
            sys.exit("Python's C headers are missing; install python3-dev, or use another Python")
        # Headers only: the probes get Unicorn's functions from the library that Python loaded.
        extension.include_dirs.append(str(Path(find_spec("unicorn").origin).parent / "include"))
        super().build_extension(extension)


files = {package: files_in(folder) for package, folder in FOLDERS.items()}

setup(
    package_dir=FOLDERS,
    packages=sorted(
        {
            ".".join([package, *path.parent.parts])
            for package, paths in files.items()
            for path in paths
            if path.suffix == ".py"
        }
    ),
    package_data={
        package: [str(path) for path in paths if path.suffix != ".py"]
        for package, paths in files.items()
    },
    ext_modules=[
        Extension(
            "blockwatt.engine.cpu._probe",
            sources=sorted(map(str, PROBE.rglob("*.c"))),
            depends=[SHARED_NUMBERS, *sorted(map(str, PROBE.rglob("*.h")))],
            define_macros=[
                ("Py_LIMITED_API", "0x030b0000"),
                *runpy.run_path(SHARED_NUMBERS)["C_MACROS"],
            ],
            libraries=["m"],
            extra_compile_args=["-O2", "-fvisibility=hidden"],
            py_limited_api=True,
        )
    ],
    cmdclass={"build_ext": BuildProbe},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
    setup_requires=compiler_requirements(),
)
