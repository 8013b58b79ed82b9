/* The functions that generated code calls to read and write the x87's state. */
#pragma once
#include "unit.h"

/* What `fninit`, `fnclex`, `fnstsw ax`, `fnstsw`, `fnstcw` and `fldcw` do. */
void x87_initialize(X86State *state);
void x87_clear_exceptions(X86State *state);
void x87_status_to_ax(X86State *state);
uint64_t x87_status_word(X86State *state);
uint64_t x87_control_word(X86State *state);
void x87_set_control_word(X86State *state, uint64_t word);

/* `operand_size` is 2, 4 or 8. */
typedef void Transfer(X86State *state, uint64_t address, unsigned operand_size);

/* `fnstenv` and `fldenv`, `fnsave` and `frstor`, `fxsave` and `fxrstor`. */
Transfer x87_save_environment, x87_load_environment;
Transfer x87_save, x87_load_saved;
Transfer x87_save_extended, x87_load_extended;
