"""Spends its time in `hot`, a library, the heap and small writes, each on a line of its own."""

import posix
import sys
import zlib


def hot(n):
    total = 0
    for i in range(n):
        total += i * i % 7 + i // 3 - i % 5
    return total


def pack(data):
    return len(zlib.compress(data))


def hoard():
    return bytearray(3_000_000)


def chatter(path):
    file = posix.open(path, posix.O_WRONLY | posix.O_CREAT)
    for _ in range(1200):
        posix.write(file, b"x")


def main():
    hot(6000)
    hot(6000)
    pack(bytes(range(256)) * 40)
    kept = hoard()
    chatter(sys.argv[1])
    posix._exit(len(kept) % 2)


main()
