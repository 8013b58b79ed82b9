#include "check.h"
#include <sys/uio.h>

#define PAGE 4096
#define RW (PROT_READ | PROT_WRITE)
#define ANONYMOUS(size, protection, flags) ((char *)mmap(NULL, size, protection, MAP_ANONYMOUS | flags, -1, 0))

static int dies_reading(volatile char *address, int number) {
    int status;
    return waitpid(CHILD(_exit(*address)), &status, 0) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == number;
}

static void reservations(void) {
    size_t size = sizeof(long) == 8 ? (size_t)(1ULL << 40) : 1 << 30;
    char *area = ANONYMOUS(size, PROT_NONE, MAP_PRIVATE | MAP_NORESERVE), *middle = area + size / 2;
    CHECK(area != MAP_FAILED && mprotect(middle, PAGE, RW) == 0);
    *middle = 1;
    CHECK(dies_reading(middle + PAGE, SIGSEGV));
    FAILS(mmap(middle, PAGE, RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0), EEXIST);
    CHECK(*middle == 1 && munmap(area, size) == 0);
    FAILS(mprotect(area, PAGE, RW), ENOMEM);
    FAILS(munmap(area + 1, PAGE), EINVAL);
}

static void remapping(void) {
    char *area = ANONYMOUS(3 * PAGE, RW, MAP_PRIVATE);
    strcpy(area + PAGE - 2, "across");
    FAILS(mremap(area, 2 * PAGE, 9 * PAGE, 0), ENOMEM);
    char *moved = mremap(area, 2 * PAGE, 900 * PAGE, MREMAP_MAYMOVE);
    CHECK(moved != area && !strcmp(moved + PAGE - 2, "across") && moved[899 * PAGE] == 0);
    CHECK(dies_reading(area, SIGSEGV));
    CHECK(mremap(moved, 900 * PAGE, PAGE, 0) == moved && dies_reading(moved + PAGE, SIGSEGV));
    CHECK(mremap(moved, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, area) == area && area[PAGE - 1] == 'c');
    char *end = sbrk(3 * PAGE);
    end[2 * PAGE] = 1;
    CHECK(brk(end) == 0 && sbrk(3 * PAGE) == end && end[2 * PAGE] == 0);
}

static void advice(void) {
    char *area = ANONYMOUS(3 * PAGE, RW, MAP_PRIVATE);
    unsigned char resident[3];
    memset(area, 7, 3 * PAGE);
    CHECK(madvise(area + PAGE, PAGE, MADV_DONTNEED) == 0);
    CHECK(mincore(area, 3 * PAGE, resident) == 0 && resident[0] & 1 && !(resident[1] & 1));
    CHECK(area[PAGE - 1] == 7 && area[PAGE] == 0 && area[2 * PAGE] == 7);
    madvise(area, PAGE, MADV_WIPEONFORK);
    madvise(area + 2 * PAGE, PAGE, MADV_DONTFORK);
    CHECK(passed(CHILD(CHECK(area[0] == 0))) && dies_reading(area + 2 * PAGE, SIGSEGV));
}

static void forking(void) {
    volatile char *own = ANONYMOUS(PAGE, RW, MAP_PRIVATE), *shared = ANONYMOUS(PAGE, RW, MAP_SHARED);
    own[0] = 1;
    pid_t child = CHILD(while (!*shared) sched_yield(); CHECK(own[0] == 1); own[1] = 3; *shared = 4);
    own[0] = 2;
    *shared = 1;
    CHECK(passed(child) && own[0] == 2 && own[1] == 0 && *shared == 4);
    struct iovec here = {buffer, 2}, there = {(void *)own, 9};
    CHECK(process_vm_readv(getpid(), &here, 1, &there, 1, 0) == 2 && buffer[0] == 2);
    /* What a system call writes is copied too. */
    CHECK(passed(CHILD(CHECK(read(open("/dev/zero", O_RDONLY), (char *)own, 1) == 1))) && own[0] == 2);
}

static void files(int fd) {
    CHECK(ftruncate(fd, 3 * PAGE) == 0 && pwrite(fd, "file", 4, PAGE) == 4);
    volatile char *shared = mmap(NULL, 2 * PAGE, RW, MAP_SHARED, fd, PAGE);
    volatile char *own = mmap(NULL, 2 * PAGE, RW, MAP_PRIVATE, fd, PAGE);
    shared[0] = 'm';
    own[1] = 'u';
    GIVES(pread(fd, buffer, 4, PAGE), "mile");
    CHECK(own[0] == 'm' && own[1] == 'u' && pwrite(fd, "d", 1, PAGE + 3) == 1 && shared[3] == 'd');
    CHECK(madvise((void *)own, PAGE, MADV_DONTNEED) == 0 && own[1] == 'i');
    CHECK(shared[PAGE] == 0 && own[PAGE] == 0 && ftruncate(fd, 2 * PAGE) == 0);
    CHECK(shared[0] == 'm' && dies_reading(shared + PAGE, SIGBUS) && dies_reading(own + PAGE, SIGBUS));
    FAILS(pwrite(fd, (void *)shared + PAGE, 1, 0), EFAULT);
    CHECK(ftruncate(fd, 3 * PAGE) == 0 && shared[PAGE] == 0);
}

static void emptied_files(void) {
    int fd = create("emptied");
    PUT(fd, "text");
    volatile char *view = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0);
    CHECK(*view == 't' && truncate("emptied", 0) == 0 && dies_reading(view, SIGBUS));
    CHECK(pwrite(fd, "next", 4, 0) == 4 && *view == 'n' && create("emptied") > 0 && dies_reading(view, SIGBUS));
    FAILS(mmap(NULL, PAGE, RW, MAP_SHARED, open("emptied", O_RDONLY), 0), EACCES);
}

int main(void) {
    reservations();
    remapping();
    advice();
    forking();
    files(create("mapped"));
    files(memfd_create("mapped", 0));
    emptied_files();
    return finish();
}
