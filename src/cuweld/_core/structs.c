/* Instances of structs, and their classes. */

#include "structs.h"

PyTypeObject *PlacedType;
static PyTypeObject *LayoutType;

/* Takes over the block, which may be NULL after an error. */
static bool place(Placed *placed, Block *block, Py_ssize_t offset, Py_ssize_t nbytes)
{
    if (!block) return false;
    lock(&placed->lock);
    bool is_first = !published(&placed->block);
    if (is_first) {
        placed->offset = offset;
        placed->nbytes = nbytes;
        publish(&placed->block, block);
    }
    unlock(&placed->lock);
    if (!is_first) {
        Py_DECREF(block);
        PyErr_SetString(PyExc_TypeError, "a struct is initialised once");
    }
    return is_first;
}

ALWAYS_INLINE PyObject *new_placed(const Layout *layout, Block *block, Py_ssize_t offset,
                                   Py_ssize_t nbytes)
{
    PyObject *made = block ? PyType_GenericAlloc((PyTypeObject *)layout->cls, 0) : NULL;
    if (!made) return Py_XDECREF((PyObject *)block), NULL;
    ((Placed *)made)->offset = offset;
    ((Placed *)made)->nbytes = nbytes;
    publish(&((Placed *)made)->block, block);
    return made;
}

PyObject *new_view(const Layout *layout, Block *block, Py_ssize_t offset, Py_ssize_t nbytes)
{
    return new_placed(layout, (Block *)Py_NewRef((PyObject *)block), offset, nbytes);
}

static Block *blank(const Layout *layout)
{
    Block *block = new_block(layout->size, layout->align);
    if (block && layout->defaults) memcpy(block->data, layout->defaults, (size_t)layout->size);
    return block;
}

PyObject *new_struct(const Layout *layout)
{
    return new_placed(layout, blank(layout), 0, layout->size);
}

static int placed_traverse(Placed *placed, visitproc visit, void *arg)
{
    Py_VISIT(TYPE_OF((PyObject *)placed));
    Py_VISIT((PyObject *)published(&placed->block));
    Py_VISIT(placed->child);
    return 0;
}

static void placed_dealloc(Placed *placed)
{
    PyObject_GC_UnTrack(placed);
    if (placed->weak_references) PyObject_ClearWeakRefs((PyObject *)placed);
    Py_XDECREF(placed->child);
    if (published(&placed->block)) drop_block(published(&placed->block));
    free_object(placed);
}

static PyObject *placed_place(Placed *placed, PyObject *args)
{
    PyObject *block;
    Py_ssize_t offset, nbytes;
    bool is_placed = PyArg_ParseTuple(args, "O!nn", BlockType, &block, &offset, &nbytes)
        && place(placed, (Block *)Py_NewRef(block), offset, nbytes);
    return is_placed ? Py_NewRef((PyObject *)placed) : NULL;
}

enum { ITS_BLOCK, ITS_ADDRESS, ITS_OFFSET, ITS_NBYTES };

static PyObject *placed_get(Placed *placed, void *which)
{
    Block *block = published(&placed->block);
    if (!block) return PyErr_Format(PyExc_AttributeError, "the struct was never initialised");
    switch ((intptr_t)which) {
    case ITS_BLOCK: return Py_NewRef((PyObject *)block);
    case ITS_ADDRESS: return PyLong_FromVoidPtr(block->data + placed->offset);
    case ITS_OFFSET: return PyLong_FromSsize_t(placed->offset);
    default: return PyLong_FromSsize_t(placed->nbytes);
    }
}

Layout *layout_of(PyObject *cls)
{
    PyObject *layout = PyObject_GetAttr(cls, names._layout_);
    if (!layout || Py_IS_TYPE(layout, LayoutType)) return (Layout *)layout;
    Py_DECREF(layout);
    return (Layout *)PyErr_Format(PyExc_TypeError, "%R has no layout", cls);
}

static int init_in_python(PyObject *self, PyObject *args, PyObject *fields)
{
    PyObject *init = PyObject_GetAttrString(PyType_GetSlot(Py_TYPE(self), Py_tp_base), "__init__");
    PyObject *method = init ? PyObject_CallMethod(init, "__get__", "(O)", self) : NULL;
    bool is_done = method && done(PyObject_Call(method, args, fields));
    Py_XDECREF(init);
    Py_XDECREF(method);
    return is_done ? 0 : -1;
}

/* Has Python word the refusal of a name, on an instance of its own. */
static int refuse_name(PyObject *self, PyObject *args, PyObject *fields)
{
    PyObject *other = PyType_GenericAlloc(Py_TYPE(self), 0);
    if (other) init_in_python(other, args, fields);
    Py_XDECREF(other);
    return -1;
}

static int fill(const Layout *layout, PyObject *self, PyObject *args, PyObject *fields)
{
    if (Py_SIZE(args) || layout->has_tail || published(&((Placed *)self)->block))
        return init_in_python(self, args, fields);
    if (!place((Placed *)self, blank(layout), 0, layout->size)) return -1;
    PyObject *name, *value;
    for (Py_ssize_t at = 0; fields && PyDict_Next(fields, &at, &name, &value);) {
        Member *member = (Member *)PyDict_GetItemWithError(layout->by_name, name);
        if (!member) return PyErr_Occurred() ? -1 : refuse_name(self, args, fields);
        Py_INCREF(value); /* the dictionary may be the caller's own */
        int status = set_member(member, self, value);
        Py_DECREF(value);
        if (status < 0) return -1;
    }
    return 0;
}

static int struct_init(PyObject *self, PyObject *args, PyObject *fields)
{
    Layout *layout = layout_of(TYPE_OF(self));
    int status = layout ? fill(layout, self, args, fields) : -1;
    Py_XDECREF((PyObject *)layout);
    return status;
}

/* struct_class(base): a class that `lay_out` will complete. */
PyObject *new_struct_class(PyObject *module UNUSED, PyObject *base)
{
    PyType_Slot slots[] = {
        {Py_tp_init, struct_init},
        {Py_tp_dealloc, placed_dealloc},
        {Py_tp_traverse, placed_traverse},
        {0},
    };
    /* Python's base class refuses subclasses, and says why. */
    return (PyObject *)new_type("cuweld.Struct", 0, 0, Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE,
                                slots, base);
}

static bool add_member(Layout *layout, PyObject *description)
{
    Member *member = new_member(layout->cls, description);
    PyObject *name = member ? PyObject_GetAttrString(member->field, "name") : NULL;
    bool added = name && PyDict_SetItem(layout->by_name, name, (PyObject *)member) == 0
        && PyObject_SetAttr(layout->cls, name, (PyObject *)member) == 0;
    if (added) {
        layout->members[layout->count++] = member;
        if (integer_attribute(member->field, "active"))
            layout->active[layout->active_count++] = member;
        layout->has_tail |= integer_attribute(member->field, "is_tail");
    }
    Py_XDECREF(name);
    Py_XDECREF((PyObject *)member);
    return added && !PyErr_Occurred();
}

static bool fill_layout(Layout *layout, PyObject *cls, PyObject *fields)
{
    Py_ssize_t count = PyList_Size(fields);
    layout->cls = Py_NewRef(cls);
    layout->size = integer_attribute(cls, "_size_");
    layout->align = integer_attribute(cls, "_align_");
    if ((layout->default_bytes = optional_attribute(cls, "_defaults_")))
        layout->defaults = PyBytes_AsString(layout->default_bytes);
    if (PyErr_Occurred() || !(layout->by_name = PyDict_New())) return false;
    if (!(layout->members = PyMem_New(Member *, 2 * count + 1))) return PyErr_NoMemory();
    layout->active = layout->members + count;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!add_member(layout, PyList_GetItem(fields, i))) return false;
    return PyObject_SetAttr(cls, names._layout_, (PyObject *)layout) == 0;
}

/* lay_out(cls, [(field, form, facts), ...]): puts the core's descriptors in the fields' places. */
PyObject *lay_out(PyObject *module UNUSED, PyObject *args)
{
    PyObject *cls, *fields;
    if (!PyArg_ParseTuple(args, "O!O!", &PyType_Type, &cls, &PyList_Type, &fields)) return NULL;
    PyObject *layout = stop_counting(PyType_GenericAlloc(LayoutType, 0));
    bool filled = layout && fill_layout((Layout *)layout, cls, fields);
    Py_XDECREF(layout);
    return filled ? NONE : NULL;
}

static int layout_traverse(Layout *layout, visitproc visit, void *arg)
{
    Py_VISIT(TYPE_OF((PyObject *)layout));
    Py_VISIT(layout->cls);
    Py_VISIT(layout->by_name);
    return 0;
}

static void layout_dealloc(Layout *layout)
{
    PyObject_GC_UnTrack(layout);
    Py_XDECREF(layout->cls);
    Py_XDECREF(layout->by_name);
    Py_XDECREF(layout->default_bytes);
    PyMem_Free(layout->members);
    free_object(layout);
}

bool start_structs(void)
{
    static PyMethodDef methods[] = {{"_place", METHOD(placed_place), METH_VARARGS, NULL}, {0}};
    static PyMemberDef members[] = {
        {"__weaklistoffset__", T_PYSSIZET, offsetof(Placed, weak_references), READONLY, NULL}, {0},
    };
    static PyGetSetDef properties[] = {
        {"_block", (getter)placed_get, NULL, NULL, (void *)ITS_BLOCK},
        {"_address", (getter)placed_get, NULL, NULL, (void *)ITS_ADDRESS},
        {"_offset", (getter)placed_get, NULL, NULL, (void *)ITS_OFFSET},
        {"_nbytes", (getter)placed_get, NULL, NULL, (void *)ITS_NBYTES},
        {0},
    };
    PyType_Slot placed[] = {
        {Py_tp_new, PyType_GenericNew},
        {Py_tp_dealloc, placed_dealloc},
        {Py_tp_traverse, placed_traverse},
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {Py_tp_getset, properties},
        {0},
    };
    PyType_Slot layout[] = {
        {Py_tp_dealloc, layout_dealloc}, {Py_tp_traverse, layout_traverse}, {0}};
    unsigned open = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE;
    unsigned closed = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION;
    return (PlacedType = new_type("cuweld._core.Placed", sizeof(Placed), 0, open, placed, NULL))
        && (LayoutType = new_type("cuweld._core.Layout", sizeof(Layout), 0, closed, layout, NULL));
}
