"""A process that holds open files for the emulator, which has no room for them.

It runs as a script, and imports little so that it starts at once. Its standard input is a socket,
on which each request gets one answer. It ends when the emulator does.
"""

import os
import socket
from array import array

#: Take the descriptors that come along, and say their numbers; give one back; close one.
KEEP, RETURN, CLOSE = range(3)
#: Linux passes at most 253 in one message.
MAX_BATCH = 200


def receive(link: socket.socket) -> tuple[list[int], list[int]]:
    """A message's numbers and descriptors."""
    data, fds, _, _ = socket.recv_fds(link, 4 * MAX_BATCH, MAX_BATCH)
    return array("i", data).tolist(), fds


def send(link: socket.socket, numbers: list[int], fds: list[int]) -> None:
    socket.send_fds(link, [array("i", numbers)], fds)


def main() -> None:
    link = socket.socket(fileno=0)
    while True:
        words, fds = receive(link)
        if not words:
            return
        request, number = words
        if request == KEEP:
            send(link, fds, [])
        elif request == RETURN:
            send(link, [number], [number])
            os.close(number)
        else:
            os.close(number)
            send(link, [number], [])


if __name__ == "__main__":
    main()
