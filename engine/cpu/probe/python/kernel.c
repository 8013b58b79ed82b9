/* Python's view of the kernel's work. */
#include "probe.h"

/* Work is summed in parts of its unit, since a byte takes less than one. */
#define PARTS 64

/* An exception stays set, and is raised by the function that led here. */
static bool name_work(void *namer, KernelBlock *block)
{
    if (PyErr_Occurred())
        return false;
    PyObject *answer = PyObject_CallFunction(namer, "II", block->entry, block->work);
    double weight = 0;
    bool named =
        answer && PyArg_ParseTuple(answer, "Idp", &block->block_id, &weight, &block->is_fault);
    Py_XDECREF(answer);
    block->weight = weight * PARTS + 0.5;
    return named;
}

static void observe_paging(void *core, uint32_t paging, uint64_t count)
{
    kernel_count(core, paging, count);
}

FUNCTION(set_kernel_namer)
{
    PyObject *function;
    ARGUMENTS("O", &function);
    Py_XDECREF((PyObject *)probe->profile.kernel.owner);
    probe->profile.kernel = (Kernel){TABLE(KernelBlock, 2), name_work, Py_NewRef(function)};
    probe->arena.observe = observe_paging;
    probe->arena.observer = &probe->core;
    Py_RETURN_NONE;
}

/* These come with every system call, so they take their arguments the quick way. */
static PyObject *py_enter_kernel(PyObject *module, PyObject *work)
{
    Probe *probe = *(Probe **)PyModule_GetState(module);
    kernel_enter(&probe->core, PyLong_AsUnsignedLong(work));
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *py_count_kernel(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    Probe *probe = *(Probe **)PyModule_GetState(module);
    if (count != 2)
        return PyErr_Format(PyExc_TypeError, "expected a work and a count");
    Word times = PyLong_AsUnsignedLongLong(args[1]);
    if (times)
        kernel_count(&probe->core, PyLong_AsUnsignedLong(args[0]), times);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *py_thread_kernel_work(PyObject *module, PyObject *capsule)
{
    const Stack *stack = PyCapsule_GetPointer(capsule, NULL);
    return stack ? PyLong_FromUnsignedLongLong(stack->kernel.work / PARTS) : NULL;
}

static PyObject *py_thread_faults(PyObject *module, PyObject *capsule)
{
    const Stack *stack = PyCapsule_GetPointer(capsule, NULL);
    return stack ? PyLong_FromUnsignedLongLong(stack->kernel.faults) : NULL;
}

FUNCTION(hand_on_kernel_work)
{
    PyObject *capsule;
    ARGUMENTS("O", &capsule);
    Stack *heir = PyCapsule_GetPointer(capsule, NULL);
    if (!heir)
        return NULL;
    heir->kernel.work = probe->core.stack->kernel.work;
    heir->kernel.faults = probe->core.stack->kernel.faults;
    Py_RETURN_NONE;
}

FUNCTION(kernel_work)
{
    return PyLong_FromUnsignedLongLong(probe->profile.kernel.work / PARTS);
}

PyMethodDef kernel_functions[] = {
    ENTRY(set_kernel_namer),
    {"enter_kernel", py_enter_kernel, METH_O, NULL},
    {"count_kernel", (PyCFunction)(void (*)(void))py_count_kernel, METH_FASTCALL, NULL},
    {"thread_kernel_work", py_thread_kernel_work, METH_O, NULL},
    {"thread_faults", py_thread_faults, METH_O, NULL},
    ENTRY(hand_on_kernel_work),
    ENTRY(kernel_work),
    {NULL},
};
