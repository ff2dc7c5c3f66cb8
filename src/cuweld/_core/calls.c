/* Runs a plan. If an operation gives up before C is called, the wrapper takes the whole call, so
   the two back ends cannot disagree about what is refused, or how. */

#include "steps.h"

enum { MOST_ATTEMPTS = 24 }; /* as in _runtime/scope.py */

/* The calling conventions let a function be given more than it takes. So a few signatures do for
   every function, with no libffi. */
typedef uint64_t W;
#define TAKES_4 W, W, W, W
#define FOUR(a, i) a[i], a[i + 1], a[i + 2], a[i + 3]
#define SIXTEEN(a, i) FOUR(a, i), FOUR(a, i + 4), FOUR(a, i + 8), FOUR(a, i + 12)
#define TWENTY(a, i) SIXTEEN(a, i), FOUR(a, i + 16)
_Static_assert(PASSED_WORDS == 40 && REAL_REGISTERS == 8, "as invoke_with_all has it");

#ifdef _WIN32
/* Each of the first four arguments has an integer register and a floating one. A double after the
   dots goes in both, so only the first argument's sort has to be known. */
#define REALS_FROM 0
#define AFTER_FIRST r[1], r[2], r[3], SIXTEEN(w, 4), TWENTY(w, 20)
#define WITH_ALL(Result)                                                           \
    (plan->starts_with_real ? ((Result(*)(double, ...))function)(r[0], AFTER_FIRST) \
                            : ((Result(*)(W, ...))function)(w[0], AFTER_FIRST))
#else
/* Integers and floating numbers fill separate registers, and arguments after the dots go where
   named ones would. This is variadic so that x86-64 is told how many floating ones are in use. */
#define REALS_FROM PASSED_WORDS
#define WITH_ALL(Result) \
    ((Result(*)(double, ...))function)(FOUR(r, 0), FOUR(r, 4), TWENTY(w, 0), TWENTY(w, 20))
#endif

NEVER_INLINE W invoke_with_all(const Plan *plan, void *function, const W *w)
{
    if (plan->passes == MANY_WORDS)
        return ((W(*)(TAKES_4, TAKES_4, TAKES_4, TAKES_4, TAKES_4))function)(TWENTY(w, 0));
    double r[REAL_REGISTERS];
    memcpy(r, w + REALS_FROM, sizeof r);
    if (!plan->returns_real) return WITH_ALL(W);
    double result = WITH_ALL(double);
    return load_pointer(&result);
}

/* Callables that a library may call under a lock of its own. Any function may then wait for that
   lock, if only to report a failure, and so none may keep the GIL. */
static Counter lockers;

PyObject *count_lockers(PyObject *module UNUSED, PyObject *change)
{
    int64_t number = PyLong_AsLongLong(change);
    if (PyErr_Occurred()) return NULL;
    count(&lockers, number);
    return NONE;
}

ALWAYS_INLINE bool keeps_gil(const Plan *plan, const W *words)
{
    if (!plan->holds_gil || counted(&lockers)) return false;
    for (Op *const *op = plan->blocking; *op; op++)
        if (is_listed(*op, words[(*op)->word])) return false;
    return true;
}

/* Gives the status, or 0 if the function has none. */
ALWAYS_INLINE W invoke(const Plan *plan, void *function, W *w)
{
    PyThreadState *thread = keeps_gil(plan, w) ? NULL : PyEval_SaveThread();
    if (plan->restore_errno) plan->restore_errno();
    W result = plan->passes == FEW_WORDS ? ((W(*)(TAKES_4, W, W))function)(FOUR(w, 0), w[4], w[5])
               : plan->passes == SOME_WORDS
                   ? ((W(*)(TAKES_4, TAKES_4, TAKES_4))function)(FOUR(w, 0), FOUR(w, 4), FOUR(w, 8))
                   : invoke_with_all(plan, function, w);
    if (plan->save_errno) plan->save_errno();
    if (thread) PyEval_RestoreThread(thread);
    w[RESULT] = result;
    return result & plan->status_mask;
}

static bool run_stage(const Stage *stage, Frame *frame)
{
    for (Op *op = stage->first; op != stage->end; op++)
        if (!op->run(op, frame)) return false;
    return true;
}

ALWAYS_INLINE PyObject *read_output(Op *op, Frame *frame)
{
    return op->run(op, frame) ? frame->output : NULL;
}

NEVER_INLINE PyObject *read_all(const Stage *stage, Frame *frame)
{
    PyObject *tuple = PyTuple_New(stage->first ? stage->end - stage->first : 0);
    for (Op *op = stage->first; tuple && op != stage->end; op++) {
        PyObject *output = read_output(op, frame);
        if (output) PyTuple_SetItem(tuple, op - stage->first, output);
        else Py_CLEAR(tuple);
    }
    return tuple;
}

ALWAYS_INLINE PyObject *read_outputs(const Plan *plan, Frame *frame)
{
    const Stage *stage = &plan->stages[OUTPUTS];
    if (!stage->first) return NONE;
    return stage->first + 1 == stage->end ? read_output(stage->first, frame)
                                          : read_all(stage, frame);
}

/* Takes over the exception, which is NULL if making it has failed. */
static PyObject *raise_error(PyObject *error)
{
    if (error) PyErr_SetObject(TYPE_OF(error), error);
    Py_XDECREF(error);
    return NULL;
}

/* Takes over `outputs`. */
static PyObject *raise_status(const Plan *plan, W result, PyObject *outputs)
{
    PyObject *error =
        outputs ? PyObject_CallFunction(plan->failure, "KO", (unsigned long long)result, outputs)
                : NULL;
    Py_XDECREF(outputs);
    return raise_error(error);
}

static PyObject *fail(const Plan *plan, Frame *frame)
{
    PyObject *values = read_all(&plan->stages[DIAGNOSTICS], frame);
    PyObject *outputs = values ? PyDict_New() : NULL;
    for (Py_ssize_t i = 0; outputs && i < Py_SIZE(values); i++)
        if (PyDict_SetItem(outputs, PyTuple_GetItem(plan->diagnostics, i),
                           PyTuple_GetItem(values, i))
            < 0)
            Py_CLEAR(outputs);
    Py_XDECREF(values);
    return raise_status(plan, frame->words[RESULT], outputs);
}

static bool is_among(const Plan *plan, const Numbers *statuses, W status)
{
    for (Py_ssize_t i = 0; i < statuses->count; i++)
        if (((W)statuses->at[i] & plan->status_mask) == status) return true;
    return false;
}

ALWAYS_INLINE bool is_success(const Plan *plan, W status)
{
    return status == plan->success || is_among(plan, &plan->further_successes, status);
}

/* Calls C again while its outputs need more room. */
static bool repeat(const Plan *plan, Frame *frame, W *status)
{
    for (int attempt = 1;; attempt++) {
        frame->too_small = is_among(plan, &plan->too_small, *status);
        frame->grew = false;
        if (!is_success(plan, *status) && !frame->too_small) return true;
        if (!run_stage(&plan->stages[GROW_AFTER], frame)) return false;
        if (!frame->grew) return true;
        if (!run_stage(&plan->stages[REFILL], frame)) return false;
        if (attempt == MOST_ATTEMPTS)
            return !is_success(plan, *status)
                || raise_error(PyObject_CallMethod(plan->binding, "still_growing", "i", attempt));
        *status = invoke(plan, published(&plan->function), frame->words);
    }
}

/* For a result that has no status's bits. A failure becomes a status that is no success. */
static bool judge(const Plan *plan, const Frame *frame, W *status)
{
    PyObject *answer =
        PyObject_CallFunction(plan->fails, "K", (unsigned long long)frame->words[RESULT]);
    int fails = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    *status = fails != 0;
    return fails >= 0;
}

/* All that can follow the first call of C. */
NEVER_INLINE PyObject *finish(const Plan *plan, Frame *frame, W status)
{
    PyObject *result = NULL;
    bool settled = plan->fails ? judge(plan, frame, &status)
                               : !plan->stages[GROW_AFTER].first || repeat(plan, frame, &status);
    bool succeeded = settled && is_success(plan, status);
    if (succeeded ? run_stage(&plan->stages[AFTER], frame) : settled)
        result =
            succeeded || status == plan->unless ? read_outputs(plan, frame) : fail(plan, frame);
    close_arena(ARENA);
    return frame->scope ? close_scope(frame, succeeded, result) : result;
}

NEVER_INLINE void *resolve(Plan *plan)
{
    PyObject *address = PyObject_CallMethod(plan->binding, "first_call", NULL);
    void *function = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    if (function) publish_first(&plan->function, function);
    return function;
}

NEVER_INLINE PyObject *defer(Plan *plan, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames)
{
    if (!gives_up_quietly()) return NULL;
    if (!published(&plan->reference)) {
        PyObject *made = PyObject_CallNoArgs(plan->make_reference);
        if (!made) return NULL;
        if (!publish_first(&plan->reference, made)) Py_DECREF(made);
    }
    return call_with(published(&plan->reference), args, nargs, kwnames);
}

/* Ends a call that has not reached C. */
NEVER_INLINE PyObject *abandon(Plan *plan, Frame *frame, PyObject *const *args, Py_ssize_t nargs,
                               PyObject *kwnames)
{
    PyObject *given[SLOTS];
    Py_ssize_t count = nargs + (kwnames ? Py_SIZE(kwnames) : 0);
    for (Py_ssize_t i = 0; i < count; i++) {
        given[i] = args[i];
        for (int k = 0; k < frame->snapshot_count; k++)
            if (frame->snapshots[k].given == args[i]) given[i] = frame->snapshots[k].items;
        Py_INCREF(given[i]);
    }
    close_arena(ARENA);
    if (frame->scope) close_scope(frame, false, NULL);
    PyObject *result = frame->must_raise ? NULL : defer(plan, given, nargs, kwnames);
    while (count) Py_DECREF(given[--count]);
    return result;
}

NEVER_INLINE bool order(const Plan *plan, PyObject *const *args, Py_ssize_t nargs,
                        PyObject *kwnames, PyObject **ordered)
{
    if (!order_arguments(plan->keywords, plan->argument_count, args, nargs, kwnames, ordered))
        return false;
    for (Py_ssize_t i = nargs; i < plan->argument_count; i++) {
        if (!ordered[i] && i < plan->required) return false;
        if (!ordered[i]) ordered[i] = Py_None;
    }
    return true;
}

ALWAYS_INLINE Frame *open_frame(Frame *frame, const Plan *plan, PyObject *const *args)
{
    frame->plan = plan;
    frame->args = args;
    frame->scope = NULL;
    frame->snapshot_count = 0;
    frame->must_raise = frame->skips_question = false;
    open_arena(ARENA);
    return frame;
}

PyObject *call(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames)
{
    Plan *plan = PyModule_GetState(self);
    PyObject *ordered[SLOTS], *const *given = args;
    if (kwnames || nargs != plan->argument_count || !nargs) {
        ordered[0] = Py_None; /* every operation looks at some argument */
        if (!order(plan, args, nargs, kwnames, ordered)) return defer(plan, args, nargs, kwnames);
        given = ordered;
    }
    Frame room, *frame = open_frame(&room, plan, given);
    for (Op *op = plan->stages[BEFORE].first, *end = plan->stages[BEFORE].end; op != end; op++) {
        if (recall(&op->last, given[op->arg], &WORD)) LENGTH = -1;
        else if (!LIKELY(op->run(op, frame))) return abandon(plan, frame, args, nargs, kwnames);
    }
    void *function = published(&plan->function);
    if (!LIKELY(function) && (frame->must_raise = !(function = resolve(plan))))
        return abandon(plan, frame, args, nargs, kwnames);

    W status = invoke(plan, function, frame->words);
    if (!LIKELY(status == plan->success && plan->is_simple && !frame->scope))
        return finish(plan, frame, status);
    PyObject *result = read_outputs(plan, frame);
    close_arena(ARENA);
    return result;
}

/* The same for a plan that `has_only_scalars`. The shortest calls take less time than a frame. */
PyObject *call_with_scalars(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                            PyObject *kwnames)
{
    const Plan *plan = PyModule_GetState(self);
    void *function = published(&plan->function);
    if (!LIKELY(function && !kwnames && nargs == plan->argument_count))
        return call(self, args, nargs, kwnames);
    W w[WORDS];
    for (Op *op = plan->stages[BEFORE].first, *end = plan->stages[BEFORE].end; op != end; op++) {
        if (!op->kind) { /* an output */
            w[op->other] = 0;
            w[op->word] = (uintptr_t)&w[op->other];
        } else if (!LIKELY(recall(&op->last, args[op->arg], &w[op->word]))
                   && !learn_scalar(op, args[op->arg], &w[op->word])) {
            return call(self, args, nargs, kwnames);
        }
    }
    PyThreadState *thread = plan->holds_gil && !counted(&lockers) ? NULL : PyEval_SaveThread();
    if (plan->restore_errno) plan->restore_errno();
    W result = w[RESULT] = ((W(*)(TAKES_4, W, W))function)(FOUR(w, 0), w[4], w[5]);
    if (plan->save_errno) plan->save_errno();
    if (thread) PyEval_RestoreThread(thread);
    if (!LIKELY(is_success(plan, result & plan->status_mask)))
        return raise_status(plan, result, NONE);
    Op *output = plan->stages[OUTPUTS].first;
    if (!output) return NONE;
    return from_number(output->kind, load_padded(&w[output->word], output->kind->signed_size),
                       &output->memo);
}

/* Runs any plan whose arguments are all integers. */
NEVER_INLINE bool ask_with_frame(const Plan *plan, void *function, const W *given, W *answer)
{
    Frame room, *frame = open_frame(&room, plan, NULL);
    bool is_ready = true;
    for (Op *op = plan->stages[BEFORE].first; is_ready && op != plan->stages[BEFORE].end; op++)
        if (op->run == run_scalar) is_ready = fits(op->kind, WORD = given[op->arg]);
        else is_ready = op->run != run_ask && op->run != run_delegate && op->run(op, frame);
    PyObject *output = is_ready && invoke(plan, function, frame->words) == plan->success
        ? read_output(plan->stages[OUTPUTS].first, frame)
        : NULL;
    close_arena(ARENA);
    bool is_read = output && read_signed(output, answer);
    Py_XDECREF(output);
    return is_read;
}

/* Calls one of our functions on numbers, with no objects between. It gives up on one that is not
   so simple, has not been called yet, or fails. */
bool ask_directly(PyObject *asked, const W *given, Py_ssize_t count, W *answer)
{
    if (!PyCFunction_CheckExact(asked)) return false;
    const Plan *plan = PyModule_GetState(PyCFunction_GetSelf(asked));
    void *function = published(&plan->function);
    const Op *output = plan->stages[OUTPUTS].first;
    if (!function || !plan->takes_only_integers || count != plan->argument_count
        || !plan->is_simple || !output || output + 1 != plan->stages[OUTPUTS].end)
        return false;
    if (!plan->has_only_scalars) return ask_with_frame(plan, function, given, answer);
    W w[WORDS];
    for (Op *op = plan->stages[BEFORE].first, *end = plan->stages[BEFORE].end; op != end; op++) {
        if (!op->kind) w[op->other] = 0;
        w[op->word] = op->kind ? given[op->arg] : (uintptr_t)&w[op->other];
        if (op->kind && !fits(op->kind, w[op->word])) return false;
    }
    if (invoke(plan, function, w) != plan->success) return false;
    *answer = load_padded(&w[output->word], output->kind->signed_size);
    return (int64_t)*answer >= 0 || output->kind->signed_size < 0;
}
