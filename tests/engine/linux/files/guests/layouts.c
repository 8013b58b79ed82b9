/* The kernel's own structures, by its headers, which the C library mostly bypasses with statx. */
#include <asm/fcntl.h>
#include <asm/stat.h>
#include <asm/statfs.h>
#include <asm/unistd.h>
#include <string.h>

long syscall(long, ...);
int printf(const char *, ...);

static int failures;
#define CHECK(claim) ((claim) ? 0 : (failures++, printf("line %d: %s\n", __LINE__, #claim)))

/* The call fills all of the structure's fields and nothing behind it. */
#define FILLED(type, call, claim) do { \
    struct { struct type s; char guard[8]; } area; \
    struct type *s = &area.s; \
    memset(&area, 0x55, sizeof area); \
    CHECK((call) == 0 && (claim) && area.guard[0] == 0x55); \
} while (0)

#define IS_FILE (s->st_size == 5000 && s->st_mode == 0100600 && s->st_nlink == 1 && s->st_rdev == 0 \
    && s->st_atime == 11 && s->st_mtime == 13 && s->st_mtime_nsec == 14 && s->st_blksize >= 512 \
    && s->st_blocks >= 10 && s->st_blocks < 999 && s->st_uid == syscall(__NR_getuid))
#define IS_PROC (s->f_type == 0x9fa0 && s->f_bsize == 4096 && s->f_frsize == 4096 \
    && s->f_namelen == 255 && s->f_blocks == 0 && (s->f_flags & 0x20))

int main(void) {
    static char data[5000];
    int fd = syscall(__NR_openat, -100, "file", O_RDWR | O_CREAT, 0600);
    syscall(__NR_write, fd, data, sizeof data);
    syscall(__NR_utimensat, fd, 0L, (long[]){11, 12, 13, 14}, 0);
    FILLED(stat, syscall(__NR_fstat, fd, s), IS_FILE);
    FILLED(statfs, syscall(__NR_statfs, "/proc", s), IS_PROC);
#ifdef __NR_fstat64
    FILLED(stat64, syscall(__NR_stat64, "file", s), IS_FILE);
    FILLED(stat64, syscall(__NR_lstat64, "/dev/null", s), s->st_rdev == 0x103);
    FILLED(statfs64, syscall(__NR_statfs64, "/proc", sizeof *s, s), IS_PROC);
#endif
    struct flock held = {.l_type = F_WRLCK, .l_start = 3, .l_len = 4}, asked = {.l_type = F_RDLCK};
    CHECK(syscall(__NR_fcntl, fd, F_SETLK, &held) == 0);
    long parent = syscall(__NR_getpid);
    if (syscall(__NR_clone, 0L, 0L, 0L, 0L, 0L) == 0) {
        syscall(__NR_fcntl, fd, F_GETLK, &asked);
        syscall(__NR_exit, asked.l_start != 3 || asked.l_len != 4 || asked.l_pid != parent);
    }
    int status;
    CHECK(syscall(__NR_wait4, -1, &status, 0x40000000, 0L) > 0 && status == 0);
#ifdef __NR_getdents
    struct { unsigned long inode, next; unsigned short size; char name[1]; } *entry = (void *)data;
    int size = syscall(__NR_getdents, syscall(__NR_open, ".", O_DIRECTORY), data, sizeof data), seen = 0;
    for (; (char *)entry < data + size; entry = (void *)entry + entry->size)
        seen += !strcmp(entry->name, "file") && ((char *)entry)[entry->size - 1] == 8;
    CHECK(seen == 1);
#endif
    return failures ? 1 : !printf("ok\n");
}
