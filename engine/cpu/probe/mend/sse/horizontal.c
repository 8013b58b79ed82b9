/* Unicorn's `phaddw` and its like overwrite their source if it is the destination too. */
#include "../x86/site.h"
#include "forms.h"
#include "sse.h"

static void pass_a_copy(Editor *editor, Call *call)
{
    /* The helper's arguments are the state, the destination and the source. */
    Value env = call->arguments[0], source = call->arguments[2], half = emit_constant(0);
    const size_t copy = offsetof(X86State, xmm_operand);
    for (size_t at = 0; at < 16; at += 8) {
        EMIT(ld_i64, half, source, NUMBER(at));
        EMIT(st_i64, half, env, NUMBER(copy + at));
    }
    call->arguments[2] = emit_constant(copy);
    EMIT(add_i64, call->arguments[2], env, call->arguments[2]);
    emit_call(call);
}

static bool is_horizontal(uint32_t opcode)
{
    return (0x0f3801 <= opcode && opcode <= 0x0f3803) || (0x0f3805 <= opcode && opcode <= 0x0f3807);
}

bool sse_copy_source(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    if (!is_horizontal(instruction->opcode) || instruction->has_memory ||
        instruction->reg % 8 != instruction->rm % 8)
        return false;
    site_translate_edited(site, &(Editor){.call = pass_a_copy});
    return true;
}
