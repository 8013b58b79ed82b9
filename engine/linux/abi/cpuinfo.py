"""/proc/cpuinfo: one core's lines for each ISA, with the features that HWCAP and CPUID give."""

from blockwatt.engine.cpu.isas.cpuid import cpuid
from blockwatt.engine.linux.abi.base import Abi
from blockwatt.engine.options import GuestOptions

Lines = dict[str, object]

#: By bit, as Linux names them. A dash is a bit that no guest is given.
_ARM = "swp half thumb 26bit fastmult fpa vfp edsp java iwmmxt crunch thumbee neon vfpv3 vfpv3d16 "
_ARM += "tls vfpv4 idiva idivt vfpd32 lpae evtstrm"
_ARM2 = "aes pmull sha1 sha2 crc32"
_AARCH64 = "fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm"
_X86_EDX = "fpu vme de pse tsc msr pae mce cx8 apic - sep mtrr pge mca cmov pat pse36 pn clflush "
_X86_EDX += "- dts acpi mmx fxsr sse sse2"
_X86_ECX = "pni pclmulqdq - - - - - - - ssse3 - - fma cx16 - - - - - sse4_1 sse4_2 - movbe popcnt "
_X86_ECX += "- aes"


def _named(bits: int, names: str) -> list[str]:
    return [name for position, name in enumerate(names.split()) if bits >> position & 1]


def _arm_lines(abi: Abi, options: GuestOptions, names: str, architecture: int, part: int) -> Lines:
    first, second = abi.hardware_capabilities(options.features)
    return {
        "BogoMIPS": f"{options.clock_rate / 10**6:.2f}",
        "Features": " ".join(_named(first, names) + _named(second, _ARM2)),
        "CPU implementer": "0x41",
        "CPU architecture": architecture,
        "CPU variant": "0x0",
        "CPU part": hex(part),
        "CPU revision": 4,
    }


def arm_core(abi: Abi, options: GuestOptions, number: int) -> Lines:
    # Runtimes tune for the part, so it is one that has these features: A53, A15 or A9.
    features = options.features
    part = 0xD03 if "crc32" in features else 0xC0F if "idiva" in features else 0xC09
    return {"model name": "ARMv7 Processor rev 4 (v7l)", **_arm_lines(abi, options, _ARM, 7, part)}


def aarch64_core(abi: Abi, options: GuestOptions, number: int) -> Lines:
    return _arm_lines(abi, options, _AARCH64, 8, 0xD03)


def mips_core(abi: Abi, options: GuestOptions, number: int) -> Lines:
    return {
        "cpu model": "MIPS 24Kc V0.0  FPU V0.0",
        "BogoMIPS": f"{options.clock_rate / 10**6:.2f}",
        "isa": "mips1 mips2 mips32r1 mips32r2",
        "ASEs implemented": " ".join(sorted(options.features & {"dsp", "dsp2"})),
        "core": number,
    }


def x86_core(abi: Abi, options: GuestOptions, number: int) -> Lines:
    signature, _, ecx, edx = cpuid(options.features, 1, 0)
    flags = [*_named(edx, _X86_EDX), "syscall", "nx", "lm", *_named(ecx, _X86_ECX)]
    return {
        "vendor_id": "GenuineIntel",
        "cpu family": signature >> 8 & 0xF,
        "model": signature >> 4 & 0xF | signature >> 12 & 0xF0,
        "model name": "Blockwatt virtual Atom",
        "stepping": signature & 0xF,
        "cpu MHz": f"{options.clock_rate / 10**6:.3f}",
        "physical id": 0,
        "siblings": options.cpus,
        "core id": number,
        "cpu cores": options.cpus,
        "flags": " ".join(flags),
        "clflush size": 64,
    }
