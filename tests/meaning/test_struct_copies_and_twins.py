"""D5 and D6: a struct goes to another package's functions, and is copied deeply."""

import copy
import gc
import weakref

import pytest

from tests.support import IS_WINDOWS, ROOT
from tests.userspec.projects import Project, import_anew

HEADER = """
#include <stddef.h>
typedef struct { int a, b; } pair;
typedef struct { int a, b; } size;
typedef struct { int a; } pair_v1;
typedef struct node { int value; struct node *next; } node;
typedef struct store_st *store;
typedef enum { NUMBER, TEXT } kind;
typedef struct {
    const char *name, *aliases[2];
    const void *data; size_t nbytes;
    const pair *pairs; int count;
    const int *factor;
    int (*each)(int, void *); void *context;
    store owner;
    kind which; union { long number; const char *text; } as;
    unsigned bit : 1;
} job;
typedef struct { job inner; job *behind; } batch;
int sum(pair p), sum_at(const pair *p), sum_all(const pair *all, int count), first(const pair *p);
void swap(pair *p), swap_all(pair *all, int count);
int length(const node *n), run(const job *j), run_batch(const batch *b);
"""
SOURCE = """
#include <string.h>
int sum(pair p) { return p.a + p.b; }
int sum_at(const pair *p) { return sum(*p); }
int first(const pair *p) { return p->a; }
int sum_all(const pair *all, int n) { return n ? sum(*all) + sum_all(all + 1, n - 1) : 0; }
void swap(pair *p) { *p = (pair){p->b, p->a}; }
void swap_all(pair *all, int count) { while (count--) swap(all + count); }
int length(const node *n) { int k = 0; for (; n; n = n->next) k++; return k; }
int run(const job *j) {
    int total = strlen(j->name) + strlen(j->aliases[1]) + strlen(j->as.text);
    total += ((char *)j->data)[j->nbytes - 1] + sum_all(j->pairs, j->count);
    return j->each(total * *j->factor, j->context);
}
int run_batch(const batch *b) { return run(&b->inner) + run(b->behind); }
"""
SPEC = """
[select]
functions = ["*"]
types = ["size"]

[structs]
node.next = "in"
batch.behind = "in"

[structs.job]
data = { role = "host_in", size = "nbytes" }
pairs = { role = "array_in", length = "count" }
factor = "in"
each = { role = "callback", data = "context" }
which = { role = "tag", members = { NUMBER = "as.number", TEXT = "as.text" } }

[functions]
sum_at.p = "in"
first.p = { role = "in", versions = ["pair_v1"] }
sum_all.all = { role = "array_in", length = "count" }
swap.p = "inout"
swap_all.all = { role = "array_inout", length = "count" }
length.n = "in"
run.j = { role = "in", keep = "call" }
run_batch.b = { role = "in", keep = "call" }
"""
ANSWER = (3 + 2 + 4 + 7 + 10) * 2 + 1000


class Data(bytearray):
    """One that a weak reference can watch."""


def job_of(api):
    return api.job(
        name="rye", aliases=["a", "bc"], data=Data(b"\0\7"), nbytes=2, factor=2,
        pairs=[api.pair(a=1, b=2), api.pair(a=3, b=4)], owner=api.store(8), bit=1,
        each=lambda total, context: total + context, context=1000,
        which=api.TEXT, as_={"text": "oats"},
    )  # fmt: skip


@pytest.fixture(scope="module")
def other(api, generated):
    return import_anew(generated.package)


@pytest.fixture(scope="module")
def differing(tmp_path_factory):
    header = HEADER.replace("{ int a, b; } pair", "{ int b, a; } pair")
    header = header.replace("int value;", "long long value[2];")
    spec = SPEC.replace('"host_in"', '"host_out"')
    header = header.replace("const void *data", "void *data")
    return Project(tmp_path_factory.mktemp("differing")).write(header, spec).generate().package


def test_d5_a_twin_goes_wherever_the_struct_does(api, other):
    pair = other.pair(a=1, b=20)
    assert (api.sum(pair), api.sum_at(pair), api.sum_all([pair, api.pair(a=300)])) == (21, 21, 321)
    assert (api.first(pair), api.first(other.pair_v1(a=5))) == (1, 5)
    api.swap(pair)
    assert pair == other.pair(a=20, b=1) == api.pair(a=20, b=1)
    api.swap_all([pair])
    assert (pair.a, pair.b) == (1, 20)
    assert api.length(api.node(next=other.node(next=api.node()))) == 3


def test_d5_its_pointers_are_still_read_kept_and_checked(api, other):
    batch = api.batch(inner=job_of(other), behind=job_of(other))
    gc.collect()
    assert (api.run(job_of(other)), api.run_batch(batch)) == (ANSWER, 2 * ANSWER)
    inner = batch.inner
    assert (inner.name, inner.aliases, inner.factor, inner.pairs[1].b) == ("rye", ["a", "bc"], 2, 4)
    inner.nbytes = 3
    with pytest.raises(ValueError, match="holds 2 bytes"):
        api.run_batch(batch)
    punned = job_of(other)
    punned.as_.number = 1
    with pytest.raises(ValueError, match="another union member"):
        api.run(punned)


def test_d5_one_that_differs_is_refused_with_both_packages_and_the_cause(api, differing):
    other = import_anew(differing)
    for call, name, cause in [
        (api.sum, "pair", "pair.a has another place, type or role"),
        (api.length, "node", "node has another size"),
        (api.run, "job", "job.data has another place, type or role"),
        (api.run_batch, "batch", "job.data has another"),
    ]:
        both = f"expected {api.__name__}.{name}, got {other.__name__}.{name}, and {cause}"
        with pytest.raises(TypeError, match=both):
            call(getattr(other, name)())
    assert api.pair() != other.pair()


def test_d5_another_struct_of_the_same_layout_is_no_twin(api, other):
    with pytest.raises(TypeError, match=r"expected pair, got size$"):
        api.sum(other.size())


STORED = [] if IS_WINDOWS else ["tests/format1/stored/demo"]  # which has only Linux's form


@pytest.mark.parametrize("package", [*STORED, "generated/runtime13"])
def test_d5_a_struct_with_any_role_has_a_twin(api, package):
    one, two = import_anew(ROOT / package), import_anew(ROOT / package)
    lines = (ROOT / package / "api.txt").read_text().splitlines()
    names = [line.split()[1].rstrip(":") for line in lines if line.startswith("struct ")]
    assert len(names) > 10
    assert [name for name in names if getattr(one, name)() != getattr(two, name)()] == []


def test_d6_a_deep_copy_keeps_its_targets_alive(api):
    batch = api.batch(inner=job_of(api), behind=job_of(api))
    data = [weakref.ref(each.data) for each in (batch.inner, batch.behind)]
    made = copy.deepcopy({"in a container": [batch]})["in a container"][0]
    del batch
    gc.collect()
    assert api.run_batch(made) == 2 * ANSWER
    assert made.inner.data is data[0]() and made.behind.data is data[1]()
    assert (made.inner.owner, made.inner.as_.text) == (8, "oats")
    del made
    gc.collect()
    assert [each() for each in data] == [None, None]


def test_d6_changing_it_at_any_depth_leaves_the_original(api):
    batch = api.batch(inner=job_of(api), behind=job_of(api))
    made = copy.deepcopy(batch)
    made.inner.pairs[0].a += 1
    made.behind.pairs[1].b += 2
    made.behind.name = "barley"
    assert (api.run_batch(batch), api.run_batch(made)) == (2 * ANSWER, 2 * ANSWER + 12)
    assert copy.deepcopy(batch.inner.aliases) == ["a", "bc"]


def test_d6_rings_and_long_chains_keep_their_shape(api):
    ring = api.node(value=1)
    ring.next = api.node(value=2, next=ring)
    made, second = copy.deepcopy([ring, ring.next])
    assert made.next is second and second.next is made and made is not ring
    chain = None
    for _ in range(3000):
        chain = api.node(next=chain)
    assert api.length(copy.deepcopy(chain)) == 3000
