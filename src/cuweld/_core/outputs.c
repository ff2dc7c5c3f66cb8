/* Operations that make room for what C writes, and those that read it. */

#include "steps.h"

/* A pointer to the word `other`. */
OPERATION(out)
{
    OTHER_WORD = 0;
    WORD = (uintptr_t)&OTHER_WORD;
    return true;
}

static bool make_struct(Op *op, Frame *frame)
{
    if (!own(ARENA, SLOT->object = new_struct(op->kind->layout))) return false;
    SLOT->row = (Row){op->kind, block_of(op->kind, SLOT->object), 0, 1, op->kind->size};
    WORD = (uintptr_t)SLOT->row.block->data;
    return true;
}

/* With `flag` it has arrays for C to fill, which verifying gives their room. */
OPERATION(struct_out)
{
    return make_struct(op, frame) && (!op->flag || verify_row(&SLOT->row, ARENA));
}

/* One that C returns by value. Any pointer in it is a bare address. */
OPERATION(struct_result)
{
    if (!make_struct(op, frame)) return false;
    mark_foreign(SLOT->row.block);
    return true;
}

/* As many as the word `other` says, of `kind` or else bytes. With `flag`, no room is a null
 * pointer. */
OPERATION(items)
{
    const Kind *kind = op->kind;
    uint64_t count = OTHER_WORD, size = kind ? (uint64_t)kind->size : 1;
    SLOT->row.block = NULL;
    if (!kind || kind->is_plain) {
        /* One more ends a string that fills its room. */
        if (!(SLOT->data =
                  count == UINT64_MAX ? PyErr_NoMemory() : allocate(ARENA, count + 1, size)))
            return false;
        memset(SLOT->data, 0, count * size + 1);
    } else {
        if (!own(ARENA, SLOT->row.block = fresh_items(kind, count, 0))) return false;
        SLOT->data = SLOT->row.block->data;
    }
    LENGTH = (Py_ssize_t)count;
    WORD = op->flag && !count ? 0 : (uintptr_t)SLOT->data;
    return true;
}

/* C has put the count that it needs in `word`, and `other` has the room. `flag` adds
   a spare item. */
OPERATION(grow_count)
{
    const Kind *kind = op->kind;
    uint64_t needed = load_integer(&WORD, kind->signed_size), room = OTHER_WORD,
             high = kind->low + kind->span;
    if (kind->signed_size < 0 && (int64_t)needed < 0) needed = 0;
    if (needed > room) room = needed + (op->flag && needed < high);
    else if (frame->too_small || (op->flag && needed == room && room))
        room = room < 8 ? 16 : 2 * room;
    else return true;
    OTHER_WORD = room < high ? room : high;
    return frame->grew = true;
}

OPERATION(grow_structs) { return grow_row(&SLOT->row, ARENA, &frame->grew); }

OPERATION(adopt_structs) { return adopt_row(&SLOT->row, ARENA); }

/* Into the structs that the array was made of. */
OPERATION(copy_back)
{
    end_loans(ARENA);
    for (Py_ssize_t i = 0; i < SLOT->row.count; i++) {
        PyObject *item = PyTuple_GetItem(SLOT->object, i);
        Py_ssize_t size = op->kind->size;
        if (!copy_bytes(block_of(op->kind, item), ((Placed *)item)->offset, SLOT->row.block,
                        i * size, size))
            return false;
    }
    return true;
}

/* A null string is empty, unless its kind is nullable. */
OPERATION(read)
{
    bool is_empty = op->kind->form == STRING && !WORD && !op->kind->nullable;
    return (frame->output =
                is_empty ? Py_NewRef(names.nowhere) : read_plain(op->kind, &WORD, &op->memo));
}

/* None if C was given a null pointer, in the word `other`. */
OPERATION(read_unless_null)
{
    return OTHER_WORD ? run_read(op, frame) : (frame->output = NONE) != NULL;
}

OPERATION(read_success)
{
    const Plan *plan = frame->plan;
    bool succeeded = (frame->words[RESULT] & plan->status_mask) == plan->success;
    return (frame->output = Py_NewRef(succeeded ? Py_True : Py_False));
}

OPERATION(read_object) { return (frame->output = Py_NewRef(SLOT->object)); }

/* The items in use. `numbers` has C's count, if it gives one. With `flag` the array is C's own, at
   the address in `word`. */
static Py_ssize_t find_used(Op *op, Frame *frame, const char **data)
{
    int64_t room = op->flag ? (WORD ? INT64_MAX : 0) : LENGTH, used = room;
    *data = op->flag ? (const char *)WORD : SLOT->data;
    if (op->numbers.count && !size_for(op, frame, &used)) used = room;
    return used < 0 ? 0 : used < room ? used : room;
}

static Block *copy_foreign(const Kind *kind, const char *data, Py_ssize_t count, Arena *arena)
{
    Block *block = fresh_items(kind, (uint64_t)count, 0);
    if (!own(arena, block)) return NULL;
    if (count) memcpy(block->data, data, (size_t)block->size);
    mark_foreign(block);
    return block;
}

/* `object` is a value to leave out. */
OPERATION(read_list)
{
    const char *data;
    const Kind *kind = op->kind;
    Py_ssize_t count = find_used(op, frame, &data);
    if (kind->is_plain) return (frame->output = read_plain_list(kind, data, count, op->object));
    Block *block = op->flag ? copy_foreign(kind, data, count, ARENA) : SLOT->row.block;
    if (!block || !adopt_row(&(Row){kind, block, 0, count, kind->size}, ARENA)) return false;
    PyObject *list = PyList_New(count);
    for (Py_ssize_t i = 0; list && i < count; i++) {
        PyObject *item = read_value(kind, block, i * kind->size, NULL);
        if (item) PyList_SetItem(list, i, item);
        else Py_CLEAR(list);
    }
    return (frame->output = list);
}

/* Integers less the zeros at their end, and a number if that leaves no more. */
OPERATION(read_one)
{
    const char *data;
    const Kind *kind = op->kind;
    Py_ssize_t count = find_used(op, frame, &data);
    while (count && !load_integer(data + (count - 1) * kind->size, kind->signed_size)) count--;
    return (frame->output = count > 1 ? read_plain_list(kind, data, count, NULL)
                : count               ? read_plain(kind, data, NULL)
                                      : PyLong_FromLong(0));
}

/* The last one is given again while it is right, as a device's name mostly is. */
OPERATION(read_text)
{
    const char *data;
    Py_ssize_t room = find_used(op, frame, &data);
    PyObject *last = Py_XNewRef(op->memo.object);
    Py_ssize_t length;
    const char *text = last ? PyUnicode_AsUTF8AndSize(last, &length) : NULL;
    if (text && length < room && memcmp(data, text, (size_t)length + 1) == 0)
        return (frame->output = last);
    Py_XDECREF(last);
    if (!(frame->output = PyErr_Occurred() ? NULL : new_text(data, room))) return false;
    if (room <= 256) remember(&op->memo, NULL, 0, frame->output);
    return true;
}

/* `object`, if there is one, makes the output of the bytes. */
OPERATION(read_bytes)
{
    const char *data;
    Py_ssize_t count = find_used(op, frame, &data);
    PyObject *bytes = frame->output = PyBytes_FromStringAndSize(data, count);
    if (bytes && op->object) {
        frame->output = PyObject_CallFunctionObjArgs(op->object, bytes, NULL);
        Py_DECREF(bytes);
    }
    return frame->output;
}
