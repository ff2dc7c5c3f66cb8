/* Numbers, handles and text, and values of any kind in a block. */

#include <float.h>
#include <math.h>

#include "structs.h"

static bool read_integer(const Kind *kind, PyObject *number, uint64_t *bits)
{
    return (kind->signed_size < 0 ? read_signed(number, bits) : read_unsigned(number, bits))
        && fits(kind, *bits);
}

static uint64_t real_bits(const Kind *kind, double number)
{
    uint64_t bits = 0;
    float single = kind->size == 4 ? (float)number : 0;
    memcpy(&bits, kind->size == 4 ? (void *)&single : (void *)&number, (size_t)kind->size);
    return bits;
}

static bool read_real(const Kind *kind, PyObject *value, uint64_t *bits)
{
    if (!PyFloat_CheckExact(value) && !PyLong_CheckExact(value)) {
        TypeForm form = known(kind, value)->form;
        if (form != IS_SIZED_REAL && form != IS_SIZED_INTEGER) return false;
    }
    double number = PyFloat_AsDouble(value);
    if (number == -1.0 && PyErr_Occurred()) return false;
    if (kind->size == 4 && isfinite(number) && fabs(number) > FLT_MAX) return false;
    *bits = real_bits(kind, number);
    return true;
}

static bool takes_kind(const Kind *kind, PyObject *name)
{
    for (Py_ssize_t i = 0; name && i < Py_SIZE(kind->table); i++)
        if (PyTuple_GetItem(kind->table, i) == name) return true;
    return false;
}

static bool is_twin(const Kind *kind, PyObject *handle)
{
    return TYPE_OF(handle) == kind->cls || takes_kind(kind, known(kind, handle)->handle_kind);
}

/* Takes over the way, which is an item of `kind->foreign`. */
static bool read_by_way(const Kind *kind, PyObject *way, PyObject *value, uint64_t *bits)
{
    PyObject *read = PyTuple_GetItem(way, 1);
    PyObject *number = !takes_kind(kind, PyTuple_GetItem(way, 0)) ? NULL
        : read == (PyObject *)&PyLong_Type ? PyNumber_Long(value)
                                           : PyObject_CallFunctionObjArgs(read, value, NULL);
    bool is_read = number && PyLong_Check(number) && read_integer(kind, number, bits);
    Py_XDECREF(number);
    Py_DECREF(way);
    return is_read;
}

static bool read_handle(const Kind *kind, PyObject *value, uint64_t *bits)
{
    if (value == Py_None) return *bits = 0, kind->nullable;
    if (PyLong_Check(value))
        return (PyLong_CheckExact(value) || is_twin(kind, value))
            && read_integer(kind, value, bits);
    PyObject *way = kind->foreign ? item_in(kind->foreign, TYPE_OF(value)) : NULL;
    if (way) return read_by_way(kind, way, value, bits);
    PyObject *handle = PyType_Check(value) ? NULL : PyObject_GetAttr(value, names.handle);
    bool found = handle && is_twin(kind, handle) && read_integer(kind, handle, bits);
    Py_XDECREF(handle);
    return found;
}

/* Whether it is of a class of another binding's that `int()` reads. */
bool is_boxed(const Kind *kind, PyObject *value)
{
    return kind->foreign && done(item_in(kind->foreign, TYPE_OF(value)));
}

/* All that C can read by itself. */
bool read_any_number(const Kind *kind, PyObject *value, uint64_t *bits)
{
    if (kind->form == REAL) return read_real(kind, value, bits);
    if (kind->form == HANDLE) return read_handle(kind, value, bits);
    if (kind->strict && PyLong_Check(value) && !PyLong_CheckExact(value)
        && TYPE_OF(value) != kind->cls)
        return false;
    TypeForm form = PyLong_CheckExact(value) ? IS_INTEGER : known(kind, value)->form;
    PyObject *number = form == IS_INTEGER         ? Py_NewRef(value)
                       : form == IS_SIZED_INTEGER ? PyNumber_Index(value)
                       : is_boxed(kind, value)    ? PyNumber_Long(value)
                                                  : NULL;
    bool converted = number && read_integer(kind, number, bits);
    Py_XDECREF(number);
    return converted;
}

bool ask_codec_for_number(const Kind *kind, PyObject *value, uint64_t *bits)
{
    if (!gives_up_quietly()) return false;
    PyObject *number =
        PyObject_CallMethodObjArgs(kind->codec, names.to_c, value, names.nowhere, NULL);
    if (!number) return false;
    *bits = kind->form == REAL ? real_bits(kind, PyFloat_AsDouble(number))
                               : PyLong_AsUnsignedLongLongMask(number);
    Py_DECREF(number);
    return !PyErr_Occurred();
}

static PyObject *new_instance(const Kind *kind, uint64_t bits)
{
    PyObject *number = new_integer(bits, kind->signed_size < 0);
    if (!number) return NULL;
    PyObject *made = kind->form == ENUM ? item_in(kind->table, number) : NULL;
    bool is_lean = !(PyType_GetFlags((PyTypeObject *)kind->cls) & Py_TPFLAGS_HAVE_GC);
    if (is_lean && Py_REFCNT(number) == 1) {
        /* Nobody else has seen this int, and its class is all that differs. */
        Py_SET_TYPE(number, (PyTypeObject *)Py_NewRef(kind->cls));
        return number;
    }
    if (!made) made = PyObject_CallFunctionObjArgs(kind->cls, number, NULL);
    Py_DECREF(number);
    return made;
}

void replace_memo(Memo *memo, const Kind *kind, uint64_t bits, PyObject *object)
{
    PyObject *earlier = memo->object;
    memo->kind = kind;
    memo->bits = bits;
    memo->object = Py_NewRef(object);
    Py_XDECREF(earlier);
}

PyObject *make_number(const Kind *kind, uint64_t bits, Memo *memo)
{
    if (kind->form == BOOLEAN) return Py_NewRef(bits ? Py_True : Py_False);
    if (kind->form == REAL) {
        union { float single; double number; uint64_t bits; } as = {.bits = bits};
        return PyFloat_FromDouble(kind->size == 4 ? as.single : as.number);
    }
    PyObject *made = new_instance(kind, bits);
    if (made && memo) remember(memo, kind, bits, made);
    return made;
}

/* Up to the first NUL. */
PyObject *new_text(const char *data, Py_ssize_t room)
{
    const char *end = room ? memchr(data, 0, (size_t)room) : NULL;
    return PyUnicode_DecodeUTF8(room ? data : "", end ? end - data : room, "replace");
}

PyObject *read_other_plain(const Kind *kind, const char *data, Memo *memo)
{
    if (kind->form == CHARS) return PyBytes_FromStringAndSize(data, kind->size);
    if (kind->form == TEXT) return new_text(data, kind->size);
    if (kind->form == LIST) return read_plain_list(kind->item, data, kind->length, kind->drop);
    uint64_t address = load_pointer(data);
    if (kind->form == MEMORY)
        return kind->spaces == DEVICE ? from_number(kind, address, memo)
                                      : PyLong_FromSize_t(address);
    const char *text = (const char *)address;
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace") : NONE;
}

PyObject *read_plain_list(const Kind *item, const char *data, Py_ssize_t count, PyObject *drop)
{
    PyObject *list = PyList_New(drop ? 0 : count);
    for (Py_ssize_t i = 0; list && i < count; i++) {
        PyObject *value = read_plain(item, data + i * item->size, NULL);
        if (value && !drop) {
            PyList_SetItem(list, i, value);
            continue;
        }
        int is_kept = value ? PyObject_RichCompareBool(value, drop, Py_NE) : -1;
        if (is_kept < 0 || (is_kept && PyList_Append(list, value) < 0)) Py_CLEAR(list);
        Py_XDECREF(value);
    }
    return list;
}

PyObject *read_value(const Kind *kind, Block *block, Py_ssize_t offset, Memo *memo)
{
    if (kind->form == STRUCT) return new_view(kind->layout, block, offset, kind->size);
    if (kind->form == MEMORY) {
        Held *held = find_target(block, offset);
        PyObject *source = held ? Py_XNewRef(held->source) : NULL;
        Py_XDECREF((PyObject *)held);
        if (source) return source;
    }
    /* In a block, a string's pointer may be another union member's bits. */
    if (is_number(kind) || kind->form == MEMORY) {
        uint64_t bits = load_bits(block, offset, kind->size);
        return read_plain(kind, &bits, memo);
    }
    if (kind->form == CHARS || kind->form == TEXT) {
        lock(&block->lock);
        PyObject *text = read_other_plain(kind, block->data + offset, memo);
        unlock(&block->lock);
        return text;
    }
    return PyObject_CallMethod(kind->codec, "read", "On", block, offset);
}

bool write_value(const Kind *kind, Block *block, Py_ssize_t offset, PyObject *value)
{
    uint64_t bits;
    if (is_number(kind))
        return to_number(kind, value, &bits) && store_bits(block, offset, bits, kind->size);
    if (kind->form == STRUCT) {
        Block *source = block_of(kind, value);
        return source && copy_bytes(block, offset, source, ((Placed *)value)->offset, kind->size);
    }
    if (!is_reference(kind))
        return done(
            PyObject_CallMethod(kind->codec, "write", "OnOO", block, offset, value, names.nowhere));
    bool is_bare = (TYPE_OF(value) == kind->cls && kind->spaces & DEVICE)
        || (kind->spaces && PyLong_CheckExact(value));
    if (is_bare && !read_unsigned(value, &bits)) return false;
    if (is_bare
        && move_pointer(block, offset, bits, PyLong_CheckExact(value) ? NULL : value, kind->codec))
        return true;
    Held *held = hold(kind, value);
    if (held) held->codec = Py_NewRef(kind->codec);
    bool pointed = held && point(block, offset, held);
    Py_XDECREF((PyObject *)held);
    return pointed;
}

/* A tuple, so that its length cannot change once it has been counted. */
PyObject *snapshot(const Kind *item, PyObject *sequence)
{
    if (PyTuple_CheckExact(sequence)) return Py_NewRef(sequence);
    if (PyList_CheckExact(sequence)) return PyList_AsTuple(sequence);
    return PyObject_CallMethod(item->codec, "items_in", "OO", sequence, names.nowhere);
}

static Block *room_for(const Kind *item, uint64_t count, Py_ssize_t least)
{
    int64_t nbytes;
    if (multiply_overflows(count, item->size, &nbytes)) return (Block *)PyErr_NoMemory();
    return new_block(nbytes < least ? least : nbytes, item->align);
}

/* Room for C to fill, with each struct's version fields set. */
Block *fresh_items(const Kind *item, uint64_t count, Py_ssize_t least)
{
    Block *block = room_for(item, count, least);
    const char *defaults = item->layout ? item->layout->defaults : NULL;
    for (uint64_t i = 0; block && defaults && i < count; i++)
        memcpy(block->data + i * (size_t)item->size, defaults, (size_t)item->size);
    return block;
}

Block *pack_items(const Kind *item, PyObject *tuple)
{
    Block *block = room_for(item, (uint64_t)Py_SIZE(tuple), 0);
    for (Py_ssize_t i = 0; block && i < Py_SIZE(tuple); i++)
        if (!write_value(item, block, i * item->size, PyTuple_GetItem(tuple, i))) Py_CLEAR(block);
    return block;
}
