/* Puts what a launch uses into the open batch or the capture, as _objects/lifetimes/ would.
   Python is called only to open one of those, or for another library's memory that is new to it. */

#include "launches.h"

static bool read_slot(PyObject *object, Py_ssize_t offset, uint64_t *out)
{
    PyObject *number = fixed_slot(object, offset);
    return number == Py_None || read_unsigned(number, out);
}

ALWAYS_INLINE bool is_open(const Layer *layer, PyObject *batch)
{
    return slot_is(batch, layer->at.batch_is_open, Py_True);
}

/* Threads that share a module would otherwise keep taking it from each other's batches. */
NEVER_INLINE bool is_also_in(const Layer *layer, PyObject *resource, PyObject *batch)
{
    PyObject *ours = slot_in(batch, layer->at.uses_ours);
    bool is_in = PySet_Contains(ours, resource) == 1;
    Py_DECREF(ours);
    return is_in;
}

/* Each resource remembers the last batch that it joined here, and an open batch only grows. */
ALWAYS_INLINE PyObject *batch_of_all(const Work *work)
{
    const Layer *layer = work->layer;
    if (work->borrowed_count) return NULL;
    PyObject *batch = slot_in(resource_of(layer, work->leases.at[0]), layer->at.resource_batch);
    bool has_all = batch != Py_None && is_open(layer, batch)
        && slot_is(batch, layer->at.batch_place, work->place);
    for (uint32_t i = 1; has_all && i < work->lease_count; i++) {
        PyObject *resource = resource_of(layer, work->leases.at[i]);
        has_all = slot_is(resource, layer->at.resource_batch, batch)
            || (!HAS_GIL && is_also_in(layer, resource, batch));
    }
    PyObject *stream = has_all ? fixed_slot(batch, layer->at.batch_stream) : NULL;
    if (stream && (stream == work->handle || PyLong_AsSize_t(stream) == work->stream)) return batch;
    return Py_DECREF(batch), NULL;
}

NEVER_INLINE PyObject *open_batch(const Work *work)
{
    PyObject *key = PyLong_FromSize_t(work->stream);
    PyObject *open = fixed_slot(work->place, work->layer->at.place_open);
    PyObject *batch = key ? item_in(open, key) : NULL;
    Py_XDECREF(key);
    return batch;
}

bool prepare_hold(Work *work, Hold *hold)
{
    const Layer *layer = work->layer;
    hold->has_all = (hold->batch = batch_of_all(work)) != NULL;
    if (!hold->batch && !(hold->batch = open_batch(work))) return !PyErr_Occurred();
    hold->end = slot_in(hold->batch, layer->at.batch_end);
    return LIKELY(hold->end == Py_None)
        || (read_slot(hold->end, layer->at.marker_handle, &hold->event)
            && read_slot(hold->batch, layer->at.batch_identity, &hold->identity));
}

static bool has_borrowed(PyObject *uses, Py_ssize_t offset, const Borrowed *borrowed)
{
    PyObject *dict = slot_in(uses, offset), *key = PyLong_FromVoidPtr(borrowed->keeper);
    PyObject *entry = key ? item_in(dict, key) : NULL;
    uint64_t start, end;
    bool has = entry && read_unsigned(PyTuple_GetItem(entry, 1), &start)
        && read_unsigned(PyTuple_GetItem(entry, 2), &end) && start <= borrowed->start
        && borrowed->end <= end;
    Py_XDECREF(entry);
    Py_XDECREF(key);
    Py_DECREF(dict);
    return has;
}

NEVER_INLINE bool add_uses(const Work *work, PyObject *uses, bool is_capture)
{
    const Layer *layer = work->layer;
    PyObject *ours = slot_in(uses, layer->at.uses_ours);
    bool is_added = true;
    for (uint32_t i = 0; is_added && i < work->lease_count; i++) {
        PyObject *lease = work->leases.at[i], *resource = resource_of(layer, lease);
        is_added = PySet_Add(ours, is_capture ? lease : resource) == 0;
        if (is_added && !is_capture) set_slot(resource, layer->at.resource_batch, uses);
    }
    Py_DECREF(ours);
    for (uint32_t i = 0; is_added && i < work->borrowed_count; i++) {
        const Borrowed *each = &work->borrowed[i];
        bool is_lent = is_capture && each->is_lent;
        is_added =
            has_borrowed(uses, is_lent ? layer->at.capture_lent : layer->at.uses_theirs, each);
    }
    return is_added;
}

ALWAYS_INLINE bool join_batch(const Work *work, const Hold *hold)
{
    const Layer *layer = work->layer;
    if (!hold->batch || (hold->event && !hold->is_marked) || !is_open(layer, hold->batch))
        return false;
    if (hold->has_all) return true;
    if (add_uses(work, hold->batch, false) && is_open(layer, hold->batch)) return true;
    if (!PyErr_Occurred() && slot_is(hold->batch, layer->at.batch_place, Py_None))
        done(PyObject_CallMethodObjArgs(hold->batch, names.forget_latecomers, NULL));
    return false;
}

NEVER_INLINE bool join_capture(const Work *work, const Hold *hold)
{
    PyObject *key = PyLong_FromSize_t(hold->capture);
    PyObject *capture = key ? item_in(work->layer->captures, key) : NULL;
    bool has_joined = capture && add_uses(work, capture, true);
    Py_XDECREF(capture);
    Py_XDECREF(key);
    return has_joined;
}

static PyObject *borrowed_list(const Work *work, bool is_lent)
{
    PyObject *list = PyList_New(0);
    for (uint32_t i = 0; list && i < work->borrowed_count; i++) {
        const Borrowed *each = &work->borrowed[i];
        unsigned long long start = each->start, end = each->end;
        if (each->is_lent == is_lent
            && !kept_in(list, Py_BuildValue("OKK", each->keeper, start, end)))
            Py_CLEAR(list);
    }
    return list;
}

NEVER_INLINE bool keep_in_python(const Work *work, const Hold *hold)
{
    PyErr_Clear();
    PyObject *leases = PyTuple_New(work->lease_count);
    for (uint32_t i = 0; leases && i < work->lease_count; i++)
        PyTuple_SetItem(leases, i, Py_NewRef(work->leases.at[i]));
    PyObject *borrowed = leases ? borrowed_list(work, false) : NULL;
    PyObject *lent = borrowed ? borrowed_list(work, true) : NULL;
    bool is_kept = lent
        && done(PyObject_CallFunction(work->layer->keep, "OKOOOOO", work->place,
                                      (unsigned long long)work->stream,
                                      work->is_lasting ? Py_True : Py_False,
                                      hold->is_captured ? Py_True : Py_False, leases, borrowed,
                                      lent));
    Py_XDECREF(leases);
    Py_XDECREF(borrowed);
    Py_XDECREF(lent);
    return is_kept;
}

/* False after an error. */
bool complete_hold(Work *work, Hold *hold, PyObject *module)
{
    if (hold->is_captured && !keep_lease(work, Py_NewRef(module))) return false;
    return (hold->is_captured ? join_capture(work, hold) : join_batch(work, hold))
        || keep_in_python(work, hold);
}
