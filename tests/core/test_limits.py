"""Where the core runs out of registers, doors or stack, a user's spec must still be right."""

import gc
import inspect
import itertools
import threading

import pytest

from tests.support import run_python
from tests.userspec.projects import EVERYTHING


def weighing(name, types):
    """A function whose result tells each argument's place."""
    prototype = f"double {name}({', '.join(f'{t} a{i}' for i, t in enumerate(types))})"
    total = " + ".join(f"{i + 1} * (double)a{i}" for i in range(len(types)))
    return f"{prototype};\n", f"{prototype} {{ return {total}; }}\n"


@pytest.mark.parametrize(("count", "fits"), [(7, True), (13, True), (40, True), (70, False)])
def test_every_argument_of_a_long_call_arrives_in_its_place(project, on_backend, count, fits):
    mix = ["int", "double", "signed char", "float", "long", "double"]
    shapes = {
        "mixed": [*itertools.islice(itertools.cycle(mix), count)],
        "integers": ["short"] * count,
        "reals": ["float"] * (count - 2),
    }
    header, source = map("".join, zip(*itertools.starmap(weighing, shapes.items()), strict=True))
    module = project.write(header, source=source).module()
    for name, types in shapes.items():
        given = [
            (-1) ** i * (i + 0.5 if t in ("float", "double") else i) for i, t in enumerate(types)
        ]
        function = getattr(module, name)
        assert function(*given) == sum((i + 1) * value for i, value in enumerate(given))
        assert inspect.isbuiltin(function) == (fits and on_backend == "native")


def test_an_argument_that_repeats_is_read_again_if_it_can_change(project, on_backend):
    class Dial:
        setting = 1

        def __index__(self):
            return self.setting

    head = "long long same(long long n)"
    module = project.write(f"{head};", source=f"{head} {{ return n; }}").module()
    dial = Dial()
    for dial.setting in (1, 1, 2, 2**40, 2**40, -1):
        assert module.same(dial) == dial.setting


def test_no_argument_outlives_its_call(project, on_backend):
    header = "typedef struct thing *handle; void use(handle h, long n);"
    module = project.write(header, source="void use(handle h, long n) {}").module()
    ended = []

    def owning(base):
        return type("Owning", (base,), {"__del__": lambda self: ended.append(int(self))})

    for number in (1, 2):
        module.use(owning(module.handle)(number), owning(int)(10 * number))
    assert sorted(ended) == [1, 2, 10, 20]


CALLERS = """
typedef void (*few)(int n);
typedef void (*many)(int, int, int, int, int, int, int, int, int, int, int, int, int, double);
typedef void (*mixed)(int, double, int, int, int, int, int, int, float, int, int, int, int, int);
void keep(few f);
void call_kept(void);
void call_many(many f);
void call_mixed(mixed f);
"""
CALLERS_SOURCE = """
static few kept[1000];
static int count;
void keep(few f) { kept[count++] = f; }
void call_kept(void) { for (int i = 0; i < count; i++) kept[i](i); count = 0; }
void call_many(many f) { f(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14); }
void call_mixed(mixed f) { f(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14); }
"""
CALLERS_ROLES = """
[functions]
keep = { f = { role = "callback", keep = "forever" } }
call_many = { f = { role = "callback", keep = "call" } }
call_mixed = { f = { role = "callback", keep = "call" } }
"""


@pytest.mark.parametrize("name", ["call_many", "call_mixed"])
def test_a_callback_gets_all_of_its_arguments(project, on_backend, name):
    module = project.write(CALLERS, EVERYTHING + CALLERS_ROLES, CALLERS_SOURCE).module()
    seen = []
    getattr(module, name)(lambda *arguments: seen.append(arguments))
    assert seen == [tuple(range(1, 15))]


def test_more_callbacks_than_the_core_has_doors_each_reach_their_own(project, backend):
    """In a process of its own, since these keep their doors."""
    project.write(CALLERS, EVERYTHING + CALLERS_ROLES, CALLERS_SOURCE).generate()
    code = """
        import api
        seen = []
        for number in range(700):
            api.keep(lambda n, number=number: seen.append(n == number))
        api.call_kept()
        print(sum(seen))
    """
    assert run_python(code, backend, path=[project.package.parent]).stdout == "700\n"


CHAIN = """
typedef struct link { const struct link *next; int value; } link;
long total(const link *first);
"""
CHAIN_SOURCE = """
long total(const link *at) { long sum = 0; for (; at; at = at->next) sum += at->value; return sum; }
"""
CHAIN_ROLES = '[structs.link]\nnext = "in"\n[functions]\ntotal = { first = "in" }'


def chain(module, length):
    first = None
    for _ in range(length):
        first = module.link(next=first, value=2)
    return first


def test_a_chain_of_structs_deeper_than_the_core_follows_is_passed(project, on_backend):
    module = project.write(CHAIN, EVERYTHING + CHAIN_ROLES, CHAIN_SOURCE).module()
    assert module.total(chain(module, 100)) == 200


def test_dropping_a_long_chain_of_structs_needs_little_stack(project, on_backend):
    module = project.write(CHAIN, EVERYTHING + CHAIN_ROLES, CHAIN_SOURCE).module()
    held = [chain(module, 50_000)]
    usual = threading.stack_size(2**19)
    try:
        (thread := threading.Thread(target=held.clear)).start()
    finally:
        threading.stack_size(usual)
    thread.join()
    assert not any(type(each) is module.link for each in gc.get_objects())


def test_a_long_array_of_structs_that_point_elsewhere_arrives_whole(project, on_backend):
    header = CHAIN + "long long totals(const link *links, int count);"
    source = CHAIN_SOURCE + (
        "long long totals(const link *links, int count) { long long sum = 0;"
        " while (count--) sum += (count + 1) * total(links + count); return sum; }"
    )
    roles = CHAIN_ROLES + '\ntotals = { links = { role = "array_in", length = "count" } }'
    module = project.write(header, EVERYTHING + roles, source).module()
    links = [module.link(value=i, next=module.link(value=1)) for i in range(3000)]
    links += links[:2]  # the same struct twice
    assert module.totals(links) == sum((i + 1) * (at.value + 1) for i, at in enumerate(links))
    links[0].value = 5  # they have been given back
