/* A TLB fill in a delay slot must not leave its branch pending. */
#include "bare.h"

static u32 zeros[300][PAGE / 4];

OWN static u32 touch(u32 *pages, u32 sum, u32 odd)
{
    __asm__ volatile(".set push; .set noreorder\n"
                     "   beqz %2, 1f; lw $8, 0(%1)\n"
                     "   addiu %0, %0, 3\n"
                     "1: addu %0, %0, $8; bnez %2, 2f; sw %0, 4096(%1)\n"
                     "   rotr %0, %0, 5\n"
                     "2: la $9, 3f; jr $9; sw %0, 0(%1)\n"
                     "   addiu %0, %0, 100\n"
                     "3: bal 4f; lw $8, 8192(%1)\n"
                     "4: addu %0, %0, $8; b 5f; addiu %0, %0, 7\n"
                     "5: .set pop"
                     : "+&r"(sum) : "r"(pages), "r"(odd) : "$8", "$9", "$31", "memory");
    return sum;
}

static u32 run(void)
{
    u32 sum = 0;
    for (u32 pass = 0; pass < 2; pass++)
        for (u32 i = 0; i < 100; i++)
            sum = touch(zeros[3 * i], sum, (i + pass) & 1);
    return sum;
}
