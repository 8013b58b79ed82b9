/* What the files of this folder do with a core. Each uses only those before it. */
#pragma once
#include "core.h"

/* Where a call leads from `parent`, which is NO_ID for a root. In a full tree, to `parent`. */
uint32_t context_child(Profile *profile, uint32_t parent, uint32_t entry_block_id);
/* The block stands for a function that an interpreter runs. Say so before it is called. */
void context_add_interpreted(Profile *profile, uint32_t block_id);
/* Call after a switch of thread or of tracing. Frames get the contexts that they lack. */
void calls_settle(Core *core);
/* Gives the running path its own contexts, though the tree is full. If that makes new ones, it
 * gives true, and the calls must be taken before the thread runs on: they lead to the old.
 */
bool calls_admit(Core *core);

/* Files what the counter holds under its old context, and counts once in the current one. */
void counts_rebase(Core *core, Counter *counter);
/* Counts that the counter's block was left for `pc`. */
void counts_exit(Core *core, const Counter *counter, uint64_t pc, int64_t count);
/* Moves what the counters hold to the tables, or drops it while tracing is off. */
void counts_credit(Core *core);
/* Counts `part_id`, or nothing for NO_ID, in place of the block that ran last. */
void counts_cut_short(Core *core, uint32_t part_id, unsigned instructions);

/* Counts some work for the running thread, and gives its block or NO_ID. */
uint32_t kernel_count(Core *core, uint32_t work, uint64_t count);
/* Counts it once. It calls all other work, until the thread runs again. */
void kernel_enter(Core *core, uint32_t work);

void heap_note_allocation(Core *core, const HeapCall *call, uint64_t address);
/* What was allocated untraced, or before a fork, is not known and is not counted. */
void heap_note_free(Core *core, uint64_t address);
void heap_forget(Space *space);

/* An arena is known by its address, and 0 is none. A thread may choose one for all its blocks. */
void arenas_choose(Core *core, uint64_t arena);
uint64_t arenas_chosen(Core *core);
void arenas_add(Core *core, uint64_t arena, uint64_t block);
/* Its blocks are freed with it, or else live on in none. */
void arenas_end(Core *core, uint64_t arena, bool frees);
void arenas_forget(Space *space);

/* An allocator's first block is about to run. `allocator` is from its `watch`. */
void allocators_enter(Core *core, int allocator);
/* The stack has become shallower than that call. */
void allocators_leave(Core *core, uint64_t pc);

/* The latest block has loaded SP. These three act on the stack's own `context`. */
void switches_note_load(Stack *stack, uint64_t sp);
/* After a return or a jump that may have left the stack, `stack` becomes the one that has `sp`. A
 * new one has no function yet. `starts` is whether a function begins at `pc`.
 */
void switches_land(Space *space, Stack *stack, uint64_t pc, uint64_t sp, bool starts);
/* The thread leaves its stack for a new one. */
void switches_park(Space *space, Stack *stack);

/* These act on the stack's `previous`, so only between runs. */
void calls_enter_handler(Core *core, uint64_t pc, uint64_t sp, uint64_t lowest_sp,
                         uint64_t highest_sp);
void calls_leave_handler(Core *core, uint64_t pc);
/* Ends the handlers whose stacks do not have `sp`. */
void handlers_leave_outside(Core *core, uint64_t sp);
/* Whether the thread is back in the code that was interrupted last, and not by `sigreturn`. */
bool handlers_is_back(const Stack *stack, uint64_t pc, uint64_t sp);
/* Ends that interruption. Gives the block before it, from which a step is still to be taken. */
Counter handlers_end(Core *core);

/* Follows the step from the latest block to `next`, at `pc`. Gives the WATCH_ bits set off. */
int calls_step(Core *core, uint64_t pc, const Counter *next);
/* Counts the call that was just followed, for tracing that it switched on. */
void calls_count_latest(Core *core);
/* For the readers of interpreters. A frame ends by `calls_leave_to`, which gives the WATCH_ bits
 * set off, or once a return or a jump finds the stack pointer above `sp`.
 */
void calls_push_interpreted(Core *core, uint64_t sp, uint32_t block_id);
/* Counts a call of the function, which then runs in the top frame. */
void calls_enter(Core *core, uint32_t call_block_id, uint32_t block_id);
int calls_leave_to(Core *core, size_t depth);

/* Follows `calls_step`, if that gave WATCH_CPYTHON or the stack has an interpreter. */
int cpython_step(Core *core, uint64_t pc, const Counter *next, int watch);

/* Takes the place of `calls_step` before a block with a ROLE_JAVA_. */
int hotspot_step(Core *core, uint64_t pc, const Counter *next);

/* The function to compile into translations. Its last argument is the block's counter. */
void *hook_for(const Profile *profile);
/* Runs the core's thread, until the budget is spent or something needs Python. */
Stop hook_run(Core *core, int64_t budget);
/* After a trap, and `counts_cut_short` if that is due: simulates the accesses of what ran. */
void hook_end_block(Core *core);
/* Finishes with the latest block, so that nothing refers to its counter. */
void hook_pause(Core *core);
void hook_set_detail(Core *core, int detail);

/* Sets the counter's block id, tag, role and watch. False ends the run of the processor. */
typedef bool Namer(void *owner, const Translation *translation, const uint8_t *code,
                   Counter *counter);

typedef struct {
    Listener listener;
    /* The core that runs. */
    Core *core;
    Namer *name;
    void *owner;
    /* `retired` has the counters of translations that QEMU has thrown away. */
    struct Chunk *chunks, *retired;
} Blocks;

/* Makes `blocks` the translator's listener. */
void blocks_listen(Blocks *blocks, Core *core, Namer *name, void *owner);
/* Frees the retired counters. Call it after a credit. */
void blocks_sweep(Blocks *blocks);
