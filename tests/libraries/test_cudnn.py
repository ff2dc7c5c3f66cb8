"""cuDNN's descriptors need no GPU, and nor do the checks that ask them."""

import ctypes
import importlib
import struct
import weakref

import numpy as np
import pytest

from tests.loading.libraries import library_in
from tests.support import fresh_cuweld
from tests.support.family import spec_table

# No handle can be made without a GPU. The calls that get this one are refused, or queue no work.
_BLANK = ctypes.create_string_buffer(1 << 16)
HANDLE = ctypes.addressof(_BLANK)
WRITE_ONLY = {"TENSOR_BYTE_ALIGNMENT", "RESAMPLE_PADDING_MODE"}  # cuDNN does not give these back


class OnDevice:
    """Host memory that claims to be the device's. Nothing reads it."""

    def __init__(self, shape, dtype="float32", view=lambda array: array):
        self.array = view(np.zeros(shape, dtype))
        self.address = self.array.ctypes.data
        self.__cuda_array_interface__ = {**self.array.__array_interface__, "version": 3}


@pytest.fixture(scope="module")
def cuweld(backend, release, family_site):
    library = library_in(family_site(release), "cudnn")
    with fresh_cuweld(backend, cudnn=library) as package:
        yield package


@pytest.fixture(scope="module")
def dnn(cuweld):
    return importlib.import_module("cuweld.cudnn")


@pytest.fixture
def new(dnn):
    """`new("Tensor")` gives a legacy descriptor that lasts for the test."""
    made = []

    def create(kind):
        made.append((kind, getattr(dnn, f"cudnnCreate{kind}Descriptor")()))
        return made[-1][1]

    yield create
    for kind, descriptor in made:
        getattr(dnn, f"cudnnDestroy{kind}Descriptor")(descriptor)


@pytest.fixture
def tensor(dnn, new):
    def describe(*shape, kind=dnn.CUDNN_DATA_FLOAT, layout=dnn.CUDNN_TENSOR_NCHW):
        dnn.cudnnSetTensorNdDescriptorEx(descriptor := new("Tensor"), layout, kind, shape)
        return descriptor

    return describe


@pytest.fixture
def backend_descriptor(dnn):
    made = []

    def create(kind):
        made.append(dnn.cudnnBackendCreateDescriptor(getattr(dnn, f"CUDNN_BACKEND_{kind}")))
        return made[-1]

    yield create
    for descriptor in made:
        dnn.cudnnBackendDestroyDescriptor(descriptor)


def attribute(dnn, name, kind):
    return getattr(dnn, f"CUDNN_ATTR_{name}"), getattr(dnn, f"CUDNN_TYPE_{kind}")


def round_trip(dnn, descriptor, attributes):
    for name, kind, items in attributes:
        dnn.cudnnBackendSetAttribute(descriptor, *attribute(dnn, name, kind), items)
    dnn.cudnnBackendFinalize(descriptor)
    for name, kind, items in attributes:
        if name in WRITE_ONLY:
            continue
        found = dnn.cudnnBackendGetAttribute(descriptor, *attribute(dnn, name, kind), len(items))
        assert found == items and list(map(type, found)) == list(map(type, items)), name
    return descriptor


def tensor_attributes(dnn, uid):
    return [
        ("TENSOR_DATA_TYPE", "DATA_TYPE", [dnn.CUDNN_DATA_HALF]),
        ("TENSOR_DIMENSIONS", "INT64", [2, 3, 4, 5]),
        ("TENSOR_STRIDES", "INT64", [60, 20, 5, 1]),
        ("TENSOR_UNIQUE_ID", "INT64", [uid]),
        ("TENSOR_BYTE_ALIGNMENT", "INT64", [16]),
        ("TENSOR_IS_VIRTUAL", "BOOLEAN", [True]),
    ]


def test_every_attribute_type_is_known(dnn):
    known = spec_table("cudnn", "values")["attributes"]
    assert set(known) == set(dnn.cudnnBackendAttributeType_t.__members__)


def test_attributes_come_back_as_they_were_set(dnn, backend_descriptor):
    x = round_trip(dnn, backend_descriptor("TENSOR_DESCRIPTOR"), tensor_attributes(dnn, -(2**40)))
    dimensions = attribute(dnn, "TENSOR_DIMENSIONS", "INT64")
    assert dnn.cudnnBackendGetAttribute(x, *dimensions, 8) == [2, 3, 4, 5]


def test_fractions_go_as_structs(dnn, backend_descriptor):
    def pair(numerator, denominator=1):
        return [dnn.cudnnFraction_t(numerator=numerator, denominator=denominator)] * 2

    resample = [
        ("RESAMPLE_MODE", "RESAMPLE_MODE", [dnn.CUDNN_RESAMPLE_BILINEAR]),
        ("RESAMPLE_COMP_TYPE", "DATA_TYPE", [dnn.CUDNN_DATA_FLOAT]),
        ("RESAMPLE_PADDING_MODE", "PADDING_MODE", [dnn.CUDNN_EDGE_VAL_PAD]),
        ("RESAMPLE_SPATIAL_DIMS", "INT64", [2]),
        ("RESAMPLE_WINDOW_DIMS", "FRACTION", pair(2)),
        ("RESAMPLE_STRIDES", "FRACTION", pair(1, 2)),
        ("RESAMPLE_PRE_PADDINGS", "FRACTION", pair(1, 2)),
        ("RESAMPLE_POST_PADDINGS", "FRACTION", pair(1)),
    ]
    round_trip(dnn, backend_descriptor("RESAMPLE_DESCRIPTOR"), resample)


def test_a_descriptor_that_is_given_is_filled_in(dnn, backend_descriptor):
    x, y = (
        round_trip(dnn, backend_descriptor("TENSOR_DESCRIPTOR"), tensor_attributes(dnn, uid))
        for uid in (7, 8)
    )
    source, result = (
        attribute(dnn, f"OPERATION_RESHAPE_{name}DESC", "BACKEND_DESCRIPTOR") for name in "XY"
    )
    reshape = backend_descriptor("OPERATION_RESHAPE_DESCRIPTOR")
    dnn.cudnnBackendSetAttribute(reshape, *source, [x])
    dnn.cudnnBackendSetAttribute(reshape, *result, [y])
    dnn.cudnnBackendFinalize(reshape)
    blank = backend_descriptor("TENSOR_DESCRIPTOR")
    assert dnn.cudnnBackendGetAttribute(reshape, *result, 1, [blank]) == [blank]
    uid = attribute(dnn, "TENSOR_UNIQUE_ID", "INT64")
    assert dnn.cudnnBackendGetAttribute(blank, *uid, 1) == [8]
    with pytest.raises(ValueError, match="has 1 items, and needs 2"):
        dnn.cudnnBackendGetAttribute(reshape, *result, 2, [blank])


def test_wrong_attributes_are_refused(dnn, backend_descriptor, tensor):
    x = backend_descriptor("TENSOR_DESCRIPTOR")
    data_type = attribute(dnn, "TENSOR_DATA_TYPE", "DATA_TYPE")
    with pytest.raises(TypeError, match="cudnnDataType_t"):
        dnn.cudnnBackendSetAttribute(x, *data_type, [dnn.CUDNN_TENSOR_NHWC])
    with pytest.raises(TypeError, match="cudnnBackendDescriptor_t"):
        dnn.cudnnBackendSetAttribute(tensor(1, 1, 1, 1), *data_type, [dnn.CUDNN_DATA_FLOAT])
    with pytest.raises(TypeError, match=r"\[1\]"):
        dnn.cudnnBackendSetAttribute(x, *attribute(dnn, "TENSOR_STRIDES", "INT64"), [2, 0.5])
    with pytest.raises(dnn.CudnnError, match="CUDNN_STATUS_BAD_PARAM"):
        dnn.cudnnBackendSetAttribute(x, *attribute(dnn, "TENSOR_STRIDES", "DOUBLE"), [1.0])


def test_a_variant_pack_takes_arrays_on_either_side(cuweld, dnn, backend_descriptor):
    plain, by_value = OnDevice(4), np.ones(1, "float32")
    channels_last = OnDevice((2, 4, 5, 3), view=lambda array: array.transpose(0, 3, 1, 2))
    pack = backend_descriptor("VARIANT_PACK_DESCRIPTOR")
    pointers = attribute(dnn, "VARIANT_PACK_DATA_POINTERS", "VOID_PTR")
    uids = attribute(dnn, "VARIANT_PACK_UNIQUE_IDS", "INT64")
    workspace = attribute(dnn, "VARIANT_PACK_WORKSPACE", "VOID_PTR")
    dnn.cudnnBackendSetAttribute(pack, *uids, [1, 2, 3])
    dnn.cudnnBackendSetAttribute(pack, *pointers, [plain, channels_last, by_value])
    dnn.cudnnBackendSetAttribute(pack, *workspace, [plain])
    dnn.cudnnBackendFinalize(pack)
    assert dnn.cudnnBackendGetAttribute(pack, *workspace, 1) == [plain.address]


def test_a_variant_pack_holds_each_attribute_until_it_is_replaced_or_destroyed(dnn):
    pack = dnn.cudnnBackendCreateDescriptor(dnn.CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)

    def give(name):
        arrays = [OnDevice(4)]
        watched = weakref.ref(arrays[0])
        dnn.cudnnBackendSetAttribute(pack, *attribute(dnn, name, "VOID_PTR"), arrays)
        arrays.clear()
        return watched

    data, first = give("VARIANT_PACK_DATA_POINTERS"), give("VARIANT_PACK_WORKSPACE")
    assert data() and first()
    second = give("VARIANT_PACK_WORKSPACE")
    assert data() and second() and not first()
    dnn.cudnnBackendDestroyDescriptor(pack)
    assert not data() and not second()


def test_dimensions_come_back_as_lists(dnn, new, tensor):
    double, nchw = dnn.CUDNN_DATA_DOUBLE, dnn.CUDNN_TENSOR_NCHW
    x = tensor(2, 3, 8, 9, 10, kind=double)
    assert dnn.cudnnGetTensorNdDescriptor(x) == (double, [2, 3, 8, 9, 10], [2160, 720, 90, 10, 1])
    dnn.cudnnSetFilterNdDescriptor(w := new("Filter"), double, nchw, [4, 3, 3, 3, 3])
    assert dnn.cudnnGetFilterNdDescriptor(w) == (double, nchw, [4, 3, 3, 3, 3])
    settings = [0, 1, 2], [1, 2, 1], [1, 1, 2], dnn.CUDNN_CROSS_CORRELATION, double
    dnn.cudnnSetConvolutionNdDescriptor(convolution := new("Convolution"), *settings)
    assert dnn.cudnnGetConvolutionNdDescriptor(convolution) == settings
    assert dnn.cudnnGetConvolutionNdForwardOutputDim(convolution, x, w, 5) == [2, 4, 6, 5, 10]
    settings = dnn.CUDNN_POOLING_MAX, dnn.CUDNN_PROPAGATE_NAN, [2, 3, 2], [0, 1, 0], [2, 3, 1]
    dnn.cudnnSetPoolingNdDescriptor(pooling := new("Pooling"), *settings)
    assert dnn.cudnnGetPoolingNdDescriptor(pooling) == settings
    assert dnn.cudnnGetPoolingNdForwardOutputDim(pooling, x, 5) == [2, 3, 4, 3, 9]
    assert dnn.cudnnGetConvolutionNdForwardOutputDim(convolution, x, w, 1) == [2, 4]
    with pytest.raises(ValueError, match="strideA"):
        dnn.cudnnSetTensorNdDescriptor(x, double, [2, 3, 4], [4, 1])


def test_a_transform_folds_only_the_spatial_dimensions(dnn, new):
    settings = dnn.CUDNN_TENSOR_NCHW, [0, 0, 1, 2], [0, 0, 3, 4], [2, 3], dnn.CUDNN_TRANSFORM_FOLD
    dnn.cudnnSetTensorTransformDescriptor(transform := new("TensorTransform"), 4, *settings)
    assert dnn.cudnnGetTensorTransformDescriptor(transform, 4) == settings


def test_sequence_descriptors_come_back(dnn, new):
    half, layout = dnn.CUDNN_DATA_HALF, dnn.CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED
    dnn.cudnnSetRNNDataDescriptor(data := new("RNNData"), half, layout, 4, 3, [4, 2], 1.5)
    *settings, fill = dnn.cudnnGetRNNDataDescriptor(data, 2)
    assert settings == [half, layout, 4, 2, 3, [4, 2]]
    assert struct.unpack_from("e", fill) == (1.5,)
    axes = list(dnn.cudnnSeqDataAxis_t)
    dnn.cudnnSetSeqDataDescriptor(sequences := new("SeqData"), half, [4, 2, 1, 3], axes, [4, 2])
    assert dnn.cudnnGetSeqDataDescriptor(sequences, 2) == (half, [4, 2, 1, 3], axes, 2, [4, 2])


def test_fused_operations_take_descriptors_arrays_and_numbers(dnn, new, tensor):
    operation = dnn.CUDNN_FUSED_SCALE_BIAS_ACTIVATION_CONV_BNSTATS
    constants, copy = dnn.cudnnCreateFusedOpsConstParamPack(operation), new("Tensor")
    dnn.cudnnSetFusedOpsConstParamPackAttribute(
        constants, dnn.CUDNN_PARAM_XDESC, tensor(2, 3, 4, 5)
    )
    dnn.cudnnGetFusedOpsConstParamPackAttribute(constants, dnn.CUDNN_PARAM_XDESC, int(copy))
    assert dnn.cudnnGetTensorNdDescriptor(copy)[1] == [2, 3, 4, 5]
    label, found = dnn.CUDNN_PARAM_XDATA_PLACEHOLDER, np.zeros(1, "int32")
    dnn.cudnnSetFusedOpsConstParamPackAttribute(constants, label, dnn.CUDNN_PTR_16B_ALIGNED)
    dnn.cudnnGetFusedOpsConstParamPackAttribute(constants, label, found)
    assert found[0] == dnn.CUDNN_PTR_16B_ALIGNED
    dnn.cudnnSetFusedOpsConstParamPackAttribute(constants, dnn.CUDNN_PARAM_XDESC, None)
    assert dnn.cudnnGetFusedOpsConstParamPackAttribute(constants, dnn.CUDNN_PARAM_XDESC, int(copy))
    dnn.cudnnDestroyFusedOpsConstParamPack(constants)

    variants, x = dnn.cudnnCreateFusedOpsVariantParamPack(operation), OnDevice(4)
    size, address, held = dnn.CUDNN_SCALAR_SIZE_T_WORKSPACE_SIZE_IN_BYTES, x.address, weakref.ref(x)
    dnn.cudnnSetFusedOpsVariantParamPackAttribute(variants, dnn.CUDNN_PTR_XDATA, x)
    dnn.cudnnSetFusedOpsVariantParamPackAttribute(variants, size, 2**33)
    del x
    assert dnn.cudnnGetFusedOpsVariantParamPackAttribute(variants, dnn.CUDNN_PTR_XDATA) == address
    assert dnn.cudnnGetFusedOpsVariantParamPackAttribute(variants, size) == 2**33
    dnn.cudnnSetFusedOpsVariantParamPackAttribute(variants, dnn.CUDNN_PTR_BN_EQBIAS, None)
    assert held()
    dnn.cudnnDestroyFusedOpsVariantParamPack(variants)
    assert not held()


@pytest.mark.parametrize(
    ("shape", "kind", "layout", "dtype"),
    [
        ((2, 3, 4), "DOUBLE", "NCHW", "float64"),
        ((2, 3, 4, 5), "HALF", "NHWC", "float16"),
        ((2, 3, 4, 5, 6), "FLOAT", "NCHW", "float32"),
        ((2, 8, 4, 5), "INT8x4", "NCHW_VECT_C", "int8"),
        ((2, 64, 4, 5), "INT8x32", "NCHW_VECT_C", "int8"),
    ],
)
def test_a_tensor_is_checked_against_its_descriptor(dnn, tensor, shape, kind, layout, dtype):
    kind, layout = getattr(dnn, f"CUDNN_DATA_{kind}"), getattr(dnn, f"CUDNN_TENSOR_{layout}")
    descriptor, x = tensor(*shape, kind=kind, layout=layout), OnDevice(shape, dtype)
    short = OnDevice(x.array.size - 1, dtype)
    with pytest.raises(ValueError, match=f"'y': holds .* needs {x.array.nbytes}$"):
        dnn.cudnnTransformTensor(HANDLE, 1, descriptor, x, 0, descriptor, short)
    with pytest.raises(TypeError, match=f"'y': expected an array of {dtype}"):
        dnn.cudnnTransformTensor(HANDLE, 1, descriptor, x, 0, descriptor, OnDevice(shape, "int16"))


def test_a_view_with_gaps_needs_strided(cuweld, dnn, new):
    view = OnDevice((2, 3, 4, 10), view=lambda array: array[..., :5])
    gaps = new("Tensor")
    dnn.cudnnSetTensorNdDescriptor(gaps, dnn.CUDNN_DATA_FLOAT, [2, 3, 4, 5], [120, 40, 10, 1])
    with pytest.raises(ValueError, match=r"'x'.*cuweld\.strided"):
        dnn.cudnnTransformTensor(HANDLE, 1, gaps, view, 0, gaps, OnDevice(234))
    with pytest.raises(ValueError, match="'y': holds 936 bytes, and the call needs 940"):
        dnn.cudnnTransformTensor(HANDLE, 1, gaps, cuweld.strided(view), 0, gaps, OnDevice(234))


def test_a_scaling_factor_is_double_only_for_double_tensors(dnn, tensor):
    for kind, dtype, wanted, other in (
        (dnn.CUDNN_DATA_DOUBLE, "float64", "float64", "float32"),
        (dnn.CUDNN_DATA_HALF, "float16", "float32", "float16"),
    ):
        descriptor, y = tensor(1, 1, 1, 4, kind=kind), OnDevice(4, dtype)
        with pytest.raises(TypeError, match=f"'alpha': expected an array of {wanted}"):
            dnn.cudnnScaleTensor(HANDLE, descriptor, y, np.ones(1, other))
        with pytest.raises(TypeError, match="'alpha': it is always on the host"):
            dnn.cudnnScaleTensor(HANDLE, descriptor, y, OnDevice(1, wanted))


def test_the_descriptor_of_an_optional_tensor_is_not_asked(dnn, new, tensor):
    x, y = tensor(2, 3, 4, 4), tensor(2, 3, 2, 2)
    gradients = None, None, y, OnDevice(24), None, None
    with pytest.raises(ValueError, match="'dx': holds"):
        dnn.cudnnPoolingBackward(HANDLE, new("Pooling"), 1, *gradients, 0, x, OnDevice(95))


def test_dropout_states_are_held_for_as_long_as_they_are_used(dnn, new):
    dropout, states = new("Dropout"), OnDevice(64, "uint8")
    address, held = states.address, weakref.ref(states)
    dnn.cudnnRestoreDropoutDescriptor(dropout, HANDLE, 0.5, states, 64, 7)
    del states
    for size in (64, 0):
        dnn.cudnnSetDropoutDescriptor(dropout, HANDLE, 0.25, None, size, 7)
        assert dnn.cudnnGetDropoutDescriptor(dropout, HANDLE) == (0.25, address, 7) and held()
    dnn.cudnnRestoreDropoutDescriptor(dropout, HANDLE, 0.5, None, 64, 7)
    assert dnn.cudnnGetDropoutDescriptor(dropout, HANDLE) == (0.5, 0, 7) and not held()


def test_only_max_pooling_reads_its_tensors_and_each_by_its_own_descriptor(dnn, new, tensor):
    dx, dy, pooling, gaps = tensor(2, 3, 4, 4), tensor(2, 3, 2, 2), new("Pooling"), new("Tensor")
    dnn.cudnnSetTensorNdDescriptor(gaps, dnn.CUDNN_DATA_FLOAT, [2, 3, 4, 4], [100, 16, 4, 1])
    tensors = dy, OnDevice(24), dy, OnDevice(24), gaps, OnDevice(96), 0, dx, OnDevice(95)
    for mode, text in (
        (dnn.CUDNN_POOLING_MAX, "'x': holds 384 bytes, and the call needs 592"),
        (dnn.CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING, "'dx': holds"),
    ):
        dnn.cudnnSetPooling2dDescriptor(pooling, mode, dnn.CUDNN_PROPAGATE_NAN, 2, 2, 0, 0, 2, 2)
        with pytest.raises(ValueError, match=text):
            dnn.cudnnPoolingBackward(HANDLE, pooling, 1, *tensors)


def test_a_fused_addend_is_sized_by_its_own_descriptor_if_it_has_one(dnn, new, tensor):
    x, channels, gaps = tensor(2, 3, 4, 4), tensor(1, 3, 1, 1), new("Tensor")
    dnn.cudnnSetTensorNdDescriptor(gaps, dnn.CUDNN_DATA_FLOAT, [2, 3, 4, 4], [100, 16, 4, 1])
    pair = channels, OnDevice(3), OnDevice(3)
    for operations, z, text in (
        (dnn.CUDNN_NORM_OPS_NORM_ADD_ACTIVATION, gaps, "'z': holds 4 bytes, .* needs 592"),
        (dnn.CUDNN_NORM_OPS_NORM_ADD_ACTIVATION, None, "'z': holds 4 bytes, .* needs 384"),
        (dnn.CUDNN_NORM_OPS_NORM, None, "'y': holds"),
    ):
        with pytest.raises(ValueError, match=text):
            dnn.cudnnNormalizationForwardInference(
                *(HANDLE, dnn.CUDNN_NORM_PER_CHANNEL, operations, dnn.CUDNN_NORM_ALGO_STANDARD),
                *(1, 0, x, OnDevice(96), *pair, *pair, z, OnDevice(1), None, x, OnDevice(95)),
                *(1e-3, 1),
            )


def test_a_network_s_cell_states_are_sized_without_their_descriptor(dnn, new, tensor):
    single, network = dnn.CUDNN_DATA_FLOAT, new("RNN")
    dnn.cudnnSetRNNDescriptor_v8(
        *(network, dnn.CUDNN_RNN_ALGO_STANDARD, dnn.CUDNN_LSTM, dnn.CUDNN_RNN_DOUBLE_BIAS),
        *(dnn.CUDNN_UNIDIRECTIONAL, dnn.CUDNN_LINEAR_INPUT, single, single, dnn.CUDNN_FMA_MATH),
        *(3, 7, 3, 1, None, 0),
    )
    packed, data = dnn.CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, new("RNNData")
    dnn.cudnnSetRNNDataDescriptor(data, single, packed, 4, 3, [4, 2])
    with pytest.raises(ValueError, match="'cy': holds 52 bytes, and the call needs 56"):
        dnn.cudnnRNNForward(
            *(HANDLE, network, dnn.CUDNN_FWD_MODE_INFERENCE, None),
            *(data, OnDevice((6, 3)), data, OnDevice((6, 3))),
            *(tensor(1, 2, 3), None, OnDevice(6), tensor(1, 2, 7), OnDevice(14), OnDevice(13)),
            *(0, None, 0, None, 0, None),
        )


def test_a_causal_convolution_is_checked_against_its_sizes(dnn):
    inputs = OnDevice((2, 3, 16)), OnDevice((3, 4)), OnDevice(3)
    settings = 2, 3, 16, 4, dnn.CUDNN_DATA_FLOAT, dnn.CUDNN_CAUSAL_CONV1D_ACTIVATION_SILU
    with pytest.raises(ValueError, match="'y': holds 380 bytes, and the call needs 384"):
        dnn.cudnnCausalConv1dForward(None, *inputs, OnDevice(95), *settings)


def test_a_graph_s_offsets_are_checked_against_its_nodes(dnn):
    graph = dnn.cudnnGnnCscGraph_t(nSrcNodes=3, nDstNodes=3, nIndices=5)
    graph.idxType = dnn.CUDNN_DATA_INT64
    graph.cscOffsets, graph.cscIndices = OnDevice(3, "int64"), OnDevice(5, "int64")
    arrays = OnDevice(6), None, None, OnDevice(6), None
    with pytest.raises(ValueError, match="cscOffsets: holds 24 bytes, and the call needs 32"):
        dnn.cudnnGnnAggSimpleForward(
            None, graph, *arrays, 2, 0, 0, dnn.CUDNN_DATA_FLOAT, dnn.CUDNN_GNN_AGG_SUM
        )


def test_the_log_reaches_a_callback(dnn, new):
    messages = []
    dnn.cudnnSetCallback(dnn.CUDNN_SEV_INFO_EN, messages, lambda _, log, __, text: log.append(text))
    try:
        new("Tensor")
    finally:
        dnn.cudnnSetCallback(0)
    assert messages
