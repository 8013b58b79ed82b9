/* Blocks that begin inside an IT block, where Unicorn ignores a request to stop. */
#include "bare.h"

#define CHOICE "tst %0, #1; itete eq; addeq.w %0, #3; rorne.w %0, #3; eoreq %0, #0x55; addne %0, #8;"
/* A page ends `bytes` into the choice: between its instructions, and within them. */
#define AT_PAGE_END(bytes) "b 1f; .balign 4096; .skip 4096 - " #bytes "; 1:" CHOICE

OWN static u32 at_page_ends(u32 value)
{
    __asm__ volatile(AT_PAGE_END(6) AT_PAGE_END(8) AT_PAGE_END(10) AT_PAGE_END(12)
                     AT_PAGE_END(14) AT_PAGE_END(16) AT_PAGE_END(18) : "+r"(value) : : "cc");
    return value;
}

/* Seven instructions a round, so the limit of 512 falls at changing places. */
OWN static u32 at_the_length_limit(u32 value)
{
    __asm__ volatile(".rept 700;" CHOICE "ror %0, #1; .endr" : "+r"(value) : : "cc");
    return value;
}

/* getpid, whose result is not used. */
__attribute__((naked)) static u32 after_a_system_call(u32 value)
{
    __asm__("push {r7, lr}; mov r1, r0; movs r7, #20; tst r1, #1\n"
            "itte eq; svceq #0; addeq r1, #3; addne r1, #6\n"
            "mov r0, r1; pop {r7, pc}");
}

static u32 run(void)
{
    u32 value = 1;
    for (u32 i = 0; i < 200; i++)
        value = after_a_system_call(at_page_ends(value + i));
    for (u32 i = 0; i < 8; i++)
        value = at_the_length_limit(value + i);
    return value;
}
