/* The module itself, and how it attaches to Unicorn. */
#include "probe.h"

#include "../mend/mend.h"

static bool name_block(void *owner, const Translation *translation, const uint8_t *code,
                       Counter *counter)
{
    PyObject *namer = ((Probe *)owner)->namer;
    if (!namer)
        return true;
    PyObject *answer = PyObject_CallFunction(
        namer, "KIIy#", (Word)translation->pc, lib.isa->mode_of(translation),
        translation->instructions, code, (Py_ssize_t)translation->size);
    unsigned image_id;
    bool named = answer && PyArg_ParseTuple(answer, "IIbI", &counter->block.id, &image_id,
                                            &counter->role, &counter->watch);
    Py_XDECREF(answer);
    counter->block.tag = named ? code_tag(image_id) : 0;
    return named;
}

static bool install(Probe *probe, const char *left_out)
{
    fill_install(&probe->tlb);
    floats_install();
    stop_install();
    lib.isa->work_around();
    emit_install(probe->profile.simulates);
    translator_install();
    mends_install(left_out);
    probe->saved_bytes = lib.context_size(lib.uc);
    return library_expect(!lib.context_alloc(lib.uc, &probe->saved_registers), "saved registers");
}

/* Leaves the processor and the memory as they were. */
static bool try_out(Probe *probe)
{
    PageTable pages = {&probe->arena, &probe->tlb};
    lib.context_save(lib.uc, probe->saved_registers);
    tlb_switch(&probe->tlb, &pages);
    if (trial_run(&pages, probe->profile.simulates))
        probe->core.registers = registers_find();
    blocks_listen(&probe->blocks, &probe->core, name_block, probe);
    tlb_switch(&probe->tlb, NULL);
    pages_unmap(&pages, 0, ADDRESS_LIMIT);
    lib.context_restore(lib.uc, probe->saved_registers);
    return library_is_fit();
}

FUNCTION(attach)
{
    const char *path, *name, *left_out;
    Word uc;
    unsigned frame_count, limit;
    int follows_calls, counts_calls, simulates;
    ARGUMENTS("sKsIIppps", &path, &uc, &name, &frame_count, &limit, &follows_calls, &counts_calls,
              &simulates, &left_out);
    if (lib.uc)
        return PyErr_Format(PyExc_ValueError, "a process can have only one machine");
    const Isa *isa = isa_named(name);
    if (!isa)
        return PyErr_Format(PyExc_NotImplementedError, "the probes have no row for %s", name);
    if (isa_hole(isa))
        return PyErr_Format(PyExc_NotImplementedError, "the probes' row for %s lacks `%s`", name,
                            isa_hole(isa));
    probe->profile.follows_calls = follows_calls;
    probe->profile.counts_calls = counts_calls;
    probe->profile.simulates = simulates;
    bool installed = library_open(path, (uc_engine *)uc, isa) && install(probe, left_out);
    if (installed && !arena_init(&probe->arena, frame_count))
        return PyErr_NoMemory();
    if (!installed || !try_out(probe))
        return PyErr_Format(PyExc_RuntimeError, "%s", lib.refusal);
    probe->arena.limit = limit;
    return Py_BuildValue("ii", isa->pc, isa->sp);
}

FUNCTION(mends)
{
    const char *isa;
    ARGUMENTS("s", &isa);
    unsigned count = 0;
    while (mend_at(isa, count))
        count++;
    PyObject *names = PyTuple_New(count);
    for (unsigned i = 0; names && i < count; i++)
        PyTuple_SetItem(names, i, PyUnicode_FromString(mend_at(isa, i)->name));
    return names;
}

FUNCTION(set_namer)
{
    PyObject *function;
    ARGUMENTS("O", &function);
    Py_INCREF(function);
    Py_XDECREF(probe->namer);
    probe->namer = function;
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {ENTRY(attach), ENTRY(mends), ENTRY(set_namer), {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_probe", NULL, sizeof(Probe *), functions};

PyMODINIT_FUNC PyInit__probe(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (!module)
        return NULL;
    Probe *probe = *(Probe **)PyModule_GetState(module) = allocate(sizeof *probe);
    profile_init(&probe->profile);
    simulation_init(&probe->simulation);
    core_init(&probe->core, &probe->profile, &probe->simulation);
    PyObject *type = PyType_FromModuleAndSpec(module, &page_table_type, NULL);
    if (PyModule_AddObjectRef(module, "PageTable", type) ||
        PyModule_AddStringMacro(module, UNICORN_VERSION) ||
        PyModule_AddIntMacro(module, PAGE_BYTES) || PyModule_AddIntMacro(module, WINDOW_FRAMES) ||
        PyModule_AddIntMacro(module, SET_GROUPS) ||
        PyModule_AddIntMacro(module, OTHER_SITES) || PyModule_AddIntMacro(module, LAST_SITE) ||
        PyModule_AddFunctions(module, processor_functions) ||
        PyModule_AddFunctions(module, memory_functions) ||
        PyModule_AddFunctions(module, counting_functions) ||
        PyModule_AddFunctions(module, kernel_functions) ||
        PyModule_AddFunctions(module, interpreted_functions) ||
        PyModule_AddFunctions(module, simulation_functions))
        Py_CLEAR(module);
    Py_XDECREF(type);
    return module;
}
