"""What the recorder learns of a command before it starts the emulator. This loads no Unicorn."""

from blockwatt.base.isas import Isa
from blockwatt.engine.linux.exec.command import finder, first_program
from blockwatt.engine.options import GuestOptions


def identify(options: GuestOptions) -> Isa:
    return first_program(options)[0].main.isa


def program_files(options: GuestOptions) -> list[str]:
    """On the host: the file that the command names, the program that runs it, and its loader."""
    program, loader, sysroot = first_program(options)
    named = finder(sysroot)(program.name)[1]
    return [named, *(one.host_path for one in (program.main, loader) if one)]
