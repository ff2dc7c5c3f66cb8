/* The twin of _runtime/typed_arrays.py, for addresses and for arrays that plainly fit. */

#include "typed.h"

/* Sorts them by stride, and makes one of those that leave no gap between them. */
static void merge(Axes *axes)
{
    struct Axis *at = axes->at, *last = at;
    for (int i = 2; i < axes->count; i++)
        for (int k = i; k > 1 && at[k].stride < at[k - 1].stride; k--) {
            struct Axis other = at[k];
            at[k] = at[k - 1];
            at[k - 1] = other;
        }
    for (const struct Axis *next = at + 1; next < at + axes->count; next++) {
        int64_t steps = next->stride / last->stride;
        if (next->stride % last->stride || steps > last->length) *++last = *next;
        else last->length += (next->length - 1) * steps;
    }
    axes->count = (int)(last - at) + 1;
}

/* As in _runtime/ndarrays/lattices.py. The strides of `wanted` count items of `size` bytes, and
   all of it lies within the span of `held`, so nothing overflows. */
NEVER_INLINE bool plainly_holds(Axes *held, Axes *wanted, int64_t size)
{
    merge(held);
    if (held->count == 1) return true;
    if (!size) return false;
    for (int i = 0; i < wanted->count; i++) wanted->at[i].stride *= size;
    for (const struct Axis *axis = held->at + held->count; axis-- != held->at;) {
        int64_t steps = axis == held->at ? size - 1 : 0;
        for (struct Axis *move = wanted->at; move < wanted->at + wanted->count; move++) {
            steps += (move->length - 1) * (move->stride / axis->stride);
            move->stride %= axis->stride;
        }
        if (steps >= axis->length) return false;
    }
    return true;
}

bool take_typed_array(Op *op, Frame *frame, PyObject *value, const int64_t *next,
                      const Elements *elements, int spaces, bool takes_views)
{
    const int64_t *end = op->numbers.at + op->numbers.count;
    int64_t bits = elements->bits, highest = 0;
    Axes held, wanted;
    held.count = wanted.count = 0;
    bool is_sized = next < end, touches = true;
    while (next < end) {
        int64_t count, stride, reach;
        if (!next_size(&next, frame, &count) || !next_size(&next, frame, &stride)) return false;
        touches &= count > 0;
        if (count <= 1) continue;
        if (stride < 0 || wanted.count == COUNT_OF(wanted.at)
            || multiply_overflows(count - 1, stride, &reach)
            || add_overflows(highest, reach, &highest))
            return false;
        wanted.at[wanted.count++] = (struct Axis){count, stride};
    }

    const Kind *kind = op->kind;
    if (value == Py_None) return WORD = 0, kind->nullable || !touches;
    const Known *type;
    PyObject *inner = unwrapped(kind, value, &type);
    if (!is_array(type->form)) {
        Span span;
        return read_span(kind, spaces, value, ARENA, &span)
            && (WORD = span.address, span.length < 0);
    }
    Array array;
    Request request = {kind->writes, kind->may_write, UNORDERED, &held};
    if (!read_array(type, inner, value, &request, &array)
        || (array.owner && !own(ARENA, array.owner)))
        return false;
    WORD = array.address;
    if (!(spaces & (array.on_device ? DEVICE : HOST))) return false;
    if (!touches) return true;
    /* No memory is so large that its bits would overflow. */
    bool is_within = !is_sized || !bits || highest < array.extent * 8 / bits;
    return is_within && (uint64_t)elements->codes >> array.dtype & 1
        && (array.is_dense || array.is_strided
            || (held.count && !array.below
                && plainly_holds(&held, &wanted, takes_views && bits % 8 == 0 ? bits / 8 : 0)))
        && (op->other < 0 || is_in_place(&OTHER_WORD, type, &array))
        && (array.form != IS_JAX_ARRAY
            || done(PyObject_CallMethodObjArgs(inner, names.block_until_ready, NULL)));
}

/* Memory of either side must be on the handle's. */
ALWAYS_INLINE int spaces_of(const Op *op, const Frame *frame)
{
    uint64_t state = op->other < 0 || op->kind->spaces != (HOST | DEVICE) ? 0 : OTHER_WORD;
    return state & ON_HOST ? HOST : state & ON_DEVICE ? DEVICE : op->kind->spaces;
}

/* `numbers` has the elements, and then the axes. With `flag` it takes views. */
OPERATION(typed_array)
{
    const int64_t *next = op->numbers.at;
    const Elements *elements = next_elements(&next, op, frame);
    return elements
        && take_typed_array(op, frame, ARGUMENT, next, elements, spaces_of(op, frame), op->flag);
}

/* The same, with axes that count bytes. */
OPERATION(typed_bytes)
{
    const int64_t *next = op->numbers.at;
    const Elements *elements = next_elements(&next, op, frame);
    return elements
        && take_typed_array(op, frame, ARGUMENT, next,
                            &(Elements){.bits = 8, .codes = elements->codes}, spaces_of(op, frame),
                            false);
}

/* The same for the array that `in_slot` has put in the slot, if it found one. */
OPERATION(held_array)
{
    if (!WORD) return true;
    const int64_t *next = op->numbers.at;
    const Elements *elements = next_elements(&next, op, frame);
    return elements && take_typed_array(op, frame, SLOT->object, next, elements, DEVICE, op->flag);
}
