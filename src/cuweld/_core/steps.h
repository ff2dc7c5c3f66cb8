/* A plan, as operations on the words and slots of a frame. _runtime/plans.py makes the table. */

#pragma once

#include "arguments.h"

/* The words: those that C is passed, then its floating registers, its result, and spare ones. */
enum { PASSED_WORDS = 40, REAL_REGISTERS = 8, RESULT = PASSED_WORDS + REAL_REGISTERS, WORDS = 160 };
enum { SLOTS = 48 };

/* What a parameter has beside its word. Nothing here is a reference of its own. */
typedef struct {
    void *data;
    union {
        Py_ssize_t *lengths; /* of the items of an array of pointers */
        Row *rows;           /* of the values of an array of outputs */
    };
    PyObject *object;
    Row row; /* where it lies in a block; `block` is NULL if it does not */
} Slot;

typedef struct Plan Plan;

typedef struct {
    uint64_t words[WORDS];
    const Plan *plan;
    PyObject *const *args;
    PyObject *output; /* what an operation that reads one has made */
    PyObject *scope;  /* the wrapper's Scope, if an operation has needed one */
    uint8_t snapshot_count;
    bool must_raise;  /* an operation failed in a way that the wrapper must not repeat */
    bool too_small, grew;
    bool skips_question; /* the next `ask` */
    Py_ssize_t
        lengths[SLOTS]; /* of a slot's memory in bytes, or its array in items; -1 if unknown */
    Slot slots[SLOTS];
    struct { PyObject *given, *items; } snapshots[SLOTS]; /* of the arguments that are sequences */
    Arena arena;
} Frame;

typedef struct Op Op;
typedef bool (*Operation)(Op *op, Frame *frame);

/* Which of these fields an operation uses is said where it is defined. */
struct Op {
    /* The last argument that was a mere number or address. Ints do not change, and most calls are
       given the same stream, flags and sizes as before, so it need not be converted again. */
    Memo last;
    Py_ssize_t arg, word, other, slot;
    bool flag;
    const Kind *kind;
    Operation run;
    int64_t number;
    Numbers numbers;
    PyObject *object;
    const Kind **kinds; /* one for each of `numbers` */
    Memo memo;
    Signature signature;
};

typedef struct {
    Op *first, *end;
} Stage;

enum { BEFORE, GROW_AFTER, REFILL, AFTER, OUTPUTS, DIAGNOSTICS, STAGES };

struct Plan {
    Published function; /* NULL until the first call */
    Py_ssize_t argument_count, required;
    enum { FEW_WORDS, SOME_WORDS, MANY_WORDS, ANY_WORDS } passes;
    bool starts_with_real, returns_real, holds_gil, has_only_scalars, takes_only_integers;
    bool is_simple;                      /* nothing follows a call that succeeds but its outputs */
    uint64_t status_mask, success, unless; /* the mask is 0 where there is no status */
    void (*restore_errno)(void), (*save_errno)(void); /* cffi's, or NULL to leave errno be */
    Stage stages[STAGES];
    Op *blocking[SLOTS
                 + 1]; /* the scalars that have values for which the GIL is released after all */
    Numbers too_small, further_successes;
    PyObject *binding, *make_reference, *diagnostics, *failure;
    PyObject *fails; /* tells a failure from the result, if no status does */
    PyObject *keywords[SLOTS]; /* interned */
    PyObject *kept;      /* a list of all that the operations refer to */
    Published reference; /* the wrapper, once it has been needed */
    PyMethodDef definition;
};

#define EACH_OPERATION(X)                                                                          \
    /* inputs.c */                                                                                 \
    X(scalar) X(constant) X(copy) X(in) X(pointer) X(kept_pointer) X(directed) X(struct)           \
    X(by_value) X(number_array) X(pointer_array) X(struct_array) X(stored_array) X(kernel_params)  \
    X(left_out) X(lend_copy)                                                                       \
    /* checks.c */                                                                                 \
    X(size) X(fits) X(natural) X(divisor) X(extent) X(byte_count) X(length) X(has_length)          \
    X(item_extents) X(reach) X(launch)                                                             \
    /* typed_arrays.c */                                                                           \
    X(typed_array) X(typed_bytes) X(held_array)                                                    \
    /* handles.c */                                                                                \
    X(placement) X(set_stream) X(operand) X(in_slot)                                               \
    /* typed_scalars.c */                                                                          \
    X(typed_scalar) X(read_scalar)                                                                 \
    /* outputs.c */                                                                                \
    X(out) X(struct_out) X(struct_result) X(items) X(grow_count) X(grow_structs) X(adopt_structs)  \
    X(copy_back) X(read) X(read_unless_null) X(read_success) X(read_object) X(read_list)           \
    X(read_one) X(read_text) X(read_bytes)                                                         \
    /* spans.c */                                                                                  \
    X(span_in) X(span_out) X(span_bytes)                                                           \
    /* by_enum.c */                                                                                \
    X(value_in) X(direct) X(value_out) X(values_out) X(size_of) X(sizes_of) X(read_value)          \
    X(read_values)                                                                                 \
    /* delegation.c */                                                                             \
    X(skip_unless) X(ask) X(delegate) X(defer)

#define OPERATION(name) bool run_##name(Op *op UNUSED, Frame *frame UNUSED)
#define DECLARE_OPERATION(name) OPERATION(name);
EACH_OPERATION(DECLARE_OPERATION)

/* Inside an operation: */
#define ARGUMENT (frame->args[op->arg])
#define WORD (frame->words[op->word])
#define OTHER_WORD (frame->words[op->other])
#define SLOT (&frame->slots[op->slot])
#define LENGTH (frame->lengths[op->slot])
#define ARENA (&frame->arena)

ALWAYS_INLINE bool recall(Memo *last, PyObject *value, uint64_t *bits)
{
    bool is_same = HAS_GIL && last->object == value;
    if (is_same) *bits = last->bits;
    return is_same;
}

/* Whether it is among an operation's `numbers`. */
ALWAYS_INLINE bool is_listed(const Op *op, uint64_t bits)
{
    for (Py_ssize_t i = 0; i < op->numbers.count; i++)
        if ((uint64_t)op->numbers.at[i] == bits) return true;
    return false;
}

/* The size that an operation's `numbers` spell. */
ALWAYS_INLINE bool size_for(const Op *op, const Frame *frame, int64_t *size)
{
    return evaluate(op->numbers.at, op->numbers.count, frame->words, size);
}

/* plans.c */
bool start_functions(void);
PyObject *new_function(PyObject *module, PyObject *args, PyObject *keywords);

bool learn_scalar(Op *op, PyObject *value, uint64_t *bits); /* inputs.c */

/* calls.c */
PyObject *call(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames);
PyObject *call_with_scalars(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                            PyObject *kwnames);
PyObject *count_lockers(PyObject *module, PyObject *change);
bool ask_directly(PyObject *function, const uint64_t *given, Py_ssize_t count, uint64_t *answer);

PyObject *close_scope(Frame *frame, bool succeeded, PyObject *result); /* delegation.c */
