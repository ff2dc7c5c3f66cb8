/* One launch, from its stream to its holds. */

#include "launches.h"

enum { COOPERATIVE = 2, CLUSTER_DIMENSION = 4, PROGRAMMATIC_SERIALIZATION = 6 };

NEVER_INLINE bool add_attributes(const Options *options, Arena *arena, Config *config)
{
    size_t more = options->more ? (size_t)PyBytes_Size(options->more) : 0;
    Attribute *next = config->attributes = allocate(arena, 1, 3 * sizeof *next + more);
    if (!next) return false;
    const unsigned *cluster = options->cluster;
    if (*cluster) *next++ = (Attribute){CLUSTER_DIMENSION, 0, {cluster[0], cluster[1], cluster[2]}};
    if (options->cooperative) *next++ = (Attribute){COOPERATIVE, 0, {1}};
    if (options->pdl) *next++ = (Attribute){PROGRAMMATIC_SERIALIZATION, 0, {1}};
    if (more) memcpy(next, PyBytes_AsString(options->more), more);
    config->attribute_count = (unsigned)((size_t)(next - config->attributes) + more / sizeof *next);
    return true;
}

ALWAYS_INLINE bool to_config(Work *work, const Options *options, Config *config)
{
    memcpy(config->grid, options->grid, sizeof config->grid);
    memcpy(config->block, options->block, sizeof config->block);
    config->shared_memory = options->shared_memory;
    config->stream = work->stream;
    config->attributes = NULL;
    config->attribute_count = 0;
    return LIKELY(!(*options->cluster || options->cooperative || options->pdl || options->more))
        || add_attributes(options, &work->arena, config);
}

/* Whether a launch with no stream would be left out of a graph that a library is capturing. */
ALWAYS_INLINE bool misses_a_graph(const Work *work)
{
    if (work->is_operator || work->is_stream_given) return false;
    for (int library = 0, status = 0; library < LIBRARIES; library++) {
        uint64_t stream = work->current[library];
        if (stream == LEGACY_STREAM) continue;
        if (work->layer->driver.is_capturing(stream, &status) || status) return true;
    }
    return false;
}

ALWAYS_INLINE bool ask_about_capture(const Driver *driver, uint64_t stream, Hold *hold,
                                     Outcome *outcome)
{
    int status = 0;
    if (stream == LEGACY_STREAM) return true; /* which cannot capture */
    if (!succeeds(outcome, "cuStreamIsCapturing", driver->is_capturing(stream, &status)))
        return false;
    hold->is_captured = status != 0;
    return !status
        || succeeds(outcome, "cuStreamGetCaptureInfo_v2",
                    driver->capture_info(stream, &status, &hold->capture, NULL, NULL, NULL));
}

ALWAYS_INLINE void move_mark(const Driver *driver, uint64_t stream, Hold *hold)
{
    uint64_t identity = 0;
    hold->is_marked = !(hold->identity && driver->stream_id(stream, &identity))
        && identity == hold->identity && !driver->record(hold->event, stream);
}

/* Runs without the GIL. Whether the kernel was queued. */
ALWAYS_INLINE bool queue(const Work *work, const Config *config, void **arguments, Hold *hold,
                         Outcome *outcome)
{
    const Driver *driver = &work->layer->driver;
    uint64_t function = work->plan->function, stream = config->stream;
    if (!enter_context(&driver->contexts, work->plan->context, outcome)) return false;
    /* Always the longer form, which the driver makes a little faster. */
    bool is_queued = !misses_a_graph(work) && ask_about_capture(driver, stream, hold, outcome)
        && succeeds(outcome, config->attribute_count ? "cuLaunchKernelEx" : "cuLaunchKernel",
                    driver->launch(config, function, arguments, NULL));
    if (is_queued && hold->event && !hold->is_captured) move_mark(driver, stream, hold);
    leave_context(&driver->contexts, outcome);
    return is_queued;
}

ALWAYS_INLINE bool needs_module(const Work *work, Plan *plan, PyObject *module)
{
    if (!work->is_plain) return true;
    PyObject *spans = slot_in(resource_of(work->layer, module), work->layer->at.resource_spans);
    bool has_variables = Py_SIZE(spans);
    Py_DECREF(spans);
    if (has_variables) return true;
    if (!counted(&plan->ran_unseen)) set_count(&plan->ran_unseen, 1);
    return false;
}

ALWAYS_INLINE bool uses_anything(const Work *work)
{
    return work->lease_count | work->borrowed_count;
}

NEVER_INLINE PyObject *fail(Launcher *kernel, const Options *options, const Outcome *outcome)
{
    const Layer *layer = kernel->plan->layer;
    PyObject *twin = options_in_python(layer, options);
    return !twin ? NULL
                 : PyObject_CallFunction(layer->fail, "ONsi", kernel, twin, outcome->failed,
                                         outcome->status);
}

bool launch(Launcher *kernel, const Options *options, PyObject *const *args, Py_ssize_t nargs,
            bool is_operator, PyObject **result)
{
    Plan *plan = kernel->plan;
    const Parameters *parameters = published(&plan->parameters);
    if (!parameters || parameters->count != nargs
        || options->shared_memory > counted(&plan->shared_limit)
        || PyDict_Size(plan->layer->branching))
        return false;
    PyObject *module = slot_in(kernel->module, plan->layer->at.owner_lease);
    if (module == Py_None) return Py_DECREF(module), false;

    Work work;
    work.plan = plan;
    work.layer = plan->layer;
    work.place = fixed_slot(resource_of(work.layer, module), work.layer->at.resource_place);
    work.handle = NULL;
    work.is_operator = is_operator;
    work.is_stream_given = options->stream != NULL;
    work.is_plain = is_operator && !options->stream;
    work.current[TORCH] = work.current[CUPY] = 0;
    work.lease_count = work.borrowed_count = work.borrowed_room = 0;
    open_arena(&work.arena);

    Config config;
    Hold hold = {0};
    void **arguments = NULL;
    bool is_taken = (options->stream ? take_stream(&work, options->stream)
                                     : choose_stream(&work, parameters, args))
        && (arguments = to_parameters(&work, parameters, args))
        && (!needs_module(&work, plan, module) || keep_lease(&work, Py_NewRef(module)))
        && to_config(&work, options, &config)
        && (!uses_anything(&work) || prepare_hold(&work, &hold));
    if (is_taken) {
        Outcome outcome;
        PyThreadState *thread = PyEval_SaveThread();
        bool is_queued = queue(&work, &config, nargs ? arguments : NULL, &hold, &outcome);
        PyEval_RestoreThread(thread);
        bool is_held = !is_queued || !(uses_anything(&work) || hold.is_captured)
            || complete_hold(&work, &hold, module);
        is_taken = is_queued || outcome.failed;
        *result = !is_held || !is_taken ? NULL
            : outcome.failed            ? fail(kernel, options, &outcome)
                                        : NONE;
    }
    empty_pile(&work.leases, &work.lease_count);
    close_arena(&work.arena);
    Py_XDECREF(hold.batch);
    Py_XDECREF(hold.end);
    Py_DECREF(module);
    return is_taken;
}
