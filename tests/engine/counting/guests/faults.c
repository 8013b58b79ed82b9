/* Prints the page faults of some ways to touch memory. Its argument is a file of 1 MiB. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096
#define BOTH (PROT_READ | PROT_WRITE)

static long faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

static __attribute__((noinline)) long touch(volatile char *start, int pages, int writing)
{
    /* With the page of this code, and the stack's, faulted in already. */
    faults();
    long before = faults();
    for (int page = 0; page < pages; page++)
        writing ? start[page * PAGE] = 1 : start[page * PAGE];
    return faults() - before;
}

/* Aligned, and apart from every other mapping. */
static char *map(int pages, int protection, int flags, int fd)
{
    char *room = mmap(0, (pages + 64) * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *start = room + 16 * PAGE - (unsigned long)room % (16 * PAGE);
    mmap(start, pages * PAGE, protection, flags | MAP_FIXED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    madvise(start, pages * PAGE, MADV_NOHUGEPAGE);
    return start;
}

static void say(const char *what, long count)
{
    dprintf(1, "%s: %ld\n", what, count);
}

int main(int argc, char **argv)
{
    int file = open(argv[1], O_RDWR), ends[2];
    char *own = map(100, BOTH, MAP_PRIVATE, -1), *zeroes = map(50, BOTH, MAP_PRIVATE, -1);
    say("first stores", touch(own, 100, 1));
    say("second stores", touch(own, 100, 1));
    say("first loads", touch(zeroes, 50, 0));
    say("stores after loads", touch(zeroes, 50, 1));
    mprotect(own, 100 * PAGE, PROT_READ), mprotect(own, 100 * PAGE, BOTH);
    say("stores after mprotect", touch(own, 100, 1));
    madvise(own, 30 * PAGE, MADV_DONTNEED);
    say("stores after madvise", touch(own, 100, 1));
    own = mremap(own, 100 * PAGE, 100 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, map(100, 0, MAP_PRIVATE, -1));
    say("stores after mremap", touch(own, 100, 1));
    say("stores after MAP_POPULATE", touch(map(20, BOTH, MAP_PRIVATE | MAP_POPULATE, -1), 20, 1));

    char *text = map(256, PROT_READ, MAP_PRIVATE, file), *data = map(40, BOTH, MAP_PRIVATE, file);
    say("loads from a file", touch(text, 256, 0));
    say("loads from a short mapping", touch(data, 40, 0));
    say("private stores to a file", touch(data, 40, 1));
    char *shared = map(32, BOTH, MAP_SHARED, -1);
    say("stores to shared memory", touch(shared, 32, 1));

    char *to = map(10, BOTH, MAP_PRIVATE, -1), *from = map(8, BOTH, MAP_PRIVATE, -1);
    pipe(ends), read(file, own, 1), write(ends[1], own, 1);
    long before = faults();
    read(file, to, 10 * PAGE);
    say("read into new pages", faults() - before);
    before = faults();
    write(ends[1], from, 8 * PAGE);
    say("write from new pages", faults() - before);

    if (!fork()) {
        say("child's loads", touch(own, 100, 0));
        say("child's stores", touch(own, 60, 1));
        say("child's loads from the file", touch(text, 256, 0));
        say("child's loads from shared memory", touch(shared, 32, 0));
        _exit(0);
    }
    wait(0);
    say("parent's stores after a fork", touch(own, 100, 1));
    say("parent's loads from the file", touch(text, 256, 0));
}
