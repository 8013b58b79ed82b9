/* The runner's part for 32-bit Arm. With THUMB as 1, the cases' code is Thumb's. */

struct registers {
    uint64_t d[32];
    /* The last is not used. */
    uint32_t r[16];
    /* `state` is the instruction set and the IT state at a signal. */
    uint32_t apsr, fpscr, state, padding;
};

/* An undefined instruction in A32. In Thumb, it is one and a branch to the next. */
#define BREAKPOINT 0xe7ffdefe
#define STATE_BITS 0x0600fe20

void save(void), save_from_thumb(void);
/* The running case's, and the runner's SP. */
struct {
    struct registers *registers;
    void *sp;
} kept;

#define TEXT(macro) TEXT_OF(macro)
#define TEXT_OF(text) #text

/* No register is free when a case ends, so the writable thread register holds r0 for a moment. */
__asm__(".text\n .syntax unified\n .arm\n .fpu neon\n"
        ".global run, save, save_from_thumb\n"
        ".type run, %function\n"
        "run:\n"
        "  push {r4-r12, lr}\n vpush {d8-d15}\n"
        "  ldr r1, =kept\n str r0, [r1]\n str sp, [r1, #4]\n"
        "  mov r1, #0\n mcr p15, 0, r1, c13, c0, 2\n clrex\n"
        "  vldm r0!, {d0-d15}\n vldm r0!, {d16-d31}\n"
        "  ldr r1, [r0, #64]\n msr apsr_nzcvqg, r1\n"
        "  ldr r1, [r0, #68]\n vmsr fpscr, r1\n"
        "  ldr sp, [r0, #52]\n ldr lr, [r0, #56]\n ldm r0, {r0-r12}\n"
        "  ldr pc, =" TEXT(CODE + THUMB) "\n"
        ".thumb\n"
        "save_from_thumb:\n"
        "  bx pc\n nop\n"
        ".arm\n"
        "save:\n"
        "  mcr p15, 0, r0, c13, c0, 2\n ldr r0, =kept\n ldr r0, [r0]\n"
        "  vstm r0!, {d0-d15}\n vstm r0!, {d16-d31}\n"
        "  stmib r0, {r1-r12}\n str sp, [r0, #52]\n str lr, [r0, #56]\n"
        "  mrc p15, 0, r1, c13, c0, 2\n str r1, [r0]\n"
        "  mrs r1, apsr\n str r1, [r0, #64]\n"
        "  vmrs r1, fpscr\n str r1, [r0, #68]\n"
        "  mov r1, #0\n vmsr fpscr, r1\n"
        "  ldr r1, =kept\n ldr sp, [r1, #4]\n"
        "  vpop {d8-d15}\n pop {r4-r12, pc}\n"
        ".ltorg\n");

static void write_exit(uint8_t *at)
{
    /* A direct branch: b, or b.w, which reaches 4 MiB forward with its two J bits set. */
    uint32_t far = ((uint8_t *)save - at - 8) / 4;
    uint32_t near = (((uintptr_t)save_from_thumb & ~1) - (uintptr_t)at - 4) / 2;
    uint32_t branch = THUMB ? 0xb800f000 | near >> 11 | (near & 0x7ff) << 16 : 0xea000000 | far;
    memcpy(at, &branch, sizeof branch);
}

static uintptr_t divert(ucontext_t *context)
{
    mcontext_t *machine = &context->uc_mcontext;
    uintptr_t pc = machine->arm_pc;
    kept.registers->state = machine->arm_cpsr & STATE_BITS;
    machine->arm_cpsr &= ~STATE_BITS;
    machine->arm_pc = (uintptr_t)save;
    return pc;
}
