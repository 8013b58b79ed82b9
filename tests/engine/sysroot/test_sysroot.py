"""`blockwatt sysroot`, against a Debian mirror made here in a folder."""

import os
import shutil
import sys

import pytest
from support.mirror import Mirror, refusal

PYTHON = "python{}.{}".format(*sys.version_info)

# name: (depends, {path: text, or "-> target" for a link})
PACKAGES = {
    "app": ("libapp", {"bin/app": "program", "usr/share/app/data": "-> /etc/app/data"}),
    "libapp": ("", {"lib/libapp.so": "library", "etc/app/data": "settings"}),
    "dash": ("", {"bin/dash": "shell"}),
    "mawk": ("", {"usr/bin/mawk": "awk"}),
    "broken": ("absent", {}),
    "climber": ("", {"opt/up": "-> ../../.."}),
    "climbed": ("", {"opt/up/file": "within"}),
    "snake": ("", {f"usr/lib/{PYTHON}/module.py": "x = 1"}),
}


@pytest.fixture
def sysroot(tmp_path):
    mirror = Mirror(tmp_path)
    for name, (depends, files) in PACKAGES.items():
        mirror.add(name, "1:1.0", files, Depends=depends)
    return lambda isa, *packages, **how: mirror.sysroot(*packages, isa=isa, **how)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "a root"


@pytest.mark.parametrize(
    ("isa", "scheme"), [("aarch64", "copy"), ("arm64", "copy"), ("AArch64", "file")]
)
def test_unpacks_a_package_with_what_it_depends_on(sysroot, root, isa, scheme):
    result = sysroot(isa, "app", scheme=scheme)
    assert result.returncode == 0, result.stderr
    assert b"2 aarch64 packages" in result.stderr
    assert (root / "usr/bin/app").read_text() == (root / "bin/app").read_text() == "program"
    assert os.access(root / "bin/app", os.X_OK)
    assert (root / "usr/lib/libapp.so").read_text() == "library"


def test_absolute_links_lead_into_the_root_wherever_it_moves(sysroot, root):
    sysroot("arm64", "app")
    moved = root.rename(root.with_name("moved"))
    assert (moved / "usr/share/app/data").read_text() == "settings"


def test_links_stop_at_the_top_of_the_root(sysroot, root):
    sysroot("arm64", "climber")
    assert (root / "opt/up").resolve() == root
    sysroot("arm64", "climbed")
    assert (root / "file").read_text() == "within"


def test_makes_what_maintainer_scripts_would(sysroot, root):
    sysroot("arm64", "dash", "mawk", "snake")
    assert (root / "bin/sh").read_text() == "shell"
    assert (root / "usr/bin/awk").read_text() == "awk"
    assert f":x:{os.getuid()}:" in (root / "etc/passwd").read_text()
    (bytecode,) = root.glob("usr/lib/python*/__pycache__/module.*.pyc")
    assert os.fsencode(root) not in bytecode.read_bytes()


def test_adding_packages_keeps_the_users_changes(sysroot, root):
    sysroot("arm64", "libapp")
    (root / "etc/app/data").write_text("mine")
    assert b"2 aarch64 packages" in sysroot("arm64", "app").stderr
    assert (root / "etc/app/data").read_text() == "mine"


def test_a_second_root_comes_from_the_cache(sysroot, tmp_path):
    sysroot("arm64", "app")
    shutil.rmtree(tmp_path / "mirror")
    result = sysroot("arm64", "app", root="second")
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "second/bin/app").read_text() == "program"


@pytest.mark.parametrize(
    ("isa", "package", "cause"),
    [
        ("riscv64", "app", "choose from arm, aarch64"),
        ("arm64", "nonesuch", "nonesuch"),
        ("arm64", "ap.", "ap."),
        ("arm64", "two words", "not the name of a Debian package"),
        ("arm64", "app-", "not the name of a Debian package"),
        ("arm64", "broken", "absent"),
        ("arm", "app", "armhf"),
    ],
)
def test_a_wrong_request_gets_one_line_and_makes_nothing(sysroot, root, isa, package, cause):
    assert cause in refusal(sysroot(isa, package))
    assert not root.exists()


def test_refuses_a_folder_that_holds_other_files(sysroot, root):
    root.mkdir()
    (root / "thesis.tex").touch()
    assert "new or empty folder" in refusal(sysroot("arm64", "app"))
    assert os.listdir(root) == ["thesis.tex"]


def test_refuses_to_mix_isas(sysroot):
    sysroot("arm64", "app")
    assert "holds aarch64 packages" in refusal(sysroot("arm", "app"))


def test_a_damaged_download_is_refused(sysroot, tmp_path, root):
    next(tmp_path.glob("mirror/app_*.deb")).write_bytes(b"cut short")
    assert "download failed" in refusal(sysroot("arm64", "app"))
    assert not root.exists()
