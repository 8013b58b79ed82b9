/* A guest without libc: prints what its run() returns, in hexadecimal, and exits. */
typedef unsigned int u32;
typedef unsigned long long u64;
#define OWN __attribute__((noipa))
#define PAGE 4096

static u32 run(void);

#if defined __arm__
enum { WRITE = 4, EXIT = 248 };
__attribute__((naked)) static void call(long a, long b, long c, long number)
{
    __asm__("push {r7, lr}; mov r7, r3; svc #0; pop {r7, pc}");
}
#elif defined __aarch64__
enum { WRITE = 64, EXIT = 94 };
void call(long a, long b, long c, long number);
__asm__(".text; call: mov x8, x3; svc #0; ret");
#elif defined __mips__
enum { WRITE = 4004, EXIT = 4246 };
void call(long a, long b, long c, long number);
__asm__(".text; call: move $2, $7; syscall; jr $31");
#define _start __start
#elif defined __x86_64__
enum { WRITE = 1, EXIT = 231 };
void call(long a, long b, long c, long number);
__asm__(".text; call: mov %rcx, %rax; syscall; ret");
#else
enum { WRITE = 4, EXIT = 252 };
static void call(long a, long b, long c, long number)
{
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c) : "memory");
}
#endif

#if defined __x86_64__ || defined __i386__
__attribute__((force_align_arg_pointer))
#endif
void _start(void)
{
    static char text[9];
    u32 result = run();
    for (int i = 0; i < 8; i++)
        text[i] = "0123456789abcdef"[result >> (28 - 4 * i) & 15];
    text[8] = '\n';
    call(1, (long)text, sizeof text, WRITE);
    call(0, 0, 0, EXIT);
}
