/* cuweld.Launch, and the methods of cuweld.Kernel that make launches. */

#include "module.h"

#include "launches.h"

/* The limited API names these from 3.12 on, and they are the same in 3.11. */
#define HAS_VECTORCALL (1UL << 11)
#define COUNT_IN(nargsf) ((Py_ssize_t)((nargsf) << 1 >> 1))

PyTypeObject *LauncherType;

typedef struct Launch {
    PyObject_HEAD
    PyObject *(*call)(struct Launch *, PyObject *const *, size_t, PyObject *);
    Launcher *kernel;
    Options options;
} Launch;

/* Options, from their plainest forms. */

ALWAYS_INLINE bool to_unsigned(const Layer *layer, PyObject *value, unsigned *out)
{
    uint64_t number = 0;
    bool converted = read_usual_number(layer->dimension, value, &number)
        || read_any_number(layer->dimension, value, &number);
    *out = (unsigned)number;
    return converted;
}

ALWAYS_INLINE bool to_dimensions(const Layer *layer, PyObject *value, unsigned *out)
{
    out[1] = out[2] = 1;
    if (LIKELY(PyLong_CheckExact(value)) || !PyTuple_Check(value))
        return to_unsigned(layer, value, out) && *out;
    for (Py_ssize_t i = 0; i < Py_SIZE(value); i++)
        if (i == 3 || !to_unsigned(layer, PyTuple_GetItem(value, i), &out[i]) || !out[i])
            return false;
    return Py_SIZE(value) > 0;
}

enum { GRID, BLOCK, STREAM, SHARED_MEMORY, CLUSTER, COOPERATIVE, PDL, ATTRIBUTES, OPTIONS };

ALWAYS_INLINE bool is_given(PyObject *value) { return value && value != Py_None; }

ALWAYS_INLINE bool to_flag(PyObject *value, bool *out)
{
    return (*out = value == Py_True) || !value || value == Py_False;
}

/* It borrows the stream, and leaves out further attributes. */
ALWAYS_INLINE bool to_options(const Layer *layer, PyObject *const *given, Options *out)
{
    *out = (Options){.stream = is_given(given[STREAM]) ? given[STREAM] : NULL};
    if (!given[GRID] || !given[BLOCK] || !to_dimensions(layer, given[GRID], out->grid)
        || !to_dimensions(layer, given[BLOCK], out->block)
        || (given[SHARED_MEMORY] && !to_unsigned(layer, given[SHARED_MEMORY], &out->shared_memory))
        || !to_flag(given[COOPERATIVE], &out->cooperative) || !to_flag(given[PDL], &out->pdl))
        return false;
    const unsigned *grid = out->grid, *size = out->cluster;
    return !is_given(given[CLUSTER])
        || (to_dimensions(layer, given[CLUSTER], out->cluster)
            && !(grid[0] % size[0] || grid[1] % size[1] || grid[2] % size[2]));
}

PyObject *options_in_python(const Layer *layer, const Options *options)
{
    if (options->twin) return Py_NewRef(options->twin);
    const unsigned *grid = options->grid, *block = options->block, *size = options->cluster;
    PyObject *cluster = *size ? Py_BuildValue("III", size[0], size[1], size[2]) : NONE;
    if (!cluster) return NULL;
    return PyObject_CallFunction(layer->options_class, "(III)(III)OINOO", grid[0], grid[1], grid[2],
                                 block[0], block[1], block[2],
                                 options->stream ? options->stream : Py_None,
                                 options->shared_memory, cluster,
                                 options->cooperative ? Py_True : Py_False,
                                 options->pdl ? Py_True : Py_False);
}

/* Has the method's twin do it all again, and raise for what is wrong. */
NEVER_INLINE PyObject *in_python(void *object, const char *name, PyObject *const *args,
                                 Py_ssize_t nargs, PyObject *kwnames)
{
    PyObject *method = gives_up_quietly() ? PyObject_GetAttrString(object, name) : NULL;
    PyObject *result = method ? call_with(method, args, nargs, kwnames) : NULL;
    Py_XDECREF(method);
    return result;
}

/* Launch */

static PyObject *launch_call(Launch *self, PyObject *const *args, size_t nargsf, PyObject *kwnames)
{
    PyObject *result;
    if (!kwnames && launch(self->kernel, &self->options, args, COUNT_IN(nargsf), true, &result))
        return result;
    return in_python(self, "_call_in_python", args, COUNT_IN(nargsf), kwnames);
}

/* Only `launch.__call__(...)` comes this way. */
static PyObject *launch_call_with_tuple(PyObject *self, PyObject *args, PyObject *keywords)
{
    PyObject *method = PyObject_GetAttrString(self, "_call_in_python");
    PyObject *result = method ? PyObject_Call(method, args, keywords) : NULL;
    Py_XDECREF(method);
    return result;
}

/* None runs through our own kernels and streams. */
ALWAYS_INLINE bool may_be_in_cycle(const Launch *self)
{
    PyObject *stream = self->options.stream;
    return self->options.twin
        || (stream && TYPE_OF(stream) != self->kernel->plan->layer->stream_class);
}

ALWAYS_INLINE PyObject *new_launch(Launcher *kernel, const Options *options)
{
    Layer *layer = kernel->plan->layer;
    Launch *self = take_spare(&layer->spare);
    if (self) PyObject_Init((PyObject *)self, (PyTypeObject *)layer->launch_class);
    else self = PyObject_GC_New(Launch, (PyTypeObject *)layer->launch_class);
    if (!self) return NULL;
    self->call = launch_call;
    self->kernel = (Launcher *)Py_NewRef((PyObject *)kernel);
    self->options = *options;
    Py_XINCREF(options->stream);
    Py_XINCREF(options->twin);
    Py_XINCREF(options->more);
    if (may_be_in_cycle(self)) PyObject_GC_Track(self);
    return (PyObject *)self;
}

static PyObject *bytes_of_attributes(PyObject *structs)
{
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, Py_SIZE(structs) * sizeof(Attribute));
    for (Py_ssize_t i = 0; bytes && i < Py_SIZE(structs); i++) {
        const Placed *placed = (const Placed *)PyTuple_GetItem(structs, i);
        Block *block = block_of_any((PyObject *)placed);
        if (!block || placed->nbytes != sizeof(Attribute)) return Py_DECREF(bytes), NULL;
        load_bytes(PyBytes_AsString(bytes) + i * sizeof(Attribute), block, placed->offset,
                   sizeof(Attribute));
    }
    return bytes;
}

/* Launch(kernel, options), which Python has checked. */
static PyObject *launch_new(PyTypeObject *type UNUSED, PyObject *args, PyObject *keywords UNUSED)
{
    Launcher *kernel;
    PyObject *twin, *given[OPTIONS], *made = NULL;
    if (!PyArg_ParseTuple(args, "O!O!", LauncherType, &kernel, &PyTuple_Type, &twin)) return NULL;
    Options options;
    for (int i = 0; i < OPTIONS && Py_SIZE(twin) == OPTIONS; i++)
        given[i] = PyTuple_GetItem(twin, i);
    if (kernel->plan && Py_SIZE(twin) == OPTIONS && PyTuple_Check(given[ATTRIBUTES])
        && to_options(kernel->plan->layer, given, &options)
        && (!Py_SIZE(given[ATTRIBUTES])
            || (options.more = bytes_of_attributes(given[ATTRIBUTES])))) {
        options.twin = twin;
        made = new_launch(kernel, &options);
        Py_XDECREF(options.more);
    }
    if (!made && !PyErr_Occurred()) PyErr_BadArgument();
    return made;
}

static PyObject *launch_options(Launch *self, void *unused UNUSED)
{
    return options_in_python(self->kernel->plan->layer, &self->options);
}

static int launch_traverse(Launch *self, visitproc visit, void *arg)
{
    Py_VISIT(TYPE_OF((PyObject *)self));
    Py_VISIT(self->kernel);
    Py_VISIT(self->options.stream);
    Py_VISIT(self->options.twin);
    return 0;
}

static void launch_dealloc(Launch *self)
{
    if (may_be_in_cycle(self)) PyObject_GC_UnTrack(self);
    Launcher *kernel = self->kernel;
    PyObject *type = TYPE_OF((PyObject *)self);
    Py_XDECREF(self->options.stream);
    Py_XDECREF(self->options.twin);
    Py_XDECREF(self->options.more);
    if (!keep_spare(&kernel->plan->layer->spare, self)) PyObject_GC_Del(self);
    Py_DECREF(kernel);
    Py_DECREF(type);
}

/* Each import of cuweld has its own, since it adds members of its own. */
PyObject *new_launch_class(PyObject *module UNUSED, PyObject *unused UNUSED)
{
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(Launch, call), READONLY, NULL},
        {"_kernel", T_OBJECT, offsetof(Launch, kernel), READONLY, NULL},
        {0},
    };
    static PyGetSetDef getters[] = {{"_options", (getter)launch_options, NULL, NULL, NULL}, {0}};
    PyType_Slot slots[] = {
        {Py_tp_new, launch_new},           {Py_tp_call, launch_call_with_tuple},
        {Py_tp_dealloc, launch_dealloc},   {Py_tp_traverse, launch_traverse},
        {Py_tp_members, members},          {Py_tp_getset, getters},
        {0},
    };
    unsigned flags = Py_TPFLAGS_HAVE_GC | HAS_VECTORCALL;
    return (PyObject *)new_type("cuweld.Launch", sizeof(Launch), 0, flags, slots, NULL);
}

/* Kernel */

ALWAYS_INLINE bool is_stream(const Layer *layer, PyObject *stream)
{
    uint64_t handle;
    if (TYPE_OF(stream) != layer->stream_class) return to_number(layer->stream, stream, &handle);
    return !slot_is(stream, layer->at.owner_lease, Py_None);
}

ALWAYS_INLINE PyObject *configured(Launcher *kernel, PyObject *const *given)
{
    Options options;
    bool is_usual = kernel->plan && !given[ATTRIBUTES]
        && to_options(kernel->plan->layer, given, &options)
        && options.shared_memory <= counted(&kernel->plan->shared_limit)
        && (!options.stream || is_stream(kernel->plan->layer, options.stream));
    return is_usual ? new_launch(kernel, &options) : NULL;
}

static PyObject *launcher_subscript(Launcher *kernel, PyObject *key)
{
    PyObject *given[OPTIONS] = {0}, *made = NULL;
    if (PyTuple_CheckExact(key) && (Py_SIZE(key) == 2 || Py_SIZE(key) == 3)) {
        given[GRID] = PyTuple_GetItem(key, 0);
        given[BLOCK] = PyTuple_GetItem(key, 1);
        PyObject *stream = given[STREAM] = Py_SIZE(key) == 3 ? PyTuple_GetItem(key, 2) : NULL;
        const Layer *layer = kernel->plan ? kernel->plan->layer : NULL;
        /* A number that is no handle could be meant as shared memory. */
        if (layer
            && (!stream || TYPE_OF(stream) == layer->stream_class || !PyIndex_Check(stream)
                || known(layer->stream, stream)->form == IS_HANDLE))
            made = configured(kernel, given);
    }
    return made ? made : in_python(kernel, "_getitem_in_python", &key, 1, NULL);
}

static PyObject *launcher_configure(Launcher *kernel, PyObject *const *args, Py_ssize_t nargs,
                                    PyObject *kwnames)
{
    PyObject *const keywords[OPTIONS] = {
        names.grid,    names.block,       names.stream, names.shared_memory,
        names.cluster, names.cooperative, names.pdl,    names.attributes,
    };
    PyObject *given[OPTIONS], *made = NULL;
    if (nargs <= STREAM && order_arguments(keywords, OPTIONS, args, nargs, kwnames, given))
        made = configured(kernel, given);
    return made ? made : in_python(kernel, "_configure_in_python", args, nargs, kwnames);
}

static bool launch_sequence(Launcher *kernel, const Options *options, PyObject *sequence,
                            PyObject **result)
{
    if (!sequence) return launch(kernel, options, NULL, 0, false, result);
    PyObject *tuple = PyList_CheckExact(sequence) ? PyList_AsTuple(sequence)
        : PyTuple_CheckExact(sequence)            ? Py_NewRef(sequence)
                                                  : NULL;
    if (!tuple) return false;
    Py_ssize_t count = Py_SIZE(tuple);
    PyObject *few[32], **items = count <= COUNT_OF(few) ? few : PyMem_New(PyObject *, count);
    for (Py_ssize_t i = 0; items && i < count; i++) items[i] = PyTuple_GetItem(tuple, i);
    bool is_taken = items && launch(kernel, options, items, count, false, result);
    if (items != few) PyMem_Free(items);
    Py_DECREF(tuple);
    return is_taken;
}

static PyObject *launcher_launch(Launcher *kernel, PyObject *const *args, Py_ssize_t nargs,
                                 PyObject *kwnames)
{
    PyObject *const keywords[] = {
        names.grid, names.block, names.args, names.stream, names.shared_memory, names.cluster,
    };
    PyObject *in[COUNT_OF(keywords)], *result;
    Options options;
    if (kernel->plan && nargs <= 3
        && order_arguments(keywords, COUNT_OF(keywords), args, nargs, kwnames, in)
        && to_options(kernel->plan->layer, (PyObject *[OPTIONS]){in[0], in[1], in[3], in[4], in[5]},
                      &options)
        && launch_sequence(kernel, &options, in[2], &result))
        return result;
    return in_python(kernel, "_launch_in_python", args, nargs, kwnames);
}

/* __init__(plan, module) */
static int launcher_init(Launcher *kernel, PyObject *args, PyObject *keywords UNUSED)
{
    PyObject *plan, *module;
    if (!PyArg_ParseTuple(args, "O!O", PlanType, &plan, &module)) return -1;
    if (kernel->plan) return PyErr_BadArgument() - 1;
    kernel->module = Py_NewRef(module);
    kernel->plan = (Plan *)Py_NewRef(plan);
    return 0;
}

static int launcher_traverse(Launcher *kernel, visitproc visit, void *arg)
{
    Py_VISIT(TYPE_OF((PyObject *)kernel));
    Py_VISIT(kernel->module);
    return 0;
}

static void launcher_dealloc(Launcher *kernel)
{
    PyObject_GC_UnTrack(kernel);
    Py_XDECREF((PyObject *)kernel->plan);
    Py_XDECREF(kernel->module);
    free_object(kernel);
}

bool start_launchers(void)
{
    static PyMethodDef methods[] = {
        {"configure", METHOD(launcher_configure), METH_FASTCALL | METH_KEYWORDS,
         "configure($self, /, grid, block, *, stream=None, shared_memory=0, cluster=None, "
         "cooperative=False, pdl=False, attributes=())\n--\n\n"
         "A `Launch` with these options, which can be called any number of times."},
        {"launch", METHOD(launcher_launch), METH_FASTCALL | METH_KEYWORDS,
         "launch($self, /, grid, block, args=(), *, stream=None, shared_memory=0, cluster=None)"
         "\n--\n\nQueue the kernel on `stream` or the default one. Its arguments live until it "
         "has run."},
        {0},
    };
    PyType_Slot slots[] = {
        {Py_tp_new, PyType_GenericNew},        {Py_tp_init, launcher_init},
        {Py_tp_dealloc, launcher_dealloc},     {Py_tp_traverse, launcher_traverse},
        {Py_mp_subscript, launcher_subscript}, {Py_tp_methods, methods},
        {0},
    };
    unsigned flags = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE;
    return (LauncherType =
                new_type("cuweld._core.Launcher", sizeof(Launcher), 0, flags, slots, NULL));
}
