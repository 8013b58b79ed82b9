"""What is recorded of one process: its state, its system calls, and its generated code."""

from collections import defaultdict

from blockwatt.engine import protocol
from blockwatt.engine.counting.generated.code import GeneratedCode
from blockwatt.engine.counting.images import Images
from blockwatt.engine.counting.journal import Journal


class ProcessLog:
    def __init__(
        self, journal: Journal, images: Images, event: protocol.Process, generated: GeneratedCode
    ) -> None:
        self.pid = event.pid
        self.generated = generated
        #: By name: the counts of `protocol.SyscallTotal`.
        self.syscalls: defaultdict[str, list[int]] = defaultdict(lambda: [0] * 5)
        #: Whether `syscalls` has changed since it was last announced.
        self.made_calls = False
        self._journal = journal
        self._images = images
        self._announced = event
        journal.emit(event)

    def replace_program(self, argv: tuple[str, ...], generated: GeneratedCode) -> None:
        self.generated.leave()
        self.generated = generated
        self._announce(self._announced._replace(argv=argv, state="running"))

    def announce(self, state: protocol.ProcessState) -> None:
        self._announce(self._announced._replace(state=state))
        self._announce_syscalls()
        self.generated.read_all()

    def end(self, now_ns: int, exit_code: int | None, signal: str | None, pc: int | None) -> None:
        place = None if pc is None else self._images.place(self.generated.memory, pc)
        self.generated.leave()
        self._announce_syscalls()
        ended = self._announced._replace(state="killed" if signal else "exited", ended_ns=now_ns)
        self._announce(ended._replace(exit_code=exit_code, signal=signal, place=place))

    def _announce(self, event: protocol.Process) -> None:
        if event != self._announced:
            self._announced = event
            self._journal.emit(event)

    def _announce_syscalls(self) -> None:
        if self.made_calls:
            self.made_calls = False
            totals = [protocol.SyscallTotal(self.pid, n, *row) for n, row in self.syscalls.items()]
            self._journal.emit(protocol.Syscalls(totals))
