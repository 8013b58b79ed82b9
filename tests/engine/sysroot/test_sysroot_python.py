"""A root's Python finds valid bytecode for every package's modules, so no run has to make it."""

import os
import shutil
import subprocess
import sys

from support import debian_root
from support.alone import emulate
from support.mirror import Mirror, contents

from blockwatt.engine.sysroot import bytecode
from blockwatt.engine.sysroot.manifest import Manifest, Package

PYTHON = "python{}.{}".format(*sys.version_info)
FOLDERS = [f"usr/lib/{PYTHON}", "usr/lib/python3/dist-packages", "usr/share/private"]


def test_an_import_writes_nothing_in_a_copy_yet_sees_an_edit(tmp_path):
    mirror = Mirror(tmp_path)
    mirror.add(
        "snake", "1", {f"{folder}/m{n}.py": f"print({n})" for n, folder in enumerate(FOLDERS)}
    )
    mirror.install("snake")
    copy = shutil.copytree(mirror.root, tmp_path / "copy", symlinks=True)
    for path in copy.rglob("*.py"):
        os.utime(path, (1, 1))
    before = contents(copy)

    def imported():
        env = {"PYTHONPATH": os.pathsep.join(str(copy / folder) for folder in FOLDERS)}
        return subprocess.check_output([sys.executable, "-c", "import m0, m1, m2"], env=env).split()

    assert imported() == [b"0", b"1", b"2"] and contents(copy) == before
    (copy / FOLDERS[1] / "m1.py").write_text("print(7)")
    assert imported() == [b"0", b"7", b"2"]


def test_the_roots_own_python_compiles_where_ours_is_of_another_version(tmp_path, monkeypatch):
    unused = shutil.ignore_patterns("share", "include", "*.a")
    root = shutil.copytree(debian_root("mipsel"), tmp_path / "root", symlinks=True, ignore=unused)
    (library,) = root.glob("usr/lib/python3.*")
    (library / "extra.py").write_text("x = 1")
    package = Package("Package: extra", {f"/usr/lib/{library.name}/extra.py": ""})
    monkeypatch.setattr(sys, "version_info", (3, 99))
    notes = []
    bytecode.compile_python(root, Manifest("mipsel", {"extra": package}), notes.append)
    monkeypatch.undo()
    run = emulate(["python3", "-v", "-c", "import extra"], sysroot=root)
    assert (
        not notes
        and b".pyc matches /usr/lib/%s/extra.py" % bytes(library.name, "ascii") in run.stderr
    )
