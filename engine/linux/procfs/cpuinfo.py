"""/proc/cpuinfo: one core's lines for each ISA, with the features that HWCAP and CPUID give."""

from collections.abc import Callable

from blockwatt.base.isas import Isa
from blockwatt.engine.cpu.isas.cpuid import cpuid
from blockwatt.engine.linux.tasks import Kernel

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


def _arm_core(kernel: Kernel, names: str, architecture: int, part: int) -> Lines:
    first, second = kernel.abi.hardware_capabilities(kernel.options.features)
    return {
        "BogoMIPS": f"{kernel.options.clock_rate / 10**6:.2f}",
        "Features": " ".join(_named(first, names) + _named(second, _ARM2)),
        "CPU implementer": "0x41",
        "CPU architecture": architecture,
        "CPU variant": "0x0",
        "CPU part": hex(part),
        "CPU revision": 4,
    }


def _arm(kernel: Kernel, number: int) -> Lines:
    # Runtimes tune for the part, so it is one that has these features: A53, A15 or A9.
    features = kernel.options.features
    part = 0xD03 if "crc32" in features else 0xC0F if "idiva" in features else 0xC09
    return {"model name": "ARMv7 Processor rev 4 (v7l)", **_arm_core(kernel, _ARM, 7, part)}


def _aarch64(kernel: Kernel, number: int) -> Lines:
    return _arm_core(kernel, _AARCH64, 8, 0xD03)


def _mips(kernel: Kernel, number: int) -> Lines:
    return {
        "cpu model": "MIPS 24Kc V0.0  FPU V0.0",
        "BogoMIPS": f"{kernel.options.clock_rate / 10**6:.2f}",
        "isa": "mips1 mips2 mips32r1 mips32r2",
        "ASEs implemented": " ".join(sorted(kernel.options.features & {"dsp", "dsp2"})),
        "core": number,
    }


def _x86(kernel: Kernel, number: int) -> Lines:
    signature, _, ecx, edx = cpuid(kernel.options.features, 1, 0)
    flags = [*_named(edx, _X86_EDX), "syscall", "nx", "lm", *_named(ecx, _X86_ECX)]
    return {
        "vendor_id": "GenuineIntel",
        "cpu family": signature >> 8 & 0xF,
        "model": signature >> 4 & 0xF | signature >> 12 & 0xF0,
        "model name": "Blockwatt virtual Atom",
        "stepping": signature & 0xF,
        "cpu MHz": f"{kernel.options.clock_rate / 10**6:.3f}",
        "physical id": 0,
        "siblings": kernel.options.cpus,
        "core id": number,
        "cpu cores": kernel.options.cpus,
        "flags": " ".join(flags),
        "clflush size": 64,
    }


_CORES: dict[Isa, Callable[[Kernel, int], Lines]] = {
    "arm": _arm,
    "aarch64": _aarch64,
    "mipsel": _mips,
    "i386": _x86,
    "x86_64": _x86,
}


def cpuinfo(kernel: Kernel) -> str:
    text = ""
    for number in range(kernel.options.cpus):
        lines = {"processor": number, **_CORES[kernel.abi.isa](kernel, number)}
        text += "".join(f"{name}\t: {value}\n" for name, value in lines.items()) + "\n"
    return text
