/* Unicorn compiles a hook's `user_data` into each translation as a constant. Changing it before
 * each translation hands the hook its counter with no lookup, and tells apart code that reuses an
 * address.
 */
#include "blocks.h"

#include <stdlib.h>

#include "accesses.h"
#include "branches.h"
#include "caches.h"
#include "calls.h"
#include "hook.h"
#include "stop.h"
#include "tlb.h"

#define COUNTERS_PER_CHUNK 1024

typedef struct Chunk {
    struct Chunk *next;
    unsigned used;
    Counter counters[COUNTERS_PER_CHUNK];
} Chunk;

/* The first fields of Unicorn's `struct hook`, to which a uc_hook points. */
typedef struct {
    int type, instruction, references, operation, operation_flags;
    bool to_delete;
    uint64_t begin, end;
    void *callback, *user_data;
} Hook;

static Namer *name;
/* `retired` has the counters of translations that QEMU has thrown away. */
static Chunk *chunks, *retired;
static Hook *block_hook;

static void *(*generate_block)(void *cpu, uint64_t pc, uint64_t cs_base, uint32_t flags, int how);
static void (*generate_call)(void *context, void *function, void *result, int count, void *args);
static void (*discard_translations)(void *cpu);
static void *exit_check;

static uint64_t find_vex(const Translation *translation, const uint8_t *code)
{
    InstructionStart starts[MAX_BLOCK_INSTRUCTIONS];
    translation_starts(translation, starts);
    for (int i = 0; i < translation->instructions; i++) {
        size_t at = starts[i].pc - translation->pc;
        while (at < translation->size && (code[at] == 0x64 || code[at] == 0x65 || code[at] == 0x67))
            at++;
        /* On i386 the same bytes begin `les` and `lds`, which take a memory operand. */
        if (at + 1 < translation->size && (code[at] & 0xfe) == 0xc4 &&
            (lib.target == TARGET_X86_64 || code[at + 1] >= 0xc0))
            return starts[i].pc;
    }
    return 0;
}

void blocks_stop_before(Counter *counter)
{
    if (counter->floor != INT64_MAX)
        stop_now((Stop){STOP_BUDGET}, 0);
    Translation translation = translation_read(counter->translation);
    uint8_t code[2 * PAGE_BYTES];
    guest_read(current_space, translation.pc, code, translation.size, 0);
    stop_now((Stop){STOP_VEX, 0, find_vex(&translation, code)}, 0);
}

static int64_t floor_of(const Translation *translation, const uint8_t *code)
{
    switch (lib.target) {
    case TARGET_MIPSEL:
        /* A signal cannot be taken between a branch and its delay slot. */
        return translation->flags & MIPS_BRANCH_STATE ? INT64_MIN : 0;
    case TARGET_I386:
    case TARGET_X86_64:
        /* Unicorn runs many VEX-coded instructions as their SSE forms, with wrong results. */
        return find_vex(translation, code) ? INT64_MAX : 0;
    default:
        return 0;
    }
}

static Counter *spare_counter(void)
{
    if (!chunks || chunks->used == COUNTERS_PER_CHUNK) {
        Chunk *chunk = allocate(sizeof *chunk);
        chunk->next = chunks;
        chunks = chunk;
    }
    return &chunks->counters[chunks->used];
}

static void *on_translate(void *cpu, uint64_t pc, uint64_t cs_base, uint32_t flags, int how)
{
    Counter *counter = block_hook->user_data = spare_counter();
    /* This does not return if the code cannot be fetched, and the counter stays spare. */
    void *block = generate_block(cpu, pc, cs_base, flags, how);
    chunks->used++;

    Translation translation = translation_read(block);
    uint8_t bytes[4 + 2 * PAGE_BYTES], *code = bytes + 4;
    guest_read(current_space, translation.pc, code, translation.size, 0);
    /* How a block ends can depend on the instruction before its only one. */
    memset(bytes, 0, 4);
    if (translation.instructions == 1)
        guest_read(current_space, translation.pc - 4, bytes, 4, 0);
    if (!name(&translation, code, counter))
        budget = 0;
    counter->floor = floor_of(&translation, code);
    counter->context = NOT_COUNTED;
    counter->instructions = translation.instructions;
    counter->branch = branch_of(&translation, code);
    counter->ending = calls_ending(counter->branch, counter->role);
    counter->end = translation.pc + translation.size;
    counter->last_key = recent_code_key((counter->end - 1) ^ counter->image);
    counter->translation = block;
    accesses_describe(counter);
    return block;
}

/* Unicorn's MIPS front end leaks temporaries, and overruns their table in a long block. */
#define LONGEST_MIPS_BLOCK 128

static void (*translate)(const void *steps, void *state, void *cpu, void *block, int most);

static void translate_short_block(const void *steps, void *state, void *cpu, void *block, int most)
{
    translate(steps, state, cpu, block, most < LONGEST_MIPS_BLOCK ? most : LONGEST_MIPS_BLOCK);
}

/* Unicorn calls a helper after every load and store, and at the start of every block, in case a
 * hook has asked it to stop. The probes leave generated code themselves, so none is needed.
 */
static void generate_call_but_exit_checks(void *context, void *function, void *result, int count,
                                          void *args)
{
    if (function != exit_check)
        generate_call(context, function, result, count, args);
}

static void on_translations_discarded(void *cpu)
{
    discard_translations(cpu);
    hook_pause();
    stack->previous.translation = NULL;
    while (chunks) {
        Chunk *chunk = chunks;
        chunks = chunk->next;
        chunk->next = retired;
        retired = chunk;
    }
}

void blocks_sweep(void)
{
    while (retired) {
        Chunk *chunk = retired;
        retired = chunk->next;
        for (unsigned i = 0; i < chunk->used; i++)
            free(chunk->counters[i].accesses);
        free(chunk);
    }
}

uint64_t *blocks_hook_range(void)
{
    return &block_hook->begin;
}

bool blocks_install(Namer *namer, bool follows_calls, bool simulates)
{
    name = namer;
    if (simulates)
        accesses_install();
    exit_check = library_find("helper_check_exit_request");
    generate_call = library_redirect("tcg_gen_callN", generate_call_but_exit_checks);
    generate_block = library_redirect("tb_gen_code", on_translate);
    if (lib.target == TARGET_MIPSEL)
        translate = library_redirect("translator_loop", translate_short_block);
    discard_translations = library_redirect("tb_flush", on_translations_discarded);
    /* It must stay the only block hook: Unicorn calls a lone one straight from generated code. */
    uc_hook hook;
    BlockHook *on_block = hook_for(follows_calls, simulates);
    if (lib.hook_add(lib.uc, &hook, UC_HOOK_BLOCK, on_block, &budget, 1, 0))
        return false;
    block_hook = (Hook *)hook;
    return block_hook->callback == on_block && block_hook->user_data == &budget;
}
