/* Runs the cases of a sweep: runner ENCODINGS CASES RESULTS
 * The same binary runs on the reference and under Blockwatt. PART names the ISA's own file. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner.h"
#include PART

enum { PAGE = 4096, CODE_ROOM = 96, CASES_AT_ONCE = 256 };

struct encoding {
    uint32_t first_case, cases, size;
    uint8_t code[MAX_CODE_BYTES];
};

struct __attribute__((aligned(16))) test_case {
    uint32_t signal, si_code, killed_by, stray;
    uint64_t address, pc;
    uint8_t memory[MEMORY_BYTES];
    struct registers registers;
};
_Static_assert(sizeof(struct test_case) == CASE_BYTES, "the target's registers are not the part's");

static struct test_case cases[CASES_AT_ONCE], *volatile current;
static int cases_file, results_file;

static void on_signal(int number, siginfo_t *info, void *context)
{
    /* The runner's own fault would repeat for ever. */
    if (!current || current->signal)
        _exit(SIGABRT);
    current->signal = number;
    current->si_code = info->si_code;
    current->address = (uintptr_t)info->si_addr;
    current->pc = divert(context);
}

static void catch_signals(void)
{
    static char stack[1 << 17];
    static const int numbers[] = {SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV, SIGSYS};
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaction(numbers[i], &action, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

static void *map(uintptr_t address, size_t size, int protection, int flags)
{
    void *pages = mmap((void *)(address & -PAGE), size, protection, flags | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        err(1, "mmap");
    return pages;
}

static void fill_with_breakpoints(uint32_t *words, size_t size)
{
    for (size_t i = 0; i < size / sizeof *words; i++)
        words[i] = BREAKPOINT;
}

static void place(const struct encoding *encoding)
{
    uint8_t *code = (uint8_t *)CODE;
    fill_with_breakpoints((uint32_t *)code, CODE_ROOM);
    memcpy(code, encoding->code, encoding->size);
    write_exit(code + encoding->size);
    __builtin___clear_cache((char *)code, (char *)code + CODE_ROOM);
}

/* A sum of what was stored beside the cases' memory, which is cleared for the next encoding. */
static uint32_t take_stray_stores(void)
{
    uint32_t *words = (uint32_t *)(MEMORY & -PAGE), sum = 0;
    unsigned long any = 0, *wide = (unsigned long *)words;
    memset((void *)MEMORY, 0, MEMORY_BYTES);
#pragma GCC unroll 32
    for (size_t i = 0; i < 2 * PAGE / sizeof *wide; i++)
        any |= wide[i];
    for (size_t i = 0; any && i < 2 * PAGE / sizeof *words; i++) {
        sum = sum * 33 + words[i];
        words[i] = 0;
    }
    return sum;
}

static void run_case(struct test_case *one)
{
    memcpy((void *)MEMORY, one->memory, MEMORY_BYTES);
    current = one;
    run(&one->registers);
    current = NULL;
    memcpy(one->memory, (void *)MEMORY, MEMORY_BYTES);
}

static void run_encoding(const struct encoding *encoding, int killed_by)
{
    if (!killed_by)
        place(encoding);
    for (uint32_t done = 0; done < encoding->cases; done += CASES_AT_ONCE) {
        uint32_t left = encoding->cases - done, count = left < CASES_AT_ONCE ? left : CASES_AT_ONCE;
        ssize_t size = count * sizeof *cases;
        off_t offset = (off_t)(encoding->first_case + done) * sizeof *cases;
        if (pread(cases_file, cases, size, offset) != size)
            err(1, "reading cases");
        for (uint32_t i = 0; i < count; i++)
            if (!(cases[i].killed_by = killed_by))
                run_case(&cases[i]);
        if (count == left && !killed_by)
            cases[count - 1].stray = take_stray_stores();
        if (pwrite(results_file, cases, size, offset) != size)
            err(1, "writing results");
    }
}

static int open_file(const char *path, int flags)
{
    int file = open(path, flags, 0600);
    if (file < 0)
        err(1, "%s", path);
    return file;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: runner ENCODINGS CASES RESULTS");
    int list = open_file(argv[1], O_RDONLY);
    cases_file = open_file(argv[2], O_RDONLY);
    results_file = open_file(argv[3], O_WRONLY | O_CREAT | O_TRUNC);
    size_t size = lseek(list, 0, SEEK_END), count = size / sizeof(struct encoding);
    const struct encoding *encodings = mmap(NULL, size, PROT_READ, MAP_PRIVATE, list, 0);
    if (encodings == MAP_FAILED)
        err(1, "%s", argv[1]);

    int writable = PROT_READ | PROT_WRITE, fixed = MAP_PRIVATE | MAP_FIXED;
    fill_with_breakpoints(map(CODE, PAGE, writable | PROT_EXEC, fixed), PAGE);
    map(MEMORY, 2 * PAGE, writable, fixed);
    map(READ_ONLY, PAGE, PROT_READ, fixed);
    map(NO_ACCESS, PAGE, PROT_NONE, fixed);
    catch_signals();

    /* An encoding can end its process, so a child runs them, and the next goes on after it. */
    volatile size_t *next = map(0, PAGE, writable, MAP_SHARED);
    while (*next < count) {
        int status;
        pid_t child = fork();
        if (!child) {
            for (; *next < count; ++*next)
                run_encoding(&encodings[*next], 0);
            _exit(0);
        }
        if (child < 0 || waitpid(child, &status, 0) < 0)
            err(1, "starting a child");
        if (WIFEXITED(status) && WEXITSTATUS(status) == 1)
            return 1;
        if (status)
            run_encoding(&encodings[(*next)++], WTERMSIG(status) ?: WEXITSTATUS(status));
    }
    return 0;
}
