/* An x86 processor, as Unicorn keeps it. */
#pragma once
#include "../../unicorn/library.h"

/* As instructions number them. */
enum { X86_AX, X86_CX, X86_DX, X86_BX, X86_SP, X86_BP, X86_SI, X86_DI };
enum { X86_ES, X86_CS, X86_SS, X86_DS, X86_FS, X86_GS };
enum {
    X86_CF = 1 << 0,
    X86_PF = 1 << 2,
    X86_AF = 1 << 4,
    X86_ZF = 1 << 6,
    X86_SF = 1 << 7,
    X86_TF = 1 << 8,
    X86_DF = 1 << 10,
    X86_OF = 1 << 11,
    X86_AC = 1 << 18,
};
/* Bits of `modes[0]`, which a block's flags have too, beside TF, RF and AC. */
enum {
    X86_IN_USER_MODE = 3,
    X86_CODE_32 = 1 << 4,
    X86_STACK_32 = 1 << 5,
    X86_HAS_BASES = 1 << 6,
    X86_CODE_64 = 1 << 15,
};
/* QEMU's MMU_USER_IDX. */
enum { X86_USER_MMU = 1 };
/* The vectors of exceptions. */
enum {
    X86_DEBUG = 1,
    X86_INVALID_OPCODE = 6,
    X86_STACK_FAULT = 12,
    X86_PROTECTION_FAULT = 13,
    X86_X87_ERROR = 16,
    X86_ALIGNMENT_CHECK = 17,
    X86_SIMD_ERROR = 19,
};

typedef struct {
    uint32_t selector;
    uint64_t base;
    /* The attributes are the descriptor's upper word. */
    uint32_t limit, attributes;
} X86Segment;

/* An MMX register is the significand. */
typedef struct __attribute__((aligned(16))) {
    uint64_t significand;
    uint16_t sign_exponent;
} X87Register;

/* QEMU leaves room for 512 bits. */
typedef union {
    uint8_t bytes[64];
    uint16_t words[32];
    uint32_t doublewords[16];
    uint64_t quadwords[8];
} XmmRegister;

/* QEMU's float_status. */
typedef struct {
    uint8_t tininess, rounding, raised, precision, flushes_results, flushes_inputs, others[2];
} X86FloatStatus;

/* The start of QEMU's CPUX86State, which its helpers get as `env`. */
typedef struct {
    uint64_t registers[16];
    /* An offset into CS. Within a block it is stale. */
    uint64_t ip;
    /* Without the arithmetic flags and DF, while code runs. */
    uint64_t flags;
    /* The arithmetic flags are kept as the last operation and its operands. */
    uint64_t flags_result, flags_source, flags_second_source;
    uint32_t flags_operation;
    /* -1 if DF is set, or else 1. */
    int32_t direction;
    uint32_t modes[2];
    X86Segment segments[6], ldt, task, gdt, idt;
    uint32_t unused[45];

    /* TOP, which `x87_status` lacks. */
    uint32_t x87_top;
    uint16_t x87_status, x87_control;
    /* These two are by physical register: st(i) is at (x87_top + i) % 8. */
    uint8_t x87_empty[8];
    X87Register x87[8];
    /* Of the last x87 instruction. QEMU keeps only some of them up to date. */
    uint16_t x87_opcode, x87_code_selector, x87_data_selector;
    uint64_t x87_ip, x87_data_address;
    X86FloatStatus x87_softfloat;
    /* Where helpers get an x87 instruction's second operand. */
    struct {
        uint64_t significand;
        uint16_t sign_exponent;
    } x87_operand;

    X86FloatStatus amd_softfloat, sse_softfloat;
    uint32_t mxcsr;
    XmmRegister xmm[32];
    /* Where helpers get an operand from memory. */
    XmmRegister xmm_operand;
    uint64_t mmx_operand;
} X86State;

/* Refuses the library unless it has this layout. */
void x86_state_check(const X86State *state);

/* These are for functions that generated code calls, which pass their HOST_PC. */
_Noreturn void x86_raise(int vector, unsigned error_code, uintptr_t host_pc);
/* Faults unless all of the bytes can be read, or written. They lie in two pages at most. */
void x86_probe(X86State *state, uint64_t address, unsigned size, bool writes, uintptr_t host_pc);
/* All of the bytes, or none. The caches do not see them. */
void x86_read(X86State *state, uint64_t address, void *bytes, unsigned size, uintptr_t host_pc);
void x86_write(X86State *state, uint64_t address, const void *bytes, unsigned size,
               uintptr_t host_pc);

static inline bool x86_is_64_bit(void)
{
    return lib.isa->register_bits == 64;
}
