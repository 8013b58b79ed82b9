/* Small calls that a buffer would join, and some that it would not. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define EACH(name, work)                                                                           \
    __attribute__((noipa)) static void name(void)                                                  \
    {                                                                                              \
        for (int i = 0; i < 1500; i++) {                                                           \
            work;                                                                                  \
        }                                                                                          \
    }

static int fd, ends[2];
static char bytes[4096];
static FILE *stream;

EACH(flushes_lines, fputs("a line\n", stream); fflush(stream))
EACH(reads_bytes, read(fd, bytes, 1))
EACH(reads_on, pread(fd, bytes, 2, 2 * i))
EACH(syncs, if (i < 60) fdatasync(fd))
EACH(reads_here_and_there, pread(fd, bytes, 2, i * 997 % 9000))
EACH(seeks_first, lseek(fd, i * 997 % 9000, SEEK_SET); read(fd, bytes, 2))
EACH(converses, write(ends[0], "?", 1); read(ends[1], bytes, 99); write(ends[1], "!", 1);
     read(ends[0], bytes, 99))

int main(void)
{
    fd = fileno(stream = tmpfile());
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    flushes_lines();
    lseek(fd, 0, SEEK_SET);
    reads_bytes();
    reads_on();
    syncs();
    reads_here_and_there();
    seeks_first();
    converses();
}
