/* Python's view of the simulated units. */
#include "../simulate/replay.h"
#include "probe.h"

/* False, with an exception, unless each of the tuple's numbers is below `limit`. */
static bool read_numbers(PyObject *tuple, uint32_t *numbers, Py_ssize_t room, Word limit)
{
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++) {
        Word number = PyLong_AsUnsignedLongLong(PyTuple_GetItem(tuple, i));
        if (i == room || number >= limit)
            return PyErr_Format(PyExc_ValueError, "a unit cannot take the numbers %R", tuple);
        numbers[i] = number;
    }
    return true;
}

FUNCTION(add_unit)
{
    const char *kind;
    PyObject *shape, *fed_by, *rungs, *sizes;
    ARGUMENTS("sO!O!O!O!", &kind, &PyTuple_Type, &shape, &PyTuple_Type, &fed_by, &PyTuple_Type,
              &rungs, &PyTuple_Type, &sizes);
    Unit unit = {.feeder_count = PyTuple_Size(fed_by), .size_count = PyTuple_Size(sizes)};
    if (!read_numbers(shape, unit.shape, MAX_SHAPE, 1ull << 32) ||
        !read_numbers(fed_by, unit.feeders, MAX_FEEDERS, probe->simulation.unit_count) ||
        !read_numbers(rungs, unit.rungs, 2 * MAX_RUNGS, 1ull << 32) ||
        !read_numbers(sizes, unit.sizes, MAX_SIZES, 1ull << 32))
        return NULL;
    const char *problem = simulation_add(&probe->simulation, kind, &unit);
    if (problem)
        return PyErr_Format(PyExc_ValueError, "cannot simulate %s %R: %s", kind, shape, problem);
    return PyLong_FromUnsignedLong(unit.id);
}

FUNCTION(unit_totals)
{
    uint64_t totals[MAX_UNITS][SET_GROUPS];
    simulation_totals(&probe->simulation, totals);
    return PyBytes_FromStringAndSize((char *)totals, probe->simulation.unit_count * sizeof *totals);
}

FUNCTION(switch_core)
{
    Word number;
    ARGUMENTS("K", &number);
    if (number >= MAX_CORES)
        return PyErr_Format(PyExc_ValueError, "no such core");
    probe->core.units = simulation_core(&probe->simulation, number);
    Py_RETURN_NONE;
}

FUNCTION(set_detail)
{
    unsigned detail;
    Word weight;
    int counts;
    ARGUMENTS("IKp", &detail, &weight, &counts);
    if (detail > DETAIL_FULL)
        return PyErr_Format(PyExc_ValueError, "no such detail");
    hook_set_detail(&probe->core, detail);
    probe->simulation.events.weight = weight;
    probe->simulation.events.is_muted = !counts;
    Py_RETURN_NONE;
}

FUNCTION(begin_trail)
{
    int warm, tracks;
    ARGUMENTS("pp", &warm, &tracks);
    return PyLong_FromLong(replay_begin_trail(&probe->simulation, warm, tracks));
}

FUNCTION(replay_trail)
{
    return PyLong_FromSize_t(replay_trail(&probe->simulation));
}

/* An exception stays set, and is raised by the function that led here. */
static void name_data(void *namer, Range *range)
{
    PyObject *found = PyErr_Occurred() ? NULL : PyObject_CallFunction(namer, "K", range->start);
    if (found)
        PyArg_ParseTuple(found, "KKIp", &range->start, &range->end, &range->id,
                         &range->may_be_heap);
    Py_XDECREF(found);
}

FUNCTION(follow_data)
{
    PyObject *namer;
    int counts_heap;
    ARGUMENTS("Op", &namer, &counts_heap);
    Data *data = &probe->simulation.events.data;
    Py_XDECREF((PyObject *)data->owner);
    data->name = name_data;
    data->owner = Py_NewRef(namer);
    data->keeps_all_sites = probe->profile.counts_heap = counts_heap;
    Py_RETURN_NONE;
}

PyMethodDef simulation_functions[] = {
    ENTRY(add_unit), ENTRY(unit_totals), ENTRY(set_detail), ENTRY(begin_trail),
    ENTRY(replay_trail),
    ENTRY(switch_core), ENTRY(follow_data), {NULL},
};
