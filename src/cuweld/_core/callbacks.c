/* What C's own threads call. None of it needs the GIL: see _runtime/gate.py. */

#include "module.h"

typedef uint64_t W;
enum { DOOR_INTEGERS = 12, DOORS = 512 };

/* A function may be given more than it takes, and Linux puts integers and floating numbers in
   separate registers. So one signature can stand for that of any callback. On Windows a parameter's
   type decides which of two registers it is in, so there it stands for those of integers. */
#define INTEGERS W a, W b, W c, W d, W e, W f, W g, W h, W i, W j, W k, W l
#ifdef _WIN32
enum { DOOR_REALS = 0 };
#define TAKEN INTEGERS
#define PASSED a, b, c, d, e, f, g, h, i, j, k, l
#else
enum { DOOR_REALS = 7 };
#define TAKEN INTEGERS, double m, double n, double o, double p, double q, double r, double s
#define PASSED a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s
#endif
typedef void (*Callback)(TAKEN);

static Published behind[DOORS]; /* NULL for a door that is free */
static Counter inside, is_shut;

/* It counts before it looks, so `shut_gate` sees every thread that will get through. */
bool enter_gate(void)
{
    if (counted(&is_shut)) return false;
    count(&inside, 1);
    return !counted(&is_shut) || (leave_gate(), false);
}

void leave_gate(void) { count(&inside, -1); }

/* The door's number comes in the one register that is left. */
NEVER_COPIED void pass(TAKEN, double door)
{
    if (!enter_gate()) return;
    Callback callback = (Callback)published(&behind[(int)door]);
    if (callback) callback(PASSED);
    leave_gate();
}

#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) \
    EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) \
    EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define EACH_DOOR(X) \
    SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02) SIXTY_FOUR(X, 03) \
    SIXTY_FOUR(X, 04) SIXTY_FOUR(X, 05) SIXTY_FOUR(X, 06) SIXTY_FOUR(X, 07)
#define DEFINE_DOOR(octal) static void door##octal(TAKEN) { pass(PASSED, octal); }
#define LIST_DOOR(octal) door##octal,
EACH_DOOR(DEFINE_DOOR)
static const Callback doors[DOORS] = {EACH_DOOR(LIST_DOOR)};

static void close_door(PyObject *capsule) { publish(PyCapsule_GetPointer(capsule, NULL), NULL); }

/* open_door(address, integers, reals): what keeps the door open, and its address. None if the
   callback takes too much, or if every door is in use. */
PyObject *open_door(PyObject *module UNUSED, PyObject *args)
{
    unsigned long long address;
    int integers, reals;
    if (!PyArg_ParseTuple(args, "Kii", &address, &integers, &reals)) return NULL;
    for (int door = 0; door < DOORS && integers <= DOOR_INTEGERS && reals <= DOOR_REALS; door++) {
        if (published(&behind[door]) || !publish_first(&behind[door], (void *)address)) continue;
        PyObject *keeper = PyCapsule_New((void *)&behind[door], NULL, close_door);
        if (!keeper) publish(&behind[door], NULL);
        return keeper ? Py_BuildValue("NK", keeper, (unsigned long long)doors[door]) : NULL;
    }
    return NONE;
}

/* shut_gate(): whether any thread is still inside. */
PyObject *shut_gate(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    set_count(&is_shut, 1);
    return PyBool_FromLong(counted(&inside) > 0);
}

/* In a forked child, which has none of those threads. */
PyObject *empty_gate(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    set_count(&inside, 0);
    return NONE;
}
