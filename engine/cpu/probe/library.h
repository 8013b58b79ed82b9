/* The parts of libunicorn 2.1.4 that the probes call, its exported QEMU internals among them.
 *
 * An address that QEMU types as target_ulong is declared here as 64 bits wide. That suits
 * 32-bit guests too, since such arguments travel in registers.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <unicorn/unicorn.h>

#define PAGE_BITS 12
#define PAGE_BYTES (1u << PAGE_BITS)
#define PAGE_OFFSET(address) ((address) & (PAGE_BYTES - 1))
#define PAGE_START(address) ((address) & ~(uint64_t)(PAGE_BYTES - 1))
#define unlikely(condition) __builtin_expect(!!(condition), 0)

typedef enum { TARGET_ARM, TARGET_AARCH64, TARGET_MIPSEL, TARGET_I386, TARGET_X86_64 } Target;

typedef struct {
    uc_engine *uc;
    /* QEMU's CPUState. Null until the first TLB fill, before which there is nothing to flush. */
    void *cpu;
    Target target;

    __typeof__(uc_emu_start) *emu_start;
    __typeof__(uc_emu_stop) *emu_stop;
    __typeof__(uc_hook_add) *hook_add;
    __typeof__(uc_reg_read) *reg_read;
    __typeof__(uc_reg_write) *reg_write;
    __typeof__(uc_mem_map_ptr) *mem_map_ptr;
    __typeof__(uc_context_alloc) *context_alloc;
    __typeof__(uc_context_size) *context_size;
    __typeof__(uc_context_save) *context_save;
    __typeof__(uc_context_restore) *context_restore;

    void (*tlb_set_page)(void *cpu, uint64_t page, uint64_t physical, int protection, int mmu_index,
                         uint64_t size);
    void (*tlb_set_dirty)(void *cpu, uint64_t page);
    void (*tlb_flush)(void *cpu);
    void (*tlb_flush_page)(void *cpu, uint64_t page);
    void (*invalidate_code)(uc_engine *uc, uint64_t physical_start, uint64_t physical_end);
    void (*leave_code)(void *cpu, uintptr_t host_pc);
} Library;

extern Library lib;

/* Whether QEMU's target_ulong has 32 bits. i386 shares the target of x86-64. */
static inline bool narrow_addresses(void)
{
    return lib.target == TARGET_ARM || lib.target == TARGET_MIPSEL;
}

/* Where QEMU keeps a register. It is up to date between blocks, and faster than `reg_read`. */
typedef struct {
    const uint8_t *address;
    uint64_t mask;
} GuestRegister;

GuestRegister library_find_register(int id);

static inline uint64_t guest_register(GuestRegister where)
{
    uint64_t value;
    __builtin_memcpy(&value, where.address, sizeof value);
    return value & where.mask;
}

/* Each returns null, or the name of what the library lacks. */
const char *library_open(const char *path, uc_engine *uc, Target target);
const char *library_missing(void);

/* The target's copy of a QEMU function. */
void *library_find(const char *name);

/* Sends the library's own calls of a QEMU function to `replacement`. Returns the original. */
void *library_redirect(const char *name, void *replacement);
