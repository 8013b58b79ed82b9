"""Every way into and out of a Python frame. With an argument, it prints cProfile's counts."""

import _signal
import _thread
import posix
import sys

#: Enough for the interpreter to specialise each call.
ROUNDS = 24


def leaf(n):
    return n + 1


def recurse(n):
    return n if n < 2 else recurse(n - 1) + recurse(n - 2)


def even(n):
    return n == 0 or odd(n - 1)


def odd(n):
    return n != 0 and even(n - 1)


def numbers(n):
    yield from range(n)


def delegate(n):
    yield from numbers(n)


def stubborn():
    try:
        yield 1
    except ValueError:
        yield 2


class Ready:
    def __await__(self):
        yield


async def inner():
    await Ready()
    return 1


async def ticks():
    yield await inner()
    yield 2


async def outer():
    return await inner() + sum([n async for n in ticks()])


def fail(depth):
    if depth:
        fail(depth - 1)
    raise KeyError(depth)


class Point:
    def __init__(self, x):
        self._x = x

    @property
    def x(self):
        return self._x

    @x.setter
    def x(self, value):
        self._x = value

    def __getitem__(self, index):
        return leaf(index)

    def __lt__(self, other):
        return self.x < other.x

    def __enter__(self):
        return self

    def __exit__(self, *_):
        return True

    def __getattr__(self, name):
        return name

    def __del__(self):
        leaf(0)

    def method(self, *values, **named):
        return values, named


def größe():
    return 1


def 数():
    return größe()


def generators():
    for _ in delegate(3):
        pass
    list(numbers(2))
    numbers(5)
    for thrown in (stubborn(), delegate(2)):
        next(thrown)
        try:
            thrown.throw(ValueError)
        except ValueError:
            leaf(1)
    coroutine = outer()
    try:
        while True:
            coroutine.send(None)
    except StopIteration:
        pass


def objects(n):
    point = Point(n)
    point.x += point[n]
    point.method(1, a=point.missing)
    point.method(*[1, 2], **{"b": 3})
    with point:
        fail(3)
    return sorted([point, Point(1), Point(2)])


def callbacks(n):
    squares = {i: leaf(i) for i in [i * i for i in range(4)]}
    order = sorted(map(leaf, squares), key=lambda i: -i)
    return sum(leaf(i) for i in order) + max(map(recurse, (n % 3, 2)))


def short_lived():
    """Each code object is freed before the next is made, which then has its address."""
    for n in range(20):
        names = {}
        exec(compile(f"def made_{n % 5}(): pass", f"/nowhere/🐍é/{n % 2}.py", "exec"), names)
        names.pop(f"made_{n % 5}")()


def main():
    for n in range(ROUNDS):
        leaf(leaf(n))
        recurse(5)
        even(7)
        generators()
        objects(n)
        callbacks(n)
        数()
    short_lived()


def in_thread(done):
    for n in range(1500):
        shared(n)
    done.release()


def shared(n):
    return n


def in_child():
    for n in range(70):
        shared(n)
    posix._exit(0)


def interrupted(n):
    return n


def under_signals():
    """Some come between a return and the next call, which has the same frame."""
    _signal.signal(_signal.SIGALRM, lambda *_: None)
    _signal.setitimer(_signal.ITIMER_REAL, 1e-5, 1.3e-5)
    for n in range(1000):
        interrupted(interrupted(interrupted(n)))
    _signal.setitimer(_signal.ITIMER_REAL, 0)


def spread():
    """cProfile follows neither threads nor children."""
    posix.waitpid(posix.fork() or in_child(), 0)
    sys.setswitchinterval(1e-4)
    locks = [_thread.allocate_lock() for _ in range(2)]
    for lock in locks:
        lock.acquire()
        _thread.start_new_thread(in_thread, (lock,))
    for lock in locks:
        lock.acquire()


if sys.argv[1:]:
    import cProfile

    profile = cProfile.Profile(builtins=False)
    profile.runcall(main)
    for entry in profile.getstats():
        if not isinstance(code := entry.code, str):
            print(ascii((code.co_qualname, code.co_filename, code.co_firstlineno, entry.callcount)))
else:
    main()
    under_signals()
    spread()
