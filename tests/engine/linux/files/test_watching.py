"""inotify hears of changes from outside the run."""

import subprocess

from support import build, record, tool
from support.cli import BLOCKWATT

#: Prints each event in the working folder, until a file is deleted. It makes one file itself.
WATCHER = r"""
#include <fcntl.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <unistd.h>
int main(void)
{
    int fd = inotify_init(), epoll = epoll_create(1);
    struct epoll_event wanted = {EPOLLIN | EPOLLET};
    epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &wanted);
    inotify_add_watch(fd, ".", IN_CREATE | IN_DELETE | IN_MOVE);
    close(creat("own", 0600));
    for (;;) {
        _Alignas(long) char buffer[4096], *at = buffer;
        epoll_wait(epoll, &wanted, 1, -1);
        for (char *end = buffer + read(fd, buffer, sizeof buffer); at < end;) {
            struct inotify_event *event = (void *)at;
            dprintf(1, "%x %s\n", event->mask, event->name);
            if (event->mask & IN_DELETE)
                return 0;
            at += sizeof *event + event->len;
        }
    }
}
"""


def watched(command, folder):
    folder.mkdir()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        lines = [process.stdout.readline()]
        (folder / "new").touch()
        lines.append(process.stdout.readline())
        (folder / "new").rename(folder / "moved")
        (folder / "moved").unlink()
        return lines + process.stdout.readlines()


def test_events_are_those_of_a_native_run(tmp_path):
    program = build(WATCHER, "x86_64")
    ours = watched([*BLOCKWATT, "record", "-o", "run.duckdb", "--", program], tmp_path / "ours")
    assert ours == watched([program], tmp_path / "native")
    assert len(ours) == 5


def test_a_watcher_that_is_left_over_does_not_keep_the_run_going(tmp_path):
    (tmp_path / "log").write_text("line\n")
    argv = [tool("dash"), "-c", "tail -f log & sleep 1; exit 3"]
    run = record(tmp_path / "run.duckdb", argv, "--timeout", "20", cwd=tmp_path)
    assert (run.status, run.stdout) == (3, b"line\n")
