/* The ISAs. isa.h explains the fields. */
#include "library.h"

static uint32_t one_mode(const Translation *translation)
{
    return 0;
}

static uint64_t plain_pc(uint64_t pc)
{
    return pc;
}

static void no_work_around(void) {}

static const Isa isas[] = {
    {
        .name = "arm",
        .suffix = "_arm",
        .address_bits = 32,
        .start_words = 3,
        .longest_block = MAX_BLOCK_INSTRUCTIONS,
        .register_bits = 32,
        .pc = UC_ARM_REG_PC,
        .sp = UC_ARM_REG_SP,
        .sp_name = "r13",
        .result = UC_ARM_REG_R0,
        .argument_0 = UC_ARM_REG_R0,
        .argument_1 = UC_ARM_REG_R1,
        .argument_2 = UC_ARM_REG_R2,
        .argument_3 = UC_ARM_REG_R3,
        .link = LINKS_IN_REGISTER,
        .slots = NO_DELAY_SLOTS,
        .floats = FLOATS_AIDED,
        .mode_of = arm_mode,
        .branch_of = arm_branch,
        .resume_address = arm_resume_address,
        .work_around = no_work_around,
        .samples = (const Sample[]){
            /* ldrsh r0, [sp, #-4]; str r0, [sp]; bx r0 */
            {"f4005de1 00008de5 10ff2fe1 ", BRANCH_INDIRECT},
            /* The same in Thumb, but ending in cmp r0, r0; it eq; bxeq r0 */
            {"3df9040c 0090 8042 08bf 0047 ", BRANCH_INDIRECT | BRANCH_CONDITIONAL,
             .mode = MODE_THUMB, .entry = 1},
            {0},
        },
    },
    {
        .name = "aarch64",
        .suffix = "_aarch64",
        .address_bits = 64,
        .start_words = 3,
        .longest_block = MAX_BLOCK_INSTRUCTIONS,
        .register_bits = 64,
        .pc = UC_ARM64_REG_PC,
        .sp = UC_ARM64_REG_SP,
        .sp_name = "sp",
        .result = UC_ARM64_REG_X0,
        .argument_0 = UC_ARM64_REG_X0,
        .argument_1 = UC_ARM64_REG_X1,
        .argument_2 = UC_ARM64_REG_X2,
        .argument_3 = UC_ARM64_REG_X3,
        .link = LINKS_IN_REGISTER,
        .slots = NO_DELAY_SLOTS,
        .floats = FLOATS_AIDED,
        .mode_of = one_mode,
        .branch_of = aarch64_branch,
        .resume_address = plain_pc,
        .work_around = aarch64_work_around,
        /* ldursh w0, [sp, #-4]; str w0, [sp]; br x0 */
        .samples = (const Sample[]){{"e0c3df78 e00300b9 00001fd6 ", BRANCH_INDIRECT}, {0}},
    },
    {
        .name = "mipsel",
        .suffix = "_mipsel",
        .address_bits = 32,
        .start_words = 3,
        /* Unicorn's front end leaks temporaries, and overruns their table in a long block. */
        .longest_block = 128,
        .register_bits = 32,
        .pc = UC_MIPS_REG_PC,
        .sp = UC_MIPS_REG_SP,
        .sp_name = "sp",
        .result = UC_MIPS_REG_V0,
        .argument_0 = UC_MIPS_REG_A0,
        .argument_1 = UC_MIPS_REG_A1,
        .argument_2 = UC_MIPS_REG_A2,
        .argument_3 = UC_MIPS_REG_A3,
        .link = LINKS_IN_REGISTER,
        .slots = DELAY_SLOTS,
        /* The flags are cleared before each operation. */
        .floats = FLOATS_UNAIDED,
        .mode_of = one_mode,
        .branch_of = mips_branch,
        .resume_address = plain_pc,
        .work_around = mips_work_around,
        /* lh v0, -4(sp); jr v0; sw v0, 0(sp) */
        .samples = (const Sample[]){{"fcffa287 08004000 0000a2af ", BRANCH_INDIRECT}, {0}},
    },
    {
        .name = "i386",
        .suffix = "_x86_64",
        .address_bits = 64,
        .start_words = 2,
        .longest_block = MAX_BLOCK_INSTRUCTIONS,
        .register_bits = 32,
        .pc = UC_X86_REG_EIP,
        .sp = UC_X86_REG_ESP,
        .sp_name = "rsp",
        .result = UC_X86_REG_EAX,
        .argument_0 = ON_STACK,
        .argument_1 = ON_STACK,
        .argument_2 = ON_STACK,
        .argument_3 = ON_STACK,
        .link = LINKS_ON_STACK,
        .slots = NO_DELAY_SLOTS,
        .floats = FLOATS_UNAIDED,
        .mode_of = one_mode,
        .branch_of = x86_branch,
        .resume_address = plain_pc,
        .work_around = x86_work_around,
        /* movsx eax, word [esp - 4]; mov [esp], eax; jmp eax */
        .samples = (const Sample[]){{"0fbf4424fc 890424 ffe0 ", BRANCH_INDIRECT}, {0}},
    },
    {
        .name = "x86_64",
        .suffix = "_x86_64",
        .address_bits = 64,
        .start_words = 2,
        .longest_block = MAX_BLOCK_INSTRUCTIONS,
        .register_bits = 64,
        .pc = UC_X86_REG_RIP,
        .sp = UC_X86_REG_RSP,
        .sp_name = "rsp",
        .result = UC_X86_REG_RAX,
        .argument_0 = UC_X86_REG_RDI,
        .argument_1 = UC_X86_REG_RSI,
        .argument_2 = UC_X86_REG_RDX,
        .argument_3 = UC_X86_REG_RCX,
        .link = LINKS_ON_STACK,
        .slots = NO_DELAY_SLOTS,
        .floats = FLOATS_UNAIDED,
        .mode_of = one_mode,
        .branch_of = x86_branch,
        .resume_address = plain_pc,
        .work_around = x86_work_around,
        /* movsx eax, word [rsp - 4]; mov [rsp], eax; jmp rax */
        .samples = (const Sample[]){{"0fbf4424fc 890424 ffe0 ", BRANCH_INDIRECT}, {0}},
    },
};

const Isa *isa_named(const char *name)
{
    for (const Isa *isa = isas; isa < isas + LENGTH(isas); isa++)
        if (isa->name && !strcmp(isa->name, name))
            return isa;
    return NULL;
}

const char *isa_hole(const Isa *isa)
{
#define REQUIRE(Type, field)                                                                       \
    if (!isa->field)                                                                               \
        return #field;
    ISA_FIELDS(REQUIRE)
    return isa->samples->code ? NULL : "samples";
}
