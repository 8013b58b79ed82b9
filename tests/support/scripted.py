"""An emulator that follows a script, so that the recorder can be tested by itself.

`COMMAND` is `blockwatt` with this emulator in place of the real one. The guest's arguments are
the script, one word a step.
"""

import itertools
import os
import select
import signal
import struct
import sys
import types
from pathlib import Path

from blockwatt.engine import protocol as ev
from blockwatt.engine.commands import Control, Input, Interrupt

# Not by way of the `support` package, which would load pytest into each process.
_HERE = str(Path(__file__).parent)
COMMAND = [
    sys.executable,
    "-P",
    "-c",
    f"import sys; sys.path.insert(0, {_HERE!r}); from scripted import main; main()",
]

#: add r0, r0, r1; mul r0, r1, r2; b .
LOOP = bytes.fromhex("010080e0 910200e0 feffffea")
LOOPS_PER_TICK = 1000


class Script:
    def __init__(self, options, link):
        self.options, self.link = options, link
        self.tracing, self.paused = options.tracing, False
        self.window, self.epoch, self.instructions = int(options.tracing), 0, 0

    def start(self):
        argv = self.options.argv
        self.link.send(
            [
                ev.Started("arm", argv[0], self.options.env),
                ev.Process(100, 1, argv, "running", 0),
                ev.Thread(100, 100, "guest"),
                ev.Image(0, "guest", None),
                ev.Blocks([ev.Block(0, 0, 0x8000, 0x8000, "a32", 3, LOOP, 0)]),
                ev.Note("pid", str(os.getpid())) if "pid" in argv else self.status(),
            ]
        )

    def status(self):
        state = "paused" if self.paused else "running"
        return ev.Status(state, self.tracing, self.instructions, self.instructions)

    def tick(self):
        rows = struct.pack("<IIQ", 100, 0, LOOPS_PER_TICK) if self.tracing else b""
        window = self.window if self.tracing else None
        self.instructions += 3 * LOOPS_PER_TICK
        self.link.send([ev.Counts(self.epoch, window, 3 * LOOPS_PER_TICK, 0, rows), self.status()])
        self.epoch += 1

    def loop(self):
        """Until told to stop, or "q" is typed."""
        while True:
            select.select([self.link], [], [], 0.02)
            for command in self.link.receive():
                if command == Control("stop") or isinstance(command, Interrupt):
                    self.finish("stopped", 137)
                if command == Input(b"q"):
                    return
                self.obey(command)
            self.link.send([self.status()]) if self.paused else self.tick()

    def flood(self):
        """New code without end, as a JIT makes it."""
        for first in itertools.count(1, 500):
            ids = range(first, first + 500)
            blocks = [ev.Block(n, 0, 16 * n, 16 * n, "a32", 3, LOOP, 0) for n in ids]
            self.link.send([ev.Blocks(blocks)])
            self.tick()
            if select.select([self.link], [], [], 0.05)[0]:
                return

    def obey(self, command):
        if isinstance(command, Input):
            self.link.send([ev.Output(1, command.data)])
        elif command.action.startswith("trace"):
            self.window += command.action == "trace-on" and not self.tracing
            self.tracing = command.action == "trace-on"
        else:
            self.paused = command.action == "pause"

    def finish(self, reason, status):
        self.link.send([self.status(), ev.Finished(reason, int(status))])
        os._exit(0)


def emulate(options, link):
    script = Script(options, link)
    steps = {
        "start": script.start,
        "tick": script.tick,
        "loop": script.loop,
        "flood": script.flood,
        "pid": lambda: None,
        "exit": lambda status: script.finish("exited", status),
        "cat": lambda: os.write(1, sys.stdin.buffer.read()),
        "say": lambda text: os.write(1, f"{text}\n".encode()),
        "note": lambda text: link.send([ev.Note("syscall", text)]),
        "options": lambda: os.write(1, repr(options).encode()),
        "fail": lambda text: link.send([ev.Failed(text)]),
        "segfault": lambda: os.kill(os.getpid(), signal.SIGSEGV),
        "raise": lambda: 1 // 0,
        "hang": signal.pause,
    }
    for word in options.argv[1:]:
        step, *arguments = word.split("=", 1)
        steps[step](*arguments)


def main():
    from blockwatt.cli.main import main as blockwatt
    from blockwatt.engine.live.emulator import process, stopping

    process.EMULATOR_MODULE = __name__
    stopping.GRACE_SECONDS = 2
    program = types.ModuleType("blockwatt.engine.linux.program")
    program.identify = lambda options: "arm"
    program.program_files = lambda options: []
    sys.modules[program.__name__] = program
    sys.exit(blockwatt(sys.argv[1:]))
