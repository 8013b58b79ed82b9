"""How a system call is declared.

    @syscall("pread64")
    async def pread64(thread: Thread, fd: Int, buffer: Pointer, size: Size, offset: Wide) -> int:

The annotations say how each argument is read from the registers. Names are those of
`abi/numbers`; a name that an ISA lacks is never called there. A call returns its result, or None
for 0, or raises `OSError`: `Unsupported`, if Linux would have done what was asked. It is `async`
only if it can block.
"""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, NamedTuple, TypeVar

from blockwatt.engine.linux.common.waiting import Wait

Int = Annotated[int, "int"]
UInt = Annotated[int, "uint"]
#: Signed, as wide as a register.
Long = Annotated[int, "long"]
Size = Annotated[int, "size"]
Pointer = Annotated[int, "pointer"]
#: A pointer to a C string, which `--strace` prints.
Text = Annotated[int, "text"]
#: Signed 64 bits: a pair of registers on 32-bit ISAs, aligned where the ISA asks for it.
Wide = Annotated[int, "wide"]

#: Returned by a call that has set the registers itself, or has ended its thread.
NO_RESULT = -(1 << 64)

Blocking = Coroutine[Wait, None, int | None]
Function = TypeVar("Function", bound=Callable[..., Any])


class Handler(NamedTuple):
    function: Callable[..., int | Blocking | None]
    keywords: dict[str, Any]


HANDLERS: dict[str, Handler] = {}


def syscall(*names: str, **keywords: object) -> Callable[[Function], Function]:
    """Register a function under `names`; `keywords` fix parameters, which then take no register.

    Decorators stack, so `mkdir` is `mkdirat` with `dirfd=AT_FDCWD`. A keyword such as `length=Long`
    only changes how the parameter is read. A parameter `time64` says whether the name ends so.
    A name that Linux lacks is reached through an ABI's `call_variants`.
    """

    def register(function: Function) -> Function:
        takes_time = "time64" in function.__annotations__
        for name in names:
            if name in HANDLERS:
                raise ValueError(f"system call {name} is registered twice")
            implied = {"time64": name.endswith("time64")} if takes_time else {}
            HANDLERS[name] = Handler(function, keywords | implied)
        return function

    return register
