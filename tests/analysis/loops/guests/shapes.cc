// Loops of many shapes, each in a function of its own. test_counts.py has their trip counts.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "blockwatt.h"

#define SHAPE extern "C" __attribute__((noipa))
#define THRICE(...) __VA_ARGS__ __VA_ARGS__ __VA_ARGS__

static volatile int sink, other;

SHAPE void leaf(int n) { sink = n; }

SHAPE void counted(int n)
{
    for (int i = 0; i < n; i++)
        sink = i;
}

SHAPE void triangle(int n)
{
    for (int i = 0; i < n; i++) { // outer
        other = i;
        for (int j = 0; j <= i; j++) // inner
            leaf(j);
    }
}

// With delay slots, the outer two begin at the same instruction.
SHAPE void box(unsigned depth, unsigned height, unsigned width)
{
    if (!depth || !height || !width)
        return;
    for (unsigned z = 0; z < depth; z++)
        for (unsigned y = 0; y < height; y++)
            for (unsigned x = 0; x < width; x++)
                sink = x;
}

SHAPE int largest(const volatile char *text, int n)
{
    int most = 0, place = 0;
    for (int i = 0; i < n; i++) {
        if (text[i] <= most)
            continue;
        most = other = text[i];
        place = i;
    }
    return place;
}

SHAPE int leaving(const volatile char *text, int n)
{
    for (int i = 0; i < n; i++) {
        other = i;
        if (text[i] == ' ')
            continue;
        if (text[i] == '.')
            break;
        if (text[i] == '!')
            return -1;
        sink = i;
    }
    return sink;
}

SHAPE void measuring(const char *volatile text)
{
    for (size_t i = 0; i < strlen(text); i++)
        sink = text[i];
}

SHAPE void switching(const unsigned char *code)
{
    for (;;)
        switch (*code++) {
        case 0: return;
        case 1: sink = 3; break;
        case 2: other = 5; break;
        case 3: leaf(1);
        case 4: sink = other; break;
        case 5: other = sink; break;
        case 6: sink = other + 9; break;
        default: __builtin_unreachable();
        }
}

SHAPE void threaded(const unsigned char *code)
{
    static void *const table[] = {&&stop, &&a, &&b, &&c, &&d, &&a, &&b};
    goto *table[*code++];
a:  sink = 3;     goto *table[*code++];
b:  other = 5;    goto *table[*code++];
c:  leaf(1);      goto *table[*code++];
d:  sink = other; goto *table[*code++];
stop:;
}

extern "C" __attribute__((noipa, cold)) void rare() { other = 1; }

SHAPE void with_cold_part(int n)
{
    for (int i = 0; i < n; i++) {
        if (i % 8 == 7)
            rare();
        sink = i;
    }
}

SHAPE void recursive(int depth, int width)
{
    for (int i = 0; i < width; i++) {
        if (depth)
            recursive(depth - 1, width);
        sink = i;
    }
}

SHAPE void two_ways_in(int n, int late)
{
    if (late)
        goto middle;
    do {
        other = n;
    middle:
        leaf(n);
    } while (--n);
}

SHAPE int is_odd(int n);
SHAPE int is_even(int n) { return n ? is_odd(n - 1) : 1; }
SHAPE int is_odd(int n) { return n ? is_even(n - 1) : 0; }

static jmp_buf back;
SHAPE void jump_back() { longjmp(back, 1); }

SHAPE void jumping(int n)
{
    for (volatile int i = 0; i < n; i = i + 1)
        if (!setjmp(back))
            jump_back();
}

SHAPE void fail(int yes)
{
    if (yes)
        throw yes;
}

SHAPE void catching(int n, int mask)
{
    for (int i = 0; i < n; i++)
        try {
            fail((i & mask) == 0);
        } catch (int) {
            sink = i;
        }
}

SHAPE void copying(char *to, const char *from, int n)
{
    for (int i = 0; i < n; i++) {
#if defined __x86_64__ || defined __i386__
        char *di = to;
        const char *si = from;
        size_t bytes = 9;
        asm volatile("rep movsb" : "+D"(di), "+S"(si), "+c"(bytes) : : "memory");
#else
        sink = to[i] = from[i];
#endif
    }
}

// Longer than a page and than a block, so it is cut wherever it lies.
SHAPE void lengthy(int n)
{
    for (int i = 0; i < n; i++) {
        THRICE(THRICE(THRICE(THRICE(if (other != -1) sink = i;))))
        THRICE(THRICE(THRICE(THRICE(THRICE(sink = other + i, other = i;)))))
    }
}

static char *guarded;
static void on_fault(int, siginfo_t *info, void *)
{
    mprotect(info->si_addr, 4096, PROT_WRITE);
}

SHAPE void faulting(int n)
{
    for (int i = 0; i < n; i++) {
        other = i;
        guarded[4096 * i] = 1;
    }
}

static volatile int ticks;
SHAPE void on_tick(int)
{
    ticks = ticks + 1;
}

SHAPE void interrupted(int n)
{
    for (int i = 0; i < n; i++)
        if (i & 1)
            sink = i;
        else
            leaf(i);
}

SHAPE void shared(int n)
{
    for (int i = 0; i < n; i++)
        sink = i;
}

SHAPE void met_halfway(int n, int m)
{
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < m; j++) {
            if (sink == 302)
                blockwatt_trace_on();
            leaf(100 * i + j + 1);
        }
        other = i;
    }
}

static void *in_thread(void *) { return shared(1000), nullptr; }

int main()
{
    static const unsigned char code[] = {1, 2, 3, 4, 5, 6, 1, 3, 1, 4, 2, 2, 1, 6, 3, 2, 0};
    static char buffer[32];
    THRICE(counted(100);)
    counted(1);
    triangle(10);
    box(3, 4, 5);
    largest("abacadab", 8);
    leaving("ab cd.ef", 8), leaving("a b!cd", 6), leaving("abc  ", 5);
    measuring("seventeen letters");
    switching(code), switching(code + 10);
    threaded(code), threaded(code + 10);
    with_cold_part(40);
    recursive(2, 3);
    two_ways_in(5, 0), two_ways_in(7, 1);
    is_even(10);
    jumping(6);
    catching(4, 1), catching(3, 0);
    copying(buffer, "0123456789", 7);
    lengthy(3);

    struct sigaction action = {};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, nullptr);
    guarded = (char *)mmap(nullptr, 5 * 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    faulting(5);

    signal(SIGALRM, on_tick);
    struct itimerval often = {{0, 47}, {0, 47}}, never = {};
    setitimer(ITIMER_REAL, &often, nullptr);
    interrupted(100000);
    setitimer(ITIMER_REAL, &never, nullptr);

    pthread_t thread;
    pthread_create(&thread, nullptr, in_thread, nullptr);
    shared(200);
    pthread_join(thread, nullptr);
    if (!fork()) {
        shared(30);
        _exit(0);
    }
    wait(nullptr);
    blockwatt_trace_off();
    shared(50000);
    sink = 0;
    met_halfway(10, 5);
    shared(4);
    return ticks < 5;
}
