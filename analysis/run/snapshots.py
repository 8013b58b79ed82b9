"""A scope, a cost and a run's status. They load no NumPy, so the first frame may use them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Metric = Literal["joules", "cycles", "instructions"]


@dataclass(frozen=True)
class Scope:
    """The part of a run to look at. None means all."""

    pid: int | None = None
    window: int | None = None
    #: Names or patterns. With none, a viewer uses its own choice.
    images: tuple[str, ...] = ()

    @property
    def is_some_code(self) -> bool:
        """Whether it picks code out of its time, and so is not all that the device did then."""
        return self.pid is not None or bool(self.images)

    @property
    def with_all_code(self) -> "Scope":
        return Scope(window=self.window)


EVERYTHING = Scope()
#: Typed in place of a category's figure, it leaves that to the model again.
BY_MODEL = "model"
#: What the energy of a process or an image covers.
CODE = "code"


@dataclass(frozen=True)
class Cost:
    instructions: int
    cycles: float
    #: CPU time on the device.
    seconds: float
    joules: float


@dataclass(frozen=True)
class Elapsed:
    """What the device used from the start of a selection to its end. The fields are public."""

    elapsed_seconds: float
    #: The cost's `joules` and the next two.
    elapsed_joules: float
    idle_joules: float
    untraced_joules: float
    #: Of `elapsed_joules`, what the cores alone come to: every device has that figure.
    cores_joules: float
    mean_watts: float
    #: What `elapsed_joules` covers: cores, chip or board; or else `CODE`.
    energy_covers: str


#: By the name of every event: its count in the simulated units that stand for the device's, or None
#: if the device has no such unit or the run did not simulate it.
Misses = Mapping[str, int | None]
#: The relative standard errors of some `Misses`; 0 where they are exact.
MissErrors = Mapping[str, float | None]


@dataclass(frozen=True)
class Errors:
    """How far a selection may be from an exact recording. Each is a relative standard error."""

    cycles: float
    misses: MissErrors
    #: If not, all of it was simulated, perhaps after a replay of what came before.
    is_sampled: bool


@dataclass(frozen=True)
class Status:
    path: str
    command: tuple[str, ...]
    isa: str
    live: bool
    #: running, waiting or paused while live; then exited, killed, stopped, deadlock, limit,
    #: failed, or "cut short" if the recorder never finished the file.
    state: str
    exit_status: int | None
    tracing: bool
    device: str
    #: Without the mark of edits.
    given_device: str
    model: str
    frequency_hz: float
    #: As `Device.clocks`.
    clocks: str
    #: Executed so far, traced or not.
    instructions: int
    #: Emulation speed: recent while live, the mean of a saved run.
    instructions_per_second: float
    #: The device file beside a saved run, if its edits are in force.
    edits_path: str | None
    #: Whether edits would be lost on leaving: they could not be written beside a saved run.
    unsaved_edits: bool
    can_undo: bool
    #: The images that the viewer shows; all if there are none.
    only_images: tuple[str, ...] = ()
