/* Makes a function from the table that _runtime/plans.py gives.

   Its `self` is a small module whose state is its Plan. That way CPython shows and pickles it as
   the plain function that it is. */

#include "steps.h"

#define NAME_OPERATION(name) #name,
#define LIST_OPERATION(name) run_##name,
static const char *const NAMES[] = {EACH_OPERATION(NAME_OPERATION)};
static const Operation OPERATIONS[] = {EACH_OPERATION(LIST_OPERATION)};

static int traverse_plan(PyObject *self, visitproc visit, void *arg)
{
    Plan *plan = PyModule_GetState(self);
    Py_VISIT(plan->kept);
    Py_VISIT((PyObject *)published(&plan->reference));
    for (Stage *stage = plan->stages; stage < plan->stages + STAGES; stage++)
        for (Op *op = stage->first; op != stage->end; op++) {
            Py_VISIT(op->last.object);
            Py_VISIT(op->memo.object);
        }
    return 0;
}

/* There is no m_clear: a finalizer may still call the function, and the dictionaries in any cycle
   through here are enough to break it. */
static void free_plan(void *self)
{
    Plan *plan = PyModule_GetState(self);
    for (Stage *stage = plan->stages; stage < plan->stages + STAGES; stage++) {
        for (Op *op = stage->first; op != stage->end; op++) {
            Py_XDECREF(op->last.object);
            Py_XDECREF(op->memo.object);
            Py_XDECREF(op->signature.sizes);
            PyMem_Free(op->numbers.at);
            PyMem_Free(op->kinds);
        }
        PyMem_Free(stage->first);
    }
    PyMem_Free(plan->too_small.at);
    PyMem_Free(plan->further_successes.at);
    Py_XDECREF((PyObject *)published(&plan->reference));
    Py_XDECREF(plan->kept);
}

static struct PyModuleDef plan_definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "cuweld.plan",
    .m_size = sizeof(Plan),
    .m_traverse = traverse_plan,
    .m_free = free_plan,
};

/* Or else threads could each begin it, with their first functions. */
bool start_functions(void) { return PyModuleDef_Init(&plan_definition); }

static bool fill_kinds(Plan *plan, Op *op, PyObject *codecs)
{
    if (!(op->kinds = PyMem_New(const Kind *, Py_SIZE(codecs) + 1))) return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < Py_SIZE(codecs); i++)
        if (!(op->kinds[i] = kept_in(plan->kept, kind_of(PyTuple_GetItem(codecs, i)))))
            return false;
    return true;
}

/* From (name, fields). */
static bool fill_op(Plan *plan, Op *op, PyObject *description)
{
    static char *keywords[] = {
        "",       "arg",  "word",   "other",   "slot",  "flag",
        "number", "kind", "object", "numbers", "kinds", NULL,
    };
    PyObject *name, *codec = NULL, *numbers = NULL, *codecs = NULL;
    PyObject *positional = kept_in(plan->kept, PyTuple_GetSlice(description, 0, 1));
    unsigned long long number = 0;
    int flag = 0;
    if (!positional
        || !PyArg_ParseTupleAndKeywords(positional, PyTuple_GetItem(description, 1),
                                        "U|$nnnnpKOOO!O!", keywords, &name, &op->arg, &op->word,
                                        &op->other, &op->slot, &flag, &number, &codec, &op->object,
                                        &PyTuple_Type, &numbers, &PyTuple_Type, &codecs))
        return false;
    op->flag = flag;
    op->number = (int64_t)number;
    op->run = OPERATIONS[index_of(name, NAMES, COUNT_OF(NAMES))];
    return !PyErr_Occurred() && to_numbers(numbers, &op->numbers)
        && (!codecs || fill_kinds(plan, op, codecs))
        && (!codec || (op->kind = kept_in(plan->kept, kind_of(codec))))
        && (!op->object || kept_in(plan->kept, Py_NewRef(op->object)));
}

static bool fill_stage(Plan *plan, Stage *stage, PyObject *list)
{
    Py_ssize_t count = PyList_Size(list);
    if (count <= 0) return count == 0;
    if (!(stage->first = PyMem_Calloc((size_t)count, sizeof(Op)))) return PyErr_NoMemory();
    stage->end = stage->first + count;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!fill_op(plan, stage->first + i, PyList_GetItem(list, i))) return false;
    return true;
}

/* Whether it passes a few numbers, and gets at most one back. */
static bool has_only_scalars(const Plan *plan)
{
    const Stage *before = &plan->stages[BEFORE], *outputs = &plan->stages[OUTPUTS];
    for (const Op *op = before->first; op != before->end; op++)
        if (op->run != run_scalar && op->run != run_out) return false;
    const Op *output = outputs->first;
    return plan->passes == FEW_WORDS && plan->is_simple && !plan->stages[DIAGNOSTICS].first
        && (!output
            || (output + 1 == outputs->end && output->run == run_read && is_number(output->kind)));
}

/* cffi keeps each thread's errno, and lends its compiled modules the way there: _cffi_include.h. */
static bool share_errno(Plan *plan, PyObject *capsule)
{
    void (**exports)(void) = PyCapsule_GetPointer(capsule, "cffi");
    if (!exports) return false;
    plan->restore_errno = exports[13];
    plan->save_errno = exports[14];
    return true;
}

static bool fill_plan(Plan *plan, PyObject *args, PyObject *given)
{
    static char *keywords[] = {
        "binding", "reference", "doc", "keywords", "required", "stages", "diagnostics", "passed",
        "passes_reals", "starts_with_real", "returns_real", "status", "too_small",
        "further_successes", "failure", "fails", "cffi_api", "holds_gil", NULL,
    };
    PyObject *doc, *stages, *too_small, *further, *names_taken, *cffi_api;
    int passed, passes_reals, starts_with_real, returns_real, holds_gil;
    unsigned long long mask, success, unless;
    if (!PyArg_ParseTupleAndKeywords(
            args, given, "OOSO!nO!O!ippp(KKK)O!O!OOOp", keywords, &plan->binding,
            &plan->make_reference, &doc, &PyTuple_Type, &names_taken, &plan->required,
            &PyTuple_Type, &stages, &PyTuple_Type, &plan->diagnostics, &passed, &passes_reals,
            &starts_with_real, &returns_real, &mask, &success, &unless, &PyTuple_Type, &too_small,
            &PyTuple_Type, &further, &plan->failure, &plan->fails, &cffi_api, &holds_gil)
        || !(plan->kept = Py_BuildValue("[OOOOOO]", plan->binding, plan->make_reference, doc,
                                        plan->diagnostics, plan->failure, plan->fails))
        || (cffi_api != Py_None && !share_errno(plan, cffi_api))
        || !take_keywords(plan->kept, names_taken, plan->keywords, SLOTS)
        || !to_numbers(too_small, &plan->too_small)
        || !to_numbers(further, &plan->further_successes))
        return false;
    for (int i = 0; i < STAGES; i++) {
        PyObject *list = PyTuple_GetItem(stages, i);
        if (!list || !fill_stage(plan, &plan->stages[i], list)) return false;
    }
    plan->argument_count = Py_SIZE(names_taken);
    Op **blocking = plan->blocking;
    Py_ssize_t integers = 0;
    for (Op *op = plan->stages[BEFORE].first; op != plan->stages[BEFORE].end; op++) {
        if (op->run == run_scalar && op->numbers.count) *blocking++ = op;
        integers += op->run == run_scalar && op->kind->form != REAL;
    }
    plan->takes_only_integers = integers == plan->argument_count;
    plan->passes = passes_reals || returns_real || passed > 20 ? ANY_WORDS
        : passed > 12                                          ? MANY_WORDS
        : passed > 6                                           ? SOME_WORDS
                                                               : FEW_WORDS;
    plan->starts_with_real = starts_with_real;
    plan->returns_real = returns_real;
    plan->holds_gil = holds_gil;
    if (plan->fails == Py_None) plan->fails = NULL;
    plan->is_simple = !plan->stages[GROW_AFTER].first && !plan->stages[AFTER].first && !plan->fails;
    plan->status_mask = mask;
    plan->success = success & plan->status_mask;
    plan->unless = unless & plan->status_mask;

    PyObject *name = kept_in(plan->kept, PyObject_GetAttrString(plan->binding, "name"));
    const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    plan->has_only_scalars = has_only_scalars(plan);
    PyCFunction entry = plan->has_only_scalars ? METHOD(call_with_scalars) : METHOD(call);
    plan->definition =
        (PyMethodDef){text, entry, METH_FASTCALL | METH_KEYWORDS, PyBytes_AsString(doc)};
    return text;
}

PyObject *new_function(PyObject *module UNUSED, PyObject *args, PyObject *keywords)
{
    PyObject *self = PyModule_Create(&plan_definition), *home = NULL, *made = NULL;
    Plan *plan = self ? PyModule_GetState(self) : NULL;
    if (plan && fill_plan(plan, args, keywords)
        && (home = PyObject_GetAttrString(plan->binding, "module")))
        made = PyCFunction_NewEx(&plan->definition, self, home);
    Py_XDECREF(self);
    Py_XDECREF(home);
    return made;
}
