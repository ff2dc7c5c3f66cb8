/* Host and device memory, strings and images, as an address and a length. */

#include "arguments.h"
#include "arrays.h"

/* Gives a new reference to what must be kept besides the value, or NULL. */
NEVER_INLINE bool read_any_array(const Kind *kind, int spaces, PyObject *value, Span *span,
                                 PyObject **owner)
{
    Array array;
    const Known *type;
    PyObject *inner = unwrapped(kind, value, &type);
    Request request = {kind->writes, kind->may_write, UNORDERED, NULL};
    if (!read_array(type, inner, value, &request, &array)) return false;
    bool takes_gaps = array.on_device && (array.is_strided || !kind->dense);
    bool fits = spaces & (array.on_device ? DEVICE : HOST) && (array.is_dense || takes_gaps);
    /* Closing one of our own device arrays frees it, whatever points to it. */
    if (!fits || (array.form == IS_OWN_ARRAY && array.on_device)) Py_CLEAR(array.owner);
    *span = (Span){array.address, array.extent};
    *owner = array.owner;
    return fits;
}

/* NumPy spells a format out anew each time that it is asked, so dtypes that were seen to hold no
   objects are remembered. They are never forgotten, so that reading needs no lock. */
static Published plain_dtypes[32];

static inline bool is_plain_dtype(PyObject *dtype, bool remember)
{
    for (Published *place = plain_dtypes; place < plain_dtypes + COUNT_OF(plain_dtypes); place++) {
        void *seen = published(place);
        if (seen == dtype) return true;
        if (seen) continue;
        if (remember && publish_first(place, dtype)) Py_INCREF(dtype);
        break;
    }
    return false;
}

ALWAYS_INLINE bool read_buffer(const Kind *kind, PyObject *value, bool typed, Py_buffer *view,
                               Span *span)
{
    PyObject *dtype = typed ? PyObject_GetAttr(value, names.dtype) : NULL;
    if (typed && !dtype) return false;
    bool is_plain = typed && is_plain_dtype(dtype, false);
    int request =
        PyBUF_C_CONTIGUOUS | (is_plain ? 0 : PyBUF_FORMAT) | (kind->writes ? PyBUF_WRITABLE : 0);
    bool exported = PyObject_GetBuffer(value, view, request) == 0;
    if (exported && !is_plain) {
        const char *format = view->format ? view->format : "B";
        /* Only those of one letter: a program can make any number of records. */
        if (!strchr(format, 'O')) is_plain = true;
        if (is_plain && typed && !format[1]) is_plain_dtype(dtype, true);
        if (!is_plain) PyBuffer_Release(view);
    }
    Py_XDECREF(dtype);
    if (exported && is_plain) *span = (Span){(uintptr_t)view->buf, view->len};
    return exported && is_plain;
}

/* A buffer is exported into `view`, and then its `obj` is not NULL. An array may give an owner. */
ALWAYS_INLINE bool read_memory(const Kind *kind, int spaces, PyObject *value, Py_buffer *view,
                               Span *span, PyObject **owner)
{
    *owner = NULL;
    span->length = -1;
    view->obj = NULL;
    if (TYPE_OF(value) == kind->cls) return spaces & DEVICE && read_unsigned(value, &span->address);
    if (PyLong_CheckExact(value)) return read_unsigned(value, &span->address);
    if (value == Py_None) return span->address = 0, kind->nullable;
    TypeForm form = known(kind, value)->form;
    if (is_array(form)) return read_any_array(kind, spaces, value, span, owner);
    if (form == IS_OTHER && spaces & DEVICE && is_boxed(kind, value)) {
        PyObject *number = PyNumber_Long(value);
        bool is_read = number && read_unsigned(number, &span->address);
        return done(number) && is_read;
    }
    return (form == IS_BUFFER || form == IS_TYPED_BUFFER) && spaces & HOST
        && read_buffer(kind, value, form == IS_TYPED_BUFFER, view, span);
}

/* The text lives as long as the object, which the caller holds. CPython ends it with a NUL. */
static bool read_string(const Kind *kind, PyObject *value, Span *span)
{
    char *text = NULL;
    if (PyBytes_CheckExact(value)) PyBytes_AsStringAndSize(value, &text, &span->length);
    else if (PyUnicode_CheckExact(value))
        text = (char *)PyUnicode_AsUTF8AndSize(value, &span->length);
    span->address = (uintptr_t)text;
    return text
        && ((kind->form == IMAGE && PyBytes_CheckExact(value))
            || strlen(text) == (size_t)span->length);
}

/* Views of one memoryview share a count that CPython does not guard, so this makes one apart. */
static PyObject *new_export(PyObject *value)
{
#ifdef Py_GIL_DISABLED
    if (PyMemoryView_Check(value)) {
        PyObject *apart = PyPickleBuffer_FromObject(value);
        PyObject *view = apart ? PyMemoryView_FromObject(apart) : NULL;
        Py_XDECREF(apart);
        return view;
    }
#endif
    return PyMemoryView_FromObject(value);
}

/* All that C can read by itself. */
bool read_span(const Kind *kind, int spaces, PyObject *value, Arena *arena, Span *span)
{
    if (kind->form != MEMORY) {
        *span = (Span){0, -1};
        if (value == Py_None) return kind->nullable;
        if (PyLong_CheckExact(value)) return kind->spaces && read_unsigned(value, &span->address);
        return (kind->form == STRING || kind->form == IMAGE) && read_string(kind, value, span);
    }
    Py_buffer extra,
        *view =
            arena->view_count < COUNT_OF(arena->views) ? &arena->views[arena->view_count] : &extra;
    PyObject *owner;
    if (!read_memory(kind, spaces, value, view, span, &owner)) return false;
    if (!view->obj) return !owner || own(arena, owner);
    if (view != &extra) return ++arena->view_count;
    bool owned = own(arena, new_export(value));
    PyBuffer_Release(view);
    return owned;
}

static Held *ask_codec_to_hold(const Kind *kind, PyObject *value)
{
    if (!gives_up_quietly()) return NULL;
    PyObject *held =
        PyObject_CallMethodObjArgs(kind->codec, names.hold, value, names.nowhere, NULL);
    if (held && !Py_IS_TYPE(held, HeldType)) Py_CLEAR(held);
    return (Held *)held;
}

bool ask_codec_for_span(const Kind *kind, PyObject *value, Arena *arena, Span *span)
{
    Held *held = ask_codec_to_hold(kind, value);
    if (!own(arena, held)) return false;
    *span = (Span){held->address, held->length};
    return !held->huge_length;
}

/* For a pointer that outlives the call. */
Held *hold(const Kind *kind, PyObject *value)
{
    Py_buffer view;
    Span span;
    PyObject *owner;
    Held *held = kind->form == KERNEL_ARGUMENTS ? hold_arguments(kind, value) : NULL;
    if (kind->form != MEMORY || !read_memory(kind, kind->spaces, value, &view, &span, &owner))
        return held ? held : ask_codec_to_hold(kind, value);
    PyObject *source = PyLong_CheckExact(value) ? NULL : value;
    if (view.obj) {
        owner = new_export(value);
        PyBuffer_Release(&view);
        if (!owner) return NULL;
    }
    held = new_held(span.address, source, owner ? owner : span.length < 0 ? NULL : value,
                    span.length);
    Py_XDECREF(owner);
    return held;
}
