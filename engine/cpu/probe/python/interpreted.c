/* Python's view of the functions that interpreters run. */
#include "probe.h"

/* In these, an exception stays set, and is raised by the function that led here. */
static bool describe(void *reader, uint64_t pc, PythonLayout *layout)
{
    PyObject *answer =
        PyErr_Occurred() ? NULL : PyObject_CallMethod(reader, "describe", "K", (Word)pc);
    bool known = answer && PyBytes_Check(answer) && PyBytes_Size(answer) == sizeof *layout;
    if (known)
        memcpy(layout, PyBytes_AsString(answer), sizeof *layout);
    Py_XDECREF(answer);
    return known;
}

static bool name(void *reader, PythonText name, PythonText file, PythonFunction *function)
{
    if (PyErr_Occurred())
        return false;
    PyObject *answer = PyObject_CallMethod(
        reader, "name", "(y#n)(y#n)i", name.characters, (Py_ssize_t)(name.length * name.width),
        (Py_ssize_t)name.width, file.characters, (Py_ssize_t)(file.length * file.width),
        (Py_ssize_t)file.width, function->first_line);
    bool named = answer && PyArg_ParseTuple(answer, "Ii", &function->block_id, &function->watch);
    Py_XDECREF(answer);
    return named;
}

static uint32_t name_line(void *reader, uint32_t block_id, uint32_t line)
{
    PyObject *answer =
        PyErr_Occurred() ? NULL : PyObject_CallMethod(reader, "name_line", "II", block_id, line);
    uint32_t line_block_id = answer ? PyLong_AsUnsignedLong(answer) : NO_ID;
    Py_XDECREF(answer);
    return line_block_id;
}

static void left_loop(void *reader, uint64_t pc)
{
    if (!PyErr_Occurred())
        Py_XDECREF(PyObject_CallMethod(reader, "left_loop", "K", (Word)pc));
}

FUNCTION(set_cpython_reader)
{
    PyObject *reader;
    ARGUMENTS("O", &reader);
    CPython *cpython = &probe->profile.cpython;
    Py_XDECREF((PyObject *)cpython->owner);
    cpython->describe = describe;
    cpython->name = name;
    cpython->name_line = name_line;
    cpython->left_loop = left_loop;
    cpython->owner = Py_NewRef(reader);
    Py_RETURN_NONE;
}

static bool name_method(void *namer, uint64_t address, uint64_t pc, JavaMethod *method)
{
    PyObject *answer =
        PyErr_Occurred() ? NULL : PyObject_CallFunction(namer, "KK", (Word)address, (Word)pc);
    bool named = answer && PyArg_ParseTuple(answer, "Ii", &method->block_id, &method->watch);
    Py_XDECREF(answer);
    return named;
}

void forget_hotspot(Space *space)
{
    HotSpot *jvm = space->hotspot;
    space->hotspot = NULL;
    if (jvm) {
        Py_DECREF((PyObject *)jvm->owner);
        free(jvm->methods.rows);
        free(jvm->methods.cells);
        free(jvm);
    }
}

FUNCTION(follow_hotspot)
{
    HotSpot jvm = {.name = name_method};
    JavaLayout *to = &jvm.layout;
    PyObject *namer;
    ARGUMENTS("(KK)(iii)(IIIIII)O", &to->interpreter_start, &to->interpreter_end,
              &to->method_register, &to->frame_register, &to->link_register, &to->constant_part,
              &to->pool, &to->name_index, &to->holder, &to->class_name, &to->pool_entries, &namer);
    jvm.methods = TABLE(JavaMethod, 3);
    jvm.owner = Py_NewRef(namer);
    forget_hotspot(probe->core.space);
    probe->core.space->hotspot = memcpy(allocate(sizeof jvm), &jvm, sizeof jvm);
    Py_RETURN_NONE;
}

FORWARD(FUNCTION, add_interpreted, context_add_interpreted, &probe->profile, 1)

PyMethodDef interpreted_functions[] = {
    ENTRY(set_cpython_reader), ENTRY(follow_hotspot), ENTRY(add_interpreted), {NULL},
};
