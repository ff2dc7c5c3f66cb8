/* Zeroed, aligned bytes that never move, and that keep alive what they point to. */

#include "blocks.h"

PyTypeObject *BlockType;

/* The last struct's block, for the next one of its size: a loop mostly makes the same again. */
static Block *spare;

Block *new_block(Py_ssize_t size, Py_ssize_t align)
{
    if (size < 0 || size > PY_SSIZE_T_MAX / 2) return (Block *)PyErr_NoMemory();
    if (align < 16) align = 16;
    Block *block = spare;
    if (block && block->size == size && !((uintptr_t)block->data & (uintptr_t)(align - 1))) {
        spare = NULL;
    } else {
        if (!(block = PyObject_GC_NewVar(Block, BlockType, size + align + BLOCK_PADDING)))
            return NULL;
        char *start = (char *)(block + 1);
        memset(&block->data, 0, sizeof *block - offsetof(Block, data));
        block->data = start + (-(uintptr_t)start & (uintptr_t)(align - 1));
        block->size = size;
    }
    block->foreign = false;
    memset(block->data, 0, (size_t)size + BLOCK_PADDING);
    return block;
}

void drop_block(Block *block)
{
    if (is_unshared(block) && !block->targets && !block->users && block->size <= 1024) {
        Block *earlier = spare;
        spare = block;
        block = earlier;
    }
    Py_XDECREF((PyObject *)block);
}

bool refuse_change(const Block *block)
{
    if (block->readonly)
        PyErr_SetString(PyExc_TypeError, "this is the library's, and is read-only; "
                                         "copy.copy gives a struct that can change");
    else PyErr_SetString(PyExc_BufferError, "a struct cannot change while a call is using it");
    return false;
}

/* Some targets outside any block, each with a reference. */
typedef struct {
    Target *at, few[8];
    Py_ssize_t count;
} Targets;

static bool make_room(Targets *targets, Py_ssize_t count)
{
    targets->at = count <= COUNT_OF(targets->few) ? targets->few : PyMem_New(Target, count);
    targets->count = targets->at ? count : 0;
    return targets->at;
}

static void drop(Targets *targets)
{
    for (Py_ssize_t i = 0; i < targets->count; i++) Py_DECREF(targets->at[i].held);
    if (targets->at != targets->few) PyMem_Free(targets->at);
}

static bool grow_targets(Block *block, Py_ssize_t count)
{
    if (count <= block->target_room) return true;
    Target *more = PyMem_Realloc(block->targets, 2 * (size_t)count * sizeof(Target));
    if (more) {
        if (!block->targets) PyObject_GC_Track(block); /* until now it could be in no cycle */
        block->targets = more;
        block->target_room = 2 * count;
    }
    return more;
}

typedef struct {
    Py_ssize_t offset, size;
    uint64_t bits;
} Length;

/* Changes some bytes, the targets among the first `span` of them, and any length, all at once. */
static bool replace(Block *block, Py_ssize_t offset, const void *data, Py_ssize_t size,
                    Py_ssize_t span, const Target *added, Py_ssize_t count, bool foreign,
                    const Length *length)
{
    Targets earlier = {.at = NULL};
    lock(&block->lock);
    bool allowed = may_change(block);
    Py_ssize_t first = first_from(block, offset), end = first_from(block, offset + span);
    Py_ssize_t later = block->target_count - end;
    bool changes =
        allowed && grow_targets(block, first + count + later) && make_room(&earlier, end - first);
    if (changes) {
        memcpy(block->data + offset, data, (size_t)size);
        if (length) store_integer(block->data + length->offset, length->bits, length->size);
        block->foreign |= foreign;
        for (Py_ssize_t i = first; i < end; i++) earlier.at[i - first] = block->targets[i];
        if (later)
            memmove(block->targets + first + count, block->targets + end,
                    (size_t)later * sizeof(Target));
        for (Py_ssize_t i = 0; i < count; i++) {
            block->targets[first + i] = added[i];
            Py_INCREF((PyObject *)added[i].held);
        }
        block->target_count = first + count + later;
    }
    unlock(&block->lock);
    drop(&earlier); /* only now may their finalizers run */
    return changes || (allowed ? PyErr_NoMemory() != NULL : refuse_change(block));
}

bool point(Block *block, Py_ssize_t offset, Held *held)
{
    return replace(block, offset, &held->address, 8, 1, &(Target){offset, held}, 1, false, NULL);
}

bool point_and_count(Block *block, Py_ssize_t offset, Held *held, Py_ssize_t count_offset,
                     Py_ssize_t count_size)
{
    return replace(block, offset, &held->address, 8, 1, &(Target){offset, held}, 1, false,
                   &(Length){count_offset, count_size, (uint64_t)held->length});
}

/* From one bare address to another, with no new Held. False, with no error, if it cannot. */
bool move_pointer(Block *block, Py_ssize_t offset, uint64_t address, PyObject *source,
                  PyObject *codec)
{
    PyObject *earlier = NULL;
    lock(&block->lock);
    Py_ssize_t index = first_from(block, offset);
    Held *held = index < block->target_count && block->targets[index].offset == offset
        ? block->targets[index].held
        : NULL;
    bool moves = held && !block->users && held->codec == codec && !held->owner && is_unshared(held);
    if (moves) {
        store_integer(block->data + offset, held->address = address, 8);
        earlier = held->source;
        held->source = Py_XNewRef(source);
    }
    unlock(&block->lock);
    Py_XDECREF(earlier);
    return moves;
}

/* Takes bytes from `source`, and shares in keeping their targets alive. */
bool copy_bytes(Block *block, Py_ssize_t offset, Block *source, Py_ssize_t start, Py_ssize_t size)
{
    char small[256], *data = size <= (Py_ssize_t)sizeof small ? small : PyMem_Malloc((size_t)size);
    if (!data) return PyErr_NoMemory();
    Targets shared;
    lock(&source->lock);
    memcpy(data, source->data + start, (size_t)size);
    Py_ssize_t first = first_from(source, start);
    bool has_room = make_room(&shared, first_from(source, start + size) - first);
    for (Py_ssize_t i = 0; i < shared.count; i++) {
        Target target = source->targets[first + i];
        Py_INCREF((PyObject *)target.held);
        shared.at[i] = (Target){target.offset - start + offset, target.held};
    }
    bool foreign = source->foreign;
    unlock(&source->lock);
    bool copied = has_room
        ? replace(block, offset, data, size, size, shared.at, shared.count, foreign, NULL)
        : PyErr_NoMemory() != NULL;
    drop(&shared);
    if (data != small) PyMem_Free(data);
    return copied;
}

static PyObject *block_new(PyTypeObject *type UNUSED, PyObject *args, PyObject *keywords)
{
    static char *taken[] = {"size", "align", NULL};
    Py_ssize_t size, align = 16;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "n|n", taken, &size, &align)) return NULL;
    return (PyObject *)new_block(size, align);
}

/* over(address, size): a library's memory. It must be kept for good, or it could become spare. */
static PyObject *block_over(PyObject *cls UNUSED, PyObject *args)
{
    unsigned long long address;
    Py_ssize_t size;
    Block *block = PyArg_ParseTuple(args, "Kn", &address, &size) ? new_block(0, 16) : NULL;
    if (block) {
        block->data = (char *)(uintptr_t)address;
        block->size = size;
        block->foreign = true;
    }
    return (PyObject *)block;
}

static PyObject *block_freeze(Block *block, PyObject *unused UNUSED)
{
    block->readonly = true;
    lend(block, 1);
    return NONE;
}

static int block_traverse(Block *block, visitproc visit, void *arg)
{
    Py_VISIT(TYPE_OF((PyObject *)block));
    for (Py_ssize_t i = 0; i < block->target_count; i++) Py_VISIT(block->targets[i].held);
    return 0;
}

static int block_clear(Block *block)
{
    while (block->target_count) Py_DECREF(block->targets[--block->target_count].held);
    return 0;
}

static void block_dealloc(Block *block)
{
    if (block->targets) {
        PyObject_GC_UnTrack(block);
        block_clear(block);
        PyMem_Free(block->targets);
    }
    free_object(block);
}

static int block_buffer(Block *block, Py_buffer *view, int flags)
{
    return PyBuffer_FillInfo(view, (PyObject *)block, block->data, block->size, block->readonly,
                             flags);
}

static bool covers(const Block *block, Py_ssize_t offset, Py_ssize_t size)
{
    if (0 <= offset && 0 <= size && size <= block->size - offset) return true;
    PyErr_SetString(PyExc_IndexError, "those bytes lie outside the block");
    return false;
}

static bool to_offset(const Block *block, PyObject *number, Py_ssize_t *offset)
{
    *offset = PyLong_AsSsize_t(number);
    return !PyErr_Occurred() && covers(block, *offset, 8);
}

static PyObject *block_store(Block *block, PyObject *args)
{
    Py_ssize_t offset, size;
    const char *data;
    bool stored = PyArg_ParseTuple(args, "ny#", &offset, &data, &size)
        && covers(block, offset, size)
        && replace(block, offset, data, size, 0, NULL, 0, false, NULL);
    return stored ? NONE : NULL;
}

static PyObject *block_pointer(Block *block, PyObject *number)
{
    Py_ssize_t offset;
    if (!to_offset(block, number, &offset)) return NULL;
    return PyLong_FromSize_t(load_bits(block, offset, 8));
}

static PyObject *block_point(Block *block, PyObject *args)
{
    Py_ssize_t offset;
    Held *held;
    bool pointed = PyArg_ParseTuple(args, "nO!", &offset, HeldType, &held)
        && covers(block, offset, 8) && point(block, offset, held);
    return pointed ? NONE : NULL;
}

static PyObject *block_target(Block *block, PyObject *number)
{
    Py_ssize_t offset = PyLong_AsSsize_t(number);
    if (PyErr_Occurred()) return NULL;
    Held *held = find_target(block, offset);
    return held ? (PyObject *)held : NONE;
}

static PyObject *block_keeps_anything(Block *block, PyObject *unused UNUSED)
{
    return PyBool_FromLong(keeps_anything(block));
}

static PyObject *block_copy(Block *block, PyObject *args)
{
    Py_ssize_t offset, start, size;
    Block *source;
    bool copied = PyArg_ParseTuple(args, "nO!nn", &offset, BlockType, &source, &start, &size)
        && covers(block, offset, size) && covers(source, start, size)
        && copy_bytes(block, offset, source, start, size);
    return copied ? NONE : NULL;
}

static PyObject *block_lend(Block *block, PyObject *number)
{
    Py_ssize_t calls = PyLong_AsSsize_t(number);
    if (PyErr_Occurred()) return NULL;
    lend(block, calls);
    return NONE;
}

static PyObject *block_view(PyObject *block, void *closure UNUSED)
{
    return PyMemoryView_FromObject(block);
}

static PyObject *block_foreign(Block *block, void *closure UNUSED)
{
    return PyBool_FromLong(is_foreign(block));
}

/* It never stops being foreign. */
static int block_set_foreign(Block *block, PyObject *value, void *closure UNUSED)
{
    if (value != Py_True) return PyErr_BadArgument() - 1;
    mark_foreign(block);
    return 0;
}

static int block_set_changer(Block *block, PyObject *value, void *closure UNUSED)
{
    uint64_t thread;
    if (!read_unsigned(value, &thread)) return -1;
    set_changer(block, thread);
    return 0;
}

bool start_blocks(void)
{
    static PyMethodDef methods[] = {
        {"store", METHOD(block_store), METH_VARARGS, NULL},
        {"pointer", METHOD(block_pointer), METH_O, NULL},
        {"point", METHOD(block_point), METH_VARARGS, NULL},
        {"target", METHOD(block_target), METH_O, NULL},
        {"keeps_anything", METHOD(block_keeps_anything), METH_NOARGS, NULL},
        {"copy", METHOD(block_copy), METH_VARARGS, NULL},
        {"over", METHOD(block_over), METH_VARARGS | METH_CLASS, NULL},
        {"freeze", METHOD(block_freeze), METH_NOARGS, NULL},
        {"lend", METHOD(block_lend), METH_O, NULL},
        {0},
    };
    static PyMemberDef members[] = {
        {"address", T_ULONGLONG, offsetof(Block, data), READONLY, NULL},
        {"readonly", T_BOOL, offsetof(Block, readonly), READONLY, NULL},
        {0},
    };
    static PyGetSetDef properties[] = {
        {"view", block_view, NULL, NULL, NULL},
        {"foreign", (getter)block_foreign, (setter)block_set_foreign, NULL, NULL},
        {"changer", NULL, (setter)block_set_changer, NULL, NULL},
        {0},
    };
    PyType_Slot slots[] = {
        {Py_tp_new, block_new},
        {Py_tp_dealloc, block_dealloc},
        {Py_tp_traverse, block_traverse},
        {Py_tp_clear, block_clear},
        {Py_bf_getbuffer, block_buffer},
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {Py_tp_getset, properties},
        {0},
    };
    BlockType = new_type("cuweld._core.Block", sizeof(Block), 1, Py_TPFLAGS_HAVE_GC, slots, NULL);
    return BlockType;
}
