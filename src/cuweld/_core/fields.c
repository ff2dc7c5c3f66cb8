/* Reading and setting a struct's fields. */

#include "structs.h"

PyTypeObject *MemberType;

static const char *const FORMS[] = {
    "other", "plain", "bits", "length", "bounded", "tag", "memory",
    "reach", "value", "array", "output array", "callback", "user data",
    "kernel arguments",
};

const Kind *find_item(Member *member)
{
    PyObject *codec = PyObject_GetAttrString(member->field, "item");
    Kind *kind = codec ? kind_of(codec) : NULL;
    if (kind && !publish_first(&member->item, kind)) Py_DECREF(kind);
    Py_XDECREF(codec);
    return published(&member->item);
}

ALWAYS_INLINE Block *block_for(const Member *member, PyObject *structure)
{
    return TYPE_OF(structure) == member->cls ? published(&((Placed *)structure)->block) : NULL;
}

/* Whether the field is no more than its codec. */
static bool holds_its_value(const Member *member)
{
    FieldForm form = member->form;
    return member->kind->form != REFERENCE
        && (form == PLAIN_FIELD || form == BOUNDED_FIELD || form == TAG_FIELD
            || form == MEMORY_FIELD || form == REACH_FIELD);
}

/* A view is kept for the next reading, as in `attribute.value.x = 1; attribute.value.y = 2`. */
static PyObject *get_nested(const Member *member, Placed *placed, Block *block)
{
    lock(&placed->lock);
    PyObject *view = placed->child_member == member ? Py_NewRef(placed->child) : NULL;
    unlock(&placed->lock);
    if (view) return view;
    view = new_view(member->kind->layout, block, placed->offset + member->offset, member->size);
    if (view) {
        lock(&placed->lock);
        PyObject *earlier = placed->child;
        placed->child = Py_NewRef(view);
        placed->child_member = member;
        unlock(&placed->lock);
        Py_XDECREF(earlier);
    }
    return view;
}

static PyObject *get_items(Member *member, const Held *held)
{
    const Kind *item = item_of(member);
    PyObject *items = item ? PyTuple_New(held->length) : NULL;
    for (Py_ssize_t i = 0; items && i < held->length; i++) {
        PyObject *value = read_value(item, (Block *)held->owner, i * item->size, NULL);
        if (value) PyTuple_SetItem(items, i, value);
        else Py_CLEAR(items);
    }
    return items;
}

NEVER_INLINE PyObject *get_other(Member *member, PyObject *structure)
{
    if (!structure || structure == Py_None) return Py_NewRef(member->field);
    Block *block = block_for(member, structure);
    if (block) {
        Py_ssize_t offset = ((Placed *)structure)->offset + member->offset;
        if (holds_its_value(member)) {
            if (member->kind->form == STRUCT) return get_nested(member, (Placed *)structure, block);
            return read_value(member->kind, block, offset, &member->memo);
        }
        Held *held = member->form == ARRAY_FIELD ? find_target(block, offset) : NULL;
        bool is_ours = held && held->address && held->codec == member->kind->codec;
        PyObject *items = is_ours ? get_items(member, held) : NULL;
        Py_XDECREF((PyObject *)held);
        if (is_ours) return items;
    }
    return PyObject_CallMethodObjArgs(member->field, names.get, structure, NULL);
}

static PyObject *get_member(Member *member, PyObject *structure, PyObject *cls UNUSED)
{
    Block *block = structure && member->reads_number ? block_for(member, structure) : NULL;
    if (!block) return get_other(member, structure);
    Py_ssize_t offset = ((Placed *)structure)->offset + member->offset;
    return from_number(member->kind, load_bits(block, offset, member->kind->signed_size),
                       &member->memo);
}

/* Also sets the field that counts them. An empty array's count depends on its parallel arrays. */
static bool set_items(Member *member, Block *block, Py_ssize_t start, PyObject *value)
{
    const Kind *item = value == Py_None ? NULL : item_of(member);
    Layout *layout = item ? layout_of(member->cls) : NULL;
    PyObject *items = layout ? snapshot(item, value) : NULL;
    Block *packed = items && Py_SIZE(items) ? pack_items(item, items) : NULL;
    Held *held = packed
        ? new_held((uintptr_t)packed->data, items, (PyObject *)packed, Py_SIZE(items))
        : NULL;
    bool is_set = false;
    if (held) {
        const Member *length = layout->members[member->facts.at[0]];
        held->codec = Py_NewRef(member->kind->codec);
        is_set = fits(length->kind, (uint64_t)held->length)
            && point_and_count(block, start + member->offset, held, start + length->offset,
                               length->size);
    }
    Py_XDECREF((PyObject *)held);
    Py_XDECREF((PyObject *)packed);
    Py_XDECREF(items);
    Py_XDECREF((PyObject *)layout);
    return is_set;
}

static bool set_nested(const Member *member, Block *block, Py_ssize_t offset, PyObject *fields)
{
    /* Another thread may change the caller's own. */
    if (!(fields = HAS_GIL ? Py_NewRef(fields) : PyDict_Copy(fields))) return false;
    PyObject *made = PyObject_Call(member->kind->cls, names.no_arguments, fields);
    bool is_set = made && write_value(member->kind, block, offset, made);
    Py_XDECREF(made);
    Py_DECREF(fields);
    return is_set;
}

static bool set_in_c(Member *member, Block *block, Py_ssize_t start, PyObject *value)
{
    if (member->form == ARRAY_FIELD) return set_items(member, block, start, value);
    if (!holds_its_value(member) && member->form != KERNEL_ARGUMENTS_FIELD) return false;
    if (member->kind->form == STRUCT && PyDict_CheckExact(value))
        return set_nested(member, block, start + member->offset, value);
    return write_value(member->kind, block, start + member->offset, value);
}

NEVER_INLINE int set_other(Member *member, PyObject *structure, PyObject *value)
{
    if (!value) {
        PyErr_SetString(PyExc_AttributeError, "a struct's field cannot be deleted");
        return -1;
    }
    Block *block = block_for(member, structure);
    /* Converting an item can change a list, and Python must see the same as C did. */
    bool is_sequence = member->form == ARRAY_FIELD || member->form == KERNEL_ARGUMENTS_FIELD;
    if (!(value =
              is_sequence && PyList_CheckExact(value) ? PyList_AsTuple(value) : Py_NewRef(value)))
        return -1;
    bool is_set = (block && set_in_c(member, block, ((Placed *)structure)->offset, value))
        || (gives_up_quietly()
            && done(
                PyObject_CallMethodObjArgs(member->field, names.__set__, structure, value, NULL)));
    Py_DECREF(value);
    return is_set ? 0 : -1;
}

int set_member(Member *member, PyObject *structure, PyObject *value)
{
    uint64_t bits;
    Block *block = value && member->writes_number ? block_for(member, structure) : NULL;
    if (!block || !read_usual_number(member->kind, value, &bits))
        return set_other(member, structure, value);
    return store_bits(block, ((Placed *)structure)->offset + member->offset, bits, member->size)
        ? 0
        : -1;
}

/* From (field, form, facts). */
Member *new_member(PyObject *cls, PyObject *description)
{
    PyObject *field, *form, *facts;
    if (!PyArg_ParseTuple(description, "OUO!", &field, &form, &PyTuple_Type, &facts)) return NULL;
    Member *member = (Member *)PyType_GenericAlloc(MemberType, 0);
    if (!member) return NULL;
    member->cls = Py_NewRef(cls);
    member->field = Py_NewRef(field);
    member->form = (FieldForm)index_of(form, FORMS, COUNT_OF(FORMS));
    member->offset = integer_attribute(field, "offset");
    member->size = integer_attribute(field, "size");
    member->overlaps = integer_attribute(field, "overlaps");
    PyObject *codec = optional_attribute(field, "codec");
    member->kind = codec ? kind_of(codec) : NULL;
    Py_XDECREF(codec);
    if (!member->kind || !to_numbers(facts, &member->facts)) {
        Py_DECREF(member);
        return NULL;
    }
    member->writes_number = is_number(member->kind) && holds_its_value(member);
    member->reads_number = member->writes_number || member->form == LENGTH_FIELD;
    stop_counting(member->kind->codec);
    return stop_counting(member);
}

#define EACH_REFERENCE(member, action)            \
    action(member->cls);                          \
    action(member->field);                        \
    action((PyObject *)member->kind);             \
    action((PyObject *)published(&member->item)); \
    action(member->memo.object);                  \
    action(member->signature.sizes)

static int member_traverse(Member *member, visitproc visit, void *arg)
{
    Py_VISIT(TYPE_OF((PyObject *)member));
    EACH_REFERENCE(member, Py_VISIT);
    return 0;
}

static void member_dealloc(Member *member)
{
    PyObject_GC_UnTrack(member);
    EACH_REFERENCE(member, Py_XDECREF);
    PyMem_Free(member->facts.at);
    free_object(member);
}

bool start_fields(void)
{
    PyType_Slot slots[] = {
        {Py_tp_descr_get, get_member},   {Py_tp_descr_set, set_member},
        {Py_tp_dealloc, member_dealloc}, {Py_tp_traverse, member_traverse},
        {0},
    };
    unsigned flags =
        Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE;
    return (MemberType = new_type("cuweld._core.Member", sizeof(Member), 0, flags, slots, NULL));
}
