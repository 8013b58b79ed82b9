/* Python's view of the counts, the call stacks, the caches and the predictors. */
#include "python.h"

#include "blocks.h"
#include "caches.h"
#include "calls.h"
#include "contexts.h"
#include "counts.h"
#include "hook.h"
#include "predictors.h"

/* The order is that of `Rows` in stops.py. */
static Table *const tables[] = {&counts, &context_counts, &calls,       &edges, &access_counts,
                                &misses, &mispredictions, &allocations, &frees, &heap_levels};
/* Keeps `stack` alive. Null while that is the one that the processor booted with. */
static PyObject *stack_owner;
static bool wants_calls;

static void credit(void)
{
    counts_credit();
    blocks_sweep();
}

FUNCTION(start_profile)
{
    int sp_register, ids[4], count_calls;
    ARGUMENTS("i(iiii)pI", &sp_register, ids, ids + 1, ids + 2, ids + 3, &count_calls,
              &context_limit);
    for (int i = 0; i < 4; i++)
        call_registers[i] = library_find_register(ids[i]);
    stack_pointer = library_find_register(sp_register);
    wants_calls = count_calls;
    Py_RETURN_NONE;
}

static void settle_context(void)
{
    if (!counting_calls)
        context = UNKNOWN_CONTEXT;
    stack_resolve();
}

FUNCTION(set_tracing)
{
    int on;
    ARGUMENTS("p", &on);
    credit();
    tracing = on;
    counting_calls = on && wants_calls;
    settle_context();
    Py_RETURN_NONE;
}

static void free_stack(PyObject *capsule)
{
    stack_free(PyCapsule_GetPointer(capsule, NULL));
}

FUNCTION(new_stack)
{
    int inherits;
    ARGUMENTS("p", &inherits);
    stack->context = context;
    return PyCapsule_New(stack_new(inherits ? stack : NULL), NULL, free_stack);
}

FUNCTION(switch_thread)
{
    unsigned new_tid, new_pid;
    PyObject *capsule;
    ARGUMENTS("IIO", &new_tid, &new_pid, &capsule);
    Stack *next = PyCapsule_GetPointer(capsule, NULL);
    if (!next)
        return NULL;
    credit();
    stack->context = context;
    Py_INCREF(capsule);
    if (stack_owner)
        Py_DECREF(stack_owner);
    else
        stack_free(stack);
    stack_owner = capsule;
    stack = next;
    tid = new_tid;
    pid = new_pid;
    context = stack->context;
    latest_block = &stack->previous;
    settle_context();
    Py_RETURN_NONE;
}

FUNCTION(cut_short)
{
    unsigned part;
    ARGUMENTS("I", &part);
    counts_add(latest_block->block_id, -1);
    if (part != NO_ID)
        counts_add(part, 1);
    /* Its branch was not reached. */
    latest_block->block_id = part;
    latest_block->branch = 0;
    latest_block->ending = calls_ending(0, latest_block->role);
    Py_RETURN_NONE;
}

FUNCTION(enter_handler)
{
    Word pc, lowest_sp, highest_sp;
    ARGUMENTS("KKK", &pc, &lowest_sp, &highest_sp);
    calls_enter_handler(pc, lowest_sp, highest_sp);
    Py_RETURN_NONE;
}

FUNCTION(leave_handler)
{
    Word pc;
    ARGUMENTS("K", &pc);
    calls_leave_handler(pc);
    Py_RETURN_NONE;
}

FUNCTION(count_latest_call)
{
    calls_count_latest();
    Py_RETURN_NONE;
}

FUNCTION(place)
{
    return Py_BuildValue("II", context == UNKNOWN_CONTEXT ? NO_ID : context, latest_block->block_id);
}

FUNCTION(call_depth)
{
    return Py_BuildValue("nI", (Py_ssize_t)stack->depth, stack->function);
}

FUNCTION(watch_depth)
{
    Py_ssize_t depth;
    ARGUMENTS("n", &depth);
    stack->watched_depth = depth;
    Py_RETURN_NONE;
}

/* Those of blocks that were only ever cut short. Leaves the table fit only to be emptied. */
static size_t drop_zero_counts(Table *table)
{
    size_t kept = 0, bytes = table->row_bytes;
    for (uint8_t *row = table->rows; row < table->rows + table->length * bytes; row += bytes)
        if (memcmp(row + bytes - sizeof(Word), &(Word){0}, sizeof(Word)))
            memmove(table->rows + kept++ * bytes, row, bytes);
    return kept;
}

FUNCTION(take_rows)
{
    unsigned which;
    ARGUMENTS("I", &which);
    if (which >= sizeof tables / sizeof *tables)
        return PyErr_Format(PyExc_ValueError, "no such table");
    credit();
    Table *table = tables[which];
    size_t kept = which < 2 ? drop_zero_counts(table) : table->length;
    PyObject *rows = PyBytes_FromStringAndSize((char *)table->rows, kept * table->row_bytes);
    table_empty(table);
    return rows;
}

FUNCTION(contexts_from)
{
    unsigned first;
    ARGUMENTS("I", &first);
    size_t count = first < context_count ? context_count - first : 0;
    const char *rows = count ? (const char *)(contexts + first) : "";
    return Py_BuildValue("y#I", rows, (Py_ssize_t)(count * sizeof *contexts), context_count);
}

FUNCTION(add_cache)
{
    unsigned level, replacement;
    int write_back;
    Cache shape = {0};
    Word fed_by;
    ARGUMENTS("IIIIIpK", &level, &shape.ways, &shape.line_bits, &shape.set_bits, &replacement,
              &write_back, &fed_by);
    shape.replacement = replacement;
    shape.write_back = write_back;
    if (level > LEVEL_L2 || !shape.ways || shape.line_bits < 4 || shape.set_bits > 24 ||
        !caches_add(level, shape, fed_by))
        return PyErr_Format(PyExc_ValueError, "this cache cannot be simulated");
    Py_RETURN_NONE;
}

FUNCTION(add_predictor)
{
    PredictorShape shape;
    ARGUMENTS("IIIII", &shape.entries, &shape.history_bits, &shape.target_entries,
              &shape.target_history, &shape.return_entries);
    if (!shape.entries || shape.history_bits > 32 || shape.target_history > 4 ||
        shape.return_entries > MAX_RETURN_ENTRIES || !predictors_add(shape))
        return PyErr_Format(PyExc_ValueError, "this predictor cannot be simulated");
    Py_RETURN_NONE;
}

FUNCTION(set_detail)
{
    unsigned detail;
    Word times;
    ARGUMENTS("IK", &detail, &times);
    if (detail > DETAIL_FULL)
        return PyErr_Format(PyExc_ValueError, "no such detail");
    hook_set_detail(detail);
    weight = times;
    Py_RETURN_NONE;
}

FUNCTION(sample_sets)
{
    int warm;
    ARGUMENTS("p", &warm);
    return PyLong_FromLong(caches_sample_sets(warm));
}

FUNCTION(event_totals)
{
    return Py_BuildValue("y#y#", (const char *)miss_totals, (Py_ssize_t)sizeof miss_totals,
                         (const char *)misprediction_totals,
                         (Py_ssize_t)sizeof misprediction_totals);
}

PyMethodDef profile_methods[] = {
    METHOD(start_profile), METHOD(set_tracing),   METHOD(new_stack),     METHOD(switch_thread),
    METHOD(cut_short),     METHOD(enter_handler), METHOD(leave_handler), METHOD(call_depth),
    METHOD(watch_depth),   METHOD(take_rows),     METHOD(contexts_from), METHOD(add_cache),
    METHOD(add_predictor), METHOD(set_detail),    METHOD(sample_sets),   METHOD(event_totals),
    METHOD(count_latest_call), METHOD(place),
    {NULL},
};
