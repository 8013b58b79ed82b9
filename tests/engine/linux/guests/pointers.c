/* A bad pointer gets EFAULT. */
#include "check.h"
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/utsname.h>

int main(int count, char **arguments) {
    void *bad = bad_pointer;
    int fd = create("file"), ends[2];
    char *edge = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + 4096;
    PUT(fd, "0123456789");
    FAILS(write(fd, bad, 1), EFAULT);
    FAILS(pread(fd, bad, 1, 0), EFAULT);
    mprotect(edge, 4096, PROT_READ);
    FAILS(pread(fd, edge, 1, 0), EFAULT);
    CHECK(pread(fd, edge - 4, 10, 0) == 4);
    mprotect(edge, 4096, PROT_NONE);
    FAILS(open(edge - 4, O_RDONLY), EFAULT);
    FAILS(writev(fd, bad, 1), EFAULT);
    FAILS(writev(fd, &(struct iovec){bad, 1}, 1), EFAULT);
    FAILS(syscall(SYS_pipe2, bad, 0), EFAULT);
    FAILS(socketpair(AF_UNIX, SOCK_STREAM, 0, bad), EFAULT);
    CHECK(pipe(ends) == 0 && ends[0] == fd + 1);
    PUT(ends[1], "kept");
    FAILS(read(ends[0], bad, 4), EFAULT);
    READS(ends[0], "kept");
    FAILS(uname(bad), EFAULT);
    FAILS(poll(bad, 1, 0), EFAULT);
    FAILS(syscall(SYS_getcwd, bad, 4096), EFAULT);
    FAILS(syscall(SYS_statx, AT_FDCWD, ".", 0, 0, bad), EFAULT);
    FAILS(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, bad), EFAULT);
    FAILS(syscall(SYS_nanosleep, bad, NULL), EFAULT);
    FAILS(syscall(SYS_getrandom, bad, 8, 0), EFAULT);
    FAILS(syscall(SYS_futex, bad, FUTEX_WAIT, 0, NULL), EFAULT);
    FAILS(syscall(SYS_rt_sigaction, SIGUSR1, bad, NULL, _NSIG / 8), EFAULT);
    FAILS(sigaltstack(bad, NULL), EFAULT);
    FAILS(execve(bad, arguments, environ), EFAULT);
    FAILS(execve(arguments[0], bad, environ), EFAULT);
    FAILS(execve(arguments[0], (char *[]){bad, NULL}, environ), EFAULT);
    FAILS(syscall(SYS_wait4, CHILD(), bad, 0, NULL), EFAULT);
    return finish();
}
