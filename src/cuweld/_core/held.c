/* An address for C, and what keeps it valid. */

#include "blocks.h"

PyTypeObject *HeldType;

static PyObject *unless_none(PyObject *value)
{
    return value == Py_None ? NULL : Py_XNewRef(value);
}

Held *new_held(uint64_t address, PyObject *source, PyObject *owner, Py_ssize_t length)
{
    Held *held = (Held *)PyType_GenericAlloc(HeldType, 0);
    if (held) {
        held->address = address;
        held->source = unless_none(source);
        held->owner = unless_none(owner);
        held->length = length;
    }
    return held;
}

static PyObject *held_new(PyTypeObject *type UNUSED, PyObject *args, PyObject *keywords)
{
    static char *taken[] = {"address", "source", "owner", "length", NULL};
    unsigned long long address;
    PyObject *source = NULL, *owner = NULL, *given = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "K|OOO", taken, &address, &source, &owner,
                                     &given))
        return NULL;
    Py_ssize_t length = given == Py_None ? -1 : PyNumber_AsSsize_t(given, NULL); /* which clips */
    Held *held = PyErr_Occurred() ? NULL : new_held(address, source, owner, length);
    if (held && length == PY_SSIZE_T_MAX) held->huge_length = Py_NewRef(given);
    return (PyObject *)held;
}

static int held_traverse(Held *held, visitproc visit, void *arg)
{
    Py_VISIT(TYPE_OF((PyObject *)held));
    Py_VISIT(held->source);
    Py_VISIT(held->owner);
    Py_VISIT(held->codec);
    return 0;
}

static void held_dealloc(Held *held)
{
    PyObject_GC_UnTrack(held);
    /* Structs can form a list of any length. A tuple's destructor keeps the stack from growing. */
    PyObject *link = NULL;
    if (held->owner && Py_IS_TYPE(held->owner, BlockType) && keeps_anything((Block *)held->owner)) {
        PyObject *type, *error, *traceback;
        PyErr_Fetch(&type, &error, &traceback);
        link = PyTuple_Pack(2, held->owner, held->source ? held->source : Py_None);
        PyErr_Restore(type, error, traceback);
    }
    Py_XDECREF(held->source);
    Py_XDECREF(held->owner);
    Py_XDECREF(held->codec);
    Py_XDECREF(held->huge_length);
    free_object(held);
    Py_XDECREF(link);
}

static PyObject *held_int(Held *held) { return PyLong_FromSize_t(held->address); }

static PyObject *held_length(Held *held, void *closure UNUSED)
{
    if (held->huge_length) return Py_NewRef(held->huge_length);
    return held->length < 0 ? NONE : PyLong_FromSsize_t(held->length);
}

bool start_held(void)
{
    static PyMemberDef members[] = {
        {"address", T_ULONGLONG, offsetof(Held, address), 0, NULL},
        {"source", T_OBJECT, offsetof(Held, source), READONLY, NULL},
        {"owner", T_OBJECT, offsetof(Held, owner), 0, NULL},
        {"codec", T_OBJECT, offsetof(Held, codec), 0, NULL},
        {0},
    };
    static PyGetSetDef properties[] = {{"length", (getter)held_length, NULL, NULL, NULL}, {0}};
    PyType_Slot slots[] = {
        {Py_tp_new, held_new},           {Py_tp_dealloc, held_dealloc},
        {Py_tp_traverse, held_traverse}, {Py_nb_int, held_int},
        {Py_tp_members, members},        {Py_tp_getset, properties},
        {0},
    };
    HeldType = new_type("cuweld._core.Held", sizeof(Held), 0, Py_TPFLAGS_HAVE_GC, slots, NULL);
    return HeldType;
}
