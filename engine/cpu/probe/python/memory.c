/* Python's view of page tables and of the arena. */
#include "probe.h"

#include <errno.h>

typedef struct {
    PyObject_HEAD
    Probe *probe;
    Space space;
} PageTableObject;

#define METHOD(name) static PyObject *py_##name(PyObject *self, PyObject *args)

static PageTable *pages_of(PyObject *self)
{
    return &((PageTableObject *)self)->space.pages;
}

static DataMap *data_of(PyObject *self)
{
    return &((PageTableObject *)self)->space.data;
}

static PyObject *raise_errno(int code)
{
    errno = code;
    return PyErr_SetFromErrno(PyExc_OSError);
}

static PyObject *raise_fault(TouchResult result)
{
    if (PyErr_Occurred())
        return NULL;
    return result == TOUCH_NO_MEMORY ? PyErr_NoMemory() : raise_errno(EFAULT);
}

/* An exception stays set, and is raised by the function that led here. */
static void describe(void *callback, uint64_t address)
{
    if (!PyErr_Occurred())
        Py_XDECREF(PyObject_CallFunction(callback, "K", (Word)address));
}

static PyObject *new_table(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    PyObject *callback;
    ARGUMENTS("O", &callback);
    PageTableObject *self = (PageTableObject *)PyType_GenericAlloc(type, 0);
    if (self) {
        Probe *probe = self->probe = *(Probe **)PyType_GetModuleState(type);
        self->space.pages = (PageTable){&probe->arena, &probe->tlb, describe, Py_NewRef(callback)};
        self->space.data_tag = data_tag(++probe->spaces_made);
    }
    return (PyObject *)self;
}

/* Not left to the collector, which may run when Unicorn is closed. */
METHOD(close)
{
    PageTable *pages = pages_of(self);
    pages_release(pages);
    data_free(data_of(self));
    Space *space = &((PageTableObject *)self)->space;
    heap_forget(space);
    arenas_forget(space);
    forget_hotspot(space);
    parking_free(space->parking);
    space->parking = NULL;
    pages->describe = NULL;
    Py_CLEAR(pages->owner);
    Py_RETURN_NONE;
}

METHOD(activate)
{
    Probe *probe = ((PageTableObject *)self)->probe;
    PyObject *former = probe->space_owner;
    probe->space_owner = Py_NewRef(self);
    probe->core.space = &((PageTableObject *)self)->space;
    core_data(&probe->core)->map = data_of(self);
    tlb_switch(&probe->tlb, pages_of(self));
    Py_XDECREF(former);
    Py_RETURN_NONE;
}

METHOD(copy_to)
{
    PyObject *child;
    ARGUMENTS("O!", Py_TYPE(self), &child);
    pages_copy(pages_of(self), pages_of(child));
    data_of(child)->sites = shadow_copy(data_of(self)->sites);
    ((PageTableObject *)child)->space.parking =
        parking_copy(((PageTableObject *)self)->space.parking);
    Py_RETURN_NONE;
}

FORWARD(METHOD, populate, pages_populate, pages_of(self), 4)
FORWARD(METHOD, protect, pages_protect, pages_of(self), 3)
FORWARD(METHOD, unmap, pages_unmap, pages_of(self), 2)
FORWARD(METHOD, forget_code, pages_forget_code, pages_of(self), 2)
FORWARD(METHOD, move, pages_move, pages_of(self), 3)
FORWARD(METHOD, rename_data, data_rename, data_of(self), 2)
FORWARD(METHOD, forget_data, data_forget, data_of(self), 2)

METHOD(resident_pages)
{
    Word start, end;
    ARGUMENTS("KK", &start, &end);
    return PyLong_FromUnsignedLongLong(pages_resident(pages_of(self), start, end));
}

METHOD(mapped_pages)
{
    return PyLong_FromUnsignedLongLong(pages_mapped(pages_of(self)));
}

METHOD(peak_resident_pages)
{
    return PyLong_FromUnsignedLongLong(pages_of(self)->peak_resident);
}

METHOD(fault_in)
{
    Word start, end;
    unsigned needed;
    ARGUMENTS("KKI", &start, &end, &needed);
    TouchResult result = pages_fault_in(pages_of(self), start, end, needed);
    return result == TOUCH_DONE ? Py_NewRef(Py_None) : raise_fault(result);
}

METHOD(accessible_length)
{
    Word address, size;
    unsigned needed;
    ARGUMENTS("KKI", &address, &size, &needed);
    address = tlb_kernel_address(pages_of(self)->tlb, address);
    Word length = pages_accessible(pages_of(self), address, size, needed);
    return PyErr_Occurred() ? NULL : PyLong_FromUnsignedLongLong(length);
}

METHOD(read)
{
    Word address, size;
    unsigned needed;
    ARGUMENTS("KKI", &address, &size, &needed);
    address = tlb_kernel_address(pages_of(self)->tlb, address);
    if (size > INT_MAX || pages_accessible(pages_of(self), address, size, needed) < size)
        return raise_fault(TOUCH_REFUSED);
    pages_fault_for_read(pages_of(self), address, size);
    PyObject *data = PyBytes_FromStringAndSize(NULL, size);
    if (data)
        pages_read(pages_of(self), address, PyBytes_AsString(data), size);
    return data;
}

METHOD(peek)
{
    Word address;
    unsigned size;
    ARGUMENTS("KI", &address, &size);
    PyObject *data = PyBytes_FromStringAndSize(NULL, size);
    if (!data || pages_peek(pages_of(self), address, PyBytes_AsString(data), size))
        return data;
    Py_DECREF(data);
    Py_RETURN_NONE;
}

METHOD(write)
{
    Word address;
    Py_buffer data;
    unsigned needed;
    ARGUMENTS("Ky*I", &address, &data, &needed);
    address = tlb_kernel_address(pages_of(self)->tlb, address);
    TouchResult result = pages_write(pages_of(self), address, data.buf, data.len, needed);
    PyBuffer_Release(&data);
    return result == TOUCH_DONE ? Py_NewRef(Py_None) : raise_fault(result);
}

FORWARD(FUNCTION, flush_tlb, tlb_flush, &probe->tlb, 0)
FORWARD(FUNCTION, forget_window_code, window_forget_code, &probe->arena, 1)
FORWARD(FUNCTION, free_window, window_free, &probe->arena, 1)

FUNCTION(frames_in_use)
{
    return PyLong_FromUnsignedLong(probe->arena.in_use);
}

FUNCTION(map_window)
{
    unsigned window;
    int fd, writable;
    Word offset;
    ARGUMENTS("IiKp", &window, &fd, &offset, &writable);
    window = window_map(&probe->arena, window, fd, offset, writable);
    return window ? PyLong_FromUnsignedLong(window) : raise_errno(errno);
}

static PyMethodDef methods[] = {
    ENTRY(close),   ENTRY(activate), ENTRY(copy_to), ENTRY(populate),       ENTRY(protect),
    ENTRY(unmap),   ENTRY(move),     ENTRY(read),    ENTRY(resident_pages), ENTRY(write),
    ENTRY(fault_in), ENTRY(accessible_length), ENTRY(peak_resident_pages), ENTRY(mapped_pages),
    ENTRY(peek),    ENTRY(forget_code), ENTRY(rename_data), ENTRY(forget_data), {NULL},
};

PyMethodDef memory_functions[] = {
    ENTRY(flush_tlb),   ENTRY(frames_in_use),      ENTRY(map_window),
    ENTRY(free_window), ENTRY(forget_window_code), {NULL},
};

static PyType_Slot slots[] = {{Py_tp_new, new_table}, {Py_tp_methods, methods}, {0}};
PyType_Spec page_table_type = {"blockwatt.engine.cpu._probe.PageTable", sizeof(PageTableObject), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots};
