/* Python's view of frames and page tables. */
#include "python.h"

#include <errno.h>

#include "heap.h"
#include "tlb.h"

static PyObject *raise_errno(int code)
{
    errno = code;
    return PyErr_SetFromErrno(PyExc_OSError);
}

static PyObject *raise_refusal(TouchResult result)
{
    if (PyErr_Occurred())
        return NULL;
    return result == TOUCH_NO_MEMORY ? PyErr_NoMemory() : raise_errno(EFAULT);
}

static int as_space(PyObject *handle, void *space)
{
    return (*(Space **)space = PyLong_AsVoidPtr(handle)) != NULL;
}

/* An exception stays set, and is raised by the function that led here. */
static void describe(Space *space, uint64_t address)
{
    if (!PyErr_Occurred())
        Py_XDECREF(PyObject_CallFunction(space->owner, "K", (Word)address));
}

FUNCTION(new_space)
{
    PyObject *callback;
    ARGUMENTS("O", &callback);
    Space *space = calloc(1, sizeof *space);
    if (!space)
        return PyErr_NoMemory();
    static uint16_t made;
    space->tag = (Word)(uint16_t)(2 * made++) << TAG_SHIFT;
    space->describe = describe;
    space->owner = Py_NewRef(callback);
    return PyLong_FromVoidPtr(space);
}

FUNCTION(free_space)
{
    Space *space;
    ARGUMENTS("O&", as_space, &space);
    if (space == current_space)
        tlb_switch(NULL);
    space_clear(space);
    heap_free(space);
    Py_DECREF((PyObject *)space->owner);
    free(space);
    Py_RETURN_NONE;
}

FUNCTION(switch_space)
{
    Space *space;
    ARGUMENTS("O&", as_space, &space);
    tlb_switch(space);
    Py_RETURN_NONE;
}

FUNCTION(flush_tlb)
{
    tlb_flush();
    Py_RETURN_NONE;
}

FUNCTION(copy_space)
{
    Space *space, *child;
    ARGUMENTS("O&O&", as_space, &space, as_space, &child);
    space_copy(space, child);
    Py_RETURN_NONE;
}

FUNCTION(populate)
{
    Space *space;
    Word start, end;
    unsigned flags, frame;
    ARGUMENTS("O&KKII", as_space, &space, &start, &end, &flags, &frame);
    space_populate(space, start, end, flags, frame);
    Py_RETURN_NONE;
}

FUNCTION(protect)
{
    Space *space;
    Word start, end;
    unsigned protection;
    ARGUMENTS("O&KKI", as_space, &space, &start, &end, &protection);
    space_protect(space, start, end, protection);
    Py_RETURN_NONE;
}

FUNCTION(unmap)
{
    Space *space;
    Word start, end;
    ARGUMENTS("O&KK", as_space, &space, &start, &end);
    space_unmap(space, start, end);
    Py_RETURN_NONE;
}

FUNCTION(move)
{
    Space *space;
    Word start, end, destination;
    ARGUMENTS("O&KKK", as_space, &space, &start, &end, &destination);
    space_move(space, start, end, destination);
    Py_RETURN_NONE;
}

FUNCTION(resident_pages)
{
    Space *space;
    Word start, end;
    ARGUMENTS("O&KK", as_space, &space, &start, &end);
    return PyLong_FromUnsignedLongLong(space_resident(space, start, end));
}

static Word accessible(Space *space, Word address, Word size, unsigned needed)
{
    Word length = 0;
    while (length < size) {
        Entry entry = space_entry(space, address + length);
        if (!entry || (entry & needed) != needed)
            return length;
        length += PAGE_BYTES - PAGE_OFFSET(address + length);
    }
    return size;
}

FUNCTION(accessible_length)
{
    Space *space;
    Word address, size;
    unsigned needed;
    ARGUMENTS("O&KKI", as_space, &space, &address, &size, &needed);
    Word length = accessible(space, address, size, needed);
    return PyErr_Occurred() ? NULL : PyLong_FromUnsignedLongLong(length);
}

FUNCTION(read)
{
    Space *space;
    Word address, size;
    unsigned needed;
    ARGUMENTS("O&KKI", as_space, &space, &address, &size, &needed);
    if (size > INT_MAX || accessible(space, address, size, needed) < size)
        return raise_refusal(TOUCH_REFUSED);
    PyObject *data = PyBytes_FromStringAndSize(NULL, size);
    if (data)
        guest_read(space, address, PyBytes_AsString(data), size, needed);
    return data;
}

FUNCTION(write)
{
    Space *space;
    Word address;
    Py_buffer data;
    unsigned needed;
    ARGUMENTS("O&Ky*I", as_space, &space, &address, &data, &needed);
    TouchResult result = guest_write(space, address, data.buf, data.len, needed);
    PyBuffer_Release(&data);
    return result == TOUCH_DONE ? Py_NewRef(Py_None) : raise_refusal(result);
}

FUNCTION(frames_in_use)
{
    return PyLong_FromUnsignedLong(frames_in_use());
}

FUNCTION(map_window)
{
    unsigned window;
    int fd, writable;
    Word offset;
    ARGUMENTS("IiKp", &window, &fd, &offset, &writable);
    window = window_map(window, fd, offset, writable);
    return window ? PyLong_FromUnsignedLong(window) : raise_errno(errno);
}

FUNCTION(forget_window_code)
{
    unsigned window;
    ARGUMENTS("I", &window);
    window_forget_code(window);
    Py_RETURN_NONE;
}

FUNCTION(free_window)
{
    unsigned window;
    ARGUMENTS("I", &window);
    window_free(window);
    Py_RETURN_NONE;
}

PyMethodDef memory_methods[] = {
    METHOD(new_space),      METHOD(free_space),         METHOD(switch_space),
    METHOD(flush_tlb),      METHOD(copy_space),         METHOD(populate),
    METHOD(protect),        METHOD(unmap),              METHOD(move),
    METHOD(resident_pages), METHOD(accessible_length),  METHOD(read),
    METHOD(write),          METHOD(frames_in_use),      METHOD(map_window),
    METHOD(free_window),    METHOD(forget_window_code), {NULL},
};
