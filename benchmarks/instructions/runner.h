/* What runner.c needs of each ISA's part. It includes the part, after this file.
 * The addresses of forms.py are macros: CODE, MEMORY and so on. */
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

/* As `Target.registers` says. It lies at a multiple of 16. */
struct registers;

/* The part also defines BREAKPOINT: a uint32_t that fills the page around the code, so that a
 * taken branch ends in a signal which tells where it went. */

/* Writes at most 32 bytes that jump to the part's saving code, and change no register. */
static void write_exit(uint8_t *at);

/* Loads every register, and jumps to CODE. The saving code stores them in the same place, restores
 * all that C needs (stack, thread pointer, flags, floating-point modes) and returns from here. */
void run(struct registers *registers);

/* Called by the signal handler, on a stack of its own. Makes the context go on at the saving code,
 * and gives the PC that it had. */
static uintptr_t divert(ucontext_t *context);
