/* cuweld._core: runs plans, and gives structs their storage. core.h says how its files work. */

#include "module.h"

#include "steps.h"

/* The types are made once in a process, however often cuweld is imported. Python's import lock for
   this module's name keeps two threads from doing it at once. */
static bool start(void)
{
    static bool started;
    return started
        || (started = start_objects() && start_held() && start_blocks() && start_kinds()
                && start_structs() && start_fields() && start_arguments() && start_plans()
                && start_launchers() && start_functions());
}

static int add_address(PyObject *module, const char *name, void (*function)(void *))
{
    PyObject *address = PyLong_FromVoidPtr((void *)function);
    int status = PyModule_AddObjectRef(module, name, address);
    Py_XDECREF(address);
    return status;
}

static int fill_module(PyObject *module)
{
    bool failed = !start() || add_address(module, "RELEASE", release)
        || add_address(module, "RELEASE_LATER", release_later)
        || PyModule_AddType(module, LauncherType)
        || PyModule_AddType(module, HeldType) || PyModule_AddType(module, BlockType)
        || PyModule_AddType(module, PlacedType) || PyModule_AddType(module, PackedType)
        || PyModule_AddIntMacro(module, PASSED_WORDS)
        || PyModule_AddIntMacro(module, REAL_REGISTERS) || PyModule_AddIntMacro(module, RESULT)
        || PyModule_AddIntMacro(module, WORDS) || PyModule_AddIntMacro(module, SLOTS);
    return failed ? -1 : 0;
}

static PyMethodDef methods[] = {
    {"function", METHOD(new_function), METH_VARARGS | METH_KEYWORDS, NULL},
    {"count_lockers", count_lockers, METH_O, NULL},
    {"handle_class", new_handle_class, METH_O, NULL},
    {"struct_class", new_struct_class, METH_O, NULL},
    {"lay_out", lay_out, METH_VARARGS, NULL},
    {"forget_kernels", forget_kernels, METH_NOARGS, NULL},
    {"launch_class", new_launch_class, METH_NOARGS, NULL},
    {"launch_layer", new_launch_layer, METH_VARARGS, NULL},
    {"launch_plan", new_launch_plan, METH_VARARGS, NULL},
    {"wait", METHOD(wait_for_work), METH_FASTCALL, NULL},
    {"copy", METHOD(copy_small), METH_FASTCALL, NULL},
    {"untrack", untrack, METH_O, NULL},
    {"share", share, METH_O, NULL},
    {"uncounted", uncounted, METH_O, NULL},
    {"parcel", new_parcel, METH_VARARGS, NULL},
    {"capsule", new_capsule, METH_VARARGS, NULL},
    {"sweep", sweep_parcels, METH_NOARGS, NULL},
    {"open_door", open_door, METH_VARARGS, NULL},
    {"shut_gate", shut_gate, METH_NOARGS, NULL},
    {"empty_gate", empty_gate, METH_NOARGS, NULL},
    {0},
};

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, fill_module},
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "cuweld._core",
    .m_methods = methods,
    .m_slots = slots,
};

PyMODINIT_FUNC PyInit__core(void) { return PyModuleDef_Init(&definition); }
