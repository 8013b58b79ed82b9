"""Android's devices, on a made-up tree whose runtime is a small C guest."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import build
from support.alone import emulate

from blockwatt.engine import protocol
from blockwatt.engine.linux.exec.command import environment
from blockwatt.engine.options import GuestOptions

SOURCE = Path(__file__).parent / "subjects/android.c"
PROPERTIES = (
    "\ufeffro.build.id=KTU84P\r\n#comment=1\r\n\r\nro.a = first one \r\nro.a=second\r\n"
    "dalvik.vm.heapsize=16m\r\nimport /other.prop\r\ndalvik.vm.heapsize=a=b"
)
OTHER_FILES = ["lib/libart.so", "lib/libjavacore.so", "lib/libicuuc.so", "usr/icu/icudt53l.dat"]
OTHER_FILES += ["framework/core-libart.jar", "framework/okhttp.jar"]
OUTPUT = (
    b"/system /system/framework/core-libart.jar:/system/framework/okhttp.jar\n"
    b"KTU84P|first one|a=b|none|none|none|ok\n"
)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def make_tree(tmp_path, isa="arm"):
    """No file in it may be executed, as in many copies of real ones."""
    system = tmp_path / "phone/system"
    for name in [*OTHER_FILES, "bin/dalvikvm32", "bin/dex2oat"]:
        (system / name).parent.mkdir(parents=True, exist_ok=True)
        (system / name).write_bytes(build(SOURCE, isa).read_bytes() if "bin/" in name else b"")
    (system / "build.prop").write_bytes(PROPERTIES.encode())
    return system.parent


def compiled(run):
    assert run.stdout == OUTPUT, run.explain()
    return [p.argv[1] for p in run.processes.values() if p.argv[0] == "dex2oat"]


@pytest.mark.parametrize(("isa", "folder"), [("arm", ""), ("aarch64", "system")])
def test_devices_and_environment(isa, folder, tmp_path):
    run = emulate(["dalvikvm"], sysroot=make_tree(tmp_path, isa) / folder)
    assert (run.stdout, run.notes) == (OUTPUT, []), run.explain()
    log = b"I/tag(  100): two\nI/tag(  100): lines\nE/tag(  100): by socket\n"
    assert run.stderr == log
    assert b"".join(part.data for part in run.of(protocol.Output) if part.stream == 2) == log
    names = {image.name for image in run.of(protocol.Image)}
    assert {"/system/bin/dalvikvm32", "/dev/ashmem/jit-code"} <= names


def test_the_first_run_counts_as_the_second(tmp_path):
    tree = make_tree(tmp_path)
    before = sorted(tree.rglob("*"))
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: emulate(["dalvikvm"], sysroot=tree), range(2)))
    runs.append(emulate(["dalvikvm"], sysroot=tree))
    assert list(map(compiled, runs)) == [["home@app.jar@classes.dex"]] * 3
    assert runs[0].counts == runs[1].counts == runs[2].counts
    assert sorted(tree.rglob("*")) == before


#: As old launchers, it wants a class. It prints the compiled files, then spoils them.
LAUNCHER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int count, char **words) {
    if (count < 2 || words[count - 1][0] == '-' || chdir("/android-data/dalvik-cache")) return 1;
    char *own, line[999];
    asprintf(&own, "system@%s", words[count - 1]);
    FILE *boot = fopen("system@boot", "r");
    if (!boot) {
        boot = fopen("system@boot", "w");
        for (int i = 1; i < count; i++) fprintf(boot, "%s ", words[i]);
        FILE *jar = fopen("/system/framework/core-libart.jar", "r");
        return fputs(fgets(line, 999, jar) ?: "", boot) < 0;
    }
    printf("%s|%d", fgets(line, 999, boot), access(own, F_OK));
    return !fopen(own, "w") || !fopen("system@boot", "w");
}
"""


def test_boot_classes_follow_the_tree_and_the_boot_options_but_no_earlier_run(tmp_path):
    tree = make_tree(tmp_path)
    for name in ("dalvikvm32", "native"):
        shutil.copy(
            build(LAUNCHER, "arm", ["-static", "-D_GNU_SOURCE"]), tree / "system/bin" / name
        )

    def seen(*words):
        return emulate(words, sysroot=tree).stdout.decode()

    plain = ["dalvikvm", "-Xmx9m", "-cp", "app.jar", "Main", "-Ximage:mine"]
    assert (
        seen("native", "Main") == seen(*plain, "x") == seen(*plain, "x") == "java.lang.Object |-1"
    )
    options = "-Ximage-compiler-option --small"
    assert seen("dalvikvm", *options.split(), "Main") == f"{options} java.lang.Object |-1"
    (tree / "system/framework/core-libart.jar").write_text("newer")
    assert seen("dalvikvm", "Main") == "java.lang.Object newer|-1"


def test_a_data_folder_of_the_users_keeps_everything(tmp_path):
    options = {"sysroot": make_tree(tmp_path), "env": {"ANDROID_DATA": str(tmp_path / "data")}}
    assert [len(compiled(emulate(["dalvikvm"], **options))) for _ in range(2)] == [2, 0]


@pytest.mark.parametrize("name", ["lib/libart.so", "bin/dex2oat", "framework", "usr/icu"])
def test_an_incomplete_tree_names_the_missing_file(name, tmp_path):
    missing = make_tree(tmp_path) / "system" / name
    (shutil.rmtree if missing.is_dir() else Path.unlink)(missing)
    assert (
        f"the Android file {missing}" in emulate(["dalvikvm"], sysroot=tmp_path / "phone").failure
    )


@pytest.mark.parametrize(
    ("file", "name", "value"),
    [
        ("libdvm.so", "LD_LIBRARY_PATH", "/vendor/lib:/system/lib"),
        ("libdvm.so", "BOOTCLASSPATH", "/system/framework/core.jar:/system/framework/okhttp.jar"),
        ("libsigchain.so", "LD_PRELOAD", "libsigchain.so"),
    ],
)
def test_the_environment_suits_the_trees_version(file, name, value, tmp_path):
    tree = make_tree(tmp_path)
    (tree / "system/lib" / file).touch()
    assert environment(GuestOptions(("sh",), str(tree)))[name] == value


def test_an_android_program_without_its_tree_asks_for_one():
    program = build("int main() {}", "arm", ["-Wl,--dynamic-linker=/system/bin/linker"])
    assert "/system/bin/linker is missing; pass --sysroot" in emulate([program]).failure
