/* The module itself, and Python's view of the processor. */
#include "python.h"

#include "blocks.h"
#include "calls.h"
#include "floats.h"
#include "hook.h"
#include "stop.h"
#include "tlb.h"

/* Room for the widest register. */
typedef union {
    Word word;
    char bytes[64];
} Register;

static uc_context *scratch_context;
static size_t context_bytes;
static int64_t run_before;
static PyObject *namer;

static PyObject *raise_missing(const char *what)
{
    return PyErr_Format(PyExc_RuntimeError, "this build of Unicorn lacks %s", what);
}

static bool name_block(const Translation *translation, const uint8_t *code, Counter *counter)
{
    if (!namer)
        return true;
    PyObject *answer = PyObject_CallFunction(namer, "KIIy#", (Word)translation->pc,
                                             translation->flags, translation->instructions, code,
                                             (Py_ssize_t)translation->size);
    unsigned image;
    bool named = answer && PyArg_ParseTuple(answer, "IIbb", &counter->block_id, &image,
                                            &counter->role, &counter->watch);
    Py_XDECREF(answer);
    counter->image = named ? (Word)(2 * image + 1) << TAG_SHIFT : 0;
    return named;
}

FUNCTION(attach)
{
    const char *path, *missing;
    Word uc;
    unsigned target, frame_count, limit;
    int follows_calls, simulates;
    ARGUMENTS("sKIIIpp", &path, &uc, &target, &frame_count, &limit, &follows_calls, &simulates);
    if (lib.uc)
        return PyErr_Format(PyExc_RuntimeError, "a process can have only one machine");
    if ((missing = library_open(path, (uc_engine *)uc, target)))
        return raise_missing(missing);
    tlb_install();
    floats_install();
    stack = stack_new(NULL);
    if (!stop_install() || !blocks_install(name_block, follows_calls, simulates) ||
        lib.context_alloc(lib.uc, &scratch_context))
        return raise_missing("the hooks of version 2.1.4");
    if ((missing = library_missing()))
        return raise_missing(missing);
    context_bytes = lib.context_size(lib.uc);
    if (!frames_init(frame_count, limit))
        return PyErr_NoMemory();
    Py_RETURN_NONE;
}

FUNCTION(run)
{
    long long instructions;
    ARGUMENTS("L", &instructions);
    if (!current_space)
        return PyErr_Format(PyExc_RuntimeError, "no address space is switched to");
    budget_end = run_before + instructions;
    budget = instructions;
    stack->previous.translation = NULL;
    hook_resume();
    Stop stop = run_until_stop();
    hook_pause();
    long long executed = instructions_run() - run_before;
    run_before += executed;
    if (PyErr_Occurred())
        return NULL;
    return Py_BuildValue("iiKL", stop.reason, stop.number, (Word)stop.address, executed);
}

FUNCTION(unhook)
{
    blocks_hook_range()[0] = blocks_hook_range()[1] = 1;
    Py_RETURN_NONE;
}

FUNCTION(executed)
{
    return PyLong_FromLongLong(instructions_run() - run_before);
}

FUNCTION(set_namer)
{
    PyObject *function;
    ARGUMENTS("O", &function);
    Py_XDECREF(namer);
    namer = Py_NewRef(function);
    Py_RETURN_NONE;
}

FUNCTION(place_in_latest_block)
{
    Word pc;
    ARGUMENTS("K", &pc);
    if (latest_block->translation) {
        Translation translation = translation_read(latest_block->translation);
        InstructionStart starts[MAX_BLOCK_INSTRUCTIONS];
        translation_starts(&translation, starts);
        for (int i = 0; i < translation.instructions; i++)
            if (starts[i].pc == pc)
                return Py_BuildValue("IiK", latest_block->block_id, i, (Word)starts[i].state);
    }
    Py_RETURN_NONE;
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
    lib.context_save(lib.uc, scratch_context);
    return PyByteArray_FromStringAndSize((const char *)scratch_context, context_bytes);
}

FUNCTION(restore_context)
{
    PyObject *context;
    ARGUMENTS("Y", &context);
    if ((size_t)PyByteArray_Size(context) != context_bytes)
        return PyErr_Format(PyExc_ValueError, "not a saved context");
    lib.context_restore(lib.uc, (uc_context *)PyByteArray_AsString(context));
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    METHOD(attach),         METHOD(run),             METHOD(executed),
    METHOD(set_namer),      METHOD(read_register),   METHOD(place_in_latest_block),
    METHOD(write_register), METHOD(read_registers),  METHOD(dump_registers),
    METHOD(load_registers), METHOD(restore_context), METHOD(save_context),
    METHOD(unhook),
    {NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_probe", NULL, -1, methods};

PyMODINIT_FUNC PyInit__probe(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddFunctions(module, memory_methods) ||
                   PyModule_AddFunctions(module, profile_methods) ||
                   PyModule_AddIntMacro(module, WINDOW_FRAMES)))
        Py_CLEAR(module);
    return module;
}
