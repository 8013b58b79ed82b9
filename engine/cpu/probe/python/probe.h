/* What the parts of the Python module share. `_probe.pyi` documents its functions. */
#pragma once
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "../count/count.h"

/* The module's state. It is never freed, since Unicorn may call back until the process ends. */
typedef struct {
    Arena arena;
    Tlb tlb;
    Profile profile;
    Simulation simulation;
    Blocks blocks;
    Core core;
    uc_context *saved_registers;
    size_t saved_bytes;
    uint32_t spaces_made;
    /* The owners keep the core's stack and space alive. Its first stack has none. */
    PyObject *namer, *stack_owner, *space_owner;
} Probe;

typedef unsigned long long Word;

#define FUNCTION(name)                                                                             \
    static PyObject *do_##name(Probe *probe, PyObject *args);                                      \
    static PyObject *py_##name(PyObject *module, PyObject *args)                                   \
    {                                                                                              \
        return do_##name(*(Probe **)PyModule_GetState(module), args);                              \
    }                                                                                              \
    static PyObject *do_##name(Probe *probe, PyObject *args)
#define ENTRY(name) {#name, py_##name, METH_VARARGS, NULL}
#define ARGUMENTS(...)                                                                             \
    if (!PyArg_ParseTuple(args, __VA_ARGS__))                                                      \
    return NULL

/* A function or method that only passes its `count` integers on to `function`, after `subject`. */
#define FORWARD(KIND, name, function, subject, count)                                              \
    KIND(name)                                                                                     \
    {                                                                                              \
        Word words[4];                                                                             \
        ARGUMENTS(&"KKKK"[4 - count], words, words + 1, words + 2, words + 3);                     \
        function(subject WORDS_##count);                                                           \
        Py_RETURN_NONE;                                                                            \
    }
#define WORDS_0
#define WORDS_1 , words[0]
#define WORDS_2 WORDS_1, words[1]
#define WORDS_3 WORDS_2, words[2]
#define WORDS_4 WORDS_3, words[3]

GLOBAL PyMethodDef processor_functions[], memory_functions[];
GLOBAL PyMethodDef counting_functions[], simulation_functions[], kernel_functions[];
GLOBAL PyMethodDef interpreted_functions[];
GLOBAL PyType_Spec page_table_type;

void forget_hotspot(Space *space);

/* Leaves the registers changed, and the translator in need of a listener. */
bool trial_run(PageTable *pages, bool leaves_addresses);
