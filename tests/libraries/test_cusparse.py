"""What cuSPARSE does without a GPU: it makes no handle there, but its descriptors work."""

import importlib
import weakref

import numpy as np
import pytest

from tests.libraries.arrays import OnDevice
from tests.loading.libraries import library_in
from tests.support import fresh_cuweld

# By creator: its sizes, its arrays' dtypes and extents, and the members that follow them.
I32, I64, ZERO, F32 = "INDEX_32I", "INDEX_64I", "INDEX_BASE_ZERO", "CUDA_R_32F"
CREATORS = {
    "SpVec": ((9, 4), [("i8", 4), ("f4", 4)], [I64, ZERO, F32]),
    "DnVec": ((9,), [("f4", 9)], [F32]),
    "DnMat": ((4, 6, 7), [("f4", 27)], [F32, "ORDER_ROW"]),
    "Csr": ((4, 6, 9), [("i8", 5), ("i8", 9), ("f4", 9)], [I64, I64, ZERO, F32]),
    "Csc": ((4, 6, 9), [("i4", 7), ("i4", 9), ("f4", 9)], [I32, I32, ZERO, F32]),
    "Coo": ((4, 6, 9), [("i4", 9), ("i4", 9), ("f4", 9)], [I32, ZERO, F32]),
    "Bsr": (
        (4, 6, 7, 3, 3),
        [("i4", 5), ("i4", 7), ("f4", 63)],
        [I32, I32, ZERO, F32, "ORDER_ROW"],
    ),
    "BlockedEll": ((6, 8, 2, 4), [("i4", 6), ("f4", 24)], [I32, ZERO, F32]),
    "SlicedEll": ((5, 6, 7, 10, 2), [("i4", 4), ("i4", 10), ("f4", 10)], [I32, I32, ZERO, F32]),
}
SETTERS = {
    **{kind: f"cusparse{kind}SetPointers" for kind in ("Csr", "Csc", "Coo")},
    **{kind: f"cusparse{kind}SetValues" for kind in ("SpVec", "DnVec", "DnMat")},
}


@pytest.fixture(scope="module")
def sp(backend, release, family_site):
    library = library_in(family_site(release), "cusparse")
    with fresh_cuweld(backend, cusparse=library):
        yield importlib.import_module("cuweld.cusparse")


def arrays_of(kind, **options):
    return [OnDevice(count, dtype, **options) for dtype, count in CREATORS[kind][1]]


def create(sp, kind, arrays, const=""):
    sizes, _, names = CREATORS[kind]
    members = (getattr(sp, name if name == F32 else f"CUSPARSE_{name}") for name in names)
    return getattr(sp, f"cusparseCreate{const}{kind}")(*sizes, *arrays, *members)


def destroy(sp, kind, made):
    getattr(sp, f"cusparseDestroy{kind}", sp.cusparseDestroySpMat)(made)


def assert_refuses_each(call, wanted):
    right = [OnDevice(count, dtype) for dtype, count in wanted]
    for at, (dtype, count) in enumerate(wanted):
        with pytest.raises(ValueError, match="the call needs"):
            call(*right[:at], OnDevice(count - 1, dtype), *right[at + 1 :])
        with pytest.raises(TypeError, match=f"expected an array of {np.dtype(dtype)}"):
            call(*right[:at], OnDevice(count, "f8"), *right[at + 1 :])


@pytest.mark.parametrize("const", ["", "Const"])
@pytest.mark.parametrize("kind", CREATORS)
def test_a_descriptor_checks_its_arrays_and_holds_them(sp, kind, const):
    assert_refuses_each(lambda *arrays: create(sp, kind, arrays, const), CREATORS[kind][1])
    arrays = arrays_of(kind)
    made, held = create(sp, kind, arrays, const), list(map(weakref.ref, arrays))
    del arrays
    assert all(each() for each in held)
    destroy(sp, kind, made)
    assert not any(each() for each in held)


@pytest.mark.parametrize("kind", CREATORS)
def test_only_a_const_descriptor_takes_read_only_arrays(sp, kind):
    destroy(sp, kind, create(sp, kind, arrays_of(kind, readonly=True), "Const"))
    with pytest.raises((TypeError, ValueError), match="read-only"):
        create(sp, kind, arrays_of(kind, readonly=True))


@pytest.mark.parametrize("kind", SETTERS)
def test_a_setter_checks_its_arrays_and_replaces_what_creation_held(sp, kind):
    count = 3 if "Pointers" in SETTERS[kind] else 1
    arrays, setter = arrays_of(kind), getattr(sp, SETTERS[kind])
    made, old = create(sp, kind, arrays), list(map(weakref.ref, arrays))
    assert_refuses_each(lambda *arrays: setter(made, *arrays), CREATORS[kind][1][-count:])
    arrays = arrays_of(kind)[-count:]
    setter(made, *arrays)
    new = list(map(weakref.ref, arrays))
    del arrays
    assert all(each() for each in old[:-count] + new)
    assert not any(each() for each in old[-count:])
    destroy(sp, kind, made)


@pytest.mark.parametrize("kind", ["Csr", "Csc", "Coo", "Bsr", "BlockedEll", "SlicedEll"])
def test_new_values_replace_only_the_values_in_any_format(sp, kind):
    arrays, values = arrays_of(kind), OnDevice(100, "f4")
    made, old = create(sp, kind, arrays), list(map(weakref.ref, arrays))
    del arrays
    sp.cusparseSpMatSetValues(made, values)
    assert sp.cusparseSpMatGetValues(made) == values.address
    assert all(each() for each in old[:-1]) and old[-1]() is None
    destroy(sp, kind, made)


@pytest.mark.parametrize("kind", ["Csr", "Csc", "Coo", "BlockedEll"])
def test_new_values_are_checked_where_the_format_tells_its_type(sp, kind):
    made, wanted = create(sp, kind, arrays_of(kind)), CREATORS[kind][1][-1:]
    assert_refuses_each(lambda values: sp.cusparseSpMatSetValues(made, values), wanted)
    sp.cusparseSpMatSetValues(made, OnDevice(*reversed(wanted[0])))
    destroy(sp, kind, made)


@pytest.mark.parametrize(
    ("kind", "setter", "strides", "counts"),
    [
        ("DnMat", "DnMat", (30,), [87]),
        ("DnMat", "DnMat", (0,), [27]),
        ("Csr", "Csr", (6, 10), [17, 29, 29]),
        ("Csr", "Csr", (0, 9), [5, 27, 27]),
        ("Csc", "Csr", (8, 10), [23, 29, 29]),
        ("Coo", "Coo", (10,), [29, 29, 29]),
    ],
)
def test_a_batch_must_lie_in_the_arrays_that_are_held(sp, kind, setter, strides, counts):
    def batch(counts, as_addresses=False):
        arrays = [OnDevice(n, each[0]) for each, n in zip(CREATORS[kind][1], counts, strict=True)]
        made = create(sp, kind, [each.address for each in arrays] if as_addresses else arrays)
        try:
            getattr(sp, f"cusparse{setter}SetStridedBatch")(made, 3, *strides)
        finally:
            destroy(sp, kind, made)

    batch(counts)
    for at, count in enumerate(counts):
        short = [*counts[:at], count - 1, *counts[at + 1 :]]
        with pytest.raises(ValueError, match="the call needs"):
            batch(short)
        batch(short, as_addresses=True)


@pytest.mark.parametrize("const", ["", "Const"])
@pytest.mark.parametrize("kind", ["DnVec", "DnMat"])
def test_a_dense_operand_needs_no_values(sp, kind, const):
    made = create(sp, kind, [None], const)
    assert getattr(sp, f"cusparseConst{kind}GetValues")(made) == 0
    destroy(sp, kind, made)


def test_a_result_starts_with_no_arrays(sp):
    layout = (sp.CUSPARSE_INDEX_32I,) * 2 + (sp.CUSPARSE_INDEX_BASE_ONE, sp.CUDA_C_64F)
    made = sp.cusparseCreateCsr(4, 6, 0, None, None, None, *layout)
    assert sp.cusparseCsrGet(made) == (4, 6, 0, 0, 0, 0, *layout)
    offsets = OnDevice(5, "i4")
    sp.cusparseCsrSetPointers(made, offsets, None, None)
    assert sp.cusparseConstCsrGet(made)[3] == offsets.address
    with pytest.raises(sp.CusparseError, match="CUSPARSE_STATUS_INVALID_VALUE"):
        sp.cusparseCooGet(made)
    sp.cusparseDestroySpMat(made)


def test_a_dense_matrix_is_sized_by_its_order_and_its_batch(sp):
    layout = sp.CUDA_R_32F, sp.CUSPARSE_ORDER_COL
    with pytest.raises(ValueError, match="the call needs 156"):
        sp.cusparseCreateDnMat(4, 6, 7, OnDevice(38, "f4"), *layout)
    view = OnDevice((4, 6), "f4", strides=(4, 28))
    with pytest.raises(ValueError, match="gap"):
        sp.cusparseCreateDnMat(4, 6, 6, view, *layout)
    made = sp.cusparseCreateDnMat(4, 6, 7, view, *layout)
    with pytest.raises(ValueError, match="the call needs 556"):
        sp.cusparseDnMatSetStridedBatch(made, 3, 50)
    sp.cusparseDnMatSetValues(made, OnDevice(139, "f4"))
    sp.cusparseDnMatSetStridedBatch(made, 3, 50)
    assert sp.cusparseDnMatGetStridedBatch(made) == (3, 50)
    assert_refuses_each(lambda values: sp.cusparseDnMatSetValues(made, values), [("f4", 139)])
    sp.cusparseDestroyDnMat(made)


def test_a_batch_may_lie_in_a_view_with_gaps(sp):
    view = OnDevice((3, 4, 6), "f4", strides=(200, 28, 4))
    made = sp.cusparseCreateDnMat(4, 6, 7, view, sp.CUDA_R_32F, sp.CUSPARSE_ORDER_ROW)
    sp.cusparseDnMatSetStridedBatch(made, 3, 50)
    with pytest.raises(ValueError, match="gap"):
        sp.cusparseDnMatSetStridedBatch(made, 3, 49)
    sp.cusparseDestroyDnMat(made)


def test_attributes_are_members_of_their_enums(sp):
    made = create(sp, "Csr", arrays_of("Csr"))
    for attribute, member in [
        (sp.CUSPARSE_SPMAT_FILL_MODE, sp.CUSPARSE_FILL_MODE_UPPER),
        (sp.CUSPARSE_SPMAT_DIAG_TYPE, sp.CUSPARSE_DIAG_TYPE_UNIT),
    ]:
        sp.cusparseSpMatSetAttribute(made, attribute, member)
        assert sp.cusparseSpMatGetAttribute(made, attribute) is member
    sp.cusparseDestroySpMat(made)


def test_a_legacy_descriptor_refuses_a_member_of_another_enum(sp):
    made = sp.cusparseCreateMatDescr()
    sp.cusparseSetMatIndexBase(made, sp.CUSPARSE_INDEX_BASE_ONE)
    assert sp.cusparseGetMatIndexBase(made) is sp.CUSPARSE_INDEX_BASE_ONE
    with pytest.raises(TypeError, match="cusparseIndexBase_t"):
        sp.cusparseSetMatIndexBase(made, sp.CUSPARSE_FILL_MODE_UPPER)
    sp.cusparseDestroyMatDescr(made)


def test_data_types_are_the_familys(sp):
    assert sp.cudaDataType is importlib.import_module("cuweld.cublas").cudaDataType
