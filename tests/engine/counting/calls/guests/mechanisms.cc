/* Every way into and out of a function. After each, main calls `settled`, which shows whether the
 * shadow stack is back at main.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <pthread.h>
#include <unistd.h>

#define FUNCTION extern "C" __attribute__((noipa))
#ifdef __arm__
#define OTHER_MODE __attribute__((target("arm")))
#else
#define OTHER_MODE
#endif

static volatile int sink;
static const char *volatile text = "12";

FUNCTION void leaf() { sink = sink + 1; }
FUNCTION void settled() { sink = sink + 1; }

FUNCTION void tail_c() { leaf(); }
FUNCTION OTHER_MODE void tail_b() { tail_c(); }
FUNCTION void tail_a() { tail_b(); }
static void (*volatile pointer)() = tail_c;
FUNCTION void tail_indirect() { pointer(); }
FUNCTION int tail_library() { return getppid(); }

FUNCTION int fib(int n)
{
    if (n < 2)
        return n;
    int sum = fib(n - 1) + fib(n - 2);
    sink = sum;
    return sum;
}

FUNCTION int odd(int n);
FUNCTION int even(int n) { return n ? odd(n - 1) : (leaf(), 1); }
FUNCTION int odd(int n) { return n ? even(n - 1) : 0; }

/* In A32 these become `blne` and `bxeq lr`. */
FUNCTION OTHER_MODE void conditional(int n)
{
    for (int i = 0; i < n; i++)
        if (i & 1)
            leaf();
    sink = 0;
}
FUNCTION OTHER_MODE void early_return(int n)
{
    if (!n)
        return;
    for (int i = 0; i < n; i++)
        sink = sink * 3 + 1;
}

FUNCTION void dispatch(int n)
{
    switch (n) {
    case 0: sink = 7; break;
    case 1: sink = sink + 5; break;
    case 2: sink = sink * 3; break;
    case 3: sink = sink ^ 9; break;
    case 4: sink = sink - 2; break;
    case 5: sink = sink << 1; break;
    case 6: sink = sink | 64; break;
    }
}

FUNCTION int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }

static jmp_buf landing;
FUNCTION void dive(int n)
{
    if (!n)
        longjmp(landing, 1);
    dive(n - 1);
    sink = 0;
}

struct Guard {
    __attribute__((always_inline)) ~Guard() { leaf(); }
};
FUNCTION void thrower() { throw 1; }
FUNCTION void guarded()
{
    Guard guard;
    thrower();
}

static sigjmp_buf escape;
static char *page;
FUNCTION void on_usr1(int) { leaf(); sink = 0; }
FUNCTION void on_usr2(int) { siglongjmp(escape, 1); }
FUNCTION void on_segv(int) { mprotect(page, 4096, PROT_READ | PROT_WRITE); }
FUNCTION void raiser(int number) { raise(number); sink = 0; }
FUNCTION void toucher() { *(volatile char *)page = 1; leaf(); sink = 0; }

FUNCTION void in_child() { leaf(); sink = 0; }
FUNCTION void forker()
{
    if (!fork()) {
        in_child();
        _exit(0);
    }
    wait(NULL);
}
FUNCTION void *in_thread(void *) { leaf(); return NULL; }

static void handle(int number, void (*handler)(int), int flags)
{
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = flags;
    sigaction(number, &action, NULL);
}

#define TIMES(n) for (volatile int i = 0; i < (n); i = i + 1, settled())

int main()
{
    /* Above the frames that it interrupts, where SP alone would mislead. */
    char high_stack[65536];
    stack_t alternate = {};
    alternate.ss_sp = high_stack;
    alternate.ss_size = sizeof high_stack;
    sigaltstack(&alternate, NULL);
    handle(SIGUSR1, on_usr1, 0);
    handle(SIGUSR2, on_usr2, SA_ONSTACK);
    handle(SIGSEGV, on_segv, 0);
    page = (char *)mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    TIMES(3) tail_a();
    TIMES(4) tail_indirect();
    TIMES(5) tail_library();
    TIMES(6) sink = getpid();
    TIMES(1) fib(15);
    TIMES(2) even(1000);
    TIMES(3) conditional(10);
    TIMES(4) early_return(i & 1);
    TIMES(8) dispatch(i);
    TIMES(2) {
        int pair[] = {2, 1};
        qsort(pair, 2, sizeof *pair, compare);
    }
    TIMES(3) if (!setjmp(landing)) dive(4);
    TIMES(3) try { guarded(); } catch (int) {}
    TIMES(4) raiser(SIGUSR1);
    TIMES(2) if (!sigsetjmp(escape, 1)) raiser(SIGUSR2);
    TIMES(3) {
        toucher();
        mprotect(page, 4096, PROT_NONE);
    }
    TIMES(2) forker();
    TIMES(2) {
        pthread_t thread;
        pthread_create(&thread, NULL, in_thread, NULL);
        pthread_join(thread, NULL);
    }
}
