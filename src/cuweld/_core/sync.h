/* Every lock and atomic of the core.

   State that threads share is one of three sorts: fixed before anyone can see it, published once,
   or under a Lock. No Python code runs while a Lock is held, so where there is a GIL, no thread can
   come between `lock` and `unlock`, and they are nothing.

   Memos and free lists are the exception: they exist only where there is a GIL. Without one,
   threads would fight over them for more than they save. */

#pragma once

#include <Python.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef Py_GIL_DISABLED
enum { HAS_GIL = false };
typedef PyMutex Lock;
static inline void lock(Lock *held) { PyMutex_Lock(held); }
static inline void unlock(Lock *held) { PyMutex_Unlock(held); }
#else
enum { HAS_GIL = true };
typedef struct { char unused; } Lock;
static inline void lock(Lock *held) { (void)held; }
static inline void unlock(Lock *held) { (void)held; }
#endif

/* A pointer that is NULL until what it leads to is complete. */
typedef void *_Atomic Published;

static inline void *published(const Published *place)
{
    return atomic_load_explicit((Published *)place, memory_order_acquire);
}

/* For a place that no other thread can write. */
static inline void publish(Published *place, void *value)
{
    atomic_store_explicit(place, value, memory_order_release);
}

/* False if another thread was quicker. */
static inline bool publish_first(Published *place, void *value)
{
    void *nothing = NULL;
    return atomic_compare_exchange_strong(place, &nothing, value);
}

static inline bool publish_instead(Published *place, void *earlier, void *value)
{
    return atomic_compare_exchange_strong(place, &earlier, value);
}

static inline void *withdraw(Published *place) { return atomic_exchange(place, NULL); }

/* A free list of one. */

static inline void *take_spare(Published *place)
{
    void *spare = published(place);
    if (spare) publish(place, NULL);
    return spare;
}

static inline bool keep_spare(Published *place, void *spare)
{
    return HAS_GIL && !published(place) && (publish(place, spare), true);
}

/* A number that threads with no GIL can use too. All see its changes in one order. */
typedef _Atomic int64_t Counter;

static inline int64_t counted(Counter *counter) { return atomic_load(counter); }
static inline void count(Counter *counter, int64_t change) { atomic_fetch_add(counter, change); }
static inline void set_count(Counter *counter, int64_t value) { atomic_store(counter, value); }

/* Whether a reference is the only one, so that its holder may change the object unseen. */
static inline bool is_unshared(void *object)
{
    return HAS_GIL && Py_REFCNT((PyObject *)object) == 1;
}

/* Without a GIL an object has two counts: one for the thread that made it, and one for all others.
   CPython offers no safe way to do the next two things to an object that others may have seen. */
#ifdef Py_GIL_DISABLED
#if PY_MINOR_VERSION > 14
#error "these counts have been checked only up to free-threaded Python 3.14"
#endif
#define OWN_COUNT(object) ((_Atomic uint32_t *)&(object)->ob_ref_local)
#define SHARED_COUNT(object) ((_Atomic Py_ssize_t *)&(object)->ob_ref_shared)
#endif

/* For what lasts anyway and all threads use, so that they need not take turns to count it. */
static inline void *stop_counting(void *made)
{
#ifdef Py_GIL_DISABLED
    PyObject *object = made;
    if (object && !_Py_IsImmortal(object)) {
        /* Its maker may overwrite the mark, and then this keeps it alive. */
        atomic_fetch_add(SHARED_COUNT(object), (Py_ssize_t)1 << 48);
        atomic_store(OWN_COUNT(object), _Py_IMMORTAL_REFCNT_LOCAL);
    }
#endif
    return made;
}

/* So that it ends on whichever thread drops it last, and not only when its maker next runs. */
static inline void count_as_one(PyObject *object)
{
#ifdef Py_GIL_DISABLED
    if (!_Py_IsOwnedByCurrentThread(object) || _Py_IsImmortal(object)) return;
    Py_ssize_t shared = atomic_load(SHARED_COUNT(object)), own = atomic_load(OWN_COUNT(object));
    do
        if ((shared & _Py_REF_SHARED_FLAG_MASK) == _Py_REF_QUEUED) return; /* CPython is at it */
    while (!atomic_compare_exchange_weak(SHARED_COUNT(object), &shared,
                                         (shared + _Py_REF_SHARED(own, 0)) | _Py_REF_MERGED));
    atomic_store((_Atomic uintptr_t *)&object->ob_tid, _Py_UNOWNED_TID);
    atomic_store(OWN_COUNT(object), 0);
#else
    (void)object;
#endif
}

/* One of a Python class's `__slots__` that only `__init__` sets, by its offset.
   Borrowed, or NULL. */
static inline PyObject *fixed_slot(PyObject *object, Py_ssize_t offset)
{
    return *(PyObject **)((char *)object + offset);
}

/* Of a slot that another thread may be setting. */
static inline bool slot_is(PyObject *object, Py_ssize_t offset, PyObject *value)
{
    if (HAS_GIL) return fixed_slot(object, offset) == value;
    return atomic_load((Published *)((char *)object + offset)) == value;
}

/* New references to what another thread may be replacing. NULL, with no error, if it is absent. */

static inline PyObject *item_in(PyObject *dict, PyObject *key)
{
#ifdef Py_GIL_DISABLED
    PyObject *value;
    PyDict_GetItemRef(dict, key, &value);
    return value;
#else
    return Py_XNewRef(PyDict_GetItemWithError(dict, key));
#endif
}

static inline void set_slot(PyObject *object, Py_ssize_t offset, PyObject *value)
{
    PyObject *earlier;
#ifdef Py_GIL_DISABLED
    Py_BEGIN_CRITICAL_SECTION(object);
#endif
    earlier = fixed_slot(object, offset);
    publish((Published *)((char *)object + offset), Py_NewRef(value));
#ifdef Py_GIL_DISABLED
    Py_END_CRITICAL_SECTION();
#endif
    Py_XDECREF(earlier);
}

static inline PyObject *slot_in(PyObject *object, Py_ssize_t offset)
{
    PyObject *value;
#ifdef Py_GIL_DISABLED
    Py_BEGIN_CRITICAL_SECTION(object);
#endif
    value = Py_XNewRef(fixed_slot(object, offset));
#ifdef Py_GIL_DISABLED
    Py_END_CRITICAL_SECTION();
#endif
    return value;
}
