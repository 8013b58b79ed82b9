"""How to call the routine that each row measured, and how to make it take that row's path."""

import re
from pathlib import PurePath
from typing import NamedTuple

#: Bits of OPENSSL_armcap_P.
NEON, SHA = 0x01, 0x19
#: The first words of OPENSSL_ia32cap_P. Silvermont is known by MOVBE without XSAVE.
SSE2, FOLDED = (0xF << 23, 0), (1 << 20, 0)
SSSE3 = (SSE2[0], 1 << 9 | 1 << 22)
SHA_NI = (*SSSE3, 1 << 29)


class Recipe(NamedTuple):
    isa: str
    sources: tuple[str, ...]
    #: C statements that work on `n` bytes or limbs. See driver.c for the other names.
    call: str
    setup: str = ""
    capabilities: tuple[int, ...] = (0,)
    flags: tuple[str, ...] = ()
    #: A line of dispatch to take out, where no capability bit selects the variant.
    without: str = ""
    #: Units of the row's figure in one of `n`.
    units: int = 1

    @property
    def package(self):
        return {"mpn": "gmp", "crypto": "openssl", "src": "dav1d"}[self.sources[0].split("/")[0]]


def recipe(row):
    return {"mpn": _gmp, "crypto": _openssl, "src": _dav1d}[row.path.split("/")[0]](row)


def _dav1d(row):
    """With the strides of dav1d's own benchmark."""
    name, bits = row.routine.rsplit("_", 1)
    size = 2 if bits == "16bpc" else 1
    if name == "cdef_dir":
        call = f"dav1d_cdef_find_dir_{bits}_neon(a, {8 * size}L, state, 1023)"
    else:
        stride = 8 if name.endswith("t") else 8 * size
        function = f"dav1d_{name.replace('warp', 'warp_affine')}_{bits}_neon"
        call = f"{function}(r, {stride}L, a + {48 * size}, {15 * size}L, zeros, 0, 0, 1023)"
    return Recipe(row.isa, (row.path,), f"for (long i = 0; i < n; i++) {call}")


def _openssl(row):
    path = row.path
    if quoted := re.search(r"\(([\w-]+\.pl) code", row.variant):
        path = str(PurePath(path).with_name(quoted[1]))
    plain = Recipe(row.isa, (path,), "", capabilities=_capabilities(row))
    if row.routine.startswith("AES"):
        return _aes(row, plain)
    if row.routine.startswith("sha"):
        size = 128 if "512" in row.routine else 64
        return plain._replace(call=f"{row.routine}_data_order(state, a, n / {size})")
    if row.routine.startswith("SHA3"):
        function = row.routine + "_neon" * (row.variant == "NEON")
        flags = ("-Wa,-mimplicit-it=always", "-mthumb") if "Thumb" in row.variant else ()
        return plain._replace(call=f"{function}(state, a, n, 136L)", flags=flags)
    if row.routine.startswith("ChaCha"):
        short = row.isa == "aarch64" and row.variant.startswith("4x")
        without = r"b\.hs\s+\.L512_or_more_neon" if short else ""
        return plain._replace(call="ChaCha20_ctr32(r, a, n, key, state)", without=without)
    if row.routine.startswith("poly"):
        setup = "long (*f[2])() = {poly1305_blocks}; poly1305_init(state, key, f)"
        flags = ("-march=armv6+fp", "-D__ARM_MAX_ARCH__=6") if "armv6" in row.variant else ()
        return plain._replace(call="f[0](state, a, n, 1L)", setup=setup, flags=flags)
    i386 = row.isa == "i386"
    kinds = {"NEON": "neon", "PMULL": "v8", "PCLMULQDQ": "clmul", "SSE/MMX": "4bit_mmx"}
    kind = kinds.get(row.variant.split()[0], "4bit_x86" if i386 else "4bit")
    return plain._replace(call=f"gcm_ghash_{kind}(state, key, a, n)")


def _capabilities(row):
    integer = row.variant.startswith("integer")
    if row.isa in ("arm", "aarch64"):
        return (0 if integer else SHA if "SHA" in row.variant else NEON,)
    if "SHA extension" in row.variant:
        return SHA_NI
    return FOLDED if "folded" in row.variant else (0, 0) if integer else SSSE3


def _aes(row, plain):
    file = PurePath(plain.sources[0]).name
    prefix = {"vpaes": "vpaes", "aesv8": "aes_v8", "aesni": "aesni"}.get(file.split("-")[0], "AES")
    way = "decrypt" if "decrypt" in row.routine else "encrypt"
    cbc = f"cbc_encrypt(a, r, n, key, state, {int(way == 'encrypt')})"
    ctr = "ctr32_encrypt_blocks(a, r, n / 16, key, state)"
    plain = plain._replace(setup=f"{prefix}_set_{way}_key(b, 128, key)")
    if file.startswith("bsaes"):
        # The bit-sliced core is reached only through these two modes.
        sources = (*plain.sources, "crypto/aes/asm/aes-armv4.pl")
        return plain._replace(
            sources=sources, call=f"ossl_bsaes_{ctr if way == 'encrypt' else cbc}"
        )
    if "CBC" in row.routine:
        return plain._replace(call=f"{prefix}_{cbc}")
    if "CTR" in row.routine:
        return plain._replace(call=f"{prefix}_{ctr}")
    if prefix == "vpaes":
        return plain._replace(call=f"vpaes_ecb_{way}(a, r, n, key)")
    return plain._replace(call=f"for (long i = 0; i < n; i += 16) AES_{way}(a + i, r + i, key)")


#: A file that builds several functions is measured by its first. Otherwise the file's name.
_GMP_FUNCTIONS = {
    "aors_n": "add_n",
    "aorsmul_1": "addmul_1",
    "aorsorrlshC_n": "addlsh1_n",
    "aorrlshC_n": "addlsh2_n",
    "aorrlsh1_n": "addlsh1_n",
    "aorrlsh2_n": "addlsh2_n",
    "bdiv_q_1": "pi1_bdiv_q_1",
    "mode1o": "modexact_1c_odd",
    "mod_1_1": "mod_1_1p",
    "mod_1_2": "mod_1s_2p",
    "mod_1_4": "mod_1s_4p",
    "aorslsh1_n": "addlsh1_n",
    "cnd_aors_n": "cnd_add_n",
    "rsh1aors_n": "rsh1add_n",
    "logops_n": "and_n",
    "lorrshift": "lshift",
    "popham": "popcount",
    "dive_1": "divexact_1",
}
_GMP_ARGUMENTS = {
    r"pi1_bdiv_q_1": "r, a, n, ODD, ODD, 0",
    r"modexact_1c_odd": "a, n, ODD, 0L",
    r"mod_1.*": "a, n, ODD, zeros",
    r"sqr_diag_addlsh1": "r, b, a, n",
    r".*mul_1": "r, a, n, ODD",
    r".*mul_[23]": "r, a, n, b",
    r"[lr]shiftc?": "r, a, n, 7",
    r"bdiv_dbm1c": "r, a, n, ODD, 0L",
    r"divexact_1": "r, a, n, ODD",
    r"cnd_.*": "1L, r, a, b, n",
    r"mod_34lsub1|popcount": "a, n",
    r"hamdist": "a, b, n",
    r"sec_tabselect": "r, a, n / 4, 4L, 1L",
    r"com|copy.": "r, a, n",
    r".*_n": "r, a, b, n",
}


def _gmp(row):
    stem = PurePath(row.path).stem.partition("-")[0]
    function = _GMP_FUNCTIONS.get(stem, stem)
    arguments = next(text for name, text in _GMP_ARGUMENTS.items() if re.fullmatch(name, function))
    # A "C" file is the body of those that set its shift.
    path = row.path.replace("lshC", function[3:7])
    # GMP counts a limb of mul_2 and addmul_N for each product, but for x86-64's mul_2, whose
    # figures are twice those of mul_1 on the same core.
    several = re.fullmatch(r".*mul_([23])", function)
    units = int(several[1]) if several and (row.isa, function) != ("x86_64", "mul_2") else 1
    call = f"__gmpn_{function}({arguments})"
    return Recipe(row.isa, (path,), call, flags=(f"-DOPERATION_{function}",), units=units)
