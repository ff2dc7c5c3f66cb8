"""Each sort of argument and result in each place, where calling conventions differ."""

import inspect
import itertools
import platform

import pytest

from tests.support import IS_WINDOWS, fresh_cuweld
from tests.userspec.projects import EVERYTHING, Project, has_run_wrappers, import_anew

IS_X86 = platform.machine() in ("x86_64", "AMD64")

# Every way to mix integers and floating numbers over Windows' registers and its first stack word.
MIXES = {"mix_" + "".join(each): each for each in itertools.product("ifd", repeat=5)}
TYPES = {"i": "int", "f": "float", "d": "double"}
STRUCTS = {
    **{f"bytes{size}": ["unsigned char"] * size for size in (1, 2, 3, 4, 5, 7, 8, 9, 16, 17)},
    **{f"floats{count}": ["float"] * count for count in (1, 2, 3, 4, 5)},
    **{f"doubles{count}": ["double"] * count for count in (1, 2, 3)},
    "shorts3": ["short"] * 3,
    "mixed": ["int", "float"],
}


def definitions():
    for name, letters in MIXES.items():
        taken = ", ".join(f"{TYPES[letter]} a{i}" for i, letter in enumerate(letters))
        yield f"double {name}({taken})", "return a0 + 10 * a1 + 100 * a2 + 1000 * a3 + 10000 * a4;"
    for name, fields in STRUCTS.items():
        total = " + ".join(f"{i + 1} * s.m{i}" for i in range(len(fields)))
        spoil = "*(volatile char *)&s = 99;"  # its own copy
        weigh = f"double sum = {total}; {spoil} return sum + 1000 * x + 10000 * n;"
        yield f"double first_{name}({name} s, float x, int n)", weigh
        yield f"double last_{name}(double x, int a, int b, int c, int d, int n, {name} s)", weigh
        values = ", ".join(f"x + n * {i}" for i in range(len(fields)))
        yield f"{name} make_{name}(double x, int n)", f"return ({name}){{{values}}};"
    yield (
        "int count_up(bytes17 s, int *items, int *count)",
        "int wanted = s.m0; *(volatile char *)&s = 0;"
        "for (int i = 0; items && i < wanted && i < *count; i++) items[i] = i;"
        "*count = items ? wanted : wanted / 4; return 0;",
    )


HEADER = "#include <stddef.h>\n" + "".join(
    f"typedef struct {{ {' '.join(f'{t} m{i};' for i, t in enumerate(fields))} }} {name};\n"
    for name, fields in STRUCTS.items()
)
HEADER += "".join(f"{head};\n" for head, _ in definitions())
SOURCE = "".join(f"{head} {{ {body} }}\n" for head, body in definitions())
SPEC = f"""status = {{ type = "int", success = 0 }}
{EVERYTHING}
[functions]
count_up = {{ items = {{ role = "array_out", length = "count" }} }}
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("mixes")).write(HEADER, SPEC, SOURCE).generate().package


@pytest.fixture(scope="module")
def api(package, backend):
    with fresh_cuweld(backend):
        yield import_anew(package)


def test_integers_and_floating_numbers_arrive_in_any_order(api, backend):
    for name, letters in MIXES.items():
        given = [i + 1 if letter == "i" else i + 0.5 for i, letter in enumerate(letters)]
        assert getattr(api, name)(*given) == sum(10**i * x for i, x in enumerate(given)), name
    assert has_run_wrappers(api) == (backend == "cffi")


@pytest.mark.parametrize("name", STRUCTS)
def test_a_struct_arrives_as_a_copy(api, backend, name):
    values = {f"m{i}": i + 2 for i in range(len(STRUCTS[name]))}
    struct = getattr(api, name)(**values)
    expected = sum((i + 1) * value for i, value in enumerate(values.values())) + 30500
    first, last = getattr(api, f"first_{name}"), getattr(api, f"last_{name}")
    assert (first(struct, 0.5, 3), last(0.5, 0, 0, 0, 0, 3, struct)) == (expected, expected)
    assert struct == getattr(api, name)(**values)
    if IS_X86:
        assert inspect.isbuiltin(first) == inspect.isbuiltin(last) == (backend == "native")


@pytest.mark.parametrize("name", STRUCTS)
def test_a_struct_comes_back(api, backend, name):
    make, cls = getattr(api, f"make_{name}"), getattr(api, name)
    made = make(4.0, 3)
    assert made == cls(**{f"m{i}": 4 + 3 * i for i in range(len(STRUCTS[name]))})
    if IS_X86 and backend == "native":
        size = len(bytes(made))
        assert inspect.isbuiltin(make) == (size not in (1, 2, 4, 8) if IS_WINDOWS else size > 16)


@pytest.mark.parametrize("name", STRUCTS)
def test_raw_functions_pass_and_return_structs(api, name):
    made = getattr(api.raw, f"make_{name}")(4, 3)
    expected = sum((i + 1) * (4 + 3 * i) for i in range(len(STRUCTS[name])))
    assert getattr(api.raw, f"first_{name}")(made, 0, 0) == expected
    assert made.m0 == 4


def test_a_call_that_is_made_again_gets_the_struct_as_it_was(api):
    assert api.count_up(api.bytes17(m0=200)) == list(range(200))
