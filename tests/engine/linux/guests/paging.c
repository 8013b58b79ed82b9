/* What a process is told of its memory, and the limits on it. */
#include "check.h"
#include <linux/membarrier.h>
#include <sys/personality.h>
#include <sys/resource.h>

#define PAGE 4096
#define MIB (1 << 20)
#define RW (PROT_READ | PROT_WRITE)
#define ANONYMOUS(size, flags) ((char *)mmap(NULL, size, RW, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0))

static int is_resident(void *page) {
    unsigned char state;
    return mincore(page, PAGE, &state) == 0 && state & 1;
}

static int killed_by(pid_t child, int number) {
    int status;
    return waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == number;
}

static void limit(int resource, rlim_t soft) {
    struct rlimit both;
    getrlimit(resource, &both);
    both.rlim_cur = soft;
    CHECK(setrlimit(resource, &both) == 0);
}

static long status_mib(const char *format) {
    FILE *file = fopen("/proc/self/status", "r");
    long kib = 0;
    while (fgets(buffer, 999, file)) sscanf(buffer, format, &kib);
    fclose(file);
    return kib >> 10;
}

static long peak_mib(int who) {
    struct rusage usage;
    getrusage(who, &usage);
    return usage.ru_maxrss >> 10;
}

static void use_and_free(size_t size) { munmap(ANONYMOUS(size, MAP_POPULATE), size); }

static void peaks(char *self) {
    struct rusage usage;
    int status;
    CHECK(peak_mib(RUSAGE_SELF) < 8 && peak_mib(RUSAGE_CHILDREN) == 0);
    use_and_free(16 * MIB);
    CHECK(peak_mib(RUSAGE_SELF) >= 15 && peak_mib(RUSAGE_THREAD) >= 15);
    CHECK(status_mib("VmHWM: %ld") >= 15 && status_mib("VmRSS: %ld") < 8);
    CHECK(status_mib("VmPeak: %ld") >= status_mib("VmSize: %ld") + 15);
    CHECK(passed(CHILD(CHECK(peak_mib(RUSAGE_SELF) < 8))));
    pid_t child = CHILD(CHECK(passed(CHILD(use_and_free(32 * MIB); execl(self, self, "peak", NULL); _exit(1)))));
    CHECK(wait4(child, &status, 0, &usage) == child && status == 0 && usage.ru_maxrss >> 10 >= 31);
    /* Nobody waits for this one, so it does not count. */
    signal(SIGCHLD, SIG_IGN);
    CHILD(use_and_free(64 * MIB));
    FAILS(wait(NULL), ECHILD);
    CHECK(peak_mib(RUSAGE_CHILDREN) >= 31 && peak_mib(RUSAGE_CHILDREN) < 48);
}

static __attribute__((noinline)) int descend(int mib) {
    volatile char frame[MIB / 2];
    frame[0] = 0;
    return mib ? descend(mib - 1) + frame[0] : 0;
}

static void stacks(char *self) {
    limit(RLIMIT_CORE, 0);
    CHECK(killed_by(CHILD(limit(RLIMIT_STACK, 8 * MIB); descend(2 * 9)), SIGSEGV));
    CHECK(killed_by(CHILD(limit(RLIMIT_STACK, 2 * MIB); descend(2 * 3)), SIGSEGV));
    CHECK(passed(CHILD(limit(RLIMIT_STACK, 64 * MIB); descend(2 * 60))));
    CHECK(passed(CHILD(limit(RLIMIT_STACK, RLIM_INFINITY); execl(self, self, "deep", NULL); _exit(1))));
    char *room = ANONYMOUS(8 * MIB, 0), *top = room + 6 * MIB;
    munmap(room + PAGE, 8 * MIB - PAGE);
    CHECK(mmap(top, PAGE, RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_GROWSDOWN, -1, 0) == top);
    *(volatile char *)(top - 2 * MIB) = 1;
    CHECK(killed_by(CHILD(*(volatile char *)(room + 9 * PAGE) = 1), SIGSEGV));
}

static void data_limit(void) {
    limit(RLIMIT_DATA, 16 * MIB);
    FAILS(ANONYMOUS(32 * MIB, 0), ENOMEM);
    FAILS(sbrk(32 * MIB), ENOMEM);
    char *reserved = mmap(NULL, 32 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FAILS(mprotect(reserved, 32 * MIB, RW), ENOMEM);
    CHECK(mprotect(reserved, MIB, RW) == 0);
    FAILS(mremap(reserved, MIB, 32 * MIB, MREMAP_MAYMOVE), ENOMEM);
    CHECK(mmap(NULL, 32 * MIB, RW, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static void locks(void) {
    char *area = ANONYMOUS(4 * PAGE, 0);
    munmap(area + 3 * PAGE, PAGE);
    CHECK(!is_resident(area) && mlock(area + 1, 1) == 0 && is_resident(area) && !is_resident(area + PAGE));
    CHECK(mlock2(area + PAGE, PAGE, MLOCK_ONFAULT) == 0 && !is_resident(area + PAGE));
    *area = 1;
    FAILS(madvise(area, PAGE, MADV_DONTNEED), EINVAL);
    FAILS(msync(area, PAGE, MS_INVALIDATE), EBUSY);
    CHECK(passed(CHILD(CHECK(madvise(area, PAGE, MADV_DONTNEED) == 0))));
    CHECK(madvise(area, PAGE, MADV_DONTNEED_LOCKED) == 0 && *area == 0);
    CHECK(munlock(area, 2 * PAGE) == 0 && madvise(area, 2 * PAGE, MADV_DONTNEED) == 0);
    CHECK(madvise(area, PAGE, MADV_POPULATE_WRITE) == 0 && is_resident(area));
    /* Advice is followed up to a hole, and past it. */
    *area = 1;
    FAILS(madvise(area, 4 * PAGE, MADV_DONTNEED), ENOMEM);
    CHECK(*area == 0);
    FAILS(mlock(area + 3 * PAGE, PAGE), ENOMEM);
    CHECK(is_resident(ANONYMOUS(PAGE, MAP_LOCKED)) && is_resident(ANONYMOUS(PAGE, MAP_POPULATE)));
    CHECK(mlockall(MCL_FUTURE) == 0 && is_resident(ANONYMOUS(PAGE, 0)));
    CHECK(munlockall() == 0 && !is_resident(ANONYMOUS(PAGE, 0)));
    limit(RLIMIT_MEMLOCK, PAGE);
    uint32_t header[2] = {0x20080522}, no_capabilities[6] = {0};
    CHECK(syscall(SYS_capset, header, no_capabilities) == 0);
    FAILS(mlock(area, 2 * PAGE), ENOMEM);
    FAILS(ANONYMOUS(2 * PAGE, MAP_LOCKED), EAGAIN);
}

static void remapping(void) {
    char *area = ANONYMOUS(3 * PAGE, 0);
    *area = 5;
    char *moved = (char *)syscall(SYS_mremap, area, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, 0);
    CHECK(moved != MAP_FAILED && *moved == 5 && *area == 0);
    FAILS(mremap((void *)0x2000, -(size_t)PAGE, PAGE, 0), EFAULT);
    FAILS(mremap(area, PAGE, 0, 0), EINVAL);
    FAILS(mremap(area, 0, PAGE, MREMAP_MAYMOVE), EINVAL);
    FAILS(mremap(area, PAGE, PAGE, MREMAP_FIXED, moved), EINVAL);
    FAILS(mremap(area, 2 * PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, area + PAGE), EINVAL);
    mprotect(area + PAGE, PAGE, PROT_READ);
    FAILS(mremap(area, 2 * PAGE, 9 * PAGE, MREMAP_MAYMOVE), EFAULT);
    CHECK(mremap(area, 3 * PAGE, PAGE, 0) == area);
    /* This stops at the hole. */
    FAILS(mprotect(area, 2 * PAGE, PROT_READ), ENOMEM);
    FAILS(getcwd(area, PAGE) ? 0 : -1, EFAULT);
}

static void files(void) {
    int fd = memfd_create("sealed", MFD_ALLOW_SEALING);
    CHECK(pwrite(fd, "a", 1, 0) == 1 && pwrite(fd, "b", 1, PAGE) == 1);
    char *view = mmap(NULL, PAGE, RW, MAP_SHARED, fd, 0);
    FAILS(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE), EBUSY);
    FAILS(madvise(view, PAGE, MADV_FREE), EINVAL);
    CHECK(is_resident(view) && madvise(view, PAGE, MADV_REMOVE) == 0 && *view == 0);
    CHECK(remap_file_pages(view, PAGE, 0, 1, 0) == 0 && *view == 'b' && munmap(view, PAGE) == 0);
    FAILS(mmap(NULL, PAGE, RW, MAP_SHARED_VALIDATE | 1 << 25, fd, 0), EOPNOTSUPP);
    CHECK(fcntl(fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE) == 0);
    FAILS(mmap(NULL, PAGE, RW, MAP_SHARED, fd, 0), EPERM);
    view = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, PAGE);
    CHECK(*view == 'b');
    FAILS(mprotect(view, PAGE, RW), EACCES);
    FAILS(mprotect(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open("/dev/zero", O_RDONLY), 0), PAGE, RW), EACCES);
    FAILS(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open(".", O_PATH), 0), EBADF);
}

static void barriers_and_personality(void) {
    FAILS(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0), EPERM);
    CHECK(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0);
    CHECK(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0);
    FAILS(syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 1, 0), EINVAL);
    personality(ADDR_NO_RANDOMIZE);
    CHECK(passed(CHILD(CHECK(personality(-1) == ADDR_NO_RANDOMIZE))));
}

int main(int count, char **words) {
    if (count > 1 && !strcmp(words[1], "deep")) return descend(2 * 600);
    if (count > 1) return peak_mib(RUSAGE_SELF) < 31 || status_mib("VmHWM: %ld") > 8;
    CHECK(passed(CHILD(peaks(words[0]))));
    CHECK(passed(CHILD(stacks(words[0]))));
    CHECK(passed(CHILD(data_limit())));
    CHECK(passed(CHILD(locks())));
    remapping();
    files();
    barriers_and_personality();
    return finish();
}
