/* Python's view of the counts and the call stacks. */
#include "probe.h"

static void credit(Probe *probe)
{
    counts_credit(&probe->core);
    blocks_sweep(&probe->blocks);
}

FUNCTION(set_tracing)
{
    int on;
    ARGUMENTS("p", &on);
    credit(probe);
    probe->profile.tracing = on;
    probe->profile.counting_calls = on && probe->profile.counts_calls;
    calls_settle(&probe->core);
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
    Core *core = &probe->core;
    core->stack->context = core->context;
    return PyCapsule_New(stack_new(inherits ? core->stack : NULL), NULL, free_stack);
}

FUNCTION(switch_thread)
{
    unsigned tid, pid;
    PyObject *capsule;
    ARGUMENTS("IIO", &tid, &pid, &capsule);
    Stack *next = PyCapsule_GetPointer(capsule, NULL);
    if (!next)
        return NULL;
    credit(probe);
    Core *core = &probe->core;
    core->stack->context = core->context;
    Py_INCREF(capsule);
    if (probe->stack_owner)
        Py_DECREF(probe->stack_owner);
    else
        stack_free(core->stack);
    probe->stack_owner = capsule;
    core->stack = next;
    core->tid = tid;
    core->pid = pid;
    core->context = next->context;
    core->latest = &next->previous;
    core_data(core)->allocating = next->heap_call.site;
    calls_settle(core);
    Py_RETURN_NONE;
}

FORWARD(FUNCTION, cut_short, counts_cut_short, &probe->core, 2)
FORWARD(FUNCTION, end_block, hook_end_block, &probe->core, 0)
FORWARD(FUNCTION, enter_handler, calls_enter_handler, &probe->core, 4)
FORWARD(FUNCTION, leave_handler, calls_leave_handler, &probe->core, 1)
FORWARD(FUNCTION, count_latest_call, calls_count_latest, &probe->core, 0)

FUNCTION(limit_contexts)
{
    ARGUMENTS("n", &probe->profile.context_limit);
    Py_RETURN_NONE;
}

FUNCTION(admit_path)
{
    return PyBool_FromLong(calls_admit(&probe->core));
}

FUNCTION(unseen_frees)
{
    return PyLong_FromUnsignedLongLong(probe->profile.unseen_frees);
}

FUNCTION(place)
{
    return Py_BuildValue("II", core_context_id(&probe->core), probe->core.latest->block.id);
}

FUNCTION(call_depth)
{
    const Stack *stack = probe->core.stack;
    const Watched *watched = &stack->watched;
    return Py_BuildValue("nIKn", (Py_ssize_t)(stack->depth + watched->lost), stack->function,
                         (Word)watched->token, (Py_ssize_t)watched->handed_on);
}

FUNCTION(call_result)
{
    return PyLong_FromUnsignedLongLong(register_value(probe->core.registers.result));
}

FUNCTION(watch_depth)
{
    Word depth, token;
    ARGUMENTS("KK", &depth, &token);
    Watched *watched = &probe->core.stack->watched;
    *watched = (Watched){depth > watched->lost ? depth - watched->lost : 0, token, watched->lost};
    Py_RETURN_NONE;
}

/* Those of blocks that were only ever cut short, and of calls that were counted again as from a
 * line of Python. Leaves the table fit only to be emptied.
 */
static size_t drop_zero_counts(Table *table)
{
    size_t kept = 0, bytes = table->row_bytes;
    for (size_t i = 0; i < table->length; i++) {
        const uint8_t *row = table->rows + i * bytes;
        if (memcmp(row + bytes - sizeof(Word), &(Word){0}, sizeof(Word)))
            memmove(table->rows + kept++ * bytes, row, bytes);
    }
    return kept;
}

FUNCTION(take_rows)
{
    Profile *profile = &probe->profile;
    Simulation *simulation = &probe->simulation;
    Table *const tables[] = {
        [ROWS_COUNTS] = &profile->counts,
        [ROWS_CONTEXT_COUNTS] = &profile->context_counts,
        [ROWS_EXITS] = &profile->exits,
        [ROWS_CALLS] = &profile->calls,
        [ROWS_EDGES] = &simulation->edges,
        [ROWS_ACCESSES] = &simulation->accesses,
        [ROWS_EVENTS] = &simulation->events.rows,
        [ROWS_ALLOCATIONS] = &profile->allocations,
        [ROWS_SITES] = &simulation->events.data.new_sites,
        [ROWS_FREES] = &profile->frees,
        [ROWS_PEAKS] = &profile->peaks,
        [ROWS_HEAP_LEVELS] = &profile->heap_levels,
        [ROWS_LINES] = &profile->lines,
    };
    unsigned which;
    ARGUMENTS("I", &which);
    if (which >= LENGTH(tables))
        return PyErr_Format(PyExc_ValueError, "no such table");
    credit(probe);
    Table *table = tables[which];
    bool executions = which == ROWS_COUNTS || which == ROWS_CONTEXT_COUNTS || which == ROWS_EXITS;
    size_t kept = executions || which == ROWS_CALLS ? drop_zero_counts(table) : table->length;
    PyObject *rows = PyBytes_FromStringAndSize((char *)table->rows, kept * table->row_bytes);
    table_empty(table);
    return rows;
}

FUNCTION(contexts_from)
{
    unsigned first;
    ARGUMENTS("I", &first);
    typedef ROW { uint32_t context_id, parent_id, entry_block_id; } ContextRow;
    const Table *tree = &probe->profile.contexts;
    const Context *contexts = (const Context *)tree->rows;
    size_t count = first < tree->length ? tree->length - first : 0;
    PyObject *rows = PyBytes_FromStringAndSize(NULL, count * sizeof(ContextRow));
    ContextRow *row = rows ? (ContextRow *)PyBytes_AsString(rows) : NULL;
    for (uint32_t id = first; row && id < tree->length; id++)
        *row++ = (ContextRow){id, contexts[id].parent_id, contexts[id].entry_block_id};
    return Py_BuildValue("Nn", rows, (Py_ssize_t)tree->length);
}

PyMethodDef counting_functions[] = {
    ENTRY(set_tracing),   ENTRY(new_stack),     ENTRY(switch_thread),     ENTRY(cut_short),
    ENTRY(enter_handler), ENTRY(leave_handler), ENTRY(count_latest_call), ENTRY(place),
    ENTRY(call_depth),    ENTRY(watch_depth),   ENTRY(take_rows),         ENTRY(contexts_from),
    ENTRY(end_block),     ENTRY(call_result),
    ENTRY(limit_contexts), ENTRY(admit_path), ENTRY(unseen_frees),
    {NULL},
};
