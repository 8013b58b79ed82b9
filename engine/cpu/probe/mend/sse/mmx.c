/* The MMX registers are the x87's. Unicorn takes them over before an instruction can fault, or not
 * at all for those of SSSE3. It leaves a written register's exponent, and TOP after `emms`, as they
 * were, and raises no pending exception of the x87's.
 */
#include "../x86/site.h"
#include "../x87/stack.h"
#include "forms.h"
#include "sse.h"

#define CVTPI2PS 0x0f2a
#define SET(width, offset, value) EMIT(st_i##width, value, emit_global("env"), NUMBER(offset))

static void emms(X86State *state)
{
    WAIT(state);
    state->x87_top = 0;
    memset(state->x87_empty, true, sizeof state->x87_empty);
}

void sse_install_mmx(void)
{
    emit_swap("helper_enter_mmx", x87_wait, READS_REGISTERS);
    emit_swap("helper_emms", emms, READS_REGISTERS);
}

/* TOP is 0, and no register is empty. */
static void take_over(void)
{
    SET(32, offsetof(X86State, x87_top), emit_constant_32(0));
    SET(64, offsetof(X86State, x87_empty), emit_constant(0));
}

typedef struct {
    Editor editor;
    bool must_take_over;
} Entry;

/* That comes after a load, which may fault, but before the operation, which may trap. */
static void reorder(Editor *editor, Call *call)
{
    Entry *entry = (Entry *)editor;
    if (call->function == x87_wait)
        return;
    if (entry->must_take_over)
        take_over();
    entry->must_take_over = false;
    emit_call(call);
}

bool sse_share_registers(Site *site)
{
    const X86Instruction instruction = *x86_at(site);
    unsigned form = sse_form(&instruction);
    bool uses_mmx = form & (MMX_IN_REG | MMX_IN_RM);
    /* From memory it uses no MMX register, though Unicorn thinks so. */
    if (!uses_mmx && instruction.opcode != CVTPI2PS)
        return false;
    if (uses_mmx)
        EMIT_CALL(x87_wait, READS_REGISTERS, NULL, emit_global("env"));
    Entry entry = {{.call = reorder}, uses_mmx};
    site_translate_edited(site, &entry.editor);
    if (entry.must_take_over)
        take_over();
    if (form & (WRITES_REG | WRITES_RM)) {
        size_t written = (form & WRITES_REG ? instruction.reg : instruction.rm) % 8;
        SET(32, offsetof(X86State, x87[0].sign_exponent) + written * sizeof(X87Register),
            emit_constant_32(0xffff));
    }
    return true;
}
