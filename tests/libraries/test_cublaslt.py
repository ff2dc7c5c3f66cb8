"""cuBLASLt's descriptors, which work without a GPU, and the checks that ask them."""

import contextlib
import enum
import gc
import importlib
import weakref
from functools import partial

import numpy as np
import pytest

from tests.libraries.arrays import OnDevice
from tests.loading.libraries import library_in
from tests.support import fresh_cuweld, run_python

# The stem of each descriptor's functions, and the enum of its attributes.
DESCRIPTORS = {
    "MatrixLayout": "cublasLtMatrixLayoutAttribute_t",
    "MatmulDesc": "cublasLtMatmulDescAttributes_t",
    "MatrixTransformDesc": "cublasLtMatrixTransformDescAttributes_t",
    "MatmulPreference": "cublasLtMatmulPreferenceAttributes_t",
    "EmulationDesc": "cublasLtEmulationDescAttributes_t",
}
ONLY_IN_13 = ("GROUPED", "EMULATION", "ALPHA_BATCH", "BETA_BATCH", "INVARIANCE", "A_EQUALS_B")
NO_HANDLE = 8  # C is never reached with it


@pytest.fixture(scope="module")
def path(release, family_site):
    return library_in(family_site(release), "cublaslt")


@pytest.fixture(scope="module")
def lt(backend, path):
    with fresh_cuweld(backend, cublaslt=path):
        yield importlib.import_module("cuweld.cublaslt")


@pytest.fixture
def create(lt):
    """`create(stem, *arguments, SUFFIX=value)` gives a descriptor with those attributes."""
    defaults = {
        "MatrixLayout": (lt.CUDA_R_32F, 3, 4, 5),
        "MatmulDesc": (lt.CUBLAS_COMPUTE_32F, lt.CUDA_R_32F),
        "MatrixTransformDesc": (lt.CUDA_R_32F,),
    }

    def make(stem, *arguments, **attributes):
        made = getattr(lt, f"cublasLt{stem}Create")(*arguments or defaults.get(stem, ()))
        stack.callback(getattr(lt, f"cublasLt{stem}Destroy"), made)
        for suffix, value in attributes.items():
            attribute = next(a for a in getattr(lt, DESCRIPTORS[stem]) if a.name.endswith(suffix))
            getattr(lt, f"cublasLt{stem}SetAttribute")(made, attribute, value)
        return made

    with contextlib.ExitStack() as stack:
        yield make


@pytest.fixture
def refusal(lt, create):
    """What cublasLtMatmul says of some arguments, or None if it takes them.

    The workspace, which is checked last, is always too small, so the call stops short of C.
    """

    def attempt(**changes):
        square = create("MatrixLayout", lt.CUDA_R_32F, 4, 4, 4)
        arguments = {
            "computeDesc": create("MatmulDesc"),
            **{"alpha": 1.0, "beta": 0.0, "algo": None, "stream": None},
            **{name: OnDevice(16) for name in "ABCD"},
            **{f"{name}desc": square for name in "ABCD"},
            **changes,
        }
        with pytest.raises((TypeError, ValueError)) as caught:
            lt.cublasLtMatmul(NO_HANDLE, workspace=OnDevice(1), workspaceSizeInBytes=5, **arguments)
        return None if "'workspace': holds 4 bytes" in str(caught.value) else str(caught.value)

    return attempt


@pytest.fixture
def held_refusal(lt, create):
    """The same for what a descriptor holds, in a product of 260 by 24 by 640.

    `types` are those of the factors, of C and of D. Here the array that is checked last, and is
    always wrong, is the one for D's maximum.
    """

    def attempt(types="32F 32F 32F", *, batch=1, **attributes):
        factors, addend, result = (getattr(lt, f"CUDA_R_{t}", None) for t in types.split())

        def operand(kind, rows, width):
            shape = ("MatrixLayout", kind, rows, width, rows)
            return 1 << 40, None if kind is None else create(*shape, BATCH_COUNT=batch)

        for name, value in attributes.items():
            if isinstance(value, str):
                prefix = "EPILOGUE" if name == "EPILOGUE" else "MATMUL_MATRIX_SCALE"
                attributes[name] = getattr(lt, f"CUBLASLT_{prefix}_{value}")
        named = {f"DESC_{name}": value for name, value in attributes.items()}
        shape = (640, 260) if attributes.get("TRANSA") else (260, 640)
        with pytest.raises((TypeError, ValueError)) as caught:
            lt.cublasLtMatmul(
                *(NO_HANDLE, create("MatmulDesc", AMAX_D_POINTER=OnDevice(0), **named), 1.0),
                *(*operand(factors, *shape), *operand(factors, 640, 24), 0.0),
                *(*operand(addend, 260, 24), *operand(result, 260, 24)),
                *(None, None, 0, None),
            )
        return None if "AMAX_D_POINTER]': holds 0" in str(caught.value) else str(caught.value)

    return attempt


def demands(attempt, name, count, dtype):
    """That many items are taken, and neither one fewer nor those of another dtype."""
    assert attempt(**{name: OnDevice(count, dtype)}) is None
    assert f"{name}]': holds" in attempt(**{name: OnDevice(count - 1, dtype)})
    if dtype != "uint8":  # for which any will do
        assert f"expected an array of {dtype}" in attempt(**{name: OnDevice(count, "complex128")})


def needs_13(version):
    if version < (13,):
        pytest.skip("CUDA 12's library lacks it")


def is_alive(reference):
    gc.collect()
    return reference() is not None


def test_versions_and_statuses(lt, version):
    assert lt.cublasLtGetProperty(lt.MAJOR_VERSION) == lt.cublasLtGetVersion() // 10000
    assert lt.cublasLtGetCudartVersion() // 1000 == version[0]
    assert lt.cublasLtGetStatusName(lt.CUBLAS_STATUS_NOT_SUPPORTED) == "CUBLAS_STATUS_NOT_SUPPORTED"


def test_the_cache_keeps_its_capacity(lt):
    before = lt.cublasLtHeuristicsCacheGetCapacity()
    lt.cublasLtHeuristicsCacheSetCapacity(2 * before)
    assert lt.cublasLtHeuristicsCacheGetCapacity() == 2 * before


def test_shared_types_are_those_of_cublas(lt):
    cublas = importlib.import_module("cuweld.cublas")
    assert lt.CUDA_R_32F is cublas.CUDA_R_32F
    assert lt.CUBLAS_OP_T is cublas.CUBLAS_OP_T


@pytest.mark.parametrize("stem", DESCRIPTORS)
def test_every_attribute_makes_a_round_trip(lt, create, version, stem):
    """The library refuses a value of another size than its own."""
    if stem == "EmulationDesc":
        needs_13(version)
    descriptor = create(stem)
    get, put = (getattr(lt, f"cublasLt{stem}{verb}Attribute") for verb in ("Get", "Set"))
    for attribute in getattr(lt, DESCRIPTORS[stem]):
        if version < (13,) and any(word in attribute.name for word in ONLY_IN_13):
            with pytest.raises(lt.Error, match="CUBLAS_STATUS_INVALID_VALUE"):
                get(descriptor, attribute)
            continue
        default = get(descriptor, attribute)
        is_enum = isinstance(default, enum.Enum)
        value = next(m for m in type(default) if m != default) if is_enum else 64
        if attribute.name.endswith("_DESCRIPTOR"):
            value = create("EmulationDesc")
        put(descriptor, attribute, value)
        assert get(descriptor, attribute) == value, attribute


def test_attributes_have_their_types(lt, create):
    descriptor = create("MatmulDesc", _TRANSA=lt.CUBLAS_OP_T)
    get = lt.cublasLtMatmulDescGetAttribute
    assert get(descriptor, lt.CUBLASLT_MATMUL_DESC_TRANSA) is lt.CUBLAS_OP_T
    assert get(descriptor, lt.CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE) == -1
    with pytest.raises(TypeError, match="expected a member of cublasOperation_t"):
        create("MatmulDesc", _TRANSA=lt.CUDA_R_64F)
    with pytest.raises(TypeError, match="expected a member of cublasLtMatmulDescAttributes_t"):
        get(descriptor, lt.CUBLASLT_MATRIX_LAYOUT_ROWS)
    with pytest.raises(TypeError, match="'matmulDesc'"):
        get(create("MatrixLayout"), lt.CUBLASLT_MATMUL_DESC_TRANSA)


def test_an_algorithm_is_configured_in_place(lt):
    algo = lt.cublasLtMatmulAlgo_t()
    for attribute in lt.cublasLtMatmulAlgoConfigAttributes_t:
        assert lt.cublasLtMatmulAlgoConfigGetAttribute(algo, attribute) == 0
        if attribute != lt.CUBLASLT_ALGO_CONFIG_ID:  # which cannot be set
            lt.cublasLtMatmulAlgoConfigSetAttribute(algo, attribute, 1)
            assert lt.cublasLtMatmulAlgoConfigGetAttribute(algo, attribute) == 1


def test_a_pointer_attribute_takes_device_memory_and_gives_its_address(lt, create):
    bias = OnDevice(4, readonly=True)
    descriptor = create("MatmulDesc", BIAS_POINTER=bias)
    pointer = lt.cublasLtMatmulDescGetAttribute(descriptor, lt.CUBLASLT_MATMUL_DESC_BIAS_POINTER)
    assert pointer == bias.address
    with pytest.raises(TypeError, match="expected a device array"):
        create("MatmulDesc", BIAS_POINTER=np.ones(4, "float32"))
    with pytest.raises(TypeError, match="read-only"):
        create("MatmulDesc", AMAX_D_POINTER=bias)


def test_each_attribute_holds_its_array_until_it_is_replaced_or_destroyed(lt):
    descriptor = lt.cublasLtMatmulDescCreate(lt.CUBLAS_COMPUTE_32F, lt.CUDA_R_32F)
    pointers = [a for a in lt.cublasLtMatmulDescAttributes_t if a.name.endswith("_POINTER")]
    held = []
    for attribute in pointers:
        held.append(weakref.ref(array := OnDevice(4)))
        lt.cublasLtMatmulDescSetAttribute(descriptor, attribute, array)
    del array
    lt.cublasLtMatmulDescSetAttribute(descriptor, lt.CUBLASLT_MATMUL_DESC_TRANSA, lt.CUBLAS_OP_T)
    assert all(map(is_alive, held))
    lt.cublasLtMatmulDescSetAttribute(descriptor, pointers[0], OnDevice(4))
    lt.cublasLtMatmulDescSetAttribute(int(descriptor), pointers[1], None)
    assert list(map(is_alive, held)) == [False, False] + [True] * (len(held) - 2)
    lt.cublasLtMatmulDescDestroy(descriptor)
    assert not any(map(is_alive, held))


def test_a_grouped_layout_checks_and_holds_its_shapes(lt, version):
    needs_13(version)
    first, second = OnDevice(3, "int32"), OnDevice(3, "int64")
    with pytest.raises(ValueError, match="'rows_array': holds 12 bytes, and the call needs 16"):
        lt.cublasLtGroupedMatrixLayoutCreate(lt.CUDA_R_16F, 4, first, first, first)
    with pytest.raises(TypeError, match="'ld_array': expected an array of int32"):
        lt.cublasLtGroupedMatrixLayoutCreate(lt.CUDA_R_16F, 3, first, first, OnDevice(3))
    layout = lt.cublasLtGroupedMatrixLayoutCreate(lt.CUDA_R_16F, 3, first, first, first)
    held = weakref.ref(first), weakref.ref(second)
    del first
    assert is_alive(held[0])
    lt.cublasLtGroupedMatrixLayoutInit_internal(layout, 112, lt.CUDA_R_16F, 3, *[second] * 3)
    del second
    assert list(map(is_alive, held)) == [False, True]
    lt.cublasLtMatrixLayoutDestroy(layout)
    assert not is_alive(held[1])


@pytest.mark.parametrize("name", "ABCD")
@pytest.mark.parametrize(
    ("order", "ld", "batch", "stride", "count"),
    [
        ("COL", 5, 1, 0, 198),
        ("COL", 0, 1, 0, 3),
        ("ROW", 43, 1, 0, 126),
        ("COL", 5, 3, 200, 598),
        ("ROW", 43, 3, 0, 126),
        ("COL32", 96, 1, 0, 99),
    ],
)
def test_a_layout_gives_the_extent(lt, create, refusal, name, order, ld, batch, stride, count):
    layout = create(
        "MatrixLayout",
        *(lt.CUDA_R_16F, 3, 40, ld),
        ORDER=getattr(lt, f"CUBLASLT_ORDER_{order}"),
        BATCH_COUNT=batch,
        BATCH_OFFSET=stride,
    )

    def given(array):
        return refusal(**{name: array, f"{name}desc": layout})

    assert given(OnDevice(count, "float16")) is None
    assert f"'{name}': holds {2 * count - 2} bytes" in given(OnDevice(count - 1, "float16"))
    assert f"'{name}': expected an array of float16" in given(OnDevice(count))


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_a_batch_of_pointers_needs_one_for_each_matrix(lt, create, refusal, dtype):
    layout = create("MatrixLayout", BATCH_COUNT=3, BATCH_MODE=lt.CUBLASLT_BATCH_MODE_POINTER_ARRAY)
    assert refusal(A=OnDevice(3, dtype), Adesc=layout) is None
    assert "'A': holds 16 bytes" in refusal(A=OnDevice(2, dtype), Adesc=layout)


def test_a_grouped_product_takes_pointers(lt, create, refusal, version):
    needs_13(version)
    shapes, pointers = OnDevice(3, "int32"), OnDevice(3, "int64")
    layout = lt.cublasLtGroupedMatrixLayoutCreate(lt.CUDA_R_16F, 3, shapes, shapes, shapes)
    right = {**dict.fromkeys("ABCD", pointers), **{f"{name}desc": layout for name in "ABCD"}}
    on_device = create("MatmulDesc", POINTER_MODE=lt.CUBLASLT_POINTER_MODE_DEVICE)
    assert refusal(**right) is None
    assert refusal(**right, computeDesc=on_device, alpha=pointers, beta=pointers) is None
    assert "'B': holds 16 bytes" in refusal(**right | {"B": OnDevice(2, "int64")})
    lt.cublasLtMatrixLayoutDestroy(layout)


def test_a_planar_matrix_may_be_a_real_array(lt, create, refusal):
    complex_matrix = ("MatrixLayout", lt.CUDA_C_32F, 4, 4, 4)
    assert refusal(A=OnDevice(32), Adesc=create(*complex_matrix, PLANE_OFFSET=64)) is None
    assert "complex64" in refusal(A=OnDevice(32), Adesc=create(*complex_matrix))


def test_only_what_is_not_touched_may_be_none(lt, create, refusal):
    empty = create("MatrixLayout", lt.CUDA_R_32F, 4, 0, 4)
    assert refusal(C=None) is None
    assert refusal(Cdesc=None) is None
    assert refusal(A=None, Adesc=empty) is None
    assert refusal(A=None, B=None, D=None, Ddesc=empty) is None
    for name in "ABD":
        assert f"'{name}': expected a device array" in refusal(**{name: None})
    assert "'D': the device array is read-only" in refusal(D=OnDevice(16, readonly=True))


@pytest.mark.parametrize(
    ("mode", "alphas", "betas"),
    [
        ("HOST", None, None),
        ("DEVICE", 1, 1),
        ("DEVICE_VECTOR", 4, 4),
        ("ALPHA_DEVICE_VECTOR_BETA_ZERO", 4, None),
        ("ALPHA_DEVICE_VECTOR_BETA_HOST", 4, None),
    ],
)
def test_the_pointer_mode_places_alpha_and_beta(lt, create, refusal, mode, alphas, betas):
    counts = {"alpha": alphas, "beta": betas}  # None for a number on the host
    right = {name: OnDevice(count) if count else 2 for name, count in counts.items()}
    member = getattr(lt, f"CUBLASLT_POINTER_MODE_{mode}")
    right["computeDesc"] = create("MatmulDesc", POINTER_MODE=member)
    assert refusal(**right) is None
    for name, count in counts.items():
        wrong = [2, OnDevice(count - 1), OnDevice(count, "float64")] if count else [OnDevice(1)]
        for value in wrong:
            assert f"argument '{name}'" in refusal(**right | {name: value})


def test_the_scale_type_is_that_of_alpha(lt, create, refusal):
    integers = create("MatmulDesc", lt.CUBLAS_COMPUTE_32I, lt.CUDA_R_32I)
    assert refusal(computeDesc=integers, alpha=1, beta=0) is None
    assert "'alpha'" in refusal(computeDesc=integers, alpha=0.5, beta=0)
    assert "'alpha'" in refusal(alpha=1j)


def test_c_without_a_layout_has_that_of_d(refusal):
    assert "'C': holds 60 bytes" in refusal(C=OnDevice(15), Cdesc=None)
    assert "'C': expected an array of float32" in refusal(C=OnDevice(16, "int32"), Cdesc=None)


def test_a_batch_may_have_a_vector_of_alphas_each(lt, create, refusal):
    mode = lt.CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST
    batch = {
        "computeDesc": create("MatmulDesc", POINTER_MODE=mode, ALPHA_VECTOR_BATCH_STRIDE=8),
        "Ddesc": create("MatrixLayout", lt.CUDA_R_32F, 4, 4, 4, BATCH_COUNT=3),
    }
    assert refusal(**batch, alpha=OnDevice(20)) is None
    assert "'alpha': holds 76 bytes" in refusal(**batch, alpha=OnDevice(19))


@pytest.mark.parametrize(
    ("types", "dtype"),
    [
        ("16F 16F 16F", "float16"),
        ("16BF 32F 32F", "float32"),
        ("64F none 64F", "float64"),
        ("8I 8I 8I", "float32"),
        ("8F_E4M3 16F 8F_E4M3", "float16"),
        ("8F_E4M3 none 16F", "float16"),
        ("4F_E2M1 16F 4F_E2M1", "float16"),
    ],
)
def test_the_matrices_give_a_bias_its_dtype(held_refusal, types, dtype):
    demands(partial(held_refusal, types, EPILOGUE="BIAS"), "BIAS_POINTER", 260, dtype)


def test_an_attribute_overrides_the_dtype_of_a_bias(lt, held_refusal):
    attempt = partial(held_refusal, "8F_E4M3 32F 32F", EPILOGUE="BIAS")
    assert "expected an array of bfloat16" in attempt(BIAS_POINTER=OnDevice(260))
    demands(partial(attempt, BIAS_DATA_TYPE=lt.CUDA_R_16F), "BIAS_POINTER", 260, "float16")


def test_each_epilogue_demands_only_what_it_touches(lt, held_refusal):
    for name in (member.name.split("_", 2)[2] for member in lt.cublasLtEpilogue_t):
        attempt = partial(held_refusal, EPILOGUE=name, EPILOGUE_AUX_LD=384)
        if "BIAS" in name or "BGRAD" in name:
            demands(attempt, "BIAS_POINTER", 24 if name == "BGRADB" else 260, "float32")
        else:
            assert attempt(BIAS_POINTER=OnDevice(1, "int16")) is None
        if "RELU_AUX" in name or "DRELU" in name:
            demands(attempt, "EPILOGUE_AUX_POINTER", 23 * 48 + 33, "uint8")
        elif "GELU_AUX" in name or "DGELU" in name:
            demands(attempt, "EPILOGUE_AUX_POINTER", 23 * 384 + 260, "float32")
        else:
            assert attempt(EPILOGUE_AUX_POINTER=OnDevice(1, "int16")) is None


def test_a_batch_may_share_its_bias_or_have_one_each(held_refusal):
    attempt = partial(held_refusal, batch=3, EPILOGUE="RELU_AUX_BIAS", EPILOGUE_AUX_LD=384)
    demands(attempt, "BIAS_POINTER", 260, "float32")
    demands(partial(attempt, BIAS_BATCH_STRIDE=300), "BIAS_POINTER", 860, "float32")
    masks = partial(attempt, EPILOGUE_AUX_BATCH_STRIDE=24 * 384)
    demands(masks, "EPILOGUE_AUX_POINTER", 71 * 48 + 33, "uint8")
    assert attempt(BIAS_POINTER=1 << 40) is None


@pytest.mark.parametrize(
    ("name", "mode", "count", "dtype"),
    [
        *((name, "SCALAR_32F", 1, "float32") for name in "ABCD"),
        ("A", "OUTER_VEC_32F", 260, "float32"),
        ("B", "OUTER_VEC_32F", 24, "float32"),
        ("A", "VEC128_32F", 260 * 5, "float32"),
        ("A", "BLK128x128_32F", 2 * 8 + 5, "float32"),
        ("B", "BLK128x128_32F", 5, "float32"),
        ("A", "VEC32_UE8M0", 384 * 20, "uint8"),
        ("B", "VEC16_UE4M3", 128 * 40, "uint8"),
        ("D_OUT", "VEC32_UE8M0", 128 * 12, "uint8"),
    ],
)
@pytest.mark.parametrize("turned", [0, 1])
def test_a_mode_sizes_its_scales(held_refusal, name, mode, count, dtype, turned):
    settings = {"TRANSA": turned, f"{name}_SCALE_MODE": mode}
    attempt = partial(held_refusal, "8F_E4M3 16F 8F_E4M3", **settings)
    demands(attempt, f"{name}_SCALE_POINTER", count, dtype)


def test_scales_of_8_bits_may_be_packed(held_refusal, version):
    attempt = partial(held_refusal, "8F_E4M3 16F 16F")
    assert attempt(A_SCALE_MODE="VEC32_UE8M0", A_SCALE_POINTER=OnDevice(384 * 5, "int32")) is None
    needs_13(version)
    packed = OnDevice(260 * 2, "uint32")
    assert attempt(A_SCALE_MODE="VEC128_MN_K4_UE8M0", A_SCALE_POINTER=packed) is None


def test_a_transform_asks_its_descriptors_too(lt, create):
    on_host, layout = create("MatrixTransformDesc"), create("MatrixLayout")
    on_device = create("MatrixTransformDesc", POINTER_MODE=lt.CUBLASLT_POINTER_MODE_DEVICE)

    def transform(descriptor, a):
        arguments = (1.0, a, layout, 0.0, None, None, OnDevice(17), layout, None)
        lt.cublasLtMatrixTransform(NO_HANDLE, descriptor, *arguments)

    with pytest.raises(ValueError, match="'C': holds 68 bytes, and the call needs 72"):
        transform(on_host, OnDevice(18))
    with pytest.raises(ValueError, match="'A': holds 68 bytes"):
        transform(on_host, OnDevice(17))
    with pytest.raises(TypeError, match="'alpha': the pointer mode puts it on the device"):
        transform(on_device, OnDevice(18))


def test_the_logger_calls_back(backend, path):
    code = """
        from cuweld import cublaslt as lt
        heard = []
        lt.cublasLtLoggerSetCallback(lambda level, function, message: heard.append(function))
        lt.cublasLtLoggerSetLevel(5)
        layout = lt.cublasLtMatrixLayoutCreate(lt.CUDA_R_32F, 3, 4, 5)
        lt.cublasLtMatrixLayoutGetAttribute(layout, lt.CUBLASLT_MATRIX_LAYOUT_LD)
        lt.cublasLtLoggerForceDisable()
        print(*heard)
    """
    heard = run_python(code, backend, cublaslt=path).stdout.splitlines()[-1].split()
    assert {"cublasLtMatrixLayoutCreate", "cublasLtMatrixLayoutGetAttribute"} <= {*heard}
