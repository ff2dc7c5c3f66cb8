"""What cuFFT does without a GPU. It makes no plan there, but wrong calls never reach it."""

import importlib

import pytest

from tests.libraries.arrays import OnDevice
from tests.loading.libraries import library_in
from tests.support import fresh_cuweld

NO_PLAN = 12345


@pytest.fixture(scope="module")
def cufft(backend, release, family_site):
    library = library_in(family_site(release), "cufft")
    with fresh_cuweld(backend, cufft=library):
        yield importlib.import_module("cuweld.cufft")


def execute(cufft, kind, source, result):
    direction = [cufft.CUFFT_FORWARD] * (kind[0] == kind[2])
    getattr(cufft, f"cufftExec{kind}")(NO_PLAN, source, result, *direction)


def test_the_version_agrees_with_the_properties(cufft):
    major, minor, patch = map(cufft.cufftGetProperty, cufft.libraryPropertyType)
    assert cufft.cufftGetVersion() == 1000 * major + 100 * minor + patch


def test_plan_zero_is_left_for_the_library_to_judge(cufft):
    with pytest.raises(cufft.CufftError, match="CUFFT_INVALID_PLAN"):
        cufft.cufftGetSize(cufft.cufftHandle(0))


@pytest.mark.parametrize("kind", ["C2C", "R2C", "C2R", "Z2Z", "D2Z", "Z2D"])
def test_real_and_complex_stand_for_each_other_in_one_precision(cufft, kind):
    single, double = ("float32", "complex64"), ("float64", "complex128")
    right, wrong = (single, double) if "C" in kind else (double, single)
    for good, bad in zip(right, wrong, strict=True):
        with pytest.raises(cufft.CufftError, match="CUFFT_INVALID_PLAN"):
            execute(cufft, kind, OnDevice(8, good), OnDevice(8, good))
        with pytest.raises(TypeError, match=f"'idata': expected an array of .*, not of {bad}"):
            execute(cufft, kind, OnDevice(8, bad), OnDevice(8, good))
        with pytest.raises(TypeError, match=f"'odata': expected an array of .*, not of {bad}"):
            execute(cufft, kind, OnDevice(8, good), OnDevice(8, bad))


@pytest.mark.parametrize("kind", ["C2C", "R2C", "C2R", "Z2Z", "D2Z", "Z2D"])
def test_only_a_transform_to_real_numbers_needs_a_writable_input(cufft, kind):
    dtype = "float32" if "C" in kind else "float64"
    spoils = kind in ("C2R", "Z2D")
    error, text = (TypeError, "'idata'.*read-only") if spoils else (cufft.Error, "INVALID_PLAN")
    with pytest.raises(error, match=text):
        execute(cufft, kind, OnDevice(8, dtype, readonly=True), OnDevice(8, dtype))
    with pytest.raises(TypeError, match=r"'odata'.*read-only"):
        execute(cufft, kind, OnDevice(8, dtype), OnDevice(8, dtype, readonly=True))


def test_a_shape_has_an_item_for_each_dimension(cufft):
    with pytest.raises(ValueError, match="'n': has 1 items, and needs 2"):
        cufft.cufftPlanMany(2, [8], None, 1, 0, None, 1, 0, cufft.CUFFT_C2C, 1)
    with pytest.raises(ValueError, match="'onembed': has 1 items, and needs 2"):
        cufft.cufftPlanMany(2, [8, 8], [8, 8], 1, 64, [8], 1, 64, cufft.CUFFT_C2C, 1)


def test_a_work_areas_limit_is_an_input(cufft):
    for arguments in ([cufft.CUFFT_WORKAREA_USER, 2**33], [cufft.CUFFT_WORKAREA_MINIMAL]):
        with pytest.raises(cufft.CufftError, match="CUFFT_INVALID_PLAN"):
            cufft.cufftXtSetWorkAreaPolicy(NO_PLAN, *arguments)


def test_a_copys_direction_says_which_argument_is_host_memory(cufft):
    up, down = cufft.CUFFT_COPY_HOST_TO_DEVICE, cufft.CUFFT_COPY_DEVICE_TO_HOST
    descriptor = 0x1000
    with pytest.raises(cufft.CufftError, match="CUFFT_INVALID_PLAN"):
        cufft.cufftXtMemcpy(NO_PLAN, descriptor, bytes(8), up)
    with pytest.raises(TypeError, match=r"'dstPointer'.*read-only"):
        cufft.cufftXtMemcpy(NO_PLAN, bytes(8), descriptor, down)
    with pytest.raises(TypeError, match="'srcPointer': expected a C-contiguous buffer"):
        cufft.cufftXtMemcpy(NO_PLAN, descriptor, OnDevice(8, "complex64"), up)
