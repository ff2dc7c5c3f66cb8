/* What module.c offers to Python from the files that have no header of their own. */

#pragma once

#include "core.h"

/* callbacks.c */
PyObject *open_door(PyObject *module, PyObject *args);
PyObject *shut_gate(PyObject *module, PyObject *unused);
PyObject *empty_gate(PyObject *module, PyObject *unused);
bool enter_gate(void);
void leave_gate(void);

/* copies.c */
PyObject *copy_small(PyObject *module, PyObject *const *args, Py_ssize_t nargs);

/* objects.c */
PyObject *untrack(PyObject *module, PyObject *object);
PyObject *share(PyObject *module, PyObject *object);
PyObject *uncounted(PyObject *module, PyObject *object);

/* parcels.c */
void release(void *block);
void release_later(void *block);
PyObject *new_parcel(PyObject *module, PyObject *args);
PyObject *new_capsule(PyObject *module, PyObject *args);
PyObject *sweep_parcels(PyObject *module, PyObject *unused);

/* waits.c */
PyObject *wait_for_work(PyObject *module, PyObject *const *args, Py_ssize_t nargs);

/* launch_plans.c and launch_types.c */
extern PyTypeObject *LauncherType;
bool start_plans(void);
bool start_launchers(void);
PyObject *new_launch_layer(PyObject *module, PyObject *args);
PyObject *new_launch_plan(PyObject *module, PyObject *args);
PyObject *new_launch_class(PyObject *module, PyObject *unused);
