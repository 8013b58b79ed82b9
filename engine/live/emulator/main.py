"""The emulator's process, from its start until it hands over to `emulate`."""

import contextlib
import ctypes
import importlib
import os
import pickle
import select
import signal
import sys
import time

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.commands import Command, Control
from blockwatt.engine.live.emulator.pipe import read_frame, write_frame
from blockwatt.engine.protocol import Failed, Message
from blockwatt.engine.spawn import tune_own_process

_PR_SET_PDEATHSIG = 1


class PipeLink:
    """Each batch of messages says how many commands had arrived when it was sent."""

    def __init__(self, messages: int, commands: int) -> None:
        self._messages = messages
        self._commands = commands
        self._received = 0
        self._poll = select.poll()
        self._poll.register(commands, select.POLLIN)

    def send(self, messages: list[Message]) -> None:
        with contextlib.suppress(BrokenPipeError):
            write_frame(self._messages, (time.monotonic(), self._received, messages))

    def receive(self) -> list[Command]:
        commands: list[Command] = []
        while self._poll.poll(0):
            frame = read_frame(self._commands)
            if frame is None:
                return [*commands, Control("stop")]
            commands.append(pickle.loads(frame))
            self._received += 1
        return commands

    def fileno(self) -> int:
        return self._commands


def main(emulator_module: str, recorder_pid: str, messages: str, commands: str) -> None:
    _bind_to_recorder(int(recorder_pid))
    tune_own_process()
    link = PipeLink(int(messages), int(commands))
    try:
        # While the recorder is still working out the options.
        emulate = importlib.import_module(emulator_module).emulate
        if frame := read_frame(int(commands)):
            emulate(pickle.loads(frame), link)
    except BlockwattError as error:
        link.send([Failed(str(error))])
    except Exception as error:  # The run so far is still worth saving.
        link.send([Failed(f"the emulator failed: {error!r} at {_place_of(error)}")])
    with contextlib.suppress(OSError):
        sys.stderr.flush()
    # Taking the guests' memory apart object by object would only cost time.
    os._exit(0)


def _bind_to_recorder(recorder_pid: int) -> None:
    """Die with the recorder, and leave it the signals that reach both of us."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != recorder_pid:
        os._exit(1)
    stop_signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for number in stop_signals:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, stop_signals)


def _place_of(error: Exception) -> str:
    import traceback

    frames = traceback.extract_tb(error.__traceback__)[-3:]
    return " > ".join(f"{os.path.basename(frame.filename)}:{frame.lineno}" for frame in frames)
