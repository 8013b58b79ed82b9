"""Runs a batch on the reference, and under Blockwatt's emulator as a recording would."""

import functools
import multiprocessing
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from support import TOOLS, tool
from support.alone import Collector
from support.compile import cached, run_tool, version
from support.needs import recent_qemu

from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.simulated import geometries
from blockwatt.engine import protocol
from blockwatt.engine.linux.emulator import emulate
from blockwatt.engine.options import GuestOptions
from instructions import forms
from instructions.batches import Batch, raw
from instructions.forms import Target

_HERE = Path(__file__).parent
_MACROS = ("CODE", "MAX_CODE_BYTES", "MEMORY", "MEMORY_BYTES", "READ_ONLY", "NO_ACCESS")
#: A batch takes seconds, unless an encoding loops.
_TIMEOUT_SECONDS = 280


class RunFailed(Exception):
    pass


class EmulatorFailed(RunFailed):
    pass


@functools.cache
def _runner(target: Target) -> Path:
    compiler = tool(TOOLS[target.isa].gcc)
    flags = ["-O2", "-static", "-fno-pie", "-no-pie", "-fno-stack-protector", *target.flags]
    flags += [f"-D{name}={getattr(forms, name):#x}" for name in _MACROS]
    flags += [f"-DCASE_BYTES={target.case.itemsize}", f"-Wl,-Ttext-segment={forms.RUNNER:#x}"]
    sources = [*_HERE.glob("*.[ch]"), *target.part.parent.glob("*.[chS]")]
    command = [compiler, _HERE / "runner.c", f'-DPART="{target.part}"', f"-I{_HERE}", *flags]
    inputs = [version(compiler), target.part.name, flags, sorted(map(Path.read_text, sources))]
    return cached("runner", inputs, lambda output: run_tool([*command, "-o", output]))


@contextmanager
def _files(batch: Batch, for_reference: bool) -> Iterator[list[str]]:
    """The runner's command."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{name}" for name in ("encodings", "cases", "results")]
        batch.table(for_reference).tofile(paths[0])
        raw(batch.cases).tofile(paths[1])
        yield [str(_runner(batch.target)), *paths]


def on_reference(batch: Batch) -> np.ndarray:
    target = batch.target
    if not target.cpu and platform.machine() != "x86_64":
        pytest.skip(f"the reference for {target.name} is an x86-64 host")
    prefix = [recent_qemu(target.isa), "-cpu", target.cpu] if target.cpu else []
    with _files(batch, for_reference=True) as command:
        result = subprocess.run(
            [*prefix, *command], env={}, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False
        )
        if result.returncode:
            raise RunFailed(f"the reference ended with {result.returncode}: {result.stderr!r}")
        return np.fromfile(command[-1], target.case)


class _Link(Collector):
    """Keeps only how the run ended."""

    def send(self, batch):
        super().send([event for event in batch if isinstance(event, protocol.Finished)])


def _emulate(options: GuestOptions) -> None:
    # Without its mend, an instruction may print.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    link = _Link()
    emulate(options, link)
    sys.stderr.flush()
    os._exit(link.events[-1].exit_status)


@functools.cache
def _settings(target: Target) -> dict:
    device = load_device(target.device, target.isa)
    features = device.features_for(target.isa)
    return {"features": features, "geometries": geometries(target.isa, device), "seed": 0}


def under_blockwatt(batch: Batch, without_mend: str = "") -> np.ndarray:
    with _files(batch, for_reference=False) as command:
        options = GuestOptions(tuple(command), without_mend=without_mend, **_settings(batch.target))
        # An emulator needs a process of its own. A fork has the imports done.
        child = multiprocessing.get_context("fork").Process(target=_emulate, args=[options])
        child.start()
        child.join(_TIMEOUT_SECONDS)
        status = child.exitcode
        child.kill()
        if status == 0:
            return np.fromfile(command[-1], batch.target.case)
        done = os.path.exists(command[-1]) and os.path.getsize(command[-1]) // batch.cases.itemsize
    form, encoding, _ = next((e for e in batch.entries if e.cases.stop > done), batch.entries[-1])
    ending = "hung" if status is None else f"ended with {status}"
    raise EmulatorFailed(f"the emulator {ending} at {encoding.code.hex()}, of {form.name}")
