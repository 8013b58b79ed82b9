/* Obeys one line at a time, and answers with 0 or an errno. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int fds[] = {open(argv[1], O_RDWR), open(argv[1], O_RDONLY), open(".", O_RDONLY)};
    char verb;
    int file, command, type;
    long start, length;
    setvbuf(stdout, 0, _IOLBF, 0);
    while (scanf(" %c %d %d %d %ld %ld", &verb, &file, &command, &type, &start, &length) == 6) {
        struct flock lock = {.l_type = type, .l_start = start, .l_len = length};
        int result = verb == 'c' ? close(fds[file])
                   : verb == 'w' ? flock(fds[file], command)
                                 : fcntl(fds[file], command, &lock);
        /* As SQLite does when it is busy. */
        for (int tries = 0; verb == 'p' && result && tries < 3000; tries++)
            usleep(20000), result = fcntl(fds[file], command, &lock);
        if (verb == 'g') printf("%d %ld %ld\n", lock.l_type, lock.l_start, lock.l_len);
        else printf("%d\n", result ? errno : 0);
    }
}
