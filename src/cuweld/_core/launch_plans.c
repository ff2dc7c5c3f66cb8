/* Makes the Layer and each kernel's Plan from what _objects/kernels/for_core.py gives. */

#include "module.h"

#include "launches.h"

PyTypeObject *PlanType;

static void free_layer(PyObject *capsule)
{
    Layer *layer = PyCapsule_GetPointer(capsule, NULL);
    if (published(&layer->spare)) PyObject_GC_Del(published(&layer->spare));
    Py_XDECREF(layer->references);
    PyMem_Free(layer);
}

static PyObject *named(PyObject *things, const char *name)
{
    PyObject *thing = PyDict_GetItemString(things, name);
    return thing ? thing : PyErr_Format(PyExc_SystemError, "the object layer lacks %s", name);
}

static bool fill_library(Layer *layer, Library *library, PyObject *twin)
{
    PyObject *sign = twin ? kept_in(layer->references, PyObject_GetAttrString(twin, "sign")) : NULL;
    library->twin = twin;
    return sign && PyArg_ParseTuple(sign, "UU", &library->module, &library->name);
}

static bool fill_layer(Layer *layer, PyObject *args)
{
    const char *functions;
    Py_ssize_t size;
    PyObject *things, *thing;
    if (!PyArg_ParseTuple(args, "y#O!", &functions, &size, &PyDict_Type, &things)) return false;
    if (size != sizeof layer->driver) return PyErr_BadArgument();
    memcpy(&layer->driver, functions, sizeof layer->driver);
    if (!(layer->references = Py_BuildValue("[O]", things))) return false;
#define FIND_OFFSET(name, cls, slot) find_slot(named(things, #cls), #slot, &layer->at.name) &&
#define FIND_OBJECT(name) (layer->name = named(things, #name)) &&
#define FIND_KIND(name) \
    (thing = named(things, #name)) && (layer->name = kept_in(layer->references, kind_of(thing))) &&
    return EACH_SLOT(FIND_OFFSET) EACH_OBJECT(FIND_OBJECT) EACH_KIND(FIND_KIND)(
               thing = named(things, "libraries"))
        && fill_library(layer, &layer->libraries[TORCH], PyTuple_GetItem(thing, TORCH))
        && fill_library(layer, &layer->libraries[CUPY], PyTuple_GetItem(thing, CUPY));
}

/* launch_layer(the driver's functions, a dict of all the rest) */
PyObject *new_launch_layer(PyObject *module UNUSED, PyObject *args)
{
    Layer *layer = PyMem_Calloc(1, sizeof *layer);
    PyObject *capsule = layer ? PyCapsule_New(layer, NULL, free_layer) : PyErr_NoMemory();
    if (!capsule) PyMem_Free(layer);
    else if (!fill_layer(layer, args)) Py_CLEAR(capsule);
    return capsule;
}

/* launch_plan(layer, function, context, device, is_primary) */
PyObject *new_launch_plan(PyObject *module UNUSED, PyObject *args)
{
    PyObject *capsule;
    unsigned long long function, context;
    int device, is_primary;
    if (!PyArg_ParseTuple(args, "OKKip", &capsule, &function, &context, &device, &is_primary))
        return NULL;
    Layer *layer = PyCapsule_GetPointer(capsule, NULL);
    Plan *plan = layer ? (Plan *)PyType_GenericAlloc(PlanType, 0) : NULL;
    if (!plan) return NULL;
    plan->capsule = Py_NewRef(capsule);
    plan->layer = layer;
    plan->function = function;
    plan->context = context;
    plan->device = device;
    plan->is_primary = is_primary;
    return (PyObject *)plan;
}

static void free_parameters(Parameters *parameters)
{
    if (parameters) Py_XDECREF(parameters->references);
    PyMem_Free(parameters);
}

static bool fill_parameter(Parameters *all, Parameter *parameter, PyObject *description)
{
    int sort;
    long long codes;
    PyObject *codec;
    RealLayout *layout = &parameter->layout;
    if (!PyArg_ParseTuple(description, "OinLpOiip", &parameter->twin, &sort, &parameter->size,
                          &codes, &parameter->writes, &codec, &layout->exponent, &layout->mantissa,
                          &layout->has_infinity))
        return false;
    parameter->sort = sort;
    parameter->codes = codes;
    return codec == Py_None || (parameter->number = kept_in(all->references, kind_of(codec)));
}

static PyObject *plan_teach(Plan *plan, PyObject *descriptions)
{
    Py_ssize_t count = PyTuple_Size(descriptions);
    if (count < 0) return NULL;
    Parameters *all = PyMem_Calloc(1, sizeof *all + (size_t)count * sizeof *all->at);
    if (!all) return PyErr_NoMemory();
    bool is_filled = (all->references = Py_BuildValue("[O]", descriptions)) != NULL;
    for (; is_filled && all->count < count; all->count++)
        is_filled =
            fill_parameter(all, &all->at[all->count], PyTuple_GetItem(descriptions, all->count));
    if (!is_filled || !publish_first(&plan->parameters, all)) free_parameters(all);
    return is_filled ? NONE : NULL;
}

static PyObject *plan_is_taught(Plan *plan, PyObject *unused UNUSED)
{
    return PyBool_FromLong(published(&plan->parameters) != NULL);
}

static PyObject *plan_ran_unseen(Plan *plan, PyObject *unused UNUSED)
{
    return PyBool_FromLong(counted(&plan->ran_unseen) != 0);
}

static PyObject *plan_allow_shared_memory(Plan *plan, PyObject *nbytes)
{
    uint64_t limit;
    if (!read_unsigned(nbytes, &limit)) return NULL;
    set_count(&plan->shared_limit, (int64_t)limit);
    return NONE;
}

static void plan_dealloc(Plan *plan)
{
    PyTypeObject *type = Py_TYPE((PyObject *)plan);
    free_parameters(published(&plan->parameters));
    Py_XDECREF(plan->capsule);
    PyObject_Free(plan);
    Py_DECREF(type);
}

bool start_plans(void)
{
    static PyMethodDef methods[] = {
        {"teach", METHOD(plan_teach), METH_O, NULL},
        {"is_taught", METHOD(plan_is_taught), METH_NOARGS, NULL},
        {"ran_unseen", METHOD(plan_ran_unseen), METH_NOARGS, NULL},
        {"allow_shared_memory", METHOD(plan_allow_shared_memory), METH_O, NULL},
        {0},
    };
    PyType_Slot slots[] = {{Py_tp_dealloc, plan_dealloc}, {Py_tp_methods, methods}, {0}};
    unsigned flags = Py_TPFLAGS_DISALLOW_INSTANTIATION;
    return (PlanType = new_type("cuweld._core.Plan", sizeof(Plan), 0, flags, slots, NULL));
}
