"""Programs that are compiled here, with Debian's cross compilers."""

from pathlib import Path

import build

from programs.recording import record, whole

_HERE = Path(__file__).parent
_ASCII = "#define ossl_toascii(c) (c)\n"
_COMPILERS = {
    "arm": "arm-linux-gnueabihf-gcc -O2",
    "aarch64": "aarch64-linux-gnu-gcc -O2",
    "mipsel": "mipsel-linux-gnu-gcc -Os -mips32r2",
}


def dhrystone(isa, case, options):
    folder = build.source("u-boot") / "lib/dhry"
    headers = {"common.h": "#include <stdio.h>\n#include <string.h>\n"}
    sources = [_HERE / "dhrystone.c", folder / "dhry_1.c", folder / "dhry_2.c"]
    return whole(_recorded(isa, sources, 20_000, headers, options.work), 20_000)


def linpack(isa, case, options):
    """Its unit is a floating-point operation, as LINPACK counts them. Set-up is not timed."""
    path = _recorded(isa, [_HERE / "linpack.c"], 4, {}, options.work)
    return whole(path, 4 * (2 / 3 * 100**3 + 2 * 100**2), untimed="set_up")


def chacha_poly(isa, case, options):
    tree = build.source("openssl")
    sources = ["crypto/chacha/chacha_enc.c", "crypto/poly1305/poly1305.c"]
    sources = [_HERE / "chacha_poly.c", *(tree / source for source in sources)]
    # These stand in for headers that OpenSSL's configuration would make.
    headers = {
        "openssl/crypto.h": "void OPENSSL_cleanse(void *, size_t);\n",
        "crypto/ctype.h": _ASCII,
    }
    return whole(_recorded(isa, sources, 8, headers, options.work, tree / "include"), 8 * 16384)


def _recorded(isa, sources, rounds, headers, work, *includes):
    folder = work / f"{sources[0].stem}-{isa}"
    path = folder / "run.duckdb"
    if not path.exists():
        folder.mkdir(exist_ok=True)
        for name, text in headers.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        flags = ["-static", f"-DROUNDS={rounds}", *(f"-I{each}" for each in (folder, *includes))]
        build.run([*_COMPILERS[isa].split(), *flags, *sources, "-o", "program"], folder)
    record(path, [folder / "program"])
    return path
