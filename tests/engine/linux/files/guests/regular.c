#include "check.h"
#include <dirent.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/vfs.h>

static void reading_and_writing(void) {
    int fd = create("data");
    PUT(fd, "hello world");
    CHECK(lseek(fd, -5, SEEK_END) == 6);
    FAILS(read(fd, bad_pointer, 5), EFAULT);
    READS(fd, "world");
    FAILS(write(fd, bad_pointer, 5), EFAULT);
    FAILS(lseek(fd, -1, SEEK_SET), EINVAL);
    CHECK(pwrite(fd, "far", 3, 5LL << 30) == 3 && lseek(fd, 0, SEEK_END) == (5LL << 30) + 3);
    GIVES(pread(fd, buffer, 9, 5LL << 30), "far");
    struct iovec parts[] = {{buffer, 1}, {0, 0}, {buffer + 1, 9}};
    GIVES(preadv(fd, parts, 3, 5LL << 30), "far");
    CHECK(ftruncate(fd, 2) == 0 && truncate("data", 3) == 0);
    parts[2].iov_len = 2;
    CHECK(pwritev2(fd, parts, 3, 0, RWF_APPEND) == 3);
    GIVES(pread(fd, buffer, 99, 0), "he\0far");
    CHECK(fcntl(fd, F_SETFL, O_APPEND | O_NONBLOCK) == 0 && lseek(fd, 0, SEEK_SET) == 0);
    CHECK((fcntl(fd, F_GETFL) & (O_ACCMODE | O_APPEND | O_NONBLOCK)) == (O_RDWR | O_APPEND | O_NONBLOCK));
    PUT(fd, "!");
    CHECK(lseek(fd, 0, SEEK_CUR) == 7 && fsync(fd) == 0);
    CHECK(posix_fadvise(fd, 1, 1, POSIX_FADV_RANDOM) == 0 && posix_fadvise(fd, 0, 0, 99) == EINVAL);
    CHECK(posix_fallocate(fd, 0, 100) == 0 && lseek(fd, 0, SEEK_END) == 100);
    FAILS(write(open("data", O_RDONLY), "x", 1), EBADF);
    FAILS(read(open("data", O_PATH), buffer, 1), EBADF);
}

static void large_transfers(void) {
    size_t size = 5 << 20;
    char *area = malloc(size);
    int fd = create("large");
    area[size - 1] = 7;
    CHECK(write(fd, area, size) == size);
    CHECK(read(open("/dev/zero", O_RDONLY), area, size) == size && area[size - 1] == 0);
    CHECK(pread(fd, area, size, 0) == size && area[size - 1] == 7);
    CHECK(syscall(SYS_read, open("data", O_RDONLY), area, 1 << 24) == 100);
}

static void copying(void) {
    int from = create("from"), to = create("to"), ends[2];
    off_t offset = 2;
    PUT(from, "abcdef");
    CHECK(sendfile(to, from, &offset, 3) == 3 && offset == 5);
    CHECK(copy_file_range(from, &offset, to, 0, 99, 0) == 1 && offset == 6);
    CHECK(pipe(ends) == 0 && lseek(from, 0, SEEK_SET) == 0);
    CHECK(splice(from, 0, ends[1], 0, 2, 0) == 2 && splice(ends[0], 0, to, 0, 99, 0) == 2);
    FAILS(splice(ends[0], 0, to, 0, 99, SPLICE_F_NONBLOCK), EAGAIN);
    GIVES(pread(to, buffer, 99, 0), "cdefab");
}

static void names(void) {
    struct stat one, two;
    umask(027);
    CHECK(mkdir("a", 0777) == 0 && stat("a/", &one) == 0 && one.st_mode == (S_IFDIR | 0750));
    int fd = create("a/f"), folder = open("a", O_RDONLY | O_DIRECTORY);
    FAILS(mkdir("a", 0777), EEXIST);
    FAILS(open("a/f", O_CREAT | O_EXCL, 0), EEXIST);
    FAILS(open("a/f", O_DIRECTORY), ENOTDIR);
    FAILS(open("a", O_WRONLY), EISDIR);
    FAILS(stat("a/f/", &one), ENOTDIR);
    FAILS(stat("missing/../a", &one), ENOENT);
    FAILS(unlink("a/f/"), ENOTDIR);
    FAILS(rmdir("a"), ENOTEMPTY);
    FAILS(rmdir("a/."), EINVAL);
    FAILS(open("", O_RDONLY), ENOENT);
    FAILS(open(bad_pointer, O_RDONLY), EFAULT);
    CHECK(symlink("loop", "loop") == 0 && symlink("a", "link") == 0);
    FAILS(open("loop", O_RDONLY), ELOOP);
    FAILS(open("link", O_NOFOLLOW), ELOOP);
    GIVES(readlink("link", buffer, 99), "a");
    CHECK(link("link/f", "hard") == 0 && stat("hard", &one) == 0 && fstat(fd, &two) == 0);
    CHECK(one.st_ino == two.st_ino && one.st_nlink == 2 && one.st_mode == (S_IFREG | 0640));
    FAILS(renameat2(AT_FDCWD, "data", AT_FDCWD, "hard", RENAME_NOREPLACE), EEXIST);
    CHECK(chdir("link") == 0 && rename("../a", "../b") == 0 && access("f", R_OK) == 0);
    CHECK(!strcmp(strrchr(getcwd(buffer, 4096), '/'), "/b") && chdir("..") == 0);
    FAILS(access("link/f", F_OK), ENOENT);
    CHECK(unlinkat(folder, "f", 0) == 0 && fchdir(folder) == 0 && access("../data", F_OK) == 0);
    CHECK(chdir("..") == 0);
    CHECK(passed(CHILD(CHECK(chdir("b") == 0 && rmdir("../b") == 0 && !getcwd(buffer, 4096)))));
}

static void attributes(void) {
    struct stat status;
    struct statfs volume;
    struct timespec times[] = {{100, 5}, {200, 7}};
    int fd = create("timed");
    CHECK(futimens(fd, times) == 0 && fchmod(fd, 0604) == 0 && fchown(fd, -1, getgid()) == 0);
    times[0].tv_nsec = UTIME_OMIT, times[1].tv_sec = 300;
    CHECK(utimensat(AT_FDCWD, "timed", times, 0) == 0 && stat("timed", &status) == 0);
    CHECK(status.st_atime == 100 && status.st_mtime == 300 && status.st_mtim.tv_nsec == 7);
    CHECK(status.st_mode == (S_IFREG | 0604));
    PUT(fd, "x");
    CHECK(fstat(fd, &status) == 0 && labs(status.st_mtime - time(0)) <= 1);
    CHECK(statfs("/proc", &volume) == 0 && volume.f_type == 0x9fa0 && volume.f_namelen == 255);
    CHECK(fstatfs(fd, &volume) == 0 && volume.f_bavail <= volume.f_blocks && volume.f_bavail);
}

static void folders(void) {
    CHECK(mkdir("many", 0777) == 0);
    for (int i = 0; i < 900; i++) {
        sprintf(buffer, "many/a-rather-long-name-%d", i);
        close(create(buffer));
    }
    DIR *folder = opendir("many");
    int files = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        files += entry->d_type == DT_REG && unlinkat(dirfd(folder), entry->d_name, 0) == 0;
    CHECK(files == 900);
    rewinddir(folder);
    CHECK(readdir(folder) && readdir(folder) && !readdir(folder));
    FAILS(read(open("many", O_RDONLY), buffer, 1), EISDIR);
}

static void memory_files(void) {
    int fd = memfd_create("name", MFD_ALLOW_SEALING);
    PUT(fd, "abc");
    char *mapped = mmap(0, 3, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), link[32];
    mapped[1] = 'X';
    CHECK(fcntl(fd, F_ADD_SEALS, F_SEAL_GROW) == 0 && fcntl(fd, F_GET_SEALS) == F_SEAL_GROW);
    FAILS(write(fd, "d", 1), EPERM);
    sprintf(link, "/proc/self/fd/%d", fd);
    GIVES(readlink(link, buffer, 99), "/memfd:name (deleted)");
    READS(open(link, O_RDONLY), "aXc");
    FAILS(write(open("/dev/full", O_WRONLY), "x", 1), ENOSPC);
}

static void descriptors(void) {
    CHECK(close_range(3, ~0U, 0) == 0 && dup(0) == 3 && dup3(0, 5, O_CLOEXEC) == 5);
    CHECK(fcntl(0, F_DUPFD, 5) == 6 && fcntl(5, F_GETFD) == 1 && fcntl(6, F_GETFD) == 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){7, 7}) == 0 && dup(0) == 4);
    FAILS(create("never"), EMFILE);
    FAILS(access("never", F_OK), ENOENT);
    FAILS(dup2(0, 7), EBADF);
    CHECK(close(4) == 0);
    FAILS(pipe((int[2]){}), EMFILE);
    FAILS(close(4), EBADF);
}

int main(void) {
    reading_and_writing(), large_transfers(), copying(), names(), attributes(), folders();
    memory_files(), descriptors();
    return finish();
}
