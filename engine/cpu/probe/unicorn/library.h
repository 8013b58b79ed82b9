/* The parts of libunicorn that the probes call, its exported QEMU internals among them.
 *
 * An address that QEMU types as target_ulong is declared here as 64 bits wide. That suits
 * 32-bit guests too, since such arguments travel in registers.
 */
#pragma once
#include <unicorn/unicorn.h>

#include "isa.h"

#define UNICORN_VERSION "2.1.4"

/* Those of unicorn.h, without their `uc_`. */
#define PUBLIC_FUNCTIONS(EACH)                                                                     \
    EACH(ctl) EACH(emu_start) EACH(emu_stop) EACH(hook_add) EACH(mem_map_ptr)                      \
    EACH(reg_read) EACH(reg_write)                                                                 \
    EACH(context_alloc) EACH(context_size) EACH(context_save) EACH(context_restore)

typedef struct {
    uc_engine *uc;
    /* QEMU's CPUState. Null until the first TLB fill, before which there is nothing to flush. */
    void *cpu;
    const Isa *isa;
    /* The first reason why the probes cannot use this library, or empty. */
    char refusal[160];

#define DECLARE(name) __typeof__(uc_##name) *name;
    PUBLIC_FUNCTIONS(DECLARE)
#undef DECLARE

    void (*tlb_set_page)(void *cpu, uint64_t page, uint64_t physical, int protection, int mmu_index,
                         uint64_t size);
    void (*tlb_set_dirty)(void *cpu, uint64_t page);
    void (*tlb_flush)(void *cpu);
    void (*tlb_flush_page)(void *cpu, uint64_t page);
    void (*invalidate_code)(uc_engine *uc, uint64_t physical_start, uint64_t physical_end);
    void (*leave_code)(void *cpu, uintptr_t host_pc);
} Library;

/* The functions that take the place of the library's own are given no pointer of ours. */
GLOBAL Library lib;

/* Sets `lib.refusal` unless it is set already. Gives false. */
bool library_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Refuses unless `holds`, naming `what` as unexpected. Gives whether nothing is refused so far. */
bool library_expect(bool holds, const char *what);

static inline bool library_is_fit(void)
{
    return !lib.refusal[0];
}

bool library_open(const char *path, uc_engine *uc, const Isa *isa);

/* The target's copy of a QEMU function. */
void *library_find(const char *name);

/* Sends the library's own calls of a QEMU function to `replacement`. Returns the original. */
void *library_redirect(const char *name, void *replacement);
/* The same for a function that the target may not use. Gives whether it does. */
bool library_redirect_if_called(const char *name, void *replacement);

typedef struct {
    const char *start, *end;
} Extent;

/* The segment that has the library's tables of pointers. */
Extent library_data(void);
/* Whether `pointer` leads to this text, within the library. */
bool library_says(const char *pointer, const char *text);
