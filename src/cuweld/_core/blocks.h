/* Memory that we own, and records of what its pointers point to: twins of _runtime/storage.py. */

#pragma once

#include "core.h"

/* Python changes one only before it is put in a block. */
typedef struct {
    PyObject_HEAD
    uint64_t address;
    Py_ssize_t length;     /* -1 if it is not known */
    PyObject *huge_length; /* where `length` is too small for it */
    PyObject *source, *owner, *codec; /* NULL for None */
} Held;

typedef struct {
    Py_ssize_t offset;
    Held *held;
} Target;

/* Zeros after a block's bytes, which end a string that fills it. */
enum { BLOCK_PADDING = 8 };

typedef struct {
    PyObject_VAR_HEAD
    char *data;
    Py_ssize_t size;
    bool readonly; /* and so lent for good */
    Lock lock;     /* over the rest, and over the bytes unless they are lent */
    bool foreign;
    Py_ssize_t users;
    uint64_t changer;
    Target *targets; /* by offset */
    Py_ssize_t target_count, target_room;
} Block;

extern PyTypeObject *HeldType, *BlockType;

bool start_held(void);
bool start_blocks(void);
Held *new_held(uint64_t address, PyObject *source, PyObject *owner, Py_ssize_t length);
Block *new_block(Py_ssize_t size, Py_ssize_t align);
void drop_block(Block *block);
bool point(Block *block, Py_ssize_t offset, Held *held);
bool point_and_count(Block *block, Py_ssize_t offset, Held *held, Py_ssize_t count_offset,
                     Py_ssize_t count_size);
bool move_pointer(Block *block, Py_ssize_t offset, uint64_t address, PyObject *source,
                  PyObject *codec);
bool copy_bytes(Block *block, Py_ssize_t offset, Block *source, Py_ssize_t start, Py_ssize_t size);
bool refuse_change(const Block *block);

/* The index of the first target at this offset or beyond. With the lock held. */
static inline Py_ssize_t first_from(const Block *block, Py_ssize_t offset)
{
    Py_ssize_t low = 0, high = block->target_count;
    while (low < high) {
        Py_ssize_t middle = (low + high) >> 1;
        if (block->targets[middle].offset < offset) low = middle + 1;
        else high = middle;
    }
    return low;
}

/* What the pointer was set from, unless C or a union has since changed it. NULL is no error. */
static inline Held *find_target(Block *block, Py_ssize_t offset)
{
    lock(&block->lock);
    Py_ssize_t index = first_from(block, offset);
    Held *held = NULL;
    if (index < block->target_count && block->targets[index].offset == offset
        && block->targets[index].held->address == load_pointer(block->data + offset))
        held = (Held *)Py_NewRef((PyObject *)block->targets[index].held);
    unlock(&block->lock);
    return held;
}

/* With the lock held. */
ALWAYS_INLINE bool may_change(const Block *block)
{
    return LIKELY(!block->users)
        || (block->users == 1 && block->changer == PyThread_get_thread_ident());
}

ALWAYS_INLINE uint64_t load_bits(Block *block, Py_ssize_t offset, int64_t size)
{
    lock(&block->lock);
    uint64_t bits = load_integer(block->data + offset, size);
    unlock(&block->lock);
    return bits;
}

/* Gives whether the block keeps anything, which the copy may then point to. */
ALWAYS_INLINE bool load_bytes(void *to, Block *block, Py_ssize_t offset, Py_ssize_t size)
{
    lock(&block->lock);
    memcpy(to, block->data + offset, (size_t)size);
    bool has_targets = block->target_count;
    unlock(&block->lock);
    return has_targets;
}

ALWAYS_INLINE bool store_bits(Block *block, Py_ssize_t offset, uint64_t bits, Py_ssize_t size)
{
    lock(&block->lock);
    bool allowed = may_change(block);
    if (allowed) store_integer(block->data + offset, bits, size);
    unlock(&block->lock);
    return allowed || refuse_change(block);
}

ALWAYS_INLINE void lend(Block *block, Py_ssize_t calls)
{
    lock(&block->lock);
    block->users += calls;
    unlock(&block->lock);
}

ALWAYS_INLINE bool is_lent(Block *block)
{
    lock(&block->lock);
    bool has_users = block->users;
    unlock(&block->lock);
    return has_users;
}

static inline bool keeps_anything(Block *block)
{
    lock(&block->lock);
    bool has_targets = block->target_count;
    unlock(&block->lock);
    return has_targets;
}

static inline bool is_foreign(Block *block)
{
    lock(&block->lock);
    bool foreign = block->foreign;
    unlock(&block->lock);
    return foreign;
}

static inline void set_changer(Block *block, uint64_t thread)
{
    lock(&block->lock);
    block->changer = thread;
    unlock(&block->lock);
}

static inline void mark_foreign(Block *block)
{
    lock(&block->lock);
    block->foreign = true;
    unlock(&block->lock);
}
