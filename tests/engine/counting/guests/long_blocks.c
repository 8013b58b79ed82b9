/* Straight code that is cut into blocks at page boundaries and after 512 instructions. */
#include "bare.h"

#if defined __thumb__
#define STEP "adds %0, #3; eor.w %0, %0, %0, ror #7;"
#define REGISTER "+l"
#elif defined __arm__
#define STEP "adds %0, %0, #3; eormi %0, %0, %0, ror #7;"
#define REGISTER "+r"
#elif defined __aarch64__
#define STEP "add %w0, %w0, #3; eor %w0, %w0, %w0, ror #7;"
#define REGISTER "+r"
#elif defined __mips__
#define STEP "addiu %0, %0, 3; rotr %0, %0, 7;"
#define REGISTER "+r"
#else
#define STEP "add $0x1234567, %0; ror $7, %0;"
#define REGISTER "+d"
#endif

OWN static u32 straight(u32 value)
{
    __asm__ volatile(".rept 2500;" STEP ".endr" : REGISTER(value) : : "cc");
    return value;
}

static u32 run(void)
{
    u32 value = 1;
    for (int i = 0; i < 10; i++)
        value = straight(value);
    return value;
}
