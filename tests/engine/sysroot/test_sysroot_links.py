"""The links that maintainer scripts make with update-alternatives."""

import os

import pytest
from support.mirror import Mirror

LOOPS = """#!/bin/sh
set -eu
. /usr/share/debconf/confmodule
base=/usr/lib/kit-$(dpkg --print-architecture)
slave() { echo "--slave $1/$2 $2 $base/$(basename /x/$2)"; }
case "$1" in
configure)
    mountpoint -q /proc || exit 1
    if dpkg --compare-versions "$2" lt-nl 1; then exit 0; fi
    for name in saw drill; do
        if [ -e $base/$name.1 ]; then page=$(slave /usr/share/man $name.1 2>/dev/null); fi
        /usr/bin/update-alternatives --quiet --install /bin/$name $name \\
            $base/$name $(expr 40 + 10) ${page:-} >/dev/null 2>&1
        page=
    done ;;
abort-upgrade) update-alternatives --install /usr/bin/never never $base/saw 1 ;;
esac
"""
KIT = {f"usr/lib/kit-arm64/{name}": f"kit's {name}" for name in ("saw", "saw.1", "drill")}


@pytest.fixture
def mirror(tmp_path):
    return Mirror(tmp_path)


def offer(mirror, name, priority, version="1"):
    script = f"#!/bin/sh\nupdate-alternatives --install /usr/bin/saw saw /opt/{name} {priority}\n"
    mirror.add(name, version, {f"opt/{name}": name}, script)


def test_links_that_a_script_works_out_are_made(mirror):
    mirror.add("kit", "1", KIT, LOOPS)
    mirror.install("kit")
    assert sorted(os.listdir(mirror.root / "usr/bin")) == ["drill", "saw"]
    assert (mirror.root / "usr/bin/drill").read_text() == "kit's drill"
    assert os.listdir(mirror.root / "usr/share/man") == ["saw.1"]


def test_the_highest_priority_wins_unless_the_user_has_chosen(mirror):
    mirror.add("kit", "1", KIT, LOOPS)
    for name, priority in {"blunt": 9, "sharp": 100, "laser": 200}.items():
        offer(mirror, name, priority)
    saw = mirror.root / "usr/bin/saw"
    mirror.install("kit", "blunt")
    assert saw.read_text() == "kit's saw"
    mirror.install("sharp")
    assert saw.read_text() == "sharp" and not os.listdir(mirror.root / "usr/share/man")
    saw.unlink()
    saw.symlink_to("../../opt/blunt")
    mirror.install("laser")
    assert saw.read_text() == "blunt"


def test_a_script_does_nothing_to_this_machine(mirror, tmp_path):
    kept = tmp_path / "scripts/kept"
    kept.parent.mkdir()
    kept.write_text("kept")
    script = f"""#!/bin/sh -e
        rm {kept}
        /bin/rm {kept}
        echo changed > {kept}
        cat /dev/null >> {kept}.new
        PATH=/usr/bin:/bin
        command -p mkdir {kept}.d
        ln -s a {kept}.link
        update-alternatives --install /usr/bin/saw saw /opt/tidy 1
    """
    mirror.add("tidy", "1", {"opt/tidy": "tidy"}, script)
    mirror.install("tidy")
    assert (mirror.root / "usr/bin/saw").read_text() == "tidy"
    assert os.listdir(kept.parent) == ["kept"] and kept.read_text() == "kept"


def test_a_package_named_after_a_library_puts_it_in_the_loaders_path(mirror):
    folder = "usr/lib/aarch64-linux-gnu"
    files = {f"{folder}/blas/libblas.so.3": "blas", f"{folder}/blas/libplugin.so.3": "private"}
    mirror.add("libblas3", "1", files)
    mirror.install("libblas3")
    assert (mirror.root / folder / "libblas.so.3").read_text() == "blas"
    assert not (mirror.root / folder / "libplugin.so.3").exists()
