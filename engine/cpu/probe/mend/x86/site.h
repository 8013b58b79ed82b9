/* What mends of x86 instructions do at a site. */
#pragma once
#include "../mend.h"
#include "decode.h"

/* The instruction, decoded once for all menders. It lasts while the mender runs.
 * One that is too long has the length 16, and the opcode 0x0f0b.
 */
const X86Instruction *x86_at(Site *site);

/* Copies its bytes. */
void x86_fetch(Site *site, uint8_t code[X86_LONGEST]);
/* Has other bytes translated in its place. An operand that is relative to RIP counts from the end
 * of those.
 */
void x86_translate_as(Site *site, const void *code, unsigned size);
/* The same with one byte changed, or with every such prefix. They give whether there was any. */
bool x86_translate_changed(Site *site, unsigned offset, uint8_t byte);
bool x86_replace_prefix(Site *site, uint8_t prefix, uint8_t replacement);
bool x86_drop_prefix(Site *site, uint8_t prefix);
/* One that would change nothing of it. */
uint8_t x86_idle_prefix(const X86Instruction *instruction);
/* Ends an instruction that a mend has carried out itself. */
void x86_translate_nothing(Site *site);
/* It raises an exception, and the block ends. These give true, for a mender to pass on. */
bool x86_fault(Site *site, int vector, unsigned error_code);
bool x86_refuse(Site *site);

/* The place of its memory operand: within the segment, and with the segment's base. */
Value x86_emit_offset(Site *site);
Value x86_emit_linear(Site *site);

/* A load that extends by zeros, or a store, of 1, 2, 4 or 8 bytes. The caches see it. */
void x86_emit_access(Value value, Value linear, unsigned size, bool writes);

Value x86_register(unsigned number);

/* From here on the arithmetic flags are plain bits in `flags_source`, the variable "cc_src", to
 * be read or written. It must come before all else of the instruction that can fault.
 */
void x86_emit_plain_flags(Site *site);
/* The same, for where QEMU's own helpers work them out, or the block is left without its code. */
void x86_emit_stored_flags(Site *site);
/* Tells a later fault of this instruction that QEMU has made them so. */
void x86_flags_are_plain(void);
