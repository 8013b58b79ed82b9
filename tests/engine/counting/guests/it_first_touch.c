/* A TLB fill inside an IT block must not make a later instruction conditional. */
#include "bare.h"

static u32 zeros[200][PAGE / 4];
static u32 from_file[20][PAGE / 4] = {{1}, {2}, {3}};

OWN static u32 touch(u32 *page, u32 sum, u32 turn)
{
    __asm__ volatile("tst %2, #1\n"
                     "ittee eq; ldreq r3, [%1]; addeq %0, r3; strne %0, [%1]; addne %0, #5\n"
                     "add %0, #7; ror %0, #3; add %0, #11; eor %0, %2\n"
                     "tst %2, #2\n"
                     "itet ne; addne %0, #1; subeq %0, #2; strne %0, [%1, #4]\n"
                     "b 1f; 1: add %0, #13; ror %0, #5; add %0, #17; ror %0, #1"
                     : "+&r"(sum) : "r"(page), "r"(turn) : "r3", "cc", "memory");
    return sum;
}

static u32 run(void)
{
    u32 sum = 0;
    for (u32 pass = 0; pass < 2; pass++) {
        for (u32 i = 0; i < 200; i++)
            sum = touch(zeros[i], sum, i + pass);
        for (u32 i = 0; i < 20; i++)
            sum = touch(from_file[i], sum, i + pass);
    }
    return sum;
}
