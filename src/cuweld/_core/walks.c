/* Going through the active fields in and behind a struct, as `walk` in _runtime/structs.py does. */

#include "arguments.h"

typedef enum { VERIFY, GROW, ADOPT } Purpose;

/* Pointers may form a ring. Python, which remembers where it has been, gets what
   goes beyond these. */
enum { DEEPEST = 48, MOST_VISITS = 1 << 20 };

typedef struct {
    Purpose purpose;
    Arena *arena;
    int depth, visits;
    bool grew;
} Walk;

/* One struct. */
typedef struct {
    const Layout *layout;
    Block *block;
    Py_ssize_t offset, nbytes;
} Holder;

/* The union member that a tag chose: the numbers of the fields that lead to it. */
typedef struct {
    const int64_t *at;
    int64_t length;
} Path;

static const Path NO_PATH = {NULL, 0};

NEVER_INLINE bool walk_fields(Walk *walk, const Holder *holder, bool certain, Path path);

static const char *bytes_of(const Holder *holder) { return holder->block->data + holder->offset; }

ALWAYS_INLINE int64_t number_in(const Holder *holder, const Member *member)
{
    return (int64_t)load_integer(bytes_of(holder) + member->offset, member->kind->signed_size);
}

/* A tag's facts are each value, whether it leaves anything to do, its path's length,
   and the path. */
ALWAYS_INLINE bool follow_tags(const Holder *holder, Path *path)
{
    for (Py_ssize_t i = 0; i < holder->layout->active_count; i++) {
        const Member *tag = holder->layout->active[i];
        if (tag->form != TAG_FIELD || !tag->facts.count) continue;
        const int64_t value = number_in(holder, tag), *at = tag->facts.at,
                      *end = at + tag->facts.count;
        while (at < end && at[0] != value) at += 3 + at[2];
        if (at == end) continue;
        if (!at[1]) return false;
        *path = (Path){at + 3, at[2]};
    }
    return true;
}

ALWAYS_INLINE bool walk_row(Walk *walk, const Row *row, bool certain, Path path)
{
    const Kind *kind = row->kind;
    Py_ssize_t count = row->count;
    for (; kind->item; kind = kind->item) count *= kind->length;
    /* It is borrowed before it is read, so that the walk sees what C will. */
    if (walk->purpose == VERIFY && !borrow(walk->arena, row->block)) return false;
    Holder holder = {kind->layout, row->block, row->offset,
                     kind == row->kind ? row->nbytes : kind->size};
    for (; count--; holder.offset += kind->size) {
        Path chosen = path;
        if (follow_tags(&holder, &chosen) && !walk_fields(walk, &holder, certain, chosen))
            return false;
    }
    return true;
}

/* The field's own method, which may change the struct. `certain` is NULL for those
   that take none. */
NEVER_INLINE PyObject *ask_field(Walk *walk, const Holder *holder, Member *member, PyObject *method,
                                 PyObject *certain)
{
    PyObject *view = new_view(holder->layout, holder->block, holder->offset, holder->nbytes);
    if (!view) return NULL;
    allow_changes(walk->arena, true);
    PyObject *answer = PyObject_CallMethodObjArgs(member->field, method, view,
                                                  certain ? names.nowhere : NULL, certain, NULL);
    allow_changes(walk->arena, false);
    Py_DECREF(view);
    return answer;
}

static bool verify_in_python(Walk *walk, const Holder *holder, Member *member, bool certain)
{
    return done(ask_field(walk, holder, member, names.verify, certain ? Py_True : Py_False));
}

static bool is_within(Py_ssize_t length, const int64_t *terms, Py_ssize_t count, const void *base)
{
    int64_t nbytes;
    return length < 0 || (evaluate(terms, count, base, &nbytes) && nbytes <= length);
}

/* For the role `reaches`. Only now is it known whether C writes there, so the memory
   is read again. */
bool is_reachable(const Kind *memory, Block *block, Py_ssize_t offset, const int64_t *terms,
                  Py_ssize_t count, const void *base, Arena *arena)
{
    Span span;
    Held *held = find_target(block, offset);
    bool reachable = !held || held->length < 0
        || (held->source && to_span(memory, held->source, arena, &span)
            && is_within(span.length, terms, count, base));
    Py_XDECREF((PyObject *)held);
    return reachable;
}

static bool verify_array(Walk *walk, const Holder *holder, Member *member, const Held *own,
                         uint64_t address, bool certain)
{
    int64_t count = number_in(holder, holder->layout->members[member->facts.at[0]]);
    if (!own) return !(certain && count && !address);
    /* Items that are bare addresses have no sizes to check. */
    return own->length == count
        && (member->facts.at[1] < 0 || verify_in_python(walk, holder, member, certain));
}

/* Its facts are the offset of `extra`, then the places of the fields that may hold the kernel. */
NEVER_INLINE bool verify_launch(Walk *walk, const Holder *holder, Member *member, const Held *own,
                                uint64_t address)
{
    const int64_t *facts = member->facts.at;
    if ((facts[0] >= 0 && load_pointer(bytes_of(holder) + facts[0])) || (address && !own))
        return true;
    uint64_t kernel = 0;
    for (Py_ssize_t i = 1; !kernel && i < member->facts.count; i += 2)
        kernel = load_integer(bytes_of(holder) + facts[i], facts[i + 1]);
    char *sizes = "";
    Py_ssize_t nbytes = 0;
    if (own && PyTuple_GetItem(own->owner, 1) == Py_None) return true; /* a bare address */
    if (own && PyBytes_AsStringAndSize(PyTuple_GetItem(own->owner, 1), &sizes, &nbytes) < 0)
        return false;
    return !kernel || kernel_takes(member->kind, &member->signature, kernel, sizes, nbytes)
        || (gives_up_quietly() && verify_in_python(walk, holder, member, true));
}

/* `held` is what its pointer was set from, and `own` the same if that was done
   through this field. */
static bool verify(Walk *walk, const Holder *holder, Member *member, uint64_t address,
                   const Held *held, const Held *own, bool certain)
{
    const Numbers *facts = &member->facts;
    int64_t most;
    bool is_followed = address && member->kind->spaces != DEVICE;
    if (certain && is_followed && (held ? !own : !is_foreign(holder->block))) return false;
    switch (member->form) {
    case BOUNDED_FIELD:
        return !certain
            || (evaluate(facts->at, facts->count, bytes_of(holder), &most)
                && 0 <= number_in(holder, member) && number_in(holder, member) <= most);
    case MEMORY_FIELD: /* Its facts are whether it is required, and its size. */
        return (address ? !held || !(certain || own) : !certain || !facts->at[0])
            || is_within(held ? held->length : 0, facts->at + 1, facts->count - 1,
                         bytes_of(holder));
    case REACH_FIELD:
        return (item_of(member)
                && is_reachable(item_of(member), holder->block,
                                holder->offset + member->offset + facts->at[0], facts->at + 1,
                                facts->count - 1, bytes_of(holder), walk->arena))
            || (gives_up_quietly() && verify_in_python(walk, holder, member, certain));
    case ARRAY_FIELD:
        return verify_array(walk, holder, member, own, address, certain);
    case KERNEL_ARGUMENTS_FIELD:
        return !certain || verify_launch(walk, holder, member, own, address);
    case USER_DATA_FIELD:
        walk->arena->met_callback |= address != 0;
        return true;
    case CALLBACK_FIELD:
        return !certain || !address || verify_in_python(walk, holder, member, certain);
    case OUTPUT_ARRAY_FIELD:
    case OTHER_FIELD:
        return verify_in_python(walk, holder, member, certain);
    default:
        return true;
    }
}

static bool grow(Walk *walk, const Holder *holder, Member *member)
{
    if (member->form != OUTPUT_ARRAY_FIELD) return true;
    PyObject *grew = ask_field(walk, holder, member, names.grow, NULL);
    walk->grew |= grew == Py_True;
    return done(grew);
}

static bool adopt(Walk *walk, const Holder *holder, Member *member, bool is_from_c)
{
    FieldForm form = member->form;
    bool is_unknown = form == OTHER_FIELD && member->kind->form == OTHER; /* so it may point */
    return (!is_from_c && !is_unknown && form != OUTPUT_ARRAY_FIELD) || form == MEMORY_FIELD
        || form == VALUE_FIELD || form == CALLBACK_FIELD
        || done(ask_field(walk, holder, member, names.adopt, NULL));
}

static bool walk_behind(Walk *walk, Member *member, const Held *own, bool certain, Path path)
{
    const Kind *item = item_of(member);
    if (!item || !item->is_active) return item;
    Row row = {item, (Block *)own->owner, 0, own->length, item->size};
    if (member->form == VALUE_FIELD) {
        if (!own->source) return true;
        const Placed *other = (const Placed *)own->source;
        row = (Row){item, row.block, other->offset, 1, other->nbytes};
    }
    return walk_row(walk, &row, certain, path);
}

static bool visit(Walk *walk, const Holder *holder, Member *member, bool certain, Path path)
{
    const Kind *kind = member->kind;
    Py_ssize_t offset = holder->offset + member->offset;
    uint64_t address = is_reference(kind) ? load_pointer(holder->block->data + offset) : 0;
    Held *held = address ? find_target(holder->block, offset) : NULL;
    const Held *own = held && held->codec == kind->codec ? held : NULL;
    bool passes = walk->purpose == VERIFY
        ? verify(walk, holder, member, address, held, own, certain)
        : !certain              ? true
        : walk->purpose == GROW ? grow(walk, holder, member)
                                : adopt(walk, holder, member, address && !own);
    FieldForm form = member->form;
    if (passes && (form == OUTPUT_ARRAY_FIELD || (address && walk->purpose == ADOPT))) {
        Py_XDECREF((PyObject *)held); /* Python may have pointed it elsewhere */
        held = find_target(holder->block, offset);
        own = held && held->address && held->codec == kind->codec ? held : NULL;
    }
    if (walk->purpose == ADOPT && address && !held && kind->spaces != DEVICE)
        mark_foreign(holder->block);
    if (passes && own && (form == VALUE_FIELD || form == ARRAY_FIELD || form == OUTPUT_ARRAY_FIELD))
        passes = walk_behind(walk, member, own, certain, path);
    else if (passes && kind->is_active)
        passes = walk_row(walk, &(Row){kind, holder->block, offset, 1, kind->size}, certain, path);
    Py_XDECREF((PyObject *)held);
    return passes;
}

static bool shares_bytes(const Member *one, const Member *other)
{
    return one != other && one->size && other->size && one->offset < other->offset + other->size
        && other->offset < one->offset + one->size;
}

NEVER_INLINE bool walk_fields(Walk *walk, const Holder *holder, bool certain, Path path)
{
    const Layout *layout = holder->layout;
    if (walk->depth == DEEPEST || ++walk->visits > MOST_VISITS) return false;
    walk->depth++;
    const Member *chosen = path.length ? layout->members[path.at[0]] : NULL;
    for (Py_ssize_t i = 0; i < layout->active_count; i++) {
        Member *member = layout->active[i];
        if (member->form == TAG_FIELD || (chosen && shares_bytes(member, chosen))) continue;
        bool picked = member == chosen, sure = certain && (picked || !member->overlaps);
        if (!visit(walk, holder, member, sure,
                   picked ? (Path){path.at + 1, path.length - 1} : NO_PATH))
            return false;
    }
    walk->depth--;
    return true;
}

bool verify_row(const Row *row, Arena *arena)
{
    return walk_row(&(Walk){.purpose = VERIFY, .arena = arena}, row, true, NO_PATH);
}

/* C has been called, so a walk that gives up cannot leave it all to the wrapper. */
static bool follow_call(Walk *walk, const Row *row, const char *method)
{
    if (row->count <= 0 || row->kind->form != STRUCT || !row->kind->is_active) return true;
    if (walk_row(walk, row, true, NO_PATH)) return true;
    for (Py_ssize_t i = 0; i < row->count && !PyErr_Occurred(); i++) {
        allow_changes(walk->arena, true);
        PyObject *answer = PyObject_CallMethod(row->kind->codec, method, "On", row->block,
                                               row->offset + i * row->kind->size);
        allow_changes(walk->arena, false);
        walk->grew |= answer == Py_True;
        Py_XDECREF(answer);
    }
    return !PyErr_Occurred();
}

bool grow_row(const Row *row, Arena *arena, bool *grew)
{
    Walk walk = {.purpose = GROW, .arena = arena};
    bool passes = follow_call(&walk, row, "grow");
    *grew |= walk.grew;
    /* Which tells C the room of the other arrays again. */
    return passes && (!walk.grew || verify_row(row, arena) || !PyErr_Occurred());
}

bool adopt_row(const Row *row, Arena *arena)
{
    return follow_call(&(Walk){.purpose = ADOPT, .arena = arena}, row, "adopt");
}
