"""A Debian mirror of made-up packages, in a folder, and `blockwatt sysroot` run against it."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

from support.cli import blockwatt
from support.needs import tool


class Mirror:
    def __init__(self, folder):
        for name in ("apt-get", "apt-config", "dpkg-deb", "bash"):
            tool(name)
        self.home, self.folder, self.root = folder, folder / "mirror", folder / "a root"
        self.folder.mkdir()
        self._entries = {}

    def add(self, name, version, files, postinst=None, **fields):
        """`files` has texts by path, or "-> target" for a link. Gives the package's path."""
        fields = {"Package": name, "Version": version, "Architecture": "arm64", **fields}
        control = "".join(f"{key}: {text}\n" for key, text in fields.items() if text)
        control += "Description: a test\n"
        files = files | {"DEBIAN/control": control}
        files |= {"DEBIAN/postinst": postinst} if postinst else {}
        deb = self.folder / f"{name}_{version.rpartition(':')[2]}_arm64.deb"
        with tempfile.TemporaryDirectory() as work:
            tree = Path(work, "tree")
            for path, text in files.items():
                (tree / path).parent.mkdir(parents=True, exist_ok=True)
                if text.startswith("-> "):
                    (tree / path).symlink_to(text[3:])
                else:
                    (tree / path).write_text(text)
                    (tree / path).chmod(0o755)
            (tree / "DEBIAN").chmod(0o755)
            subprocess.run(["dpkg-deb", "-Znone", "-b", tree, deb], check=True, capture_output=True)
        self._entries[deb] = control
        self.index()
        return deb

    def index(self):
        entries = [
            f"{control}Filename: ./{deb.name}\nSize: {deb.stat().st_size}\n"
            f"SHA256: {hashlib.sha256(deb.read_bytes()).hexdigest()}\n"
            for deb, control in self._entries.items()
            if deb.exists()
        ]
        (self.folder / "Packages").write_text("\n".join(entries))

    def source(self, scheme="copy"):
        return f"deb [trusted=yes] {scheme}:{self.folder} ./"

    def sysroot(self, *packages, isa="arm64", root="a root", scheme="copy", env=()):
        """With no `scheme`, it takes the sources that apt's settings give."""
        options = ["--cache", "cache", *(["--source", self.source(scheme)] if scheme else [])]
        how = {"cwd": self.home, "env": os.environ | dict(env)}
        return blockwatt("sysroot", *options, isa, root, *packages, **how)

    def install(self, *packages, **how):
        """What a call that must succeed says."""
        result = self.sysroot(*packages, **how)
        assert result.returncode == 0, result.stderr
        return result.stderr.decode()


def refusal(result):
    assert result.returncode == 2, result.stderr
    (line,) = result.stderr.decode().splitlines()
    return line


def contents(root):
    """All that is in a root but Blockwatt's own record."""
    return {
        name: os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()
        for path in root.rglob("*")
        if not (name := str(path.relative_to(root))).startswith("var/lib/blockwatt/")
    }
