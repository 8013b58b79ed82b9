/* What the parts of the Python module share. `_probe.pyi` documents its functions. */
#pragma once
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "../count/blocks.h"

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

/* Each adds its functions to the module, and gives -1 if that fails. */
int add_processor(PyObject *module), add_memory(PyObject *module);
int add_counting(PyObject *module), add_simulation(PyObject *module);
