"""Recognises an Android tree, and says what its programs expect."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from blockwatt.base.errors import BlockwattError

#: Not /data, where servers often keep their users' files.
DATA_FOLDER = "android-data"
#: After the core library, in the order that precompiled .odex files depend on.
_BOOT_JARS = ("conscrypt", "okhttp", "core-junit", "bouncycastle")
_SIGNS = ("bin/linker", "bin/linker64", "build.prop", "bin/dalvikvm", "bin/dalvikvm32")


def incomplete(missing: str) -> str:
    return (
        f"the Android file {missing} is missing; pass --sysroot a whole copy of the device's "
        "system folder"
    )


@dataclass(frozen=True)
class Tree:
    #: The host folder that guests see as /system.
    system: str

    def has(self, name: str) -> bool:
        return os.path.exists(f"{self.system}/{name}")

    def folders(self) -> dict[str, str]:
        """By the top-level names that a phone gives them."""
        beside = os.path.join(os.path.dirname(self.system), "vendor")
        vendor = f"{self.system}/vendor" if os.path.isdir(f"{self.system}/vendor") else beside
        return {"system": self.system, "etc": f"{self.system}/etc", "vendor": vendor}

    def runs_art(self, argv: Sequence[str]) -> bool:
        """Android 4.4 has both runtimes, and starts Dalvik unless told otherwise."""
        if any("libart" in word for word in argv if word.startswith("-XXlib:")):
            return True
        return not self.has("lib/libdvm.so") and not self.has("framework/core.jar")

    def _core(self, argv: Sequence[str]) -> str:
        return "core-libart" if self.runs_art(argv) else "core"

    def environment(self, argv: Sequence[str]) -> dict[str, str]:
        jars = [self._core(argv), *(n for n in _BOOT_JARS if self.has(f"framework/{n}.jar"))]
        variables = {
            "PATH": "/vendor/bin:/system/bin:/system/xbin",
            "ANDROID_ROOT": "/system",
            "ANDROID_DATA": f"/{DATA_FOLDER}",
            "BOOTCLASSPATH": ":".join(f"/system/framework/{name}.jar" for name in jars),
        }
        # As `init` does: up to Android 4.4 for System.loadLibrary, and in 5 for dex2oat.
        if self.has("lib/libdvm.so"):
            variables["LD_LIBRARY_PATH"] = "/vendor/lib:/system/lib"
        elif self.has("lib/libsigchain.so"):
            variables["LD_PRELOAD"] = "libsigchain.so"
        return variables

    def check(self, program: str, argv: Sequence[str]) -> None:
        """Without one of these files a runtime aborts, and seldom says which it lacks."""
        if not os.path.basename(program).startswith("dalvikvm"):
            return
        library = "lib64" if program.endswith("64") else "lib"
        runtime, compiler = ("art", "dex2oat") if self.runs_art(argv) else ("dvm", "dexopt")
        needed = [f"{library}/lib{name}.so" for name in (runtime, "javacore", "icuuc")]
        for name in (*needed, f"bin/{compiler}", f"framework/{self._core(argv)}.jar"):
            if not self.has(name):
                raise BlockwattError(incomplete(f"{self.system}/{name}"))
        icu = f"{self.system}/usr/icu"
        if not (os.path.isdir(icu) and any(name.endswith("l.dat") for name in os.listdir(icu))):
            raise BlockwattError(incomplete(f"{icu}/icudt*l.dat"))


def find_tree(sysroot: str | None) -> Tree | None:
    """`sysroot` may hold the system folder, or be it."""
    for folder in (f"{sysroot}/system", sysroot) if sysroot else ():
        tree = Tree(os.path.realpath(folder))
        if any(map(tree.has, _SIGNS)):
            return tree
    return None
