/* Operations that convert the argument `arg`, of `kind`, into `word` and `slot`. With `flag`, those
   that take a pointer take None too. */

#include "steps.h"

/* Whether holding it keeps nothing else alive. A user's subclass may own what it names. */
static bool is_mere_number(PyObject *value)
{
    bool is_enum_member = !Py_IS_TYPE(TYPE_OF(value), &PyType_Type);
    return is_enum_member || !(PyType_GetFlags(Py_TYPE(value)) & Py_TPFLAGS_HAVE_GC);
}

/* For an argument that cannot change. `numbers` has the values for which a function that keeps the
   GIL must release it, which are never remembered. */
bool learn_scalar(Op *op, PyObject *value, uint64_t *bits)
{
    const Kind *kind = op->kind;
    if (kind->form == REAL) return false;
    bool is_read = read_usual_number(kind, value, bits)
        || ((value == Py_None || (PyLong_Check(value) && is_mere_number(value)))
            && read_any_number(kind, value, bits));
    if (!is_read || is_listed(op, *bits)) return false;
    remember(&op->last, kind, *bits, value);
    return true;
}

OPERATION(scalar)
{
    return learn_scalar(op, ARGUMENT, &WORD) || to_number(op->kind, ARGUMENT, &WORD);
}

OPERATION(constant)
{
    WORD = (uint64_t)op->number;
    return true;
}

OPERATION(copy)
{
    WORD = OTHER_WORD;
    return true;
}

/* A pointer to the word `other`, which gets the value. */
OPERATION(in)
{
    WORD = OTHER_WORD = 0;
    if (ARGUMENT == Py_None && op->flag) return true;
    WORD = (uintptr_t)&OTHER_WORD;
    if (is_number(op->kind)) return to_number(op->kind, ARGUMENT, &OTHER_WORD);
    Span span = {0, -1};
    bool converted = to_span(op->kind, ARGUMENT, ARENA, &span);
    OTHER_WORD = span.address;
    return converted;
}

ALWAYS_INLINE bool take(Op *op, Frame *frame, Span span)
{
    WORD = span.address;
    LENGTH = span.length;
    return true;
}

/* Whether it is None or an address, in memory of these spaces. */
ALWAYS_INLINE bool read_bare(const Kind *kind, int spaces, PyObject *value, uint64_t *address)
{
    if (value == Py_None) return *address = 0, kind->nullable;
    return (TYPE_OF(value) == kind->cls ? spaces & DEVICE : spaces && PyLong_CheckExact(value))
        && read_unsigned(value, address);
}

OPERATION(pointer)
{
    Span span = {0, -1};
    if (read_bare(op->kind, op->kind->spaces, ARGUMENT, &span.address))
        remember(&op->last, op->kind, span.address, ARGUMENT);
    else if (!to_span(op->kind, ARGUMENT, ARENA, &span))
        return false;
    return take(op, frame, span);
}

/* The slot gets what must outlive C's use. */
OPERATION(kept_pointer)
{
    Held *held = hold(op->kind, ARGUMENT);
    if (!own(ARENA, held) || held->huge_length) return false;
    SLOT->object = held->owner;
    return take(op, frame, (Span){held->address, held->length});
}

/* `numbers` has values of the word `other`, each with the spaces that it allows. */
OPERATION(directed)
{
    Span span = {0, -1};
    int spaces = HOST | DEVICE;
    for (Py_ssize_t i = 0; i < op->numbers.count; i += 2)
        if ((uint64_t)op->numbers.at[i] == OTHER_WORD) spaces = (int)op->numbers.at[i + 1];
    bool converted = read_bare(op->kind, spaces, ARGUMENT, &span.address)
        || (spaces == (HOST | DEVICE) ? to_span(op->kind, ARGUMENT, ARENA, &span)
                                      : read_span(op->kind, spaces, ARGUMENT, ARENA, &span));
    return converted && take(op, frame, span);
}

ALWAYS_INLINE Block *find_struct(Op *op, Frame *frame)
{
    const Placed *placed = (const Placed *)ARGUMENT;
    Block *block = block_of(op->kind, ARGUMENT);
    if (!block) return NULL;
    SLOT->object = ARGUMENT;
    SLOT->row = (Row){op->kind, block, placed->offset, 1, placed->nbytes};
    return !op->kind->is_active || verify_row(&SLOT->row, ARENA) ? block : NULL;
}

OPERATION(struct)
{
    if (ARGUMENT == Py_None) {
        WORD = 0;
        SLOT->object = NULL;
        SLOT->row.count = 0;
        return op->flag;
    }
    Block *block = find_struct(op, frame);
    if (block) WORD = (uintptr_t)(block->data + SLOT->row.offset);
    return block;
}

/* Into the words from `word` on. With `flag`, a later check follows a pointer in it. */
OPERATION(by_value)
{
    Block *block = find_struct(op, frame);
    if (!block || (op->flag && !borrow(ARENA, block))) return false;
    load_bytes(&WORD, block, SLOT->row.offset, op->kind->size);
    return true;
}

/* A pointer to a copy of `number` bytes from the word `other` on, which C is free to change. */
OPERATION(lend_copy)
{
    void *copy = allocate(ARENA, 1, (uint64_t)op->number);
    if (copy) WORD = (uintptr_t)memcpy(copy, &OTHER_WORD, (size_t)op->number);
    return copy;
}

/* The argument's items, as a tuple. Converting an item can change the sequence, so if the wrapper
   has to take the call, it gets this too. */
ALWAYS_INLINE PyObject *items_given(Op *op, Frame *frame)
{
    if (PyTuple_CheckExact(ARGUMENT)) return ARGUMENT;
    PyObject *items = snapshot(op->kind, ARGUMENT);
    if (!own(ARENA, items)) return NULL;
    frame->snapshots[frame->snapshot_count].given = ARGUMENT;
    return frame->snapshots[frame->snapshot_count++].items = items;
}

/* A tuple of the items. None gives NULL, and leaves the slot's length at -1. */
ALWAYS_INLINE bool open_array(Op *op, Frame *frame, PyObject **items)
{
    WORD = 0;
    LENGTH = -1;
    SLOT->row.count = 0;
    SLOT->object = *items = NULL;
    if (ARGUMENT == Py_None) return op->flag;
    if (!(SLOT->object = *items = items_given(op, frame))) return false;
    LENGTH = Py_SIZE(*items);
    return true;
}

/* If `other` is not negative, it must have as many items as that word says, plus `number`. */
OPERATION(number_array)
{
    const Kind *kind = op->kind;
    if (ARGUMENT == Py_None) return WORD = 0, LENGTH = -1, op->flag;
    PyObject *items = items_given(op, frame);
    if (!items) return false;
    Py_ssize_t count = LENGTH = Py_SIZE(items), size = kind->size;
    if (op->other >= 0
        && ((int64_t)OTHER_WORD < 0 || OTHER_WORD + (uint64_t)op->number != (uint64_t)count))
        return false;
    /* Each is stored as eight bytes, of which the next overwrites those that are too many. */
    char *data = SLOT->data = allocate(ARENA, (uint64_t)count + 7, (uint64_t)size);
    if (!(WORD = (uintptr_t)data)) return false;
    for (Py_ssize_t i = 0; i < count; i++, data += size) {
        uint64_t bits;
        if (!to_number(kind, PyTuple_GetItem(items, i), &bits)) return false;
        memcpy(data, &bits, sizeof bits);
    }
    return true;
}

OPERATION(pointer_array)
{
    PyObject *items;
    if (!open_array(op, frame, &items)) return false;
    if (!items) return true;
    uint64_t *addresses = allocate(ARENA, (uint64_t)Py_SIZE(items), 16);
    if (!addresses) return false;
    WORD = (uintptr_t)addresses;
    SLOT->lengths = (Py_ssize_t *)(addresses + Py_SIZE(items));
    for (Py_ssize_t i = 0; i < Py_SIZE(items); i++) {
        Span span;
        if (!to_span(op->kind, PyTuple_GetItem(items, i), ARENA, &span)) return false;
        addresses[i] = span.address;
        SLOT->lengths[i] = span.length;
    }
    return true;
}

/* Structs that C only reads. Each is checked where it lies, and keeps what it points to. */
OPERATION(struct_array)
{
    PyObject *items;
    if (!open_array(op, frame, &items)) return false;
    if (!items) return true;
    const Kind *kind = op->kind;
    char *data = allocate(ARENA, (uint64_t)Py_SIZE(items), (uint64_t)kind->size);
    if (!(WORD = (uintptr_t)data)) return false;
    for (Py_ssize_t i = 0; i < Py_SIZE(items); i++, data += kind->size) {
        PyObject *item = PyTuple_GetItem(items, i);
        Block *block = block_of(kind, item);
        if (!block) return false;
        Row row = {kind, block, ((Placed *)item)->offset, 1, kind->size};
        if (!kind->is_active && !load_bytes(data, block, row.offset, kind->size)) continue;
        if (kind->is_active ? !verify_row(&row, ARENA) : !borrow(ARENA, block)) return false;
        memcpy(data, block->data + row.offset, (size_t)kind->size);
    }
    return true;
}

/* Other structs, or arrays, which need a block to keep what they point to. */
OPERATION(stored_array)
{
    PyObject *items;
    if (!open_array(op, frame, &items)) return false;
    if (!items) return true;
    Block *block = pack_items(op->kind, items);
    if (!own(ARENA, block)) return false;
    WORD = (uintptr_t)block->data;
    SLOT->row = (Row){op->kind, block, 0, Py_SIZE(items), op->kind->size};
    return !op->kind->is_active || verify_row(&SLOT->row, ARENA);
}

/* The slot gets their sizes. */
OPERATION(kernel_params)
{
    Arguments arguments;
    if (PyLong_CheckExact(ARGUMENT)) return LENGTH = -1, read_unsigned(ARGUMENT, &WORD);
    PyObject *value = PyList_CheckExact(ARGUMENT) ? items_given(op, frame) : ARGUMENT;
    if (!value || !to_arguments(op->kind, value, ARENA, &arguments)) return false;
    WORD = (uintptr_t)arguments.pointers;
    SLOT->data = arguments.sizes;
    LENGTH = arguments.count;
    return true;
}

/* An optional argument that only the wrapper knows what to do with. */
OPERATION(left_out) { return ARGUMENT == Py_None; }
