/* What every file of the core shares.

   The core makes the common case fast, and words no refusal. A function that returns false or NULL
   has given up, perhaps with an exception set. Its caller then has Python do the same work, which
   converts what is unusual and raises for what is wrong. */

#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "compilers.h"
#include "sync.h"

_Static_assert(sizeof(size_t) == 8 && sizeof(void *) == 8, "the core is for 64-bit machines");

#define COUNT_OF(array) ((Py_ssize_t)(sizeof(array) / sizeof *(array)))
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

#define TYPE_OF(object) ((PyObject *)Py_TYPE(object))
#define NONE Py_NewRef(Py_None)

/* In the headers of Python 3.12 these take no reference, which 3.11 needs. */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED

/* Integers are little-endian, and are kept as 64 bits with their sign extended. A size is negative
   for an integer that has a sign. */

ALWAYS_INLINE uint64_t load_integer(const void *from, int64_t size)
{
    union {
        int8_t i8;
        int16_t i16;
        int32_t i32;
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } as;
#define LOADED(member) (memcpy(&as.member, from, sizeof as.member), (uint64_t)as.member)
    if (size == 4) return LOADED(u32);
    if (size == -4) return LOADED(i32);
    if (size == 8 || size == -8) return LOADED(u64);
    if (size == 1) return LOADED(u8);
    if (size == -1) return LOADED(i8);
    return size == 2 ? LOADED(u16) : LOADED(i16);
#undef LOADED
}

ALWAYS_INLINE void store_integer(void *to, uint64_t bits, Py_ssize_t size)
{
    if (size == 4) memcpy(to, &bits, 4);
    else if (size == 8) memcpy(to, &bits, 8);
    else if (size == 2) memcpy(to, &bits, 2);
    else memcpy(to, &bits, 1);
}

/* Quicker, where eight bytes can be read: from words. */
ALWAYS_INLINE uint64_t load_padded(const void *from, int64_t size)
{
    uint64_t bits;
    memcpy(&bits, from, 8);
    if (size > 0) return bits & UINT64_MAX >> (64 - 8 * size);
    return (uint64_t)((int64_t)(bits << (64 + 8 * size)) >> (64 + 8 * size));
}

ALWAYS_INLINE uint64_t load_pointer(const void *from) { return load_integer(from, 8); }

ALWAYS_INLINE bool read_unsigned(PyObject *number, uint64_t *out)
{
    *out = PyLong_AsSize_t(number);
    return LIKELY(*out != UINT64_MAX) || !PyErr_Occurred();
}

ALWAYS_INLINE bool read_signed(PyObject *number, uint64_t *out)
{
    *out = (uint64_t)PyLong_AsSsize_t(number);
    return LIKELY(*out != UINT64_MAX) || !PyErr_Occurred();
}

ALWAYS_INLINE PyObject *new_integer(uint64_t bits, bool is_signed)
{
    return is_signed ? PyLong_FromSsize_t((Py_ssize_t)bits) : PyLong_FromSize_t(bits);
}

/* A hash of an address. */
ALWAYS_INLINE uint64_t scattered(uint64_t address)
{
    return address * UINT64_C(0x9E3779B97F4A7C15) >> 40;
}

/* CPython keeps its small ints side by side, so the address of one gives its value. That is not
   promised, so `start_objects` checks it, or else leaves `small_ints` at 0, where nothing is. */
enum { SMALL_INTS = 257, SMALL_INT_BYTES = sizeof(PyObject) + 16 };
extern uintptr_t small_ints;

/* A list of integers from Python. */
typedef struct {
    int64_t *at;
    Py_ssize_t count;
} Numbers;

/* clock.c */

uint64_t nanoseconds(void);

/* objects.c */

#define EACH_NAME(X)                                                                              \
    X(handle) X(dtype) X(__cuda_array_interface__) X(data) X(shape) X(typestr) X(strides) X(mask) \
    X(_layout_) X(to_c) X(hold) X(get) X(__set__) X(scope) X(succeeded) X(close) X(verify) \
    X(adopt) X(grow) X(requires_grad) X(is_neg) X(is_conj) X(untyped_storage) X(__dlpack__)       \
    X(_c_contiguous) X(mem) X(ptr) X(device_id) X(nbytes) X(grid) X(block) X(args) X(stream)      \
    X(shared_memory) X(cluster) X(cooperative) X(pdl) X(attributes) X(in_progress)                \
    X(block_until_ready) X(forget_latecomers)
#define DECLARE_NAME(name) PyObject *name;
extern struct Names {
    EACH_NAME(DECLARE_NAME)
    PyObject *nowhere, *no_arguments, *unordered_request; /* the last are `__dlpack__`'s keywords */
} names;

bool start_objects(void);
PyTypeObject *new_type(const char *name, size_t size, int item_size, unsigned flags,
                       PyType_Slot *slots, PyObject *bases);
void free_object(void *object);
bool gives_up_quietly(void);
PyObject *call_with(PyObject *function, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames);
bool order_arguments(PyObject *const *keywords, Py_ssize_t count, PyObject *const *args,
                     Py_ssize_t nargs, PyObject *kwnames, PyObject **ordered);
bool take_keywords(PyObject *list, PyObject *strings, PyObject **keywords, Py_ssize_t room);
void *kept_in(PyObject *list, void *object);
PyObject *interned(PyObject *strings);
PyObject *optional_attribute(PyObject *object, const char *name);
int64_t integer_attribute(PyObject *object, const char *name);
int index_of(PyObject *name, const char *const *choices, Py_ssize_t count);
bool find_slot(PyObject *cls, const char *name, Py_ssize_t *offset);
bool to_numbers(PyObject *tuple, Numbers *numbers);

/* Takes over the result of a call that is made for its effect. */
static inline bool done(PyObject *result)
{
    Py_XDECREF(result);
    return result != NULL;
}

/* small_reals.c */

typedef struct {
    int exponent, mantissa, has_infinity;
} RealLayout;

bool to_small_real(const RealLayout *layout, double number, uint64_t *out);

/* sizes.c */

enum Term {
    SET, PUSH, SKIP, ADD, SUBTRACT, MULTIPLY, DIVIDE, LARGER, SMALLER,
    EQUAL, UNEQUAL, BELOW, AT_MOST, SKIP_IF_ZERO, SKIP_UNLESS_ZERO, MAGNITUDE, ELEMENT,
};

bool evaluate_terms(const int64_t *terms, Py_ssize_t count, const void *base, int64_t *out);

ALWAYS_INLINE bool read_operand(const int64_t *term, const void *base, int64_t *out)
{
    if (!term[2]) return *out = term[1], true;
    *out = (int64_t)load_integer((const char *)base + term[1], term[2]);
    return *out >= 0 || term[2] < 0;
}

/* Loads are from `base`. It gives up on what only Python's integers can hold. */
ALWAYS_INLINE bool evaluate(const int64_t *terms, Py_ssize_t count, const void *base, int64_t *out)
{
    return count == 3 ? read_operand(terms, base, out) : evaluate_terms(terms, count, base, out);
}
