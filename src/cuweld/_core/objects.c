/* Small helpers for Python's objects. */

#include "module.h"

#include "dlpack.h"

uintptr_t small_ints;
struct Names names;

static void find_small_ints(void)
{
    uintptr_t first = (uintptr_t)PyLong_FromSize_t(0); /* these references are never given up */
    for (size_t i = 1; i < SMALL_INTS; i++)
        if ((uintptr_t)PyLong_FromSize_t(i) != first + i * SMALL_INT_BYTES) return;
    small_ints = first;
}

bool start_objects(void)
{
    find_small_ints();
#define INTERN_NAME(name) (names.name = PyUnicode_InternFromString(#name)) &&
    return EACH_NAME(INTERN_NAME) (names.nowhere = PyUnicode_InternFromString(""))
        && (names.no_arguments = PyTuple_New(0))
        && (names.unordered_request =
                Py_BuildValue("{N(ii)Oi}", PyUnicode_InternFromString("max_version"), DLPACK_MAJOR,
                              DLPACK_MINOR, names.stream, -1));
}

PyTypeObject *new_type(const char *name, size_t size, int item_size, unsigned flags,
                       PyType_Slot *slots, PyObject *bases)
{
    PyType_Spec spec = {name, (int)size, item_size, Py_TPFLAGS_DEFAULT | flags, slots};
    return stop_counting(PyType_FromSpecWithBases(&spec, bases));
}

/* The end of a destructor, for a type that the collector knows. */
void free_object(void *object)
{
    PyTypeObject *type = Py_TYPE((PyObject *)object);
    PyObject_GC_Del(object);
    Py_DECREF(type);
}

/* Hides an object from the collector. _objects/lifetimes/places.py says why. */
PyObject *untrack(PyObject *module UNUSED, PyObject *object)
{
    if (PyObject_GC_IsTracked(object)) PyObject_GC_UnTrack(object);
    count_as_one(object);
    return NONE;
}

/* _runtime/free_threading.py has these two. */

PyObject *share(PyObject *module UNUSED, PyObject *object)
{
    count_as_one(object);
    return Py_NewRef(object);
}

PyObject *uncounted(PyObject *module UNUSED, PyObject *object)
{
    return Py_NewRef(stop_counting(object));
}

/* Drops the exception, if any, with which something gave up. False for one that must go on, such as
   KeyboardInterrupt. */
bool gives_up_quietly(void)
{
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return false;
    PyErr_Clear();
    return true;
}

/* PyObject_Vectorcall, which the limited API has only from 3.12 on. */
PyObject *call_with(PyObject *function, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames)
{
    PyObject *result = NULL, *positional = PyTuple_New(nargs);
    PyObject *named = positional ? PyDict_New() : NULL;
    if (!named) goto end;
    for (Py_ssize_t i = 0; i < nargs; i++) PyTuple_SetItem(positional, i, Py_NewRef(args[i]));
    for (Py_ssize_t k = 0; kwnames && k < PyTuple_Size(kwnames); k++)
        if (PyDict_SetItem(named, PyTuple_GetItem(kwnames, k), args[nargs + k]) < 0) goto end;
    result = PyObject_Call(function, positional, named);
end:
    Py_XDECREF(positional);
    Py_XDECREF(named);
    return result;
}

/* Puts the arguments in the order of `keywords`, with NULL for those that are left out. */
bool order_arguments(PyObject *const *keywords, Py_ssize_t count, PyObject *const *args,
                     Py_ssize_t nargs, PyObject *kwnames, PyObject **ordered)
{
    if (nargs > count) return false;
    for (Py_ssize_t i = 0; i < count; i++) ordered[i] = i < nargs ? args[i] : NULL;
    for (Py_ssize_t k = 0; kwnames && k < Py_SIZE(kwnames); k++) {
        PyObject *name = PyTuple_GetItem(kwnames, k);
        Py_ssize_t i = nargs;
        while (i < count && keywords[i] != name) i++;
        if (i == count) /* a name that was put together at run time is not interned */
            for (i = nargs; i < count && PyUnicode_Compare(keywords[i], name);) i++;
        if (i == count || ordered[i]) return false;
        ordered[i] = args[nargs + k];
    }
    return true;
}

/* Gives a list the reference, which may be NULL after an error, and returns it borrowed. */
void *kept_in(PyObject *list, void *object)
{
    bool is_kept = object && PyList_Append(list, object) == 0;
    Py_XDECREF((PyObject *)object);
    return is_kept ? object : NULL;
}

/* Of a tuple. */
PyObject *interned(PyObject *strings)
{
    PyObject *tuple = PyTuple_New(Py_SIZE(strings));
    for (Py_ssize_t i = 0; tuple && i < Py_SIZE(strings); i++) {
        PyObject *word = Py_NewRef(PyTuple_GetItem(strings, i));
        if (PyUnicode_CheckExact(word)) PyUnicode_InternInPlace(&word);
        PyTuple_SetItem(tuple, i, word);
    }
    return tuple;
}

/* Fills `keywords` from a tuple of strings, which the list is given to keep. */
bool take_keywords(PyObject *list, PyObject *strings, PyObject **keywords, Py_ssize_t room)
{
    PyObject *tuple = strings ? kept_in(list, interned(strings)) : NULL;
    for (Py_ssize_t i = 0; tuple && i < Py_SIZE(tuple) && i < room; i++)
        keywords[i] = PyTuple_GetItem(tuple, i);
    return tuple;
}

/* These read a description from Python. After an error they do nothing, so one test at the end
   does for them all. */

/* NULL if it is absent or None. */
PyObject *optional_attribute(PyObject *object, const char *name)
{
    if (PyErr_Occurred()) return NULL;
    PyObject *value = PyObject_GetAttrString(object, name);
    if (!value && PyErr_ExceptionMatches(PyExc_AttributeError)) PyErr_Clear();
    if (value == Py_None) Py_CLEAR(value);
    return value;
}

/* Its low 64 bits, or 0 if it is absent. */
int64_t integer_attribute(PyObject *object, const char *name)
{
    PyObject *value = optional_attribute(object, name);
    uint64_t bits = value ? PyLong_AsUnsignedLongLongMask(value) : 0;
    Py_XDECREF(value);
    return (int64_t)bits;
}

/* 0 for a name that is NULL. */
int index_of(PyObject *name, const char *const *choices, Py_ssize_t count)
{
    if (!name || PyErr_Occurred()) return 0;
    for (int i = 0; i < count && PyUnicode_Check(name); i++)
        if (PyUnicode_CompareWithASCIIString(name, choices[i]) == 0) return i;
    PyErr_Format(PyExc_SystemError, "cuweld's core does not know %R: build it again", name);
    return 0;
}

/* Where the instances of a class keep one of its `__slots__`. */
bool find_slot(PyObject *cls, const char *name, Py_ssize_t *offset)
{
    PyTypeObject *type = cls && PyType_Check(cls) ? (PyTypeObject *)cls : NULL;
    for (; type; type = PyType_GetSlot(type, Py_tp_base))
        for (PyMemberDef *each = PyType_GetSlot(type, Py_tp_members); each && each->name; each++)
            if (each->type == T_OBJECT_EX && strcmp(each->name, name) == 0) {
                *offset = each->offset;
                return true;
            }
    if (!PyErr_Occurred()) PyErr_Format(PyExc_SystemError, "no class has the slot %s", name);
    return false;
}

bool to_numbers(PyObject *tuple, Numbers *numbers)
{
    if (!tuple || !Py_SIZE(tuple)) return true;
    if (!(numbers->at = PyMem_Calloc((size_t)Py_SIZE(tuple), sizeof *numbers->at)))
        return PyErr_NoMemory();
    numbers->count = Py_SIZE(tuple);
    for (Py_ssize_t i = 0; i < numbers->count && !PyErr_Occurred(); i++)
        numbers->at[i] = (int64_t)PyLong_AsUnsignedLongLongMask(PyTuple_GetItem(tuple, i));
    return !PyErr_Occurred();
}
