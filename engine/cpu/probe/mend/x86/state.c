#include "state.h"

#include "../../unicorn/cpu.h"

/* QEMU's MMUAccessType. */
enum { LOAD = 0, STORE = 1 };

static void *(*probe_access)(X86State *, uint64_t address, int size, int access, int mmu_index,
                             uintptr_t host_pc);

/* Whether a mark that is written to the register shows at its place. */
static bool is_at(int id, const void *place, size_t size)
{
    uint8_t before[64] = {0}, mark[64] = {0x80, 0x1d};
    lib.reg_read(lib.uc, id, before);
    lib.reg_write(lib.uc, id, mark);
    bool shows = !memcmp(place, mark, size);
    lib.reg_write(lib.uc, id, before);
    return shows;
}

void x86_state_check(const X86State *state)
{
    int di = x86_is_64_bit() ? UC_X86_REG_RDI : UC_X86_REG_EDI;
    library_expect(is_at(di, &state->registers[X86_DI], 4) &&
                       is_at(UC_X86_REG_LDTR, &state->ldt.selector, 2) &&
                       is_at(UC_X86_REG_FPCW, &state->x87_control, 2) &&
                       is_at(UC_X86_REG_FP7, &state->x87[7], 10) &&
                       is_at(UC_X86_REG_FDP, &state->x87_data_address, 4) &&
                       is_at(UC_X86_REG_MXCSR, &state->mxcsr, 4) &&
                       is_at(UC_X86_REG_XMM7, &state->xmm[7], 16) && state->direction == 1,
                   "the layout of an x86 processor");
    probe_access = library_find("probe_access");
}

void x86_raise(int vector, unsigned error_code, uintptr_t host_pc)
{
    stop_now((Stop){REASON_EXCEPTION, vector, error_code}, host_pc);
}

void x86_probe(X86State *state, uint64_t address, unsigned size, bool writes, uintptr_t host_pc)
{
    uint64_t last_page = PAGE_START(address + size - 1);
    probe_access(state, address, 0, writes ? STORE : LOAD, X86_USER_MMU, host_pc);
    if (last_page != PAGE_START(address))
        probe_access(state, last_page, 0, writes ? STORE : LOAD, X86_USER_MMU, host_pc);
}

static void copy(X86State *state, uint64_t address, uint8_t *bytes, unsigned size, bool writes,
                 uintptr_t host_pc)
{
    x86_probe(state, address, size, writes, host_pc);
    for (unsigned part; size; address += part, bytes += part, size -= part) {
        unsigned room = PAGE_BYTES - PAGE_OFFSET(address);
        part = size < room ? size : room;
        void *host =
            probe_access(state, address, part, writes ? STORE : LOAD, X86_USER_MMU, host_pc);
        memcpy(writes ? host : bytes, writes ? bytes : host, part);
    }
}

void x86_read(X86State *state, uint64_t address, void *bytes, unsigned size, uintptr_t host_pc)
{
    copy(state, address, bytes, size, false, host_pc);
}

void x86_write(X86State *state, uint64_t address, const void *bytes, unsigned size,
               uintptr_t host_pc)
{
    copy(state, address, (void *)bytes, size, true, host_pc);
}
