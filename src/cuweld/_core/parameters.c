/* The twin of _objects/kernels/arguments.py. */

#include "arrays.h"
#include "launches.h"

/* Takes over the reference, which may be NULL after an error. */
static bool keep_borrowed(Work *work, PyObject *keeper, const Array *array, bool is_lent)
{
    if (!own(&work->arena, keeper)) return false;
    if (!work->borrowed_count
        && !(work->borrowed = allocate(&work->arena, work->borrowed_room, sizeof(Borrowed))))
        return false;
    uint64_t start = array ? array->address - (uint64_t)array->below : 0;
    uint64_t end = array ? array->address + (uint64_t)array->extent : 0;
    work->borrowed[work->borrowed_count++] = (Borrowed){keeper, start, end, is_lent};
    return true;
}

typedef struct {
    unsigned memory_type, is_managed;
    int device;
    uint64_t address; /* as the kernel's context sees it, or 0 */
} Location;

NEVER_INLINE bool locate(const Work *work, uint64_t address, Location *out)
{
    enum { MEMORY_TYPE = 2, DEVICE_POINTER = 3, IS_MANAGED = 8, DEVICE_ORDINAL = 9 };
    static const int asked[] = {MEMORY_TYPE, IS_MANAGED, DEVICE_ORDINAL, DEVICE_POINTER};
    void *answers[] = {&out->memory_type, &out->is_managed, &out->device, &out->address};
    const Driver *driver = &work->layer->driver;
    Outcome outcome;
    *out = (Location){0};
    PyThreadState *thread = PyEval_SaveThread();
    if (enter_context(&driver->contexts, work->plan->context, &outcome)) {
        int status = driver->pointer_attributes(COUNT_OF(asked), asked, answers, address);
        succeeds(&outcome, "cuPointerGetAttributes", status);
        leave_context(&driver->contexts, &outcome);
    }
    PyEval_RestoreThread(thread);
    return !outcome.failed;
}

/* Whether the kernel can reach it with no peer access, and at what address. */
ALWAYS_INLINE bool reach(const Work *work, const Array *array, uint64_t *address)
{
    enum { DEVICE_MEMORY = 2 };
    *address = array->address;
    if (array->on_device && array->form == IS_OWN_ARRAY) return true;
    if (array->on_device && array->device >= 0) return array->device == work->plan->device;
    Location first, last;
    if (!array->extent || !locate(work, array->address, &first)) return false;
    if (array->on_device)
        return first.memory_type != DEVICE_MEMORY || first.is_managed
            || first.device == work->plan->device;
    *address = first.address;
    return first.address && !array->below
        && (array->form == IS_OWN_ARRAY
            || (locate(work, array->address + (uint64_t)array->extent - 1, &last) && last.address));
}

static PyObject *storage_of(const Array *array)
{
    if (array->form == IS_TENSOR)
        return PyObject_CallMethodObjArgs(array->value, names.untyped_storage, NULL);
    PyObject *pointer = PyObject_GetAttr(array->value, names.data);
    PyObject *memory = pointer ? PyObject_GetAttr(pointer, names.mem) : NULL;
    Py_XDECREF(pointer);
    return memory;
}

/* Work that has to wait for another stream is left to Python. */
ALWAYS_INLINE bool use_library_array(Work *work, const Array *array)
{
    int library = array->form == IS_TENSOR ? TORCH : CUPY;
    bool matters = work->is_operator || !work->is_stream_given || library == CUPY;
    uint64_t current = work->stream;
    if (matters && !(work->plan->is_primary && current_stream(work, library, &current)))
        return false;
    if (!work->is_operator)
        return current == work->stream && keep_borrowed(work, storage_of(array), array, false);
    work->is_plain |= current == work->stream;
    return (current == work->stream && array->on_device)
        || keep_borrowed(work, storage_of(array), array, array->on_device);
}

/* A pool's array is ready for the stream on which it was allocated. */
NEVER_INLINE bool is_ready_here(const Work *work, PyObject *resource)
{
    const Layer *layer = work->layer;
    PyObject *ready = slot_in(resource, layer->at.resource_ready);
    bool is_here = TYPE_OF(ready) == layer->batch_class
        && slot_is(ready, layer->at.batch_is_open, Py_True)
        && PyLong_AsSize_t(fixed_slot(ready, layer->at.batch_stream)) == work->stream;
    Py_DECREF(ready);
    return is_here;
}

/* Takes over the array's owner. */
ALWAYS_INLINE bool use(Work *work, const Array *array)
{
    const Layer *layer = work->layer;
    if (array->form == IS_TENSOR || array->form == IS_CUPY_ARRAY)
        return use_library_array(work, array);
    if (array->form != IS_OWN_ARRAY) {
        PyObject *keeper = array->owner ? array->owner : Py_NewRef(array->value);
        return keep_borrowed(work, keeper, array, false)
            && (!array->stream || array->stream == work->stream);
    }
    PyObject *resource = resource_of(layer, array->owner);
    return keep_lease(work, array->owner)
        && (slot_is(resource, layer->at.resource_ready, Py_None) || is_ready_here(work, resource))
        && (fixed_slot(resource, layer->at.resource_place) == work->place || !array->on_device);
}

/* A producer can make only an ordinary stream of its own context wait. */
NEVER_INLINE bool can_wait(const Work *work)
{
    int status = 0;
    if (!work->plan->is_primary || work->stream == LEGACY_STREAM) return work->plan->is_primary;
    PyThreadState *thread = PyEval_SaveThread();
    bool can = !work->layer->driver.is_capturing(work->stream, &status) && !status;
    PyEval_RestoreThread(thread);
    return can;
}

ALWAYS_INLINE bool to_pointer(Work *work, const Parameter *parameter, PyObject *value,
                              uint64_t *address)
{
    const Layer *layer = work->layer;
    if (TYPE_OF(value) == layer->address_class) return read_unsigned(value, address);
    if (value == Py_None) return *address = 0, true;
    const Known *type;
    PyObject *inner = unwrapped(layer->carried, value, &type);
    if ((type->form == IS_JAX_ARRAY || type->form == IS_DLPACK_ARRAY) && !can_wait(work))
        return false;
    Request request = {
        parameter->writes, parameter->writes || parameter->sort == UNTYPED, (int64_t)work->stream,
        NULL,
    };
    Array array;
    return read_array(type, inner, value, &request, &array) && use(work, &array)
        && (array.is_dense || array.is_strided)
        && (uint64_t)parameter->codes >> array.dtype & 1 && reach(work, &array, address);
}

NEVER_INLINE void *pack_in_python(Work *work, const Parameter *parameter, PyObject *value)
{
    PyObject *bytes = gives_up_quietly()
        ? PyObject_CallFunctionObjArgs(work->layer->pack, parameter->twin, value, NULL)
        : NULL;
    return own(&work->arena, bytes) ? PyBytes_AsString(bytes) : NULL;
}

NEVER_INLINE bool read_small_real(const Work *work, const Parameter *parameter, PyObject *value,
                                  uint64_t *bits)
{
    TypeForm form = PyFloat_CheckExact(value) || PyLong_CheckExact(value)
        ? IS_SIZED_REAL
        : known(work->layer->carried, value)->form;
    if (!parameter->layout.exponent || (form != IS_SIZED_REAL && form != IS_SIZED_INTEGER))
        return false;
    double number = PyFloat_AsDouble(value);
    return !PyErr_Occurred() && to_small_real(&parameter->layout, number, bits);
}

/* A struct keeps what its fields point to. */
NEVER_INLINE void *to_value(Work *work, const Parameter *parameter, PyObject *value, void *small)
{
    const Kind *carried = work->layer->carried;
    TypeForm form = known(carried, value)->form;
    Block *block = block_of_any(value);
    bool is_struct = block || form == IS_RECORD;
    bool is_scalar = form == IS_SIZED_INTEGER || form == IS_SIZED_REAL || form == IS_SIZED_VALUE
        || form == IS_HANDLE;
    if (!is_struct && parameter->sort == BY_VALUE) return pack_in_python(work, parameter, value);
    uint32_t size;
    void *bytes = is_struct || is_scalar ? carry(carried, value, &work->arena, small, &size) : NULL;
    bool is_kept = work->is_operator ? block && keeps_anything(block) : is_struct;
    return bytes && size == parameter->size
            && (!is_kept || keep_borrowed(work, Py_NewRef(value), NULL, false))
        ? bytes
        : NULL;
}

ALWAYS_INLINE bool is_pointer(const Work *work, const Parameter *parameter, PyObject *value)
{
    return parameter->sort == POINTER
        || (parameter->sort == UNTYPED && parameter->size == 8
            && (value == Py_None || is_array(known(work->layer->carried, value)->form)));
}

/* The pointers to their bytes, in the arena. */
void **to_parameters(Work *work, const Parameters *parameters, PyObject *const *args)
{
    Py_ssize_t count = parameters->count;
    work->borrowed_room = (uint32_t)count;
    uint64_t *words = allocate(&work->arena, (uint64_t)count, 2 * sizeof *words);
    void **pointers = words ? (void **)(words + count) : NULL;
    for (Py_ssize_t i = 0; pointers && i < count; i++) {
        const Parameter *parameter = &parameters->at[i];
        const Kind *kind = parameter->number;
        PyObject *value = args[i];
        uint64_t *word = pointers[i] = &words[i];
        if (parameter->sort == NUMBER) {
            if (kind ? !read_usual_number(kind, value, word) && !read_any_number(kind, value, word)
                     : !read_small_real(work, parameter, value, word))
                pointers[i] = pack_in_python(work, parameter, value);
        } else if (is_pointer(work, parameter, value)) {
            if (!to_pointer(work, parameter, value, word)) return NULL;
        } else {
            pointers[i] = to_value(work, parameter, value, word);
        }
        if (!pointers[i]) return NULL;
    }
    return pointers;
}
