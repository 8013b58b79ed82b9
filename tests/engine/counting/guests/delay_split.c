/* Delay slots that are blocks of their own: on the next page, or past 512 instructions. */
#include "bare.h"

static u32 zeros[200][PAGE / 4];

#define AT_PAGE_END(branch, slot) \
    "b 1f; nop; .balign 4096; .skip 4092; 1:" branch ";" slot "; rotr %0, %0, 3; 2:"
#define AFTER(count) \
    "b 1f; nop; 1: .rept " #count "; addiu %0, %0, 1; .endr; beqz %2, 2f; rotr %0, %0, 1;" \
    "addiu %0, %0, 9; 2:"

OWN static u32 split(u32 *pages, u32 sum, u32 odd)
{
    __asm__ volatile(".set push; .set noreorder\n"
                     AT_PAGE_END("beqz %2, 2f", "addiu %0, %0, 5")
                     AT_PAGE_END("bnez %2, 2f", "lw $8, 0(%1)")
                     AT_PAGE_END("b 2f", "sw %0, 4096(%1)")
                     AT_PAGE_END("beqzl %2, 2f", "addiu %0, %0, 7")
                     AFTER(510) AFTER(511) AFTER(512)
                     "addu %0, %0, $8; .set pop"
                     : "+&r"(sum) : "r"(pages), "r"(odd) : "$8", "memory");
    return sum;
}

static u32 run(void)
{
    u32 sum = 0;
    for (u32 i = 0; i < 100; i++)
        sum = split(zeros[2 * i], sum, i & 1);
    return sum;
}
