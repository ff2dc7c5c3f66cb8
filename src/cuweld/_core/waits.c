/* The first milliseconds of a wait: see _objects/lifetimes/waiting.py. */

#include "module.h"

#include "driver.h"

enum { NOT_READY = 600, LATENESS = 256 };

typedef struct {
    Contexts contexts;
    int (*query)(uint64_t handle);
    int (*finish)(uint64_t handle); /* which has nothing to wait for, but flushes printf */
    int (*block)(uint64_t handle);
    int (*record)(uint64_t context, uint64_t event); /* NULL but for a whole context */
} Wait;

/* It asks less and less often, since each query takes a lock that other threads' launches need. */
static int ask_until_done(const Wait *wait, uint64_t handle, uint64_t most)
{
    int status = wait->query(handle);
    if (status != NOT_READY) return status;
    uint64_t start = nanoseconds(), waited = 0;
    while (status == NOT_READY && waited < most) {
        uint64_t earliest = waited + waited / LATENESS;
        do waited = nanoseconds() - start;
        while (waited < earliest);
        status = wait->query(handle);
    }
    return status;
}

/* wait(functions, context, handle, seconds): a status. With negative seconds it simply blocks. */
PyObject *wait_for_work(PyObject *module UNUSED, PyObject *const *args, Py_ssize_t nargs)
{
    Wait wait;
    uint64_t context, handle;
    if (nargs != 4 || PyBytes_Size(args[0]) != sizeof wait) return PyErr_BadArgument(), NULL;
    memcpy(&wait, PyBytes_AsString(args[0]), sizeof wait);
    double seconds = PyFloat_AsDouble(args[3]);
    if (PyErr_Occurred() || !read_unsigned(args[1], &context) || !read_unsigned(args[2], &handle))
        return NULL;
    Outcome outcome;
    PyThreadState *thread = PyEval_SaveThread();
    if (enter_context(&wait.contexts, context, &outcome)) {
        int status = seconds >= 0 && wait.record ? wait.record(context, handle) : 0;
        if (seconds >= 0 && !status)
            status = ask_until_done(&wait, handle, (uint64_t)(seconds * 1e9));
        succeeds(&outcome, "", status ? status : (seconds < 0 ? wait.block : wait.finish)(handle));
        leave_context(&wait.contexts, &outcome);
    }
    PyEval_RestoreThread(thread);
    return PyLong_FromLong(outcome.status);
}
