/* Follows Java's frames under HotSpot, at the blocks that have a ROLE_JAVA_.
 *
 * A method is one function, whether it is interpreted or compiled. Compiled code calls as C does,
 * but often by way of a stub. The interpreter calls and returns by jumps, so its callees' frames
 * go by its frame pointer: each has the SP of the word below it.
 */
#include "count.h"

/* In words from the frame pointer of an interpreted frame, which points at its caller's. */
enum { RETURN_SLOT = 1, CALLER_SP_SLOT = -1, METHOD_SLOT = -3 };
/* Deoptimisation makes a frame for each method that was inlined. */
#define MOST_NEW_FRAMES 256

static uint64_t word_at(Core *core, uint64_t address)
{
    return pages_peek_word(&core->space->pages, address);
}

static uint64_t slot(Core *core, uint64_t fp, int index)
{
    return word_at(core, fp + (int64_t)index * word_bytes());
}

static uint64_t read_register(int id)
{
    uint64_t value = 0;
    lib.reg_read(lib.uc, id, &value);
    return value;
}

static bool is_interpreter(const JavaLayout *layout, uint64_t pc)
{
    return layout->interpreter_start <= pc && pc < layout->interpreter_end;
}

/* Null if Python has failed. Valid until the next call. */
static const JavaMethod *look_up(HotSpot *jvm, JavaMethod method, uint64_t address, uint64_t pc)
{
    const JavaMethod *known =
        FIND(jvm->methods, JavaMethod, method.key[0], method.key[1], method.key[2]);
    if (likely(known))
        return known;
    if (!jvm->name(jvm->owner, address, pc, &method))
        return NULL;
    return memcpy(table_add(&jvm->methods, method.key), &method, sizeof method);
}

/* A class that is unloaded leaves its addresses to others, so its names are part of the key. */
static const JavaMethod *method_at(Core *core, uint64_t address)
{
    const JavaLayout *layout = &core->space->hotspot->layout;
    uint64_t part = word_at(core, address + layout->constant_part);
    uint64_t pool = word_at(core, part + layout->pool);
    uint16_t index = word_at(core, part + layout->name_index);
    uint64_t name = word_at(core, pool + layout->pool_entries + index * word_bytes());
    uint64_t class = word_at(core, word_at(core, pool + layout->holder) + layout->class_name);
    /* A symbol begins with a random number, beside its count of references and its length. */
    uint64_t names = (name + word_at(core, class)) * 0x9e3779b97f4a7c15 + class;
    JavaMethod method = {{address, address >> 32, names ^ names >> 32}};
    return look_up(core->space->hotspot, method, address, 0);
}

static const JavaMethod *method_compiled(Core *core, uint64_t pc, const Counter *block)
{
    return look_up(core->space->hotspot, (JavaMethod){{block->block.id, NO_ID}}, 0, pc);
}

/* Drops the frames that began at or below `sp`. No signal handler runs Java. */
static void leave_up_to(Core *core, uint64_t sp)
{
    const Stack *stack = core->stack;
    size_t depth = stack->depth, floor = stack->interruption ? stack->interruption->depth + 1 : 0;
    while (depth > floor && stack->frames[depth - 1].sp <= sp)
        depth--;
    calls_leave_to(core, depth);
}

static void push(Core *core, uint64_t return_pc, uint64_t sp, uint32_t block_id)
{
    calls_push_interpreted(core, sp, block_id);
    stack_top(core->stack)->return_pc = return_pc;
}

/* The method runs in the top frame, though its call was not seen. */
static void run_uncounted(Core *core, uint32_t block_id)
{
    core->stack->function = block_id;
    core->context = UNKNOWN_CONTEXT;
    calls_settle(core);
}

static int enter(Core *core, const JavaMethod *method)
{
    const JavaLayout *layout = &core->space->hotspot->layout;
    Stack *stack = core->stack;
    CallFrame *top = stack_top(stack);
    bool called = core->latest->ending & BRANCH_CALL;
    /* It comes to a second entry if its first was given up, or leads to a slower one. */
    bool entered = !called && !stack->pending.open && top && stack->function == method->block_id;
    stack->pending.open = false;
    uint64_t sp = register_value(core->registers.sp);
    uint64_t return_pc = lib.isa->link == LINKS_ON_STACK ? word_at(core, sp)
                                                         : read_register(layout->link_register);
    if (is_interpreter(layout, return_pc)) {
        uint64_t fp = read_register(layout->frame_register);
        if (entered && top->sp == fp - word_bytes())
            return 0;
        leave_up_to(core, fp);
        push(core, 0, fp - word_bytes(), method->block_id);
    } else if (called || !top || top->return_pc != return_pc) {
        push(core, return_pc, sp, method->block_id);
    } else if (entered) {
        return 0;
    } else {
        /* The call has gone to a stub. That stays a callee, and the method becomes one beside it. */
        CallFrame made = *top;
        calls_leave_to(core, stack->depth - 1);
        push(core, return_pc, made.sp, method->block_id);
        stack_top(stack)->call_block_id = made.call_block_id;
    }
    calls_enter(core, stack_top(stack)->call_block_id, method->block_id);
    return method->watch;
}

/* Makes the interpreted frame at `fp` the top. */
static void resume(Core *core, uint64_t fp, unsigned most)
{
    leave_up_to(core, fp);
    const JavaMethod *method = method_at(core, slot(core, fp, METHOD_SLOT));
    if (!method || likely(method->block_id == core->stack->function))
        return;
    uint32_t block_id = method->block_id;
    uint64_t return_pc = slot(core, fp, RETURN_SLOT);
    if (is_interpreter(&core->space->hotspot->layout, return_pc)) {
        uint64_t outer = slot(core, fp, 0);
        if (most)
            resume(core, outer, most - 1);
        push(core, 0, outer - word_bytes(), block_id);
    } else {
        uint64_t sp = slot(core, fp, CALLER_SP_SLOT);
        sp -= lib.isa->link == LINKS_ON_STACK ? word_bytes() : 0;
        leave_up_to(core, sp);
        push(core, return_pc, sp, block_id);
    }
    run_uncounted(core, block_id);
}

/* A virtual thread that was parked returns into frames that were copied back to the stack. */
static int return_to_compiled(Core *core, uint64_t pc, const Counter *next)
{
    Counter plain = *next;
    plain.role = ROLE_NONE;
    int watch = calls_step(core, pc, &plain);
    const JavaMethod *method = method_compiled(core, pc, next);
    if (!method || method->block_id == core->stack->function)
        return watch;
    uint64_t sp = register_value(core->registers.sp);
    leave_up_to(core, sp);
    if (method->block_id != core->stack->function) {
        push(core, 0, sp + word_bytes(), method->block_id);
        run_uncounted(core, method->block_id);
    }
    return watch;
}

/* These parts of the interpreter make ordinary calls too. */
static bool is_call_or_its_return(const Core *core, uint64_t pc)
{
    const CallFrame *top = stack_top(core->stack);
    return core->latest->ending & BRANCH_CALL || (top && top->return_pc == pc);
}

int hotspot_step(Core *core, uint64_t pc, const Counter *next)
{
    HotSpot *jvm = core->space->hotspot;
    const JavaMethod *method = NULL;
    int watch = 0;
    if (!jvm || (next->role == ROLE_JAVA_RESUMED && is_call_or_its_return(core, pc)))
        return calls_step(core, pc, next);
    if (next->role == ROLE_JAVA_INTERPRETED)
        method = method_at(core, read_register(jvm->layout.method_register));
    else if (next->role == ROLE_JAVA_COMPILED)
        method = method_compiled(core, pc, next);
    else if (next->role == ROLE_JAVA_HANDLER)
        leave_up_to(core, register_value(core->registers.sp));
    else if (core->latest->ending && next->role == ROLE_JAVA_RETURNED)
        watch = return_to_compiled(core, pc, next);
    else if (core->latest->ending)
        resume(core, read_register(jvm->layout.frame_register), MOST_NEW_FRAMES);
    if (method)
        watch = enter(core, method);
    return watch | calls_leave_to(core, core->stack->depth);
}
