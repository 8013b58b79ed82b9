/* Ways to switch stacks, and things that look like them. Each `in_` function is called from one
 * place, so its path shows whether the right stack was found.
 */
#include <alloca.h>
#include <coroutine>
#include <initializer_list>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION extern "C" __attribute__((noipa))
/* Keeps a call from being a tail call. */
#define STAY asm volatile("" ::: "memory")
#define MARK(name) FUNCTION void in_##name() { STAY; }

MARK(main) MARK(producer) MARK(consumer) MARK(left) MARK(right) MARK(jumper) MARK(called)
MARK(copied_a) MARK(copied_b) MARK(moved) MARK(child) MARK(travel) MARK(preempted) MARK(carved)
MARK(large) MARK(stackless) MARK(caught)

/* `fibre_swap(&from, to)` keeps the registers on the stack. `call_on(top, function)` calls. */
extern "C" void fibre_swap(void **from, void *to), call_on(void *top, void (*function)());
#define ROUTINE(name) ".text; .balign 4; .globl " #name "; .type " #name ", %function; " #name ":"
#define END(name) "; .size " #name ", . - " #name ";"
#if defined __x86_64__
enum { SAVED = 6, LINK = 6 };
#define SWAP "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15; mov %rsp, (%rdi);" \
    "mov %rsi, %rsp; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; pop %rax; jmp *%rax"
#define CALL "push %rbx; mov %rsp, %rbx; mov %rdi, %rsp; call *%rsi; mov %rbx, %rsp; pop %rbx; ret"
#elif defined __i386__
enum { SAVED = 4, LINK = 4 };
#define SWAP "push %ebx; push %ebp; push %esi; push %edi; mov 20(%esp), %eax; mov %esp, (%eax);" \
    "mov 24(%esp), %esp; pop %edi; pop %esi; pop %ebp; pop %ebx; ret"
#define CALL "push %esi; mov %esp, %esi; mov 8(%esi), %esp; call *12(%esi); mov %esi, %esp; pop %esi; ret"
#elif defined __aarch64__
enum { SAVED = 11, LINK = 11 };
#define PAIRS(op) op " x19, x20, [sp];" op " x21, x22, [sp, 16];" op " x23, x24, [sp, 32];" \
    op " x25, x26, [sp, 48];" op " x27, x28, [sp, 64];" op " x29, x30, [sp, 80];"
#define SWAP "sub sp, sp, 96;" PAIRS("stp") "mov x2, sp; str x2, [x0]; mov sp, x1;" PAIRS("ldp") \
    "add sp, sp, 96; ret"
#define CALL "stp x19, x30, [sp, -16]!; mov x19, sp; mov sp, x0; blr x1; mov sp, x19;" \
    "ldp x19, x30, [sp], 16; ret"
#elif defined __arm__
enum { SAVED = 9, LINK = 9 };
#define SWAP "push {r4-r12, lr}; mov r2, sp; str r2, [r0]; mov sp, r1; pop {r4-r12, pc}"
#define CALL "push {r4, lr}; mov r4, sp; mov sp, r0; blx r1; mov sp, r4; pop {r4, pc}"
#else
enum { SAVED = 11, LINK = 10 };
#define EACH(op) op " $16, 0($sp);" op " $17, 4($sp);" op " $18, 8($sp);" op " $19, 12($sp);" \
    op " $20, 16($sp);" op " $21, 20($sp);" op " $22, 24($sp);" op " $23, 28($sp);" \
    op " $28, 32($sp);" op " $30, 36($sp);" op " $31, 40($sp);"
#define SWAP "addiu $sp, -48;" EACH("sw") "sw $sp, ($4); move $sp, $5;" EACH("lw") \
    "addiu $sp, 48; move $25, $31; jr $25"
#define CALL "addiu $sp, -8; sw $16, ($sp); sw $31, 4($sp); move $16, $sp; addiu $sp, $4, -16;" \
    "move $25, $5; jalr $25; move $sp, $16; lw $16, ($sp); lw $31, 4($sp); addiu $sp, 8; jr $31"
#endif
asm(ROUTINE(fibre_swap) SWAP END(fibre_swap) ROUTINE(call_on) CALL END(call_on));

enum { BYTES = 16384 };

/* What `fibre_swap` takes to start the function. */
static void *fibre(char *top, void (*function)())
{
    void **sp = (void **)(top - 128);
    sp[LINK] = (void *)function;
    return sp;
}

static ucontext_t home, away;

static void prepare(ucontext_t *context, char *stack, void (*function)())
{
    getcontext(context);
    context->uc_stack = {};
    context->uc_stack.ss_sp = stack;
    context->uc_stack.ss_size = BYTES;
    context->uc_link = &home;
    makecontext(context, function, 0);
}

FUNCTION void thrower() { throw 1; }
FUNCTION void producer()
{
    for (int i = 0; i < 5; i++) {
        in_producer();
        swapcontext(&away, &home);
    }
    try { thrower(); } catch (int) { in_caught(); }
    STAY;
}

/* The coroutine's stack lies within this one, and is used twice. */
FUNCTION void consumer()
{
    alignas(16) char stack[BYTES];
    for (int round = 0; round < 2; round++) {
        prepare(&away, stack, producer);
        for (int i = 0; i < 6; i++) {
            swapcontext(&home, &away);
            in_consumer();
        }
    }
}

/* Many fibres side by side, which pass on to one another from one place. */
enum { FIBRES = 2000, SMALL = 1024 };
static void *ring[FIBRES + 1];
static int turn;
FUNCTION void pass_on()
{
    int from = turn;
    turn = (turn + 1) % (FIBRES + 1);
    fibre_swap(&ring[from], ring[turn]);
    STAY;
}
FUNCTION void left() { for (;;) pass_on(), in_left(); }
FUNCTION void right() { for (;;) pass_on(), in_right(); }
FUNCTION void crowd()
{
    alignas(16) static char stacks[FIBRES][SMALL];
    for (int round = 0; round < 2; round++) {
        /* The second round finds each stack in the other function's use. */
        for (int i = 0; i < FIBRES; i++)
            ring[i + 1] = fibre(stacks[i] + SMALL, (i + round) % 2 ? left : right);
        for (int i = 0; i < 3; i++)
            pass_on();
    }
}

/* A coroutine that begins with a call on its stack, and goes on by longjmp. */
alignas(16) static char spare[4 * BYTES];
static jmp_buf outside, inside;
FUNCTION void jump_to(jmp_buf place) { longjmp(place, 1); }
FUNCTION void jumper()
{
    for (;;) {
        if (!setjmp(inside))
            jump_to(outside);
        in_jumper();
    }
}
FUNCTION void called() { in_called(); STAY; }
FUNCTION void jumps()
{
    call_on(spare + BYTES, called);
    if (!setjmp(outside))
        call_on(spare + BYTES, jumper);
    for (volatile int i = 0; i < 4; i = i + 1)
        if (!setjmp(outside))
            jump_to(inside);
}

/* And one whose stack is cut from its creator's. */
FUNCTION void carved()
{
    for (;;) {
        if (!setjmp(inside))
            jump_to(outside);
        in_carved();
    }
}
FUNCTION void carve(int bytes) { asm volatile("" : : "r"(alloca(bytes))); carved(); STAY; }
FUNCTION void carves()
{
    if (!setjmp(outside))
        carve(BYTES);
    for (volatile int i = 0; i < 4; i = i + 1)
        if (!setjmp(outside))
            jump_to(inside);
}

/* Two coroutines take turns on one stack, and are copied in and out. */
static void *main_sp, *shared_sp;
FUNCTION void give_way() { fibre_swap(&shared_sp, main_sp); STAY; }
FUNCTION void copied_a() { for (;;) give_way(), in_copied_a(); }
FUNCTION void copied_b() { for (;;) give_way(), in_copied_b(); }
FUNCTION void copies()
{
    static char saved[2][SMALL];
    void *sps[2];
    for (int i = 0; i < 10; i++) {
        int which = i * i / 3 % 2;
        memcpy(spare, saved[which], SMALL);
        bool is_new = i == 0 || i == 2;
        fibre_swap(&main_sp, is_new ? fibre(spare + SMALL, which ? copied_b : copied_a) : sps[which]);
        sps[which] = shared_sp;
        memcpy(saved[which], spare, SMALL);
    }
}

/* A stack that is moved while it waits, with the pointers into it. */
FUNCTION void moved() { for (;;) give_way(), in_moved(); }
FUNCTION void moves()
{
    char *top = spare + 2 * SMALL;
    fibre_swap(&main_sp, fibre(top, moved));
    for (int i = 0; i < 3; i++, top += BYTES) {
        for (char **word = (char **)shared_sp; word < (char **)top; word++)
            word[BYTES / sizeof word] = *word + BYTES * ((size_t)(top - *word) < SMALL);
        fibre_swap(&main_sp, (char *)shared_sp + BYTES);
    }
}

/* One that goes on in another thread, and in another process. */
FUNCTION void journey()
{
    for (int i = 0; i < 2; i++)
        give_way(), in_travel();
    free(malloc(1));
}
FUNCTION void traveller() { journey(); for (;;) give_way(); }
FUNCTION void *host(void *) { fibre_swap(&main_sp, shared_sp); STAY; return NULL; }
FUNCTION void travels()
{
    fibre_swap(&main_sp, fibre(spare + 4 * BYTES, traveller));
    if (!fork()) {
        host(NULL);
        in_child();
        _exit(0);
    }
    wait(NULL);
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, host, NULL);
        pthread_join(thread, NULL);
    }
}

/* A signal handler that switches, and returns only later. */
FUNCTION void on_tick(int) { swapcontext(&away, &home); STAY; }
FUNCTION void preempted() { for (int i = 0; i < 3; i++) raise(SIGUSR1), in_preempted(); STAY; }
FUNCTION void preempts()
{
    signal(SIGUSR1, on_tick);
    prepare(&away, spare + 2 * BYTES, preempted);
    for (int i = 0; i < 4; i++)
        swapcontext(&home, &away);
}

/* No switches: a large frame, arrays that come and go, a jump table, and a longjmp past them. */
FUNCTION void large(int bytes)
{
    volatile char fixed[100000];
    static void *const labels[] = {&&even, &&odd};
    for (volatile int i = 0; i < 4; i = i + 1) {
        {
            volatile char varying[bytes];
            varying[0] = fixed[0] = 0;
        }
        goto *labels[i & 1];
    odd:
        fixed[1] = 0;
    even:
        in_large();
    }
    if (!setjmp(outside)) {
        asm volatile("" : : "r"(alloca(bytes)));
        jump_to(outside);
    }
    in_large();
    STAY;
}

struct Task : std::coroutine_handle<> {
    struct promise_type {
        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void unhandled_exception() {}
    };
};
static Task task() { for (;;) { in_stackless(); co_await std::suspend_always{}; } }
FUNCTION void stackless()
{
    Task running = task();
    for (int i = 0; i < 3; i++)
        running.resume();
    STAY;
}

int main()
{
    for (auto part : {consumer, crowd, jumps, carves, copies, moves, travels, preempts, stackless}) {
        part();
        in_main();
    }
    large(50000);
    in_main();
}
