"""llvm-mca's estimate of the same loops, weighted by the same counts."""

import re
import shutil
import subprocess

import numpy as np

from blockwatt.costs.models.pipeline import traces

_ATOMS = {"atom-bonnell": "atom", "atom-silvermont": "silvermont", "atom-goldmont": "goldmont"}
#: Those for which LLVM has a model, its own or a borrowed one.
_CPUS = {
    "arm": ("armv8a", {f"cortex-a{n}": f"cortex-a{n}" for n in (9, 15, 57, 72)}),
    "aarch64": ("aarch64", {f"cortex-a{n}": f"cortex-a{n}" for n in (53, 55, 57, 72, 73, 76)}),
    "i386": ("i386", _ATOMS),
    "x86_64": ("x86_64", _ATOMS),
}
#: llvm-mca gives a call a latency of 100 cycles.
_CALLS = re.compile(r"(?m)^(call|ret|bl|blx|blr|bx)\b.*")
_ITERATIONS = 30
INSTALLED = shutil.which("llvm-mca") is not None


def cycles(facts, weights, isa, device):
    """The sum of each block's cycles times its weight, or None if llvm-mca gives no answer."""
    triple, cpus = _CPUS[isa]
    if not INSTALLED or device not in cpus:
        return None
    lengths = np.bincount(facts.mix.block_index)
    work = weights * lengths

    def share(trace):
        blocks = list(trace.blocks)
        return (work[blocks] * trace.times / facts.counts[blocks]).sum() / work.sum()

    found = [trace for trace in traces.cut(facts) if share(trace) > 0.02]
    cpis = _cpis(found, triple, cpus[device])
    if cpis is None:
        return None
    total, counts = np.zeros((2, len(lengths)))
    for trace, cpi in zip(found, cpis, strict=True):
        np.add.at(total, list(trace.blocks), cpi * trace.times)
        np.add.at(counts, list(trace.blocks), trace.times)
    known = counts > 0
    return np.average(total[known] / counts[known], weights=work[known]) * work.sum()


def _cpis(found, triple, cpu):
    texts = ["\n".join(code.text for code in trace.code) for trace in found]
    is_x86 = "86" in triple
    mark = "@" if triple == "armv8a" else "#"
    source = ".intel_syntax noprefix\n" * is_x86 + "".join(
        f"{mark} LLVM-MCA-BEGIN\n{_assembly(text, is_x86)}\n{mark} LLVM-MCA-END\n" for text in texts
    )
    command = ["llvm-mca", f"-mtriple={triple}", f"-mcpu={cpu}", f"-iterations={_ITERATIONS}"]
    command += ["-all-views=false", "-summary-view", *([] if is_x86 else ["-mattr=+neon,+crypto"])]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    totals = re.findall(r"Total Cycles: +(\d+)", done.stdout)
    if done.returncode or "error" in done.stderr or len(totals) != len(texts):
        return None
    return [int(n) / _ITERATIONS / (t.count("\n") + 1) for n, t in zip(totals, texts, strict=True)]


def _assembly(text, is_x86):
    """Capstone prints addresses where an assembler wants labels or offsets."""
    text = _CALLS.sub("", text)
    if is_x86:
        return re.sub(r"(?m)^(j\w+) 0x\w+$", r"\1 target", text)
    return re.sub(r"(?m)^((?:b\.?(?:..)?|[ct]bn?z|adrp?) .*?|ldr \w+, )#0x\w{5,}$", r"\1.", text)
