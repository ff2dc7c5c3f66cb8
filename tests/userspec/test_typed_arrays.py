"""Memory that is checked for its dtype, and for the items that a call touches."""

import itertools
import random
import weakref
from array import array

import ml_dtypes
import numpy as np
import pytest

from cuweld._runtime.ndarrays.lattices import lattice
from tests.support import IS_WINDOWS
from tests.userspec.projects import EVERYTHING, has_run_wrappers

HEADER = """
#include <stddef.h>
#include <stdbool.h>
typedef unsigned short half;
typedef struct { float re, im; } pair;
typedef enum { PLAIN, TURNED } way;
typedef enum { F32, F64, I8, E4M3, E2M1, NEWER, ODD = -2 } kind;
typedef struct job_st *job;
float total(way w, int m, int n, const float *a, int lda);
float batch(const float *a, int n, int count, long long stride);
size_t vector(const float *x, int n, int inc);
size_t reduce(const void *x, size_t count, kind t);
size_t move(void *x, size_t count, kind t);
size_t work(void *space, size_t size);
size_t described(const double *x);
void halves(half *x); void shorts(unsigned short *x); void pairs(pair *x); void ways(way *x);
void chars(char *x); void bools(bool *x); void longs(long *x);
void attach(job j, const float *x, int n);
void detach(job j);
"""
SOURCE = """
float total(way w, int m, int n, const float *a, int lda) {
    float sum = 0;
    for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) sum += a[w ? j + i * lda : i + j * lda];
    return sum;
}
float batch(const float *a, int n, int count, long long stride) {
    float sum = 0;
    for (int i = 0; i < n; i++) for (int j = 0; j < count; j++) sum += a[i + j * stride];
    return sum;
}
size_t vector(const float *x, int n, int inc) { return (size_t)x; }
size_t reduce(const void *x, size_t count, kind t) { return (size_t)x; }
size_t move(void *x, size_t count, kind t) { return (size_t)x; }
size_t work(void *space, size_t size) { return (size_t)space; }
size_t described(const double *x) { return (size_t)x; }
void halves(half *x) {} void shorts(unsigned short *x) {} void pairs(pair *x) {}
void ways(way *x) {} void chars(char *x) {} void bools(bool *x) {} void longs(long *x) {}
void attach(job j, const float *x, int n) {}
void detach(job j) {}
"""
SPEC = """
[types]
half = { dtype = "float16" }
pair = { dtype = ["complex64", "float32"] }

[types.kind.dtypes]
F32 = "float32"
F64 = "float64"
I8 = "int8"
E4M3 = "float8_e4m3fn"
E2M1 = "float4_e2m1fn_x2"
ODD = "int16"

[rules.one-item]
functions = ["*s"]
parameters = ["x"]
role = "device_out"
items = 1

[functions]
total.a.role = "memory_in"
total.a.axes = [["m if w == PLAIN else n", 1], ["n if w == PLAIN else m", "lda"]]
batch.a = { role = "device_in", axes = [["n", 1], ["count", "stride"]] }
vector.x = { role = "device_in", axes = [["n", "abs(inc)"]] }
reduce.x = { role = "device_in", items = "count", dtype = "t" }
move.x = { role = "device_out", items = "count", dtype = "t", untyped = ["I8"] }
work.space = { role = "device_out", items = "size", dtype = "any" }
described.x = { role = "device_in", dtype = true }
attach.x = { role = "host_in", items = "n", keep = "j" }
detach.j = { releases = true }
"""


class OnDevice:
    """Host memory that passes for the device's, so that C can read it."""

    def __init__(self, array):
        self.array, self.address, self.dtype = array, array.ctypes.data, array.dtype

    @property
    def __cuda_array_interface__(self):
        return {**self.array.__array_interface__, "version": 3}


def ones(shape, dtype="float32"):
    return OnDevice(np.ones(shape, dtype))


@pytest.fixture
def api(project, on_backend):
    return project.write(HEADER, EVERYTHING + SPEC, SOURCE).module()


def test_a_matrix_of_exactly_its_extent_passes_and_an_item_less_does_not(api, on_backend):
    cases = {
        (w, m, n, lda): (m - 1) * lda + n if w else (n - 1) * lda + m
        for w, m, n, lda in itertools.product((0, 1), (1, 3), (2, 5), (5, 7))
    }
    for (w, m, n, lda), items in cases.items():
        assert api.total(w, m, n, ones(items), lda) == m * n
    assert has_run_wrappers(api) == (on_backend == "cffi")
    for (w, m, n, lda), items in cases.items():
        message = f"'a': holds {4 * items - 4} bytes, and the call needs {4 * items}"
        with pytest.raises(ValueError, match=message):
            api.total(w, m, n, ones(items - 1), lda)


def test_addresses_and_untouched_arrays_stay_in_the_core(api, on_backend):
    x = ones(1, "float64")
    assert api.vector(4096, 10**6, 1) == 4096
    assert api.vector(x, 0, 1) == api.vector(x, -1, 1) == x.address
    assert api.vector(None, 0, 1) == api.work(None, 0) == api.total(0, 3, 0, None, 3) == 0
    assert api.reduce(x, 1, api.F64) == api.work(x, 8) == api.described(x) == x.address
    assert has_run_wrappers(api) == (on_backend == "cffi")


def test_none_is_refused_where_c_would_touch_it(api):
    for call in (lambda: api.vector(None, 1, 1), lambda: api.described(None)):
        with pytest.raises(TypeError, match="'x': expected a device array"):
            call()


@pytest.mark.parametrize(
    ("function", "taken"),
    [
        ("halves", ["float16"]),
        ("shorts", ["uint16"]),
        ("pairs", ["complex64", "float32"]),
        ("ways", ["int32" if IS_WINDOWS else "uint32"]),
        ("chars", ["int8", "uint8"]),
        ("bools", ["bool"]),
        ("longs", ["int32" if IS_WINDOWS else "int64"]),
    ],
)
def test_the_dtype_is_the_pointers(api, function, taken):
    sizes = [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)]
    for dtype in ("bool", *sizes, "float16", "float32", "float64", "complex64", ">f4", "V4"):
        if dtype in taken:
            getattr(api, function)(ones(8, dtype))
        else:
            with pytest.raises(TypeError, match=f"expected an array of {' or '.join(taken)}, not"):
                getattr(api, function)(OnDevice(np.zeros(8, dtype)))


@pytest.mark.parametrize(
    ("member", "dtype", "count"),
    [
        ("F32", "float32", 6),
        ("F64", "float64", 6),
        ("ODD", "int16", 6),
        ("E4M3", ml_dtypes.float8_e4m3fn, 6),
        ("E4M3", "uint8", 6),
        ("E2M1", "int8", 12),
    ],
)
def test_a_data_type_argument_gives_the_dtype_and_the_size(api, member, dtype, count):
    x, kind = ones(6, dtype), getattr(api, member)
    assert api.reduce(x, count, kind) == api.reduce(x, count, int(kind)) == x.address
    with pytest.raises(ValueError, match="the call needs"):
        api.reduce(x, count + 1, kind)
    for other in ("int32", ml_dtypes.float8_e5m2):
        with pytest.raises(TypeError, match="expected an array of"):
            api.reduce(ones(99, other), count, kind)


def test_an_unknown_data_type_is_not_checked(api):
    x = ones(1)
    assert api.reduce(x, 99, api.NEWER) == x.address


def test_untyped_members_take_any_array_as_bytes(api):
    x = ones(2)
    assert api.move(x, 8, api.I8) == api.work(x, 8) == x.address
    for call in (lambda: api.move(x, 9, api.I8), lambda: api.work(x, 9)):
        with pytest.raises(ValueError, match="holds 8 bytes, and the call needs 9"):
            call()
    for call in (lambda: api.reduce(x, 8, api.I8), lambda: api.move(x, 1, api.F64)):
        with pytest.raises(TypeError, match="not of float32"):
            call()


def test_a_view_must_hold_every_item_that_is_touched(api):
    import cuweld

    whole = np.arange(32, dtype="float32").reshape(4, 8)
    block = OnDevice(whole[1:, 2:5])
    assert api.total(0, 3, 3, block, 8) == block.array.sum()
    assert api.total(0, 3, 2, block, 16) == block.array[::2].sum()
    for m, n, lda in (3, 3, 3), (4, 2, 8):
        with pytest.raises(ValueError, match="would touch a gap in the view, 12 bytes from"):
            api.total(0, m, n, block, lda)
    assert api.total(0, 3, 3, cuweld.strided(block), 3) == whole.ravel()[10:19].sum()
    for past_its_end in block, cuweld.strided(block):
        with pytest.raises(ValueError, match="holds 76 bytes, and the call needs 80"):
            api.total(0, 4, 3, past_its_end, 8)
    column = OnDevice(whole[:, 1])
    assert api.vector(column, 4, 8) == api.vector(column, 4, -8) == column.address
    with pytest.raises(ValueError, match="would touch a gap"):
        api.vector(column, 4, 1)


def test_transposes_and_slices_stay_in_the_core(api, on_backend):
    whole = np.arange(96, dtype="float32").reshape(3, 4, 8)
    for view in (whole[0].T, whole[0, :, :5], whole[:, 1, 2:], whole[1, ::2, 1:4].T):
        (step, m), (lda, n) = sorted(zip(view.strides, view.shape, strict=True))
        assert api.total(0, m, n, OnDevice(view), lda // step) == view.sum()
    turned = OnDevice(whole.transpose(1, 2, 0))
    assert api.reduce(turned, 96, api.F32) == turned.address
    assert has_run_wrappers(api) == (on_backend == "cffi")


def test_a_call_on_a_random_view_passes_if_all_that_it_reads_is_in_the_view(api):
    choose, whole, passed = random.Random(1), np.arange(200, dtype="float32"), 0
    for _ in range(4000):
        shape = [choose.randint(1, 5) for _ in range(choose.randint(1, 3))]
        strides = [4 * choose.choice((-3, 0, 1, 1, 2, 3, 5, 6, 10)) for _ in shape]
        view = np.lib.stride_tricks.as_strided(whole[40:], shape, strides)
        n, count, stride = choose.randint(1, 3), choose.randint(1, 3), choose.randint(-3, 10)
        read = [40 + i + j * stride for i in range(n) for j in range(count)]
        if set(read) <= set(view.flat):
            assert api.batch(OnDevice(view), n, count, stride) == sum(read)
            passed += 1
        else:
            with pytest.raises(ValueError, match=r"gap|the call needs|before its start"):
                api.batch(OnDevice(view), n, count, stride)
    assert 500 < passed < 3500


def test_without_a_stride_an_array_has_no_gaps_but_any_order(api):
    whole = np.ones((4, 8))
    turned, gapped = OnDevice(whole.T), OnDevice(whole[:, :4])
    assert api.reduce(turned, 32, api.F64) == api.described(turned) == turned.address
    for call in (lambda: api.reduce(gapped, 16, api.F64), lambda: api.described(gapped)):
        with pytest.raises(ValueError, match="has gaps between its items"):
            call()
    with pytest.raises(ValueError, match="holds 64 bytes"):
        api.reduce(OnDevice(np.broadcast_to(whole[0], (4, 8))), 32, api.F64)


def test_a_batch_stride_may_be_zero_or_negative(api):
    whole = np.arange(6, dtype="float32").reshape(3, 2)
    assert api.batch(OnDevice(whole[1]), 2, 4, 0) == 20
    assert api.batch(OnDevice(whole[::-1]), 2, 3, -2) == 15
    with pytest.raises(ValueError, match="goes 16 bytes before its start"):
        api.batch(OnDevice(whole), 2, 3, -2)
    with pytest.raises(ValueError, match="the call needs"):
        api.batch(OnDevice(whole), 2, 5, 2**62)


def test_host_buffers_are_checked_too(api):
    assert api.total(0, 2, 2, np.ones(4, "float32"), 2) == 4
    for wrong in (np.ones(4), bytes(16)):
        with pytest.raises(TypeError, match="expected an array of float32"):
            api.total(0, 2, 2, wrong, 2)
    for short in (np.ones(3, "float32"), api.ffi.new("float[3]")):
        with pytest.raises(ValueError, match="holds 12 bytes"):
            api.total(0, 2, 2, short, 2)
    a = np.arange(8, dtype="float32").reshape(2, 4)
    assert api.total(0, 2, 2, np.asfortranarray(a), 2) == 0 + 4 + 1 + 5
    assert api.total(0, 2, 2, a[:, 1:3], 4) == 1 + 2 + 5 + 6
    with pytest.raises(ValueError, match="would touch a gap"):
        api.total(0, 3, 1, a[:, 1:3], 4)
    with pytest.raises(ValueError, match="holds 4 bytes"):
        api.total(0, 2, 1, a[0, ::-1], 4)
    with pytest.raises(ValueError, match="not C-contiguous"):
        api.total(0, 1, 1, memoryview(a[0])[::2], 4)
    with pytest.raises(TypeError, match="expected a device array"):
        api.vector(np.ones(4, "float32"), 1, 1)


def test_what_c_writes_must_be_writable(api):
    frozen = np.ones(4, "float32")
    frozen.flags.writeable = False
    with pytest.raises(TypeError, match="read-only"):
        api.move(OnDevice(frozen), 4, api.F32)


def test_an_array_with_no_truth_value_can_be_kept(project, on_backend):
    class Tensor(OnDevice):
        def __bool__(self):
            raise RuntimeError("ambiguous")

    spec = '[functions]\nattach.x = { role = "device_in", keep = "forever" }'
    api = project.write(
        "void attach(const void *x);", spec, "void attach(const void *x) {}"
    ).module()
    kept = weakref.ref(x := Tensor(np.ones(2)))
    api.attach(x)
    del x
    assert kept() is not None


def test_typed_memory_can_be_kept(api):
    data, job = array("f", [1, 2]), api.job(8)
    api.attach(job, data, 2)
    with pytest.raises(BufferError):
        data.append(3)
    api.detach(job)
    data.append(3)


def test_an_extent_can_ask_another_function(project, on_backend):
    header = """
        typedef struct team_st *team;
        int members(team t, int *count);
        int rank(team t, int *rank);
        int gather(const float *from, float *to, int n, int root, team t);
    """
    source = """
        int members(team t, int *count) { *count = (long)t; return *count == 99; }
        int rank(team t, int *rank) { *rank = 1; return 0; }
        int gather(const float *from, float *to, int n, int root, team t) { return 0; }
    """
    spec = """status = { type = "int", success = 0 }
        [rules.answers]
        types = ["int *"]
        role = "out"
        [functions.gather]
        from = { role = "device_in", items = "n" }
        to = { role = "device_out", items = "n * members(t) if rank(t) == root else 0" }
    """
    api = project.write(header, spec, source).module()
    api.gather(ones(2), ones(6), 2, 1, api.team(3))
    api.gather(ones(2), None, 2, 0, api.team(3))
    assert has_run_wrappers(api) == (on_backend == "cffi")
    with pytest.raises(ValueError, match="'to': holds 24 bytes, and the call needs 32"):
        api.gather(ones(2), ones(6), 2, 1, api.team(4))
    with pytest.raises(TypeError, match="'to': expected a device array"):
        api.gather(ones(2), None, 2, 1, api.team(3))
    with pytest.raises(api.Error, match="members failed"):
        api.gather(ones(2), ones(6), 2, 1, api.team(99))


def test_the_docstring_says_what_is_not_checked(api):
    assert "The size of x is not checked" in api.described.__doc__
    assert "not checked" not in api.vector.__doc__


def test_a_lattice_misses_what_a_set_of_its_bytes_does():
    choose, verdicts = random.Random(0), []

    def made(longest):
        start, size = choose.randrange(longest), choose.choice((1, 2, 4))
        strides = (-8, 0, 1, 2, 3, 4, 6, 8, 12, 16, 20)
        axes = [(choose.randint(1, longest), choose.choice(strides)) for _ in range(3)]
        axes = axes[: choose.randint(0, 3)]
        steps = [range(size), *([i * stride for i in range(count)] for count, stride in axes)]
        return lattice(start, size, axes), {start + sum(s) for s in itertools.product(*steps)}

    for _ in range(5000):
        (held, ours), (wanted, theirs) = made(6), made(3)
        missing = held.first_missing(wanted)
        assert missing in (theirs - ours or {None})
        assert held.has_gaps == (len(ours) <= max(ours) - min(ours))
        verdicts.append(missing is None)
    assert 0.1 < sum(verdicts) / len(verdicts) < 0.9


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ('x = { role = "device_in", items = "n" }', "const void has no dtype"),
        ('x = { role = "device_in", dtype = "flaot32" }', "did you mean 'float32'?"),
        ('x = { role = "device_in", dtype = false }', "must be true, a name"),
        ('x = { role = "device_in", dtype = "n" }', "needs 'dtypes' under [types]"),
        ('x = { role = "device_in", dtype = "any", kind = "t" }', "'kind' does not go with"),
        ('x = { role = "device_in", items = 1, axes = [[1, 1]] }', "and not both"),
        ('x = { role = "device_in", axes = ["n", 1] }', "one or more [count, stride]"),
        ('x = { role = "device_in", dtype = "any", items = "g(n)" }', "needs 'g' to be bound"),
        ('x = { role = "device_in", dtype = "any", items = "f(n)" }', "to return one integer"),
        ('x = { role = "device_in", size = "f(n)" }', "is not made of"),
        ('x = { role = "host_in", dtype = "int8" }', "needs 'items' or 'axes'"),
        ('x = { role = "device_in", dtype = "int8", untyped = ["A"] }', "to name a parameter"),
        ('x = "address"\n[types]\nk.dtypes = { C = "int8" }', "k: it has no member 'C'"),
        ('x = "address"\n[types]\nk.dtypes = { A = 3 }', "a dtype must be a name"),
        ('x = "address"\n[types]\nh.dtypes = { A = "int8" }', "'dtypes' is for an enum"),
        ('x = "address"\n[types]\nh.dtype = "float32"', "it has 2 bytes"),
        (
            'x = { role = "device_in", dtype = "t", untyped = ["B"] }\n'
            '[types]\nk.dtypes.A = "int8"',
            "'untyped' names 'B'",
        ),
    ],
)
def test_a_slip_in_the_spec_is_named(project, spec, message):
    header = "typedef enum { A, B } k; typedef short h; void f(const void *x, int n, k t);"
    ((_, said),) = project.write(header, f"[functions.f]\n{spec}").errors()
    assert message in said
