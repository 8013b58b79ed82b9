/* Makes out allocations and frees from the calls of the guest's allocator, and their results. */
#include "count.h"

/* The longest string that is measured. */
#define MOST_STRING_BYTES (1 << 30)

/* `which` is an ARGUMENT_. Gives `otherwise` if the function has no such argument. */
static uint64_t argument(Core *core, int allocator, int which, uint64_t otherwise)
{
    unsigned place = allocator >> which & 7;
    return place ? core_argument(core, place - 1) : otherwise;
}

static uint16_t site_of(Core *core, const HeapCall *call)
{
    const CallFrame *frames = core->stack->frames;
    Path path = {call->context_id, {call->call_block_id}};
    for (unsigned i = 1; i < SITE_CALLS; i++)
        path.block_ids[i] = i <= call->depth ? frames[call->depth - i].call_block_id : NO_ID;
    return data_site(core_data(core), &path);
}

void allocators_enter(Core *core, int allocator)
{
    Stack *stack = core->stack;
    HeapCall *call = &stack->heap_call;
    if (call->depth || !stack->depth)
        return;
    int action = allocator & ALLOCATOR_BITS;
    uint64_t chosen = allocator >> ARGUMENT_CHOSEN_ARENA & 1 ? arenas_chosen(core) : 0;
    *call = (HeapCall){action, core_context_id(core), stack->pending.block_id, stack->depth,
                       stack_top(stack)->return_pc};
    call->pointer = untagged(argument(core, allocator, ARGUMENT_POINTER, 0));
    call->arena = argument(core, allocator, ARGUMENT_ARENA, chosen);
    /* It must not wrap round to 0, which would make a failure look like a free. */
    if (__builtin_mul_overflow(argument(core, allocator, ARGUMENT_SIZE, 0),
                               argument(core, allocator, ARGUMENT_COUNT, 1), &call->size))
        call->size = UINT64_MAX;
    if (action == ALLOCATOR_FREE)
        heap_note_free(core, call->pointer);
    else if (action == ALLOCATOR_FREE_ARENA || action == ALLOCATOR_MERGE_ARENA)
        arenas_end(core, call->arena, action == ALLOCATOR_FREE_ARENA);
    else if (action == ALLOCATOR_CHOOSE_ARENA)
        arenas_choose(core, call->arena);
    else if (core->profile->simulates)
        call->site = site_of(core, call);
    core_data(core)->allocating = call->site;
}

static uint64_t string_bytes(PageTable *pages, uint64_t address)
{
    uint64_t bytes = 0;
    for (char next = 1; next && bytes < MOST_STRING_BYTES; bytes++)
        if (!pages_peek(pages, address + bytes, &next, 1))
            break;
    return bytes;
}

void allocators_leave(Core *core, uint64_t pc)
{
    HeapCall *call = &core->stack->heap_call;
    PageTable *pages = &core->space->pages;
    uint16_t site = call->site;
    call->depth = call->site = core_data(core)->allocating = 0;
    /* An exception leaves to another place, and with no result. */
    if (pc != call->return_pc)
        return;
    uint64_t result = register_value(core->registers.result), block = untagged(result);
    bool frees = false;
    switch (call->action) {
    case ALLOCATOR_NEW: break;
    case ALLOCATOR_NEW_INTO:
        block = (uint32_t)result ? 0 : untagged(pages_peek_word(pages, call->pointer));
        break;
    case ALLOCATOR_NEW_STRING: call->size = string_bytes(pages, block); break;
    case ALLOCATOR_RESIZE: frees = block || !call->size; break;
    case ALLOCATOR_RESIZE_OR_FREE: frees = true; break;
    case ALLOCATOR_EXPAND: frees = block; break;
    case ALLOCATOR_STRETCH:
        frees = result >= call->size;
        block = frees ? call->pointer : 0;
        break;
    default: return;
    }
    if (frees)
        heap_note_free(core, call->pointer);
    if (!block)
        return;
    /* A block that has not moved stays in its arena. */
    if (core->profile->counts_heap && !(frees && block == call->pointer))
        arenas_add(core, call->arena, block);
    if (core->profile->counts_heap && core->profile->tracing)
        heap_note_allocation(core, call, block);
    shadow_set(&core->space->data.sites, block, block + call->size, site);
}
