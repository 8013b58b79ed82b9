"""A root keeps the versions that were chosen, and the user's files, whatever happens to it."""

import http.server
import json
import os
import shutil
import subprocess
import sys
import threading

import pytest
from support.mirror import Mirror, contents, refusal

PYTHON = "python{}.{}".format(*sys.version_info)
ONE = {"usr/lib/libz.so": "one", "usr/share/z/only-1": "1", "etc/z.conf": "a", "opt/z/in": "1"}
TWO = {"usr/lib/libz.so": "two", "usr/lib/z2/only-2": "2", "etc/z.conf": "b", "opt/z": "-> /etc"}
ONE[f"usr/lib/{PYTHON}/z.py"] = TWO[f"usr/lib/{PYTHON}/z2/new.py"] = "x = 1"


@pytest.fixture
def mirror(tmp_path):
    mirror = Mirror(tmp_path)
    mirror.add("libz", "1", ONE)
    mirror.add("libz", "2", TWO)
    mirror.add("app", "1", {"usr/bin/app": "app"}, Depends="libz")
    mirror.add("modern", "1", {"usr/bin/modern": "modern"}, Depends="libz (>= 2)")
    return mirror


def libz(mirror):
    return (mirror.root / "usr/lib/libz.so").read_text()


def fresh(mirror, *packages):
    mirror.install(*packages, root="fresh")
    found = contents(mirror.home / "fresh")
    shutil.rmtree(mirror.home / "fresh")
    return found


def test_each_version_leaves_what_a_fresh_root_of_it_has(mirror):
    mirror.install("libz=1")
    first = contents(mirror.root)
    assert "libz 1 is replaced by 2" in mirror.install("libz=2")
    assert contents(mirror.root) == fresh(mirror, "libz=2")
    mirror.install("libz=1")
    assert libz(mirror) == "one" and contents(mirror.root) == first


def test_a_chosen_version_stays_until_another_is_named(mirror):
    mirror.install("libz=1")
    mirror.install("app")
    assert "libz stays at 1" in mirror.install("libz")
    before = contents(mirror.root)
    line = refusal(mirror.sysroot("modern"))
    assert "libz=1 was chosen" in line and "modern : Depends: libz (>= 2)" in line
    assert libz(mirror) == "one" and contents(mirror.root) == before
    mirror.install("modern", "libz=2")
    assert "modern" in refusal(mirror.sysroot("libz=1"))
    assert "only one" in refusal(mirror.sysroot("libz=1", "libz=2"))
    assert libz(mirror) == "two"


def test_a_version_that_the_mirror_has_dropped_stays(mirror):
    mirror.install("libz=1")
    (mirror.folder / "libz_1_arm64.deb").unlink()
    mirror.index()
    shutil.rmtree(mirror.home / "cache")
    mirror.install("app")
    assert libz(mirror) == "one"


def test_a_dependency_is_upgraded_only_on_demand_and_aloud(mirror):
    mirror.install("app")
    mirror.add("libz", "3", {"usr/lib/libz.so": "three"})
    mirror.add("newest", "1", {}, Depends="libz (>= 3)")
    mirror.install("modern")
    assert libz(mirror) == "two"
    assert "libz 2 is replaced by 3" in mirror.install("newest")


def test_the_users_files_outlive_a_change_of_version(mirror):
    mirror.install("libz=1")
    mine = ["etc/z.conf", "usr/share/z/only-1", "usr/share/z/notes", "usr/bin/app", "opt/z/own"]
    for name in mine:
        (mirror.root / name).write_text("mine")
    said = mirror.install("libz=2", "app")
    assert [(mirror.root / name).read_text() for name in mine] == ["mine"] * len(mine)
    assert libz(mirror) == "two" and (mirror.root / "etc/z.conf.dpkg-dist").read_text() == "b"
    assert "etc/z.conf is yours" in said and "usr/bin/app is yours" in said


def test_a_failure_changes_nothing(mirror):
    mirror.install("libz=1")
    (mirror.root / "usr/lib/z2").write_text("in the way of a folder")
    before = contents(mirror.root)
    assert "usr/lib/z2: Not a directory" in refusal(mirror.sysroot("libz=2"))
    assert contents(mirror.root) == before
    (mirror.root / "usr/lib/z2").unlink()
    before = contents(mirror.root)
    deb = mirror.folder / "modern_1_arm64.deb"
    deb.write_bytes(deb.read_bytes()[:-9000])
    mirror.index()
    assert "damaged" in refusal(mirror.sysroot("libz=2", "modern"))
    assert contents(mirror.root) == before


KILLED = """
import os, pathlib, signal, sys
from blockwatt.engine.sysroot import unpack
root, source, signal_name, victim = sys.argv[1:]
def watch(event, arguments):
    if event in ("os.rename", "os.remove") and victim in str(arguments):
        os.kill(os.getpid(), signal.Signals[signal_name])
sys.addaudithook(watch)
unpack("aarch64", pathlib.Path(root), ["libz=2"], cache=pathlib.Path("cache"), sources=[source])
"""


@pytest.mark.parametrize(
    ("signal", "victim"), [("SIGTERM", "z.conf"), ("SIGKILL", "only-1"), ("SIGKILL", "only-2")]
)
def test_a_change_that_is_killed_is_completed(mirror, signal, victim):
    mirror.install("libz=1")
    command = [sys.executable, "-P", "-c", KILLED, mirror.root, mirror.source(), signal, victim]
    assert subprocess.run(command, cwd=mirror.home, check=False).returncode < 0
    if signal == "SIGTERM":
        assert libz(mirror) == "two" and (mirror.root / "usr/lib/z2/only-2").exists()
    mirror.install("app")
    assert contents(mirror.root) == fresh(mirror, "libz=2", "app")


def make_format_1(mirror, *debs):
    (mirror.root / "var/lib/blockwatt").mkdir(parents=True)
    for deb in debs:
        subprocess.run(["dpkg-deb", "-x", mirror.folder / deb, mirror.root], check=True)
    manifest = {"format": 1, "isa": "aarch64", "debs": sorted(debs)}
    (mirror.root / "var/lib/blockwatt/sysroot.json").write_text(json.dumps(manifest))


def test_a_root_of_format_1_keeps_its_versions_and_changes_them_cleanly(mirror):
    make_format_1(mirror, "libz_1_arm64.deb")
    mirror.install("app")
    assert libz(mirror) == "one"
    mirror.install("libz=2")
    assert contents(mirror.root) == fresh(mirror, "libz=2", "app")


def test_a_root_of_format_1_with_two_versions_and_rivals_is_sorted_out(mirror):
    mirror.add("libz", "3", {"usr/lib/libz.so": "three", "usr/lib/only-3": "3"})
    mirror.add("rival", "1", {"usr/bin/rival": "rival"}, Conflicts="libz")
    make_format_1(mirror, "libz_1_arm64.deb", "libz_3_arm64.deb", "rival_1_arm64.deb")
    assert "libz 3 is replaced by 1" in mirror.install("libz=1")
    assert libz(mirror) == "one" and not (mirror.root / "usr/lib/only-3").exists()


@pytest.mark.parametrize("filename", ["odd_1_arm64.deb", "odd.deb"])
def test_a_root_of_format_1_from_a_local_mirror(mirror, filename):
    deb = mirror.add("odd", "7:1", {"usr/lib/odd-1": "1"})
    (mirror.folder / filename).write_bytes(deb.read_bytes())
    make_format_1(mirror, filename)
    mirror.install("app")
    mirror.add("odd", "7:2", {"usr/lib/odd-2": "2"})
    assert "odd 7:1 is replaced by 7:2" in mirror.install("odd")
    assert [path.name for path in mirror.root.glob("usr/lib/odd*")] == ["odd-2"]


def test_a_root_of_format_1_whose_package_is_gone_loses_no_file(mirror):
    make_format_1(mirror, "libz_1_arm64.deb")
    (mirror.folder / "libz_1_arm64.deb").unlink()
    mirror.index()
    (mirror.root / "etc/z.conf").write_text("mine")
    mirror.install("app")
    assert libz(mirror) == "one"
    assert "var/lib/blockwatt/replaced" in mirror.install("modern")
    assert libz(mirror) == "two"
    assert (mirror.root / "var/lib/blockwatt/replaced/etc/z.conf").read_text() == "mine"


@pytest.fixture
def machine(mirror):
    """Writes the files of a machine's /etc/apt, and gives the variables that lead apt there."""

    def write(files):
        etc = mirror.home / "etc"
        for name, text in (files | {"first.conf": f'Dir::Etc "{etc}";'}).items():
            (etc / name).parent.mkdir(parents=True, exist_ok=True)
            (etc / name).write_text(text + "\n")
        return {"APT_CONFIG": str(etc / "first.conf")}

    return write


PIN = "Package: libz\nPin: version 1\nPin-Priority: 1001"


def test_the_machines_settings_do_not_change_what_a_source_gives(mirror, machine):
    mirror.add("tool", "1", {}, Depends="libz", Suggests="app")
    hook = f'APT::Update::Pre-Invoke {{ "touch {mirror.home}/hooked"; }};'
    files = {"apt.conf": 'APT::Default-Release "trixie"; APT::Install-Suggests "1";'}
    files["apt.conf.d/50odd"] = f'APT::Get::Simulate "1"; APT::Solver "none"; {hook}'
    files["apt.conf.d/60lists"] = f'Dir::State::lists "{mirror.home}/lists";'
    files["preferences"] = files["preferences.d/pin"] = PIN
    mirror.install("tool", env=machine(files))
    assert contents(mirror.root) == fresh(mirror, "tool")
    assert not {"hooked", "lists"} & set(os.listdir(mirror.home))


def test_the_machines_own_sources_come_with_its_pins(mirror, machine):
    env = machine({"sources.list.d/own.list": mirror.source(), "preferences": PIN})
    mirror.install("app", scheme=None, env=env)
    assert libz(mirror) == "one"


def test_the_machines_proxy_is_used(mirror, machine):
    class Proxy(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return str(mirror.folder / path.rpartition("/")[2])

    with http.server.HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            address = f"http://127.0.0.1:{proxy.server_port}"
            env = machine({"apt.conf.d/proxy": f'Acquire::http::Proxy "{address}";'})
            mirror.install("app", scheme="http://mirror.invalid/", env=env)
        finally:
            proxy.shutdown()
    assert libz(mirror) == "two"
