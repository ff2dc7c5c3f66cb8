#include "arrays.h"

/* What _runtime/ndarrays/for_core.py gives after the form's name. */
enum { DLPACK_CODES = 1, LAYOUT_CODES, HELPER, GRAD_MODE, TO_INNER, TO_FLAGS, LAZY_FLAGS };
enum { STREAM_OF = GRAD_MODE };

enum { REQUIRES_GRAD, IS_CONTIGUOUS = 0, DATA, DTYPE, NBYTES };

/* One that a class implements in C is called directly, which spares looking it up. */
static bool learn_attribute(Known *type, int which, PyObject *name)
{
    PyObject *found = PyObject_GetAttr(type->type, name);
    bool is_native = found && Py_IS_TYPE(found, &PyGetSetDescr_Type);
    type->attributes[which].name = name;
    type->attributes[which].descriptor = is_native ? found : NULL; /* kept for good */
    if (!is_native) Py_XDECREF(found);
    type->get = (descrgetfunc)PyType_GetSlot(&PyGetSetDescr_Type, Py_tp_descr_get);
    return gives_up_quietly();
}

ALWAYS_INLINE PyObject *attribute_of(const Known *type, int which, PyObject *value)
{
    PyObject *descriptor = type->attributes[which].descriptor;
    return descriptor ? type->get(descriptor, value, type->type)
                      : PyObject_GetAttr(value, type->attributes[which].name);
}

bool learn_reading(Known *type)
{
    PyObject *details = type->details;
    if (type->form == IS_STRIDED) return find_slot(type->type, "_strided_", &type->at[0]);
    char *codes;
    if (PyBytes_AsStringAndSize(PyTuple_GetItem(details, DLPACK_CODES), &codes, &type->dtype_count))
        return false;
    type->dtypes = codes;
    type->dtype_count /= 4;
    type->layouts = PyTuple_GetItem(details, LAYOUT_CODES);
    if (type->form == IS_OWN_ARRAY)
        return (type->helper = PyTuple_GetItem(details, HELPER))
            && find_slot(type->type, "_lease", &type->at[0])
            && find_slot(type->type, "_facts", &type->at[1]);
    if (type->form == IS_CUPY_ARRAY)
        return (type->helper = PyTuple_GetItem(details, HELPER))
            && (type->stream_of = PyTuple_GetItem(details, STREAM_OF))
            && learn_attribute(type, IS_CONTIGUOUS, names._c_contiguous)
            && learn_attribute(type, DATA, names.data) && learn_attribute(type, DTYPE, names.dtype)
            && learn_attribute(type, NBYTES, names.nbytes);
    if (type->form != IS_TENSOR) return true;
    type->exchange = PyCapsule_GetPointer(PyTuple_GetItem(details, HELPER), EXCHANGE_CAPSULE);
    type->helper = PyTuple_GetItem(details, GRAD_MODE);
    type->at[0] = PyLong_AsSsize_t(PyTuple_GetItem(details, TO_INNER));
    type->at[1] = PyLong_AsSsize_t(PyTuple_GetItem(details, TO_FLAGS));
    type->lazy_flags = PyLong_AsSize_t(PyTuple_GetItem(details, LAZY_FLAGS));
    return !PyErr_Occurred() && learn_attribute(type, REQUIRES_GRAD, names.requires_grad);
}

/* The bytes of an item are the first. */
NEVER_INLINE void note_axes(const int64_t *shape, const int64_t *strides, int ndim, int64_t unit,
                            int64_t item, Axes *out)
{
    if (ndim >= COUNT_OF(out->at)) return;
    out->at[0] = (struct Axis){item, 1};
    out->count = 1;
    for (int axis = 0; axis < ndim; axis++)
        if (shape[axis] > 1 && strides[axis])
            out->at[out->count++] = (struct Axis){shape[axis], strides[axis] * unit};
}

/* Strides count `unit` bytes, and NULL means that there are no gaps. */
bool measure(const int64_t *shape, const int64_t *strides, int ndim, int64_t unit, int64_t item,
             Array *out)
{
    int64_t nbytes = item, below = 0, above = 0;
    bool is_dense = true, overflows = false;
    for (int axis = ndim; axis--;) {
        int64_t length = shape[axis], step = nbytes, reach;
        if (length == 1) continue;
        if (strides) overflows |= multiply_overflows(strides[axis], unit, &step);
        is_dense &= step == nbytes;
        overflows |= length < 0 || multiply_overflows(length - 1, step, &reach)
            || (step < 0 ? subtract_overflows(below, reach, &below)
                         : add_overflows(above, reach, &above))
            || multiply_overflows(nbytes, length, &nbytes);
    }
    out->is_dense = is_dense || !nbytes;
    out->below = nbytes ? below : 0;
    out->extent = 0;
    if (!out->is_dense && out->axes && !overflows)
        note_axes(shape, strides, ndim, unit, item, out->axes);
    return !overflows && (!nbytes || !add_overflows(above, item, &out->extent));
}

ALWAYS_INLINE bool from_tensor(const Known *type, const Tensor *tensor, Array *out)
{
    int kind = tensor->device_type, dtype = 0;
    while (dtype < type->dtype_count && memcmp(type->dtypes + 4 * dtype, &tensor->code, 4)) dtype++;
    int64_t item = (tensor->bits * tensor->lanes + 7) >> 3;
    out->address = (uintptr_t)tensor->data + tensor->byte_offset;
    out->dtype = dtype < type->dtype_count ? dtype : UNNAMED_DTYPE;
    out->on_device = kind == DLPACK_DEVICE || kind == DLPACK_MANAGED;
    out->device = kind == DLPACK_DEVICE ? tensor->device : -1;
    return (out->on_device || kind == DLPACK_HOST || kind == DLPACK_PINNED)
        && measure(tensor->shape, tensor->strides, tensor->ndim, item, item, out);
}

/* Takes over the result of a call. */
ALWAYS_INLINE bool is_false(PyObject *result)
{
    Py_XDECREF(result);
    return result == Py_False;
}

ALWAYS_INLINE bool holds_its_values(const Known *type, PyObject *tensor)
{
    if (!type->lazy_flags)
        return is_false(PyObject_CallMethodObjArgs(tensor, names.is_neg, NULL))
            && is_false(PyObject_CallMethodObjArgs(tensor, names.is_conj, NULL));
    const char *inner = (const char *)load_pointer((char *)tensor + type->at[0]);
    return !(load_pointer(inner + type->at[1]) & type->lazy_flags);
}

bool read_tensor(const Known *type, PyObject *value, const Request *request, Array *out)
{
    /* First, since a subclass can answer in Python, which could change the tensor's shape. */
    if (request->may_write && !is_false(attribute_of(type, REQUIRES_GRAD, value))
        && (PyErr_Occurred() || !is_false(PyObject_CallNoArgs(type->helper))))
        return false;
    Tensor tensor;
    return type->exchange->describe(value, &tensor) == 0 && from_tensor(type, &tensor, out)
        && (out->address >> 32 || !out->extent) /* or it may be an offset into no storage */
        && holds_its_values(type, value);
}

static PyObject *ask_for_capsule(PyObject *value, int64_t stream)
{
    PyObject *method = PyObject_GetAttr(value, names.__dlpack__);
    PyObject *keywords = !method      ? NULL
        : stream == UNORDERED ? Py_NewRef(names.unordered_request)
                              : PyDict_Copy(names.unordered_request);
    bool is_asked = keywords != NULL;
    if (keywords && stream != UNORDERED) {
        PyObject *number = PyLong_FromLongLong(stream);
        is_asked = number && PyDict_SetItem(keywords, names.stream, number) == 0;
        Py_XDECREF(number);
    }
    PyObject *capsule = is_asked ? PyObject_Call(method, names.no_arguments, keywords) : NULL;
    Py_XDECREF(keywords);
    Py_XDECREF(method);
    return capsule;
}

/* A legacy capsule cannot say that it may be written, so Python has to find that out. */
NEVER_INLINE bool read_dlpack(const Known *type, PyObject *value, int64_t stream, Array *out)
{
    PyObject *capsule = out->owner = ask_for_capsule(value, stream);
    if (!capsule) return false;
    const Tensor *tensor;
    if (PyCapsule_IsValid(capsule, VERSIONED_CAPSULE)) {
        const VersionedTensor *managed = PyCapsule_GetPointer(capsule, VERSIONED_CAPSULE);
        if (managed->major != DLPACK_MAJOR) return false;
        out->readonly = managed->flags & DLPACK_READ_ONLY;
        tensor = &managed->tensor;
    } else {
        out->readonly = true;
        tensor = PyCapsule_GetPointer(capsule, LEGACY_CAPSULE);
    }
    return tensor && from_tensor(type, tensor, out) && out->on_device;
}

/* Takes over the number, which may be NULL after an error. */
static bool take_signed(PyObject *number, int64_t *out)
{
    bool is_read = number && read_signed(number, (uint64_t *)out);
    Py_XDECREF(number);
    return is_read;
}

/* By its attributes, which cost a fraction of either protocol. */
NEVER_INLINE bool read_cupy(const Known *type, PyObject *value, Array *out)
{
    bool has_gaps = is_false(attribute_of(type, IS_CONTIGUOUS, value));
    if (PyErr_Occurred() || (has_gaps && !read_interface(type, value, out))) return false;
    PyObject *pointer = attribute_of(type, DATA, value);
    PyObject *dtype = pointer ? attribute_of(type, DTYPE, value) : NULL;
    int64_t code = 0, device = 0;
    bool is_read = dtype && take_signed(PyObject_GetItem(type->helper, dtype), &code)
        && take_signed(PyObject_GetAttr(pointer, names.device_id), &device)
        && (has_gaps
            || (take_signed(PyObject_GetAttr(pointer, names.ptr), (int64_t *)&out->address)
                && take_signed(attribute_of(type, NBYTES, value), &out->extent)));
    Py_XDECREF(dtype);
    Py_XDECREF(pointer);
    if (!has_gaps) out->below = 0, out->is_dense = true;
    out->dtype = (int)code;
    out->device = (int)device;
    out->on_device = true;
    out->stream = 0;
    return is_read;
}

/* The function gives a handle, or one of CuPy's streams. */
bool ask_for_stream(PyObject *function, int device, uint64_t *out)
{
    PyObject *index = PyLong_FromLong(device);
    PyObject *stream = index ? PyObject_CallFunctionObjArgs(function, index, NULL) : NULL;
    PyObject *handle = stream && !PyLong_Check(stream) ? PyObject_GetAttr(stream, names.ptr)
                                                       : Py_XNewRef(stream);
    bool is_read = handle && read_unsigned(handle, out);
    Py_XDECREF(handle);
    Py_XDECREF(stream);
    Py_XDECREF(index);
    return is_read;
}

bool read_other_array(const Known *type, PyObject *value, const Request *request, Array *out)
{
    bool is_jax = type->form == IS_JAX_ARRAY;
    if (type->form == IS_CUPY_ARRAY) return read_cupy(type, value, out);
    if (type->form == IS_DEVICE_ARRAY || (is_jax && request->stream == UNORDERED))
        return read_interface(type, value, out);
    return (is_jax || type->form == IS_DLPACK_ARRAY)
        && read_dlpack(type, value, request->stream, out);
}
