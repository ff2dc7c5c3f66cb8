#include "arena.h"

bool add_to_large_pile(Pile *pile, uint32_t *count, PyObject *object)
{
    if (*count == COUNT_OF(pile->few)) pile->room = *count;
    if (*count == pile->room) {
        PyObject **more = *count < INT32_MAX ? PyMem_New(PyObject *, 2 * pile->room) : NULL;
        if (!more) {
            Py_DECREF(object);
            return PyErr_NoMemory();
        }
        memcpy(more, pile->at, *count * sizeof *more);
        if (pile->at != pile->few) PyMem_Free(pile->at);
        pile->at = more;
        pile->room *= 2;
    }
    pile->at[(*count)++] = object;
    return true;
}

void empty_arena(Arena *arena)
{
    if (arena->lent_count) end_loans(arena);
    while (arena->view_count) PyBuffer_Release(&arena->views[--arena->view_count]);
    empty_pile(&arena->owned, &arena->owned_count);
}

void *allocate_on_heap(Arena *arena, uint64_t count, uint64_t size)
{
    int64_t nbytes;
    if (multiply_overflows(count, size, &nbytes)) return PyErr_NoMemory();
    Block *block = new_block(nbytes, 16);
    return own(arena, block) ? block->data : NULL;
}

void end_loans(Arena *arena)
{
    for (uint32_t i = 0; i < arena->lent_count; i++) lend((Block *)arena->lent.at[i], -1);
    empty_pile(&arena->lent, &arena->lent_count);
}

void allow_changes(Arena *arena, bool allowed)
{
    for (uint32_t i = 0; i < arena->lent_count; i++)
        set_changer((Block *)arena->lent.at[i], allowed ? PyThread_get_thread_ident() : 0);
}
