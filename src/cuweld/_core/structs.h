/* Structs: their instances, their classes' layouts, their fields, and their checks. */

#pragma once

#include "kinds.h"

/* A field's `form`. */
typedef enum {
    OTHER_FIELD, PLAIN_FIELD, BITS_FIELD, LENGTH_FIELD, BOUNDED_FIELD, TAG_FIELD, MEMORY_FIELD,
    REACH_FIELD, VALUE_FIELD, ARRAY_FIELD, OUTPUT_ARRAY_FIELD, CALLBACK_FIELD, USER_DATA_FIELD,
    KERNEL_ARGUMENTS_FIELD,
} FieldForm;

/* What the table of kernels' parameter sizes last said: a memo. */
typedef struct {
    uint64_t kernel;
    int64_t revision;
    PyObject *sizes; /* bytes, None, or NULL before the first answer */
    const char *data;
    Py_ssize_t nbytes;
} Signature;

/* The descriptor that stands in a class for a Python field. */
typedef struct {
    PyObject_HEAD
    PyObject *cls, *field;
    Kind *kind;
    Py_ssize_t offset, size;
    FieldForm form;
    bool reads_number, writes_number, overlaps;
    Numbers facts;
    Published item; /* the Kind of what it points to */
    Memo memo;
    Signature signature;
} Member;

struct Layout {
    PyObject_HEAD
    PyObject *cls, *by_name, *default_bytes;
    const char *defaults;
    Py_ssize_t size, align, count, active_count;
    bool has_tail;
    Member **members, **active; /* `by_name` owns them */
};

typedef struct {
    PyObject_HEAD
    Published block; /* NULL until the struct is initialised */
    Py_ssize_t offset, nbytes;
    PyObject *weak_references;
    Lock lock; /* over the rest */
    const Member *child_member;
    PyObject *child; /* the nested struct that was last read */
} Placed;

extern PyTypeObject *PlacedType, *MemberType;

/* NULL unless the value is an initialised struct of this kind, and one that C may write. */
ALWAYS_INLINE Block *block_of(const Kind *kind, PyObject *value)
{
    Block *block = TYPE_OF(value) == kind->cls ? published(&((Placed *)value)->block) : NULL;
    return block && LIKELY(!block->readonly) ? block : NULL;
}

/* The same for a struct of any class. */
static inline Block *block_of_any(PyObject *value)
{
    return PyObject_TypeCheck(value, PlacedType) ? published(&((Placed *)value)->block) : NULL;
}

/* structs.c */

bool start_structs(void);
Layout *layout_of(PyObject *cls);
PyObject *new_view(const Layout *layout, Block *block, Py_ssize_t offset, Py_ssize_t nbytes);
PyObject *new_struct(const Layout *layout);
PyObject *new_struct_class(PyObject *module, PyObject *base);
PyObject *lay_out(PyObject *module, PyObject *args);

/* fields.c */

bool start_fields(void);
Member *new_member(PyObject *cls, PyObject *description);
const Kind *find_item(Member *member);

/* It comes late, because a struct may point to its own kind. */
ALWAYS_INLINE const Kind *item_of(Member *member)
{
    const Kind *item = published(&member->item);
    return LIKELY(item) ? item : find_item(member);
}

int set_member(Member *member, PyObject *structure, PyObject *value);

/* walks.c: twins of `verify`, `grow` and `adopt` in _runtime/structs.py, for a row of values. */

typedef struct {
    const Kind *kind;
    Block *block;
    Py_ssize_t offset, count;
    Py_ssize_t nbytes; /* of each, which is more than its kind's size for a struct with a tail */
} Row;

bool verify_row(const Row *row, Arena *arena);
bool grow_row(const Row *row, Arena *arena, bool *grew);
bool adopt_row(const Row *row, Arena *arena);
bool is_reachable(const Kind *memory, Block *block, Py_ssize_t offset, const int64_t *terms,
                  Py_ssize_t count, const void *base, Arena *arena);
