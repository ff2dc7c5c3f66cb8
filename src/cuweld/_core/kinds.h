/* A Kind is the twin of a codec: it turns Python's values into C's, and back. */

#pragma once

#include "arena.h"
#include "dlpack.h"

/* A codec's `form`. */
typedef enum {
    OTHER, INTEGER, BOOLEAN, REAL, ENUM, HANDLE,
    MEMORY, STRING, IMAGE, KERNEL_ARGUMENTS, REFERENCE,
    STRUCT, CHARS, TEXT, ARRAY, LIST,
} Form;

enum { HOST = 1, DEVICE = 2 }; /* as in _runtime/steps/inputs.py */

typedef struct Layout Layout;

/* It never changes. */
typedef struct Kind {
    PyObject_HEAD
    uintptr_t small_first, small_bytes; /* the addresses of the small ints that it takes */
    uint64_t low, span;                 /* an integer's bounds */
    PyObject *cls; /* of an enum, a handle, a device address, a struct or packed arguments */
    Form form;
    int signed_size, spaces;
    bool takes_zero, nullable, writes, may_write, dense, strict;
    bool is_active; /* whether it holds structs that need work when they are passed */
    bool is_plain;  /* whether its value can be read from bytes that belong to no block */
    Py_ssize_t size, align, length;
    PyObject *codec;
    PyObject *table; /* an enum's members, a handle's kinds, or kernels' signatures */
    PyObject *drop;
    PyObject *foreign; /* by type: its kind of handle and what gives the number, or just True */
    struct Kind *item; /* of an array; for kernel arguments, the kind of a device array */
    Layout *layout;
} Kind;

ALWAYS_INLINE bool is_number(const Kind *kind)
{
    return INTEGER <= kind->form && kind->form <= HANDLE;
}
ALWAYS_INLINE bool is_reference(const Kind *kind)
{
    return MEMORY <= kind->form && kind->form <= REFERENCE;
}

ALWAYS_INLINE bool fits(const Kind *kind, uint64_t bits)
{
    return bits - kind->low <= kind->span && (bits || kind->takes_zero);
}

/* kinds.c */

bool start_kinds(void);
Kind *kind_of(PyObject *codec_or_class);
PyObject *new_handle_class(PyObject *module, PyObject *bases);

/* forms.c: what _runtime/forms.py says of a value's type. */

typedef enum {
    IS_OTHER, IS_INTEGER, IS_HANDLE, IS_NARROW_HANDLE, IS_BUFFER, IS_TYPED_BUFFER,
    IS_SIZED_INTEGER, IS_SIZED_REAL, IS_SIZED_VALUE, IS_RECORD,
    IS_STRIDED, IS_OWN_ARRAY, IS_TENSOR, IS_CUPY_ARRAY, IS_JAX_ARRAY, IS_DLPACK_ARRAY,
    IS_DEVICE_ARRAY,
} TypeForm;

typedef struct {
    PyObject *type;
    TypeForm form;
    PyObject *handle_kind;
    /* For arrays.c, borrowed from `details`. */
    Py_ssize_t at[2]; /* slots, or the way to a tensor's flags */
    uint64_t lazy_flags;
    const Exchange *exchange;
    const char *dtypes; /* as DLPack spells them, in the order of their codes */
    Py_ssize_t dtype_count;
    PyObject *layouts; /* their codes by typestr */
    PyObject *helper;  /* our arrays' backlog, PyTorch's grad mode, or CuPy's codes by dtype */
    PyObject *stream_of; /* CuPy's function of a device */
    struct { PyObject *name, *descriptor; } attributes[4];
    descrgetfunc get;
    PyObject *details;
} Known;

/* A page of it costs nothing until a type lands there, and each import of cuweld has new types. */
enum { KNOWN_TYPES = 1 << 16 };
extern Published known_types[KNOWN_TYPES];

const Known *find_known(const Kind *asking, PyObject *value, uint64_t start);

/* Never NULL, but it may leave an exception set with the form "other". */
ALWAYS_INLINE const Known *known(const Kind *asking, PyObject *value)
{
    uint64_t start = scattered((uintptr_t)Py_TYPE(value)) % KNOWN_TYPES;
    const Known *answer = published(&known_types[start]);
    return LIKELY(answer && answer->type == TYPE_OF(value)) ? answer
                                                            : find_known(asking, value, start);
}

/* values.c */

/* The last object that one place made, since getters mostly repeat themselves. */
typedef struct {
    const Kind *kind;
    uint64_t bits;
    PyObject *object;
} Memo;

void replace_memo(Memo *memo, const Kind *kind, uint64_t bits, PyObject *object);
bool is_boxed(const Kind *kind, PyObject *value);
bool read_any_number(const Kind *kind, PyObject *value, uint64_t *bits);
bool ask_codec_for_number(const Kind *kind, PyObject *value, uint64_t *bits);
PyObject *make_number(const Kind *kind, uint64_t bits, Memo *memo);
PyObject *read_other_plain(const Kind *kind, const char *data, Memo *memo);
PyObject *read_plain_list(const Kind *item, const char *data, Py_ssize_t count, PyObject *drop);
PyObject *new_text(const char *data, Py_ssize_t room);
PyObject *read_value(const Kind *kind, Block *block, Py_ssize_t offset, Memo *memo);
bool write_value(const Kind *kind, Block *block, Py_ssize_t offset, PyObject *value);
PyObject *snapshot(const Kind *item, PyObject *sequence);
Block *fresh_items(const Kind *item, uint64_t count, Py_ssize_t least);
Block *pack_items(const Kind *item, PyObject *tuple);

ALWAYS_INLINE void remember(Memo *memo, const Kind *kind, uint64_t bits, PyObject *object)
{
    if (HAS_GIL) replace_memo(memo, kind, bits, object);
}

/* The commonest values of an integer, an enum or a handle. It calls no Python code. */
ALWAYS_INLINE bool read_usual_number(const Kind *kind, PyObject *value, uint64_t *bits)
{
    if ((uintptr_t)value - kind->small_first < kind->small_bytes) {
        *bits = ((uintptr_t)value - small_ints) / SMALL_INT_BYTES;
        return true;
    }
    if (TYPE_OF(value) != kind->cls && !(PyLong_CheckExact(value) && kind->form != REAL))
        return false;
    *bits = kind->signed_size < 0 ? (uint64_t)PyLong_AsSsize_t(value) : PyLong_AsSize_t(value);
    if (LIKELY(*bits != UINT64_MAX)) return fits(kind, *bits);
    PyErr_Clear(); /* -1 may stand for an error, so it is not usual */
    return false;
}

/* A float's bits are the low ones. */
ALWAYS_INLINE bool to_number(const Kind *kind, PyObject *value, uint64_t *bits)
{
    return read_usual_number(kind, value, bits) || read_any_number(kind, value, bits)
        || ask_codec_for_number(kind, value, bits);
}

ALWAYS_INLINE PyObject *from_number(const Kind *kind, uint64_t bits, Memo *memo)
{
    if (kind->form == INTEGER) {
        if (bits >= SMALL_INTS || !small_ints) return new_integer(bits, kind->signed_size < 0);
        return Py_NewRef((PyObject *)(small_ints + bits * SMALL_INT_BYTES));
    }
    bool is_same = HAS_GIL && memo && memo->bits == bits && memo->kind == kind;
    return is_same ? Py_NewRef(memo->object) : make_number(kind, bits, memo);
}

/* For a kind that `is_plain`. The memo may be NULL. */
ALWAYS_INLINE PyObject *read_plain(const Kind *kind, const void *data, Memo *memo)
{
    if (!LIKELY(is_number(kind))) return read_other_plain(kind, data, memo);
    return from_number(kind, load_integer(data, kind->signed_size), memo);
}

/* memory.c */

typedef struct {
    uint64_t address;
    Py_ssize_t length; /* -1 if it is not known */
} Span;

bool read_span(const Kind *kind, int spaces, PyObject *value, Arena *arena, Span *span);
bool ask_codec_for_span(const Kind *kind, PyObject *value, Arena *arena, Span *span);
Held *hold(const Kind *kind, PyObject *value);

ALWAYS_INLINE bool to_span(const Kind *kind, PyObject *value, Arena *arena, Span *span)
{
    return read_span(kind, kind->spaces, value, arena, span)
        || ask_codec_for_span(kind, value, arena, span);
}
