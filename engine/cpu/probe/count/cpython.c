/* Follows CPython's frames, and counts the instructions that each line of Python takes.
 *
 * A call from Python to Python stays inside the evaluation loop. But the loop reaches each
 * bytecode by an indirect jump, and one lies between any two changes of frame other than the
 * unwinding for an exception. So at each such jump the thread's current frame is compared with
 * the top of the shadow stack.
 */
#include "count.h"

/* A call of the evaluation loop, or a frame that it runs. A call carries on its caller's frame,
 * since that is what it works for until it has one.
 */
typedef struct {
    bool is_frame;
    /* Of the shadow stack, while this is its top. */
    size_t depth;
    /* The depth at which code other than the interpreter's was called, or 0. */
    size_t library_depth;
    const PythonLayout *layout;
    /* The interpreter's image, and the PyThreadState. */
    uint64_t tag, thread;
    /* Null below the first frame. */
    const PythonFunction *function;
    uint64_t frame, bytecode;
} Activation;

/* What a thread's stack holds, while it is in the evaluation loop. */
typedef struct {
    size_t length;
    /* As of the latest step: the shadow's depth, and the instructions before and within the run. */
    size_t depth;
    int64_t run, executed;
    /* The interpreter's instructions that no line has been given yet. */
    uint64_t spent;
    Activation activations[];
} PythonStack;

static Activation *innermost(const Core *core)
{
    PythonStack *stack = core->stack->interpreter;
    return &stack->activations[stack->length - 1];
}

static void activate(Core *core, Activation new)
{
    const PythonStack *old = core->stack->interpreter;
    size_t bytes = sizeof *old + ((old ? old->length : 0) + 1) * sizeof new;
    if (bytes > core->stack->interpreter_bytes)
        stack_resize_interpreter(core->stack, 2 * bytes);
    PythonStack *stack = core->stack->interpreter;
    new.depth = core->stack->depth;
    stack->activations[stack->length++] = new;
}

static uint64_t word_at(Core *core, uint64_t address)
{
    return pages_peek_word(&core->space->pages, address);
}

/* That of the bytecode which runs, or has just run. A frame that has returned still tells. */
static uint32_t line_of(Core *core, const Activation *at)
{
    uint64_t unit = (word_at(core, at->frame + at->layout->instruction) - at->bytecode) / 2;
    return unit < at->function->units ? at->function->lines[unit] : at->function->first_line;
}

static void credit_line(Core *core)
{
    PythonStack *stack = core->stack->interpreter;
    const Activation *top = innermost(core);
    if (top->function && stack->spent && core->profile->counting_calls)
        FIND_OR_ADD(core->profile->lines, LineRow, core->tid, top->function->block_id,
                    line_of(core, top))
            ->count += stack->spent;
    stack->spent = 0;
}

/* What the interpreter calls for a function is called by that function's line. */
static uint32_t calling_block(Core *core, uint32_t native)
{
    const Activation *top = innermost(core);
    if (!top->function || top->library_depth || !core->profile->counts_calls)
        return native;
    return cpython_line_block(&core->profile->cpython, top->function, line_of(core, top));
}

/* The call that was just followed leaves the interpreter, and was counted as from its code. */
static void recount_from_line(Core *core)
{
    Profile *profile = core->profile;
    Stack *stack = core->stack;
    if (!profile->counting_calls || stack->pending.block_id == NO_ID)
        return;
    uint32_t caller = ((const Context *)profile->contexts.rows)[core->context].parent_id;
    CallRow *row =
        FIND(profile->calls, CallRow, core->tid, caller, stack->pending.block_id, stack->function);
    if (!row || !row->count)
        return;
    row->count--;
    uint32_t line = stack->pending.block_id = calling_block(core, stack->pending.block_id);
    row = FIND_OR_ADD(profile->calls, CallRow, core->tid, caller, line, stack->function);
    row->callee_context_id = core->context;
    row->count++;
    if (stack->heap_call.depth == stack->depth)
        stack->heap_call.call_block_id = line;
}

/* From 3.14 on, the lowest bits of the reference are a tag. */
static uint64_t code_of(Core *core, const PythonLayout *layout, uint64_t frame)
{
    return word_at(core, frame + layout->code) & ~3ull;
}

/* The first frame from this one down that a profiler would be told of; 0 if this call of the loop
 * has none. `known` is its innermost one so far.
 */
static uint64_t visible(Core *core, const PythonLayout *layout, uint64_t frame, uint64_t known)
{
    enum { OWNED_BY_GENERATOR = 1, OWNED_BY_LOOP = 3, MOST_HIDDEN = 4 };
    /* The flags of a generator's code, a coroutine's, and an asynchronous generator's. */
    enum { RESUMES = 0x20 | 0x80 | 0x200 };
    for (int hidden = 0; frame && frame != known; hidden++) {
        uint8_t owner = OWNED_BY_LOOP;
        pages_peek(&core->space->pages, frame + layout->owner, &owner, 1);
        if (owner >= OWNED_BY_LOOP || hidden == MOST_HIDDEN)
            return 0;
        uint64_t code = code_of(core, layout, frame);
        /* The call of a generator's function only makes the generator. */
        bool makes = word_at(core, code + layout->flags) & RESUMES && owner != OWNED_BY_GENERATOR;
        /* From 3.13 on, a frame with no source checks what `__init__` returns. */
        bool checks = !(uint32_t)word_at(core, code + layout->first_line) &&
                      word_at(core, code + layout->name) == word_at(core, code + layout->file);
        if (!makes && !checks)
            break;
        frame = known ? word_at(core, frame + layout->previous) : 0;
    }
    return frame;
}

static int enter_frame(Core *core, uint64_t frame)
{
    Activation new = *innermost(core);
    uint64_t code = code_of(core, new.layout, frame);
    new.function =
        cpython_function(&core->profile->cpython, new.layout, &core->space->pages, code);
    if (!new.function)
        return 0;
    /* Below the loop's own, so that the loop's return ends it on every ISA. */
    uint64_t sp = stack_top(core->stack)->sp - !new.is_frame;
    calls_push_interpreted(core, sp, new.function->block_id);
    calls_enter(core, calling_block(core, core->latest->block.id), new.function->block_id);
    new.is_frame = true;
    new.library_depth = 0;
    new.frame = frame;
    new.bytecode = code + new.layout->bytecode;
    activate(core, new);
    return new.function->watch;
}

static int dispatch(Core *core)
{
    credit_line(core);
    const Activation *top = innermost(core);
    const PythonLayout *layout = top->layout;
    uint64_t holder = layout->cframe ? word_at(core, top->thread + layout->cframe) : top->thread;
    uint64_t known = top->is_frame ? top->frame : 0;
    uint64_t frame = word_at(core, holder + layout->current_frame);
    if (likely(frame == known) || (frame = visible(core, layout, frame, known)) == known)
        return 0;
    if (frame && visible(core, layout, word_at(core, frame + layout->previous), known) == known)
        return enter_frame(core, frame);
    for (PythonStack *stack = core->stack->interpreter; top->is_frame && top->frame != frame; top--)
        stack->length--;
    int watch = calls_leave_to(core, top->depth);
    return watch | (frame && !top->is_frame ? enter_frame(core, frame) : 0);
}

/* The arguments are the thread's state, the frame, and whether an exception is thrown into it. */
static int enter_loop(Core *core, uint64_t pc, const Counter *loop)
{
    const PythonLayout *layout = cpython_layout(&core->profile->cpython, loop->block.id, pc);
    if (!layout || !core->stack->depth)
        return 0;
    Activation new = {0};
    if (core->stack->interpreter) {
        credit_line(core);
        new = *innermost(core);
    }
    new.is_frame = false;
    new.layout = layout;
    new.tag = loop->block.tag;
    new.thread = untagged(core_argument(core, 0));
    activate(core, new);
    /* Such a frame may be left again before any bytecode runs. */
    return (uint32_t)core_argument(core, 2) ? enter_frame(core, core_argument(core, 1)) : 0;
}

/* Code that the JIT made changes frames unseen. It came with 3.13, when the _PyCFrame went. */
static void look_for_jit(Core *core, uint64_t pc, const Counter *next)
{
    CPython *cpython = &core->profile->cpython;
    const Activation *top = innermost(core);
    if (next->role || top->layout->cframe || core->stack->depth != top->depth + 1 ||
        next->block.tag == cpython->told_tag)
        return;
    cpython->told_tag = next->block.tag;
    cpython->left_loop(cpython->owner, pc);
}

static int follow(Core *core, uint64_t pc, const Counter *next)
{
    PythonStack *stack = core->stack->interpreter;
    size_t depth = core->stack->depth;
    Activation *top = innermost(core);
    /* Other threads may have run since, but only in other runs of the processor. */
    int64_t before = stack->run == core->profile->instructions ? stack->executed : 0;
    if (!top->library_depth)
        stack->spent += core_executed(core) - before;
    if (unlikely(depth < top->depth)) {
        credit_line(core);
        while (stack->length && innermost(core)->depth > depth)
            stack->length--;
        if (!stack->length) {
            stack_resize_interpreter(core->stack, 0);
            return 0;
        }
        top = innermost(core);
    }
    if (depth < top->library_depth)
        top->library_depth = 0;
    if (next->block.tag != top->tag && !top->library_depth) {
        recount_from_line(core);
        look_for_jit(core, pc, next);
        top->library_depth = depth;
    }
    /* A jump through the link register looks like a return, but ends no frame. */
    uint8_t ending = core->latest->ending;
    bool jumped = ending & BRANCH_INDIRECT || (ending & BRANCH_RETURN && depth == stack->depth);
    return jumped && depth == top->depth ? dispatch(core) : 0;
}

int cpython_step(Core *core, uint64_t pc, const Counter *next, int watch)
{
    if (core->stack->interpreter)
        watch |= follow(core, pc, next);
    if (watch & WATCH_CPYTHON)
        watch |= enter_loop(core, pc, next);
    PythonStack *stack = core->stack->interpreter;
    if (stack) {
        stack->depth = core->stack->depth;
        stack->run = core->profile->instructions;
        stack->executed = core_executed(core);
    }
    return watch & ~WATCH_CPYTHON;
}
