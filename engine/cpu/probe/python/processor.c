/* Python's view of the processor. */
#include "probe.h"

/* Room for the widest register. */
typedef union {
    Word word;
    char bytes[64];
} Register;

FUNCTION(run)
{
    long long budget;
    ARGUMENTS("L", &budget);
    if (!probe->core.space)
        return PyErr_Format(PyExc_RuntimeError, "no page table is active");
    Stop stop = hook_run(&probe->core, budget);
    if (PyErr_Occurred())
        return NULL;
    if (!library_is_fit())
        return PyErr_Format(PyExc_RuntimeError, "Unicorn cannot go on: %s", lib.refusal);
    return Py_BuildValue("iiKL", stop.reason, stop.number, (Word)stop.address,
                         (long long)core_executed(&probe->core));
}

FUNCTION(unhook)
{
    translator_unhook();
    Py_RETURN_NONE;
}

FUNCTION(executed)
{
    return PyLong_FromLongLong(core_executed(&probe->core));
}

FUNCTION(place_in_latest_block)
{
    Word pc;
    ARGUMENTS("K", &pc);
    const Counter *latest = probe->core.latest;
    if (latest->translation) {
        Translation translation;
        translation_read(latest->translation, &translation);
        for (int i = 0; i < translation.instructions; i++)
            if (translation.starts[i].pc == pc)
                return Py_BuildValue("IiK", latest->block.id, i, (Word)translation.starts[i].state);
    }
    Py_RETURN_NONE;
}

FUNCTION(latest_block)
{
    if (!probe->core.latest->translation)
        Py_RETURN_NONE;
    Translation translation;
    translation_read(probe->core.latest->translation, &translation);
    return Py_BuildValue("IK", lib.isa->mode_of(&translation),
                         (Word)translation.starts[translation.instructions - 1].pc);
}

static int register_at(PyObject *ids, Py_ssize_t index)
{
    return PyLong_AsLong(PyTuple_GetItem(ids, index));
}

static Register read_register(int id)
{
    Register value = {0};
    lib.reg_read(lib.uc, id, &value);
    return value;
}

FUNCTION(read_register)
{
    int id;
    ARGUMENTS("i", &id);
    return PyLong_FromUnsignedLongLong(read_register(id).word);
}

FUNCTION(write_register)
{
    int id;
    Register value = {0};
    ARGUMENTS("iK", &id, &value.word);
    return PyBool_FromLong(lib.reg_write(lib.uc, id, &value) == UC_ERR_OK);
}

FUNCTION(read_registers)
{
    PyObject *ids;
    ARGUMENTS("O!", &PyTuple_Type, &ids);
    PyObject *values = PyTuple_New(PyTuple_Size(ids));
    for (Py_ssize_t i = 0; values && i < PyTuple_Size(ids); i++) {
        Word word = read_register(register_at(ids, i)).word;
        PyTuple_SetItem(values, i, PyLong_FromUnsignedLongLong(word));
    }
    return values;
}

FUNCTION(dump_registers)
{
    PyObject *ids;
    unsigned char width;
    ARGUMENTS("O!b", &PyTuple_Type, &ids, &width);
    PyObject *data = PyBytes_FromStringAndSize(NULL, PyTuple_Size(ids) * width);
    for (Py_ssize_t i = 0; data && i < PyTuple_Size(ids); i++) {
        Register value = read_register(register_at(ids, i));
        memcpy(PyBytes_AsString(data) + i * width, value.bytes, width);
    }
    return data;
}

FUNCTION(load_registers)
{
    PyObject *ids;
    unsigned char width;
    const char *data;
    Py_ssize_t size;
    ARGUMENTS("O!by#", &PyTuple_Type, &ids, &width, &data, &size);
    if (size < PyTuple_Size(ids) * width)
        return PyErr_Format(PyExc_ValueError, "too few bytes for the registers");
    for (Py_ssize_t i = 0; i < PyTuple_Size(ids); i++) {
        Register value = {0};
        memcpy(value.bytes, data + i * width, width);
        lib.reg_write(lib.uc, register_at(ids, i), &value);
    }
    Py_RETURN_NONE;
}

FUNCTION(save_context)
{
    lib.context_save(lib.uc, probe->saved_registers);
    return PyByteArray_FromStringAndSize((const char *)probe->saved_registers, probe->saved_bytes);
}

FUNCTION(restore_context)
{
    PyObject *context;
    ARGUMENTS("Y", &context);
    if ((size_t)PyByteArray_Size(context) != probe->saved_bytes)
        return PyErr_Format(PyExc_ValueError, "not a saved context");
    lib.context_restore(lib.uc, (uc_context *)PyByteArray_AsString(context));
    Py_RETURN_NONE;
}

PyMethodDef processor_functions[] = {
    ENTRY(run),            ENTRY(unhook),          ENTRY(executed),       ENTRY(read_register),
    ENTRY(write_register), ENTRY(read_registers),  ENTRY(dump_registers), ENTRY(load_registers),
    ENTRY(save_context),   ENTRY(restore_context), ENTRY(place_in_latest_block),
    ENTRY(latest_block),   {NULL},
};
