/* Unicorn compiles a hook's `user_data` into each translation as a constant. Changing it before
 * each translation hands the hook its counter with no lookup, and tells apart code that reuses an
 * address.
 */
#include "blocks.h"

#include <stdlib.h>
#include <string.h>

#include "stop.h"
#include "tlb.h"
#include "totals.h"

#define MIPS_BRANCH_STATE 0x87f800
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

int64_t budget;
Counter *latest_block;
Unnamed *unnamed_blocks;

static Unnamed *last_unnamed;
static Counter *counted;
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

static __attribute__((noinline, cold)) _Noreturn void stop_before(Counter *counter)
{
    if (counter->floor != INT64_MAX)
        stop_now((Stop){STOP_BUDGET}, 0);
    Translation translation = translation_read(counter->translation);
    uint8_t code[2 * PAGE_BYTES];
    guest_read(current_space, translation.pc, code, translation.size, 0);
    stop_now((Stop){STOP_VEX, 0, find_vex(&translation, code)}, 0);
}

static void on_block(uc_engine *uc, uint64_t pc, uint32_t size, Counter *counter)
{
    if (unlikely(budget <= counter->floor))
        stop_before(counter);
    budget -= counter->instructions;
    latest_block = counter;
    if (unlikely(!counter->count++)) {
        counter->next_counted = counted;
        counted = counter;
    }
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
        Chunk *chunk = calloc(1, sizeof *chunk);
        if (!chunk)
            abort();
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
    Unnamed *unnamed = calloc(1, sizeof *unnamed + translation.size);
    if (!unnamed)
        abort();
    unnamed->counter = counter;
    unnamed->translation = translation;
    guest_read(current_space, translation.pc, unnamed->code, translation.size, 0);
    *(unnamed_blocks ? &last_unnamed->next : &unnamed_blocks) = unnamed;
    last_unnamed = unnamed;

    counter->floor = floor_of(&translation, unnamed->code);
    counter->instructions = translation.instructions;
    counter->translation = block;
    return block;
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
    latest_block = NULL;
    while (chunks) {
        Chunk *chunk = chunks;
        chunks = chunk->next;
        chunk->next = retired;
        retired = chunk;
    }
}

void blocks_credit(uint32_t tid, bool keep)
{
    for (Counter *counter = counted; counter; counter = counter->next_counted) {
        if (keep)
            totals_add(tid, counter->block_id, counter->count);
        counter->count = 0;
    }
    counted = NULL;
    while (retired) {
        Chunk *chunk = retired;
        retired = chunk->next;
        free(chunk);
    }
}

bool blocks_install(void)
{
    exit_check = library_find("helper_check_exit_request");
    generate_call = library_redirect("tcg_gen_callN", generate_call_but_exit_checks);
    generate_block = library_redirect("tb_gen_code", on_translate);
    discard_translations = library_redirect("tb_flush", on_translations_discarded);
    /* It must stay the only block hook: Unicorn calls a lone one straight from generated code. */
    uc_hook hook;
    if (lib.hook_add(lib.uc, &hook, UC_HOOK_BLOCK, on_block, &budget, 1, 0))
        return false;
    block_hook = (Hook *)hook;
    return block_hook->callback == on_block && block_hook->user_data == &budget;
}
