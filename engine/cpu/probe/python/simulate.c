/* Python's view of the simulated units. */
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
    PyObject *shape, *fed_by;
    ARGUMENTS("sO!O!", &kind, &PyTuple_Type, &shape, &PyTuple_Type, &fed_by);
    Unit unit = {0};
    uint32_t feeders[MAX_UNITS];
    if (!read_numbers(shape, unit.shape, MAX_SHAPE, 1ull << 32) ||
        !read_numbers(fed_by, feeders, MAX_UNITS, probe->simulation.unit_count))
        return NULL;
    for (Py_ssize_t i = 0; i < PyTuple_Size(fed_by); i++)
        unit.fed_by[feeders[i]] = true;
    const char *problem = units_add(&probe->core.units, kind, &unit);
    if (problem)
        return PyErr_Format(PyExc_ValueError, "cannot simulate %s %R: %s", kind, shape, problem);
    return PyLong_FromUnsignedLong(unit.id);
}

FUNCTION(unit_totals)
{
    const Simulation *simulation = &probe->simulation;
    return PyBytes_FromStringAndSize((const char *)simulation->events.totals,
                                     simulation->unit_count * sizeof *simulation->events.totals);
}

FUNCTION(switch_core)
{
    unsigned number;
    ARGUMENTS("I", &number);
    if (number >= 1024)
        return PyErr_Format(PyExc_ValueError, "no such core");
    Py_RETURN_NONE;
}

FUNCTION(set_detail)
{
    unsigned detail;
    Word weight;
    ARGUMENTS("IK", &detail, &weight);
    if (detail > DETAIL_FULL)
        return PyErr_Format(PyExc_ValueError, "no such detail");
    hook_set_detail(&probe->core, detail);
    probe->simulation.events.weight = weight;
    Py_RETURN_NONE;
}

FUNCTION(sample_sets)
{
    int warm;
    ARGUMENTS("p", &warm);
    return PyLong_FromLong(caches_sample_sets(&probe->simulation.second_level, warm));
}

PyMethodDef simulation_functions[] = {
    ENTRY(add_unit), ENTRY(unit_totals), ENTRY(set_detail), ENTRY(sample_sets),
    ENTRY(switch_core), {NULL},
};
