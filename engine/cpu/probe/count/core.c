#include "core.h"

void profile_init(Profile *profile)
{
    profile->counts = TABLE(CountRow, 2);
    profile->exits = TABLE(ExitRow, 3);
    profile->context_counts = TABLE(ContextCountRow, 3);
    profile->calls = TABLE(CallRow, 4);
    profile->allocations = TABLE(AllocationRow, 4);
    profile->frees = TABLE(FreeRow, 4);
    profile->heap_levels = TABLE(LevelRow, 1);
    profile->peaks = TABLE(PeakRow, 4);
    profile->contexts = TABLE(Context, 2);
    profile->lines = TABLE(LineRow, 3);
    cpython_init(&profile->cpython);
}

void core_init(Core *core, Profile *profile, Simulation *simulation)
{
    core->profile = profile;
    core->context = UNKNOWN_CONTEXT;
    core->stack = stack_new(NULL);
    core->latest = &core->stack->previous;
    core->units = simulation_core(simulation, 0);
}

uint64_t core_argument(Core *core, unsigned index)
{
    const CallRegisters *registers = &core->registers;
    if (registers->arguments[index].address)
        return register_value(registers->arguments[index]);
    uint64_t sp = register_value(registers->sp);
    return pages_peek_word(&core->space->pages, sp + word_bytes() * (index + 1));
}
