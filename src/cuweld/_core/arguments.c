#include "arguments.h"
#include "arrays.h"

PyTypeObject *PackedType;

static void *room_for(Py_ssize_t nbytes, Arena *arena, uint32_t *size)
{
    *size = (uint32_t)nbytes;
    return nbytes <= INT32_MAX ? allocate(arena, (uint64_t)nbytes, 1) : NULL;
}

/* NULL, with no error, for a value that is no struct. */
static void *copy_struct(PyObject *value, Arena *arena, uint32_t *size)
{
    Block *block = block_of_any(value);
    const Placed *placed = (const Placed *)value;
    if (!block) return NULL;
    void *target = room_for(placed->nbytes, arena, size);
    if (target) load_bytes(target, block, placed->offset, placed->nbytes);
    return target;
}

ALWAYS_INLINE void *copy_buffer(PyObject *value, Arena *arena, void *small, uint32_t *size)
{
    Py_buffer view;
    if (PyObject_GetBuffer(value, &view, PyBUF_SIMPLE) < 0) return NULL;
    void *target = small;
    if (view.len == 4 || view.len == 8)
        store_integer(small, load_integer(view.buf, view.len), *size = (uint32_t)view.len);
    else if ((target = room_for(view.len, arena, size))) memcpy(target, view.buf, (size_t)view.len);
    PyBuffer_Release(&view);
    return target;
}

/* Gives one argument's bytes, in the arena or at `small`, which has room for 8. */
ALWAYS_INLINE void *to_carried(const Kind *kind, PyObject *value, Arena *arena, void *small,
                               uint32_t *size)
{
    void *target = NULL;
    Span span;
    *size = 8;
    TypeForm form = known(kind, value)->form;
    switch (form) {
    case IS_SIZED_INTEGER:
    case IS_SIZED_REAL:
    case IS_SIZED_VALUE:
    case IS_RECORD:
        return copy_buffer(value, arena, small, size);
    case IS_HANDLE:
        if (read_unsigned(value, small)) return small;
        break;
    default:
        if (is_array(form) && read_span(kind->item, DEVICE, value, arena, &span))
            return memcpy(small, &span.address, 8);
        if ((target = copy_struct(value, arena, size))) return target;
    }
    PyObject *bytes = gives_up_quietly()
        ? PyObject_CallMethod(kind->codec, "carried", "OO", value, names.nowhere)
        : NULL;
    target = bytes ? copy_buffer(bytes, arena, small, size) : NULL;
    Py_XDECREF(bytes);
    return target;
}

void *carry(const Kind *kind, PyObject *value, Arena *arena, void *small, uint32_t *size)
{
    return to_carried(kind, value, arena, small, size);
}

/* From a tuple or a list. */
ALWAYS_INLINE bool pack_arguments(const Kind *kind, PyObject *sequence, Arena *arena,
                                  Arguments *out)
{
    if (PyList_CheckExact(sequence) ? !own(arena, sequence = PyList_AsTuple(sequence))
                                    : !PyTuple_CheckExact(sequence))
        return false;
    Py_ssize_t count = Py_SIZE(sequence);
    char *small = allocate(arena, (uint64_t)count, 8 + sizeof *out->pointers + sizeof *out->sizes);
    if (!small) return false;
    void **pointers = (void **)(small + 8 * count);
    uint32_t *sizes = (uint32_t *)(pointers + count);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!(pointers[i] =
                  to_carried(kind, PyTuple_GetItem(sequence, i), arena, small + 8 * i, &sizes[i])))
            return false;
    *out = (Arguments){count, count ? pointers : NULL, sizes};
    return true;
}

/* None, a cuweld.KernelArgs, or values that carry their types. */
bool to_arguments(const Kind *kind, PyObject *value, Arena *arena, Arguments *out)
{
    *out = (Arguments){0, NULL, NULL};
    if (value == Py_None) return true;
    if (TYPE_OF(value) != kind->cls) return pack_arguments(kind, value, arena, out);
    const Packed *packed = (const Packed *)value;
    const Block *block = published(&packed->block);
    if (block) *out = (Arguments){packed->count, (void **)block->data, (uint32_t *)packed->sizes};
    return block;
}

/* As `_lay_out` in _cuda/kernel_args.py: the pointers, and then each argument. */
static Block *laid_out(const Arguments *arguments)
{
    Py_ssize_t start = (8 * arguments->count + 15) & ~15, end = start;
    for (Py_ssize_t i = 0; i < arguments->count; i++)
        end += ((Py_ssize_t)arguments->sizes[i] + 15) & ~15;
    Block *block = new_block(end, 16);
    for (Py_ssize_t i = 0; block && i < arguments->count; i++) {
        ((void **)block->data)[i] =
            memcpy(block->data + start, arguments->pointers[i], arguments->sizes[i]);
        start += ((Py_ssize_t)arguments->sizes[i] + 15) & ~15;
    }
    return block;
}

/* For a struct's field. The owner is (address, sizes, block). */
Held *hold_arguments(const Kind *kind, PyObject *value)
{
    if (!PyTuple_CheckExact(value) && !PyList_CheckExact(value)) return NULL;
    Arena arena;
    Arguments arguments;
    Held *held = NULL;
    open_arena(&arena);
    PyObject *items = snapshot(kind, value);
    if (own(&arena, items) && to_arguments(kind, items, &arena, &arguments) && arguments.count) {
        Block *block = laid_out(&arguments);
        uint64_t address = block ? (uintptr_t)block->data : 0;
        PyObject *owner = block ? Py_BuildValue("Ky#N", (unsigned long long)address,
                                                arguments.sizes, 4 * arguments.count, block)
                                : NULL;
        if (own(&arena, owner)) held = new_held(address, items, owner, -1);
    }
    close_arena(&arena);
    return held;
}

static Counter revision; /* of the table of signatures */

PyObject *forget_kernels(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    count(&revision, 1);
    return NONE;
}

ALWAYS_INLINE bool agrees(const Signature *signature, const uint32_t *sizes, Py_ssize_t nbytes)
{
    if (signature->sizes == Py_None) return true;
    return signature->nbytes == nbytes
        && (!nbytes || memcmp(signature->data, sizes, (size_t)nbytes) == 0);
}

/* The answer has a new reference. */
NEVER_INLINE bool look_up(const Kind *kind, uint64_t kernel, Signature *found)
{
    *found = (Signature){.kernel = kernel, .revision = counted(&revision)};
    PyObject *key = PyLong_FromSize_t(kernel);
    found->sizes = key ? item_in(kind->table, key) : NULL;
    Py_XDECREF(key);
    if (found->sizes && found->sizes != Py_None)
        PyBytes_AsStringAndSize(found->sizes, (char **)&found->data, &found->nbytes);
    return found->sizes;
}

/* `kernel_takes` says whether the kernel is known to take these sizes, or known not to say. */

#ifndef Py_GIL_DISABLED

NEVER_INLINE bool ask_anew(const Kind *kind, Signature *last, uint64_t kernel, const void *sizes,
                           Py_ssize_t nbytes)
{
    Py_CLEAR(last->sizes);
    return look_up(kind, kernel, last) && agrees(last, sizes, nbytes);
}

bool kernel_takes(const Kind *kind, Signature *last, uint64_t kernel, const void *sizes,
                  Py_ssize_t nbytes)
{
    bool is_fresh = last->sizes && last->kernel == kernel && last->revision == counted(&revision);
    return is_fresh ? agrees(last, sizes, nbytes) : ask_anew(kind, last, kernel, sizes, nbytes);
}

#else

/* In place of the memo, each thread has the sizes that it has lately seen kernels take. */
static THREAD_LOCAL struct Match {
    const PyObject *table;
    uint64_t kernel;
    int64_t revision;
    Py_ssize_t nbytes;
    uint32_t sizes[56];
} matches[16];

bool kernel_takes(const Kind *kind, Signature *last UNUSED, uint64_t kernel, const void *sizes,
                  Py_ssize_t nbytes)
{
    struct Match *match = &matches[scattered(kernel) % COUNT_OF(matches)];
    if (match->table == kind->table && match->kernel == kernel
        && match->revision == counted(&revision) && match->nbytes == nbytes
        && (!nbytes || memcmp(match->sizes, sizes, (size_t)nbytes) == 0))
        return true;
    Signature found;
    if (!look_up(kind, kernel, &found)) return false;
    bool takes = agrees(&found, sizes, nbytes);
    Py_DECREF(found.sizes);
    if (takes && nbytes <= (Py_ssize_t)sizeof match->sizes) {
        *match = (struct Match){kind->table, kernel, found.revision, nbytes, {0}};
        if (nbytes) memcpy(match->sizes, sizes, (size_t)nbytes);
    }
    return takes;
}

#endif

static PyObject *kinds_of(PyObject *codecs)
{
    PyObject *kinds = PyTuple_New(Py_SIZE(codecs));
    for (Py_ssize_t i = 0; kinds && i < Py_SIZE(codecs); i++) {
        Kind *kind = kind_of(PyTuple_GetItem(codecs, i));
        if (kind) PyTuple_SetItem(kinds, i, (PyObject *)kind);
        else Py_CLEAR(kinds);
    }
    return kinds;
}

/* _take(block, sizes, codecs, offsets) */
static PyObject *packed_take(Packed *packed, PyObject *args)
{
    PyObject *block, *sizes, *codecs, *places;
    if (!PyArg_ParseTuple(args, "O!SO!O!", BlockType, &block, &sizes, &PyTuple_Type, &codecs,
                          &PyTuple_Type, &places))
        return NULL;
    Numbers offsets = {NULL, 0};
    PyObject *kinds = to_numbers(places, &offsets) ? kinds_of(codecs) : NULL;
    lock(&packed->lock);
    bool is_first = kinds && !published(&packed->block);
    if (is_first) {
        packed->kinds = kinds;
        packed->offsets = offsets;
        packed->count = offsets.count;
        packed->sizes = PyBytes_AsString(packed->size_bytes = Py_NewRef(sizes));
        publish(&packed->block, Py_NewRef(block));
    }
    unlock(&packed->lock);
    if (is_first) return NONE;
    PyMem_Free(offsets.at);
    if (kinds) PyErr_SetString(PyExc_TypeError, "a KernelArgs is initialised once");
    Py_XDECREF(kinds);
    return NULL;
}

/* _store(index, value): False leaves it to Python. */
static PyObject *packed_store(Packed *packed, PyObject *const *args, Py_ssize_t nargs)
{
    uint64_t index;
    Block *block = published(&packed->block);
    bool stored = block && nargs == 2 && PyLong_CheckExact(args[0])
        && read_unsigned(args[0], &index) && index < (uint64_t)packed->count;
    if (stored) {
        const Kind *kind = (const Kind *)PyTuple_GetItem(packed->kinds, (Py_ssize_t)index);
        /* Python takes a ctypes scalar for its value, whatever the type. */
        stored = kind->form != OTHER && known(kind, args[1])->form != IS_SIZED_VALUE
            && !PyErr_Occurred() && write_value(kind, block, packed->offsets.at[index], args[1]);
    }
    return stored || gives_up_quietly() ? Py_NewRef(stored ? Py_True : Py_False) : NULL;
}

static int packed_traverse(Packed *packed, visitproc visit, void *arg)
{
    Py_VISIT(TYPE_OF((PyObject *)packed));
    Py_VISIT((PyObject *)published(&packed->block));
    Py_VISIT(packed->kinds);
    return 0;
}

static void packed_dealloc(Packed *packed)
{
    PyObject_GC_UnTrack(packed);
    Py_XDECREF((PyObject *)published(&packed->block));
    Py_XDECREF(packed->size_bytes);
    Py_XDECREF(packed->kinds);
    PyMem_Free(packed->offsets.at);
    free_object(packed);
}

bool start_arguments(void)
{
    static PyMethodDef methods[] = {
        {"_take", METHOD(packed_take), METH_VARARGS, NULL},
        {"_store", METHOD(packed_store), METH_FASTCALL, NULL},
        {0},
    };
    PyType_Slot slots[] = {
        {Py_tp_new, PyType_GenericNew},    {Py_tp_dealloc, packed_dealloc},
        {Py_tp_traverse, packed_traverse}, {Py_tp_methods, methods},
        {0},
    };
    unsigned flags = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE;
    return (PackedType = new_type("cuweld._core.Packed", sizeof(Packed), 0, flags, slots, NULL));
}
