"""Records each workload once, and gives what a core does in a second of it."""

import subprocess
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import runs
from programs import built, packaged

import blockwatt
from blockwatt.costs.models.registry import model_named
from blockwatt.engine import sysroot

_STRESS = ["/usr/bin/stress-ng", "--matrix", "1", "--matrix-ops", "75", "--quiet"]
_OPENSSL = ["/usr/bin/openssl", "speed", "-seconds", "1", "-bytes", "1024", "-evp", "aes-256-cbc"]
#: A second of the guest's clock, in instructions: ten times what it takes OpenSSL to start.
_OPENSSL_CLOCK_RATE = 10**8
_COREMARK_ARGUMENTS = ["0x0", "0x0", "0x66", "100", "7", "1", "2000"]


class Workloads(ExitStack):
    def __init__(self, options):
        super().__init__()
        self._options, self._work, self._coremark = options, options.work, options.coremark
        self._facts, self._rates = cache(self._open), {}

    def each_second(self, workload, device, core):
        """The counts that the energy terms are charged for, on one of the device's cores."""
        key = workload, device.given_name, core.given_name, core.nominal_hz, core.frequency_hz
        if key not in self._rates:
            isa = "aarch64" if "aarch64" in core.isas else "arm"
            # OpenSSL alone chooses its code by the features that it finds.
            facts = self._facts(workload, isa, device.given_name if workload == "openssl" else None)
            activity, _ = model_named("pipeline").price_run(core, facts).mean.activity(facts.counts)
            seconds = core.seconds(activity["cycles"])
            self._rates[key] = {name: count / seconds for name, count in activity.items()}
        return self._rates[key]

    def _open(self, workload, isa, device):
        if workload == "7-Zip":
            path = packaged.recorded_sevenzip(isa, self._work)[0]
        elif workload == "dhrystone":
            path = built.dhrystone(isa, "", self._options).path
        else:
            path = self._work / f"power-{workload}-{device or isa}.duckdb"
        if not path.exists():
            command, options = self._command(workload)
            quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
            with blockwatt.record(
                command, path, device=device, calls=False, cache="exact", **options, **quiet
            ) as run:
                status = run.exit_status
            if status:
                path.unlink()
                raise SystemExit(f"{command[0]} failed with status {status}")
        return self.enter_context(runs.facts_of(path))

    def _command(self, workload):
        if workload == "CoreMark":
            program = self._coremark / "usr/bin/coremark"
            return [program, *_COREMARK_ARGUMENTS], {"sysroot": self._coremark}
        if workload.startswith("bw_mem"):
            program, source = self._work / "stream", Path(__file__).with_name("stream.c")
            compiler = ["arm-linux-gnueabihf-gcc", "-O2", "-static"]
            subprocess.run([*compiler, source, "-o", program], check=True)
            return [program, workload[-2:]], {}
        root = self._work / "power-aarch64"
        if not root.exists():
            sysroot.unpack("aarch64", root, ["stress-ng", "openssl"], cache=self._work / "apt")
        if workload == "openssl":
            return _OPENSSL, {"sysroot": root, "clock_rate": _OPENSSL_CLOCK_RATE}
        return _STRESS, {"sysroot": root}
