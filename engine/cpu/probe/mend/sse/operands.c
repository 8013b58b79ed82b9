/* Operands in memory. QEMU moves 16 bytes as two halves, the lower one first. */
#include "../x86/site.h"
#include "forms.h"
#include "sse.h"

/* From QEMU's MemOp. Its slow paths get that shifted left by MMU_INDEX_BITS. */
enum { SIZE_4 = 2, SIZE_8 = 3, ALIGN_16 = 4 << 4, ALIGN_BITS = 7 << 4, MMU_INDEX_BITS = 4 };

typedef struct {
    Editor editor;
    unsigned form;
    bool is_past_first;
    Value upper_half;
} Halves;

/* What generated code calls when its quick lookup fails, as it does for a misaligned address. */
static struct {
    uint64_t (*load)(void *env, uint64_t address, unsigned how, uintptr_t host_pc);
    void (*store)(void *env, uint64_t address, uint64_t value, unsigned how, uintptr_t host_pc);
} slow_paths;

static bool edit_if(Site *site, unsigned wanted, void (*edit)(Editor *, Access *))
{
    Halves halves = {{.access = edit}, sse_form(x86_at(site))};
    if (halves.form & wanted)
        site_translate_edited(site, &halves.editor);
    return halves.form & wanted;
}

static bool take_first(Halves *halves)
{
    bool is_first = !halves->is_past_first;
    halves->is_past_first = true;
    return is_first;
}

static void align(Editor *editor, Access *access)
{
    if (take_first((Halves *)editor))
        access->how |= ALIGN_16;
    emit_access(access);
}

/* Unicorn checks no alignment. The lookup of the page does so at no cost, once asked. */
bool sse_check_alignment(Site *site)
{
    return edit_if(site, ALIGNED, align);
}

static void check(uint64_t address, unsigned how, uintptr_t host_pc)
{
    if (unlikely((how >> MMU_INDEX_BITS & ALIGN_BITS) == ALIGN_16 && address % 16))
        x86_raise(X86_PROTECTION_FAULT, 0, host_pc);
}

static uint64_t on_load(void *env, uint64_t address, unsigned how, uintptr_t host_pc)
{
    check(address, how, host_pc);
    return slow_paths.load(env, address, how, host_pc);
}

static void on_store(void *env, uint64_t address, uint64_t value, unsigned how, uintptr_t host_pc)
{
    check(address, how, host_pc);
    slow_paths.store(env, address, value, how, host_pc);
}

void sse_install_alignment(void)
{
    slow_paths.load = library_redirect("helper_le_ldq_mmu", on_load);
    slow_paths.store = library_redirect("helper_le_stq_mmu", on_store);
}

static void narrow(Editor *editor, Access *access)
{
    Halves *halves = (Halves *)editor;
    if (!take_first(halves))
        return;
    if (halves->form & LOADS_4)
        access->how = (access->how & ~SIZE_8) | SIZE_4;
    emit_access(access);
}

/* Unicorn loads a whole register's worth for some that take less, and so faults at a page's end. */
bool sse_narrow_loads(Site *site)
{
    return edit_if(site, LOADS_4 | LOADS_8, narrow);
}

static void load_together(Editor *editor, Access *access)
{
    Halves *halves = (Halves *)editor;
    if (!take_first(halves)) {
        EMIT(mov_i64, access->value, halves->upper_half);
        return;
    }
    emit_access(access);
    Value address = emit_constant(8);
    EMIT(add_i64, address, access->address, address);
    access->address = address;
    access->value = halves->upper_half = emit_constant(0);
    emit_access(access);
}

/* Unicorn has changed the register's lower half when the upper one faults. */
bool sse_load_whole(Site *site)
{
    return edit_if(site, LOADS_UNALIGNED, load_together);
}

/* One that begins in the last 16 bytes of a page may reach the next. */
static void probe_if_split(X86State *state, uint64_t address)
{
    if (unlikely(!(~address & (PAGE_BYTES - 16))))
        x86_probe(state, address, 16, true, HOST_PC);
}

static void store_together(Editor *editor, Access *access)
{
    if (take_first((Halves *)editor))
        EMIT_CALL(probe_if_split, READS_REGISTERS, NULL, emit_global("env"), access->address);
    emit_access(access);
}

/* Unicorn has stored the lower half when the upper one faults. */
bool sse_store_whole(Site *site)
{
    return edit_if(site, STORES_UNALIGNED, store_together);
}

#define MASKED_STORE(name, size)                                                                   \
    static void name(X86State *state, const uint8_t *data, const int8_t *mask, uint64_t address)   \
    {                                                                                              \
        x86_probe(state, address, size, true, HOST_PC);                                            \
        for (int i = 0; i < size; i++)                                                             \
            if (mask[i] < 0)                                                                       \
                x86_write(state, address + i, &data[i], 1, HOST_PC);                               \
    }

MASKED_STORE(maskmovq, 8)
MASKED_STORE(maskmovdqu, 16)

/* Unicorn stores byte after byte until one faults. */
void sse_install_masked_stores(void)
{
    emit_swap("helper_maskmov_mmx", maskmovq, READS_REGISTERS);
    emit_swap("helper_maskmov_xmm", maskmovdqu, READS_REGISTERS);
}
