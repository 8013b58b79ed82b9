/* What the parts of the Python module share. `_probe.pyi` documents its functions. */
#pragma once
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTION(name) static PyObject *py_##name(PyObject *self, PyObject *args)
#define METHOD(name) {#name, py_##name, METH_VARARGS, NULL}
#define ARGUMENTS(...)                                                                             \
    if (!PyArg_ParseTuple(args, __VA_ARGS__))                                                      \
    return NULL

typedef unsigned long long Word;

extern PyMethodDef memory_methods[], profile_methods[];
