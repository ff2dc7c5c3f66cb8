/* What Python has said of each type whose values have been met. */

#include "arrays.h"

static const char *const FORMS[] = {
    "other", "integer", "handle", "narrow handle", "buffer", "typed buffer",
    "sized integer", "sized real", "sized value", "record",
    "strided", "own array", "tensor", "cupy array", "jax array", "dlpack array", "device array",
};

enum { PROBES = 8 };

/* An answer is never withdrawn, so that reading needs no lock. A type that finds no room is left to
   the codecs. */
Published known_types[KNOWN_TYPES];
static const Known UNKNOWN = {.form = IS_OTHER};

/* NULL if another thread has taken the place meanwhile. */
static const Known *learn(const Kind *asking, PyObject *value, Published *place)
{
    Known answer = {.type = TYPE_OF(value)};
    answer.details = PyObject_CallMethod(asking->codec, "classify", "(O)", value);
    PyObject *name = answer.details ? PyTuple_GetItem(answer.details, 0) : NULL;
    answer.form = (TypeForm)index_of(name, FORMS, COUNT_OF(FORMS));
    if (is_array(answer.form)) learn_reading(&answer);
    if (answer.form == IS_HANDLE || answer.form == IS_NARROW_HANDLE)
        answer.handle_kind = optional_attribute(answer.type, "_kind_");
    if (answer.handle_kind) PyUnicode_InternInPlace(&answer.handle_kind);
    Known *kept = PyErr_Occurred() ? NULL : malloc(sizeof *kept);
    if (kept) *kept = answer;
    if (kept && publish_first(place, kept)) {
        Py_INCREF(answer.type);
        return kept;
    }
    Py_XDECREF(answer.handle_kind);
    Py_XDECREF(answer.details);
    if (kept) return free(kept), NULL;
    gives_up_quietly();
    return &UNKNOWN;
}

const Known *find_known(const Kind *asking, PyObject *value, uint64_t start)
{
    for (uint64_t probe = 0; probe < PROBES; probe++) {
        Published *place = &known_types[(start + probe) % KNOWN_TYPES];
        const Known *answer = published(place);
        if (!answer && (answer = learn(asking, value, place))) return answer;
        if (!answer) answer = published(place);
        if (answer->type == TYPE_OF(value)) return answer;
    }
    return &UNKNOWN;
}
