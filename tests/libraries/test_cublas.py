"""What the real cuBLAS does without a GPU, and the checks that come before it."""

import importlib
import re

import numpy as np
import pytest

from tests.gpu.family.cublas_routines import ROUTINES
from tests.libraries.arrays import OnDevice
from tests.loading.libraries import library_in
from tests.support import fresh_cuweld


@pytest.fixture(scope="module")
def cublas(backend, release, family_site):
    library = library_in(family_site(release), "cublas")
    with fresh_cuweld(backend, cublas=library):
        yield importlib.import_module("cuweld.cublas")


def test_its_version_needs_no_handle(cublas, version):
    major, minor, patch = (cublas.cublasGetProperty(kind) for kind in cublas.libraryPropertyType)
    assert major == version[0] == cublas.cublasGetCudartVersion() // 1000
    assert cublas.cublasGetVersion(None) == 10000 * major + 100 * minor + patch


def test_every_status_has_its_name_and_a_text(cublas):
    for status in cublas.cublasStatus_t:
        assert cublas.cublasGetStatusName(status) == status.name
        assert cublas.cublasGetStatusString(status)


def test_a_failure_is_raised_with_the_librarys_text(cublas):
    text = cublas.cublasGetStatusString(cublas.CUBLAS_STATUS_INVALID_VALUE)
    with pytest.raises(cublas.CublasError, match=text):
        cublas.cublasGetProperty(99)


def test_the_log_goes_to_a_callable(cublas):
    lines = []
    cublas.cublasLoggerConfigure(1, 0, 0, None)
    cublas.cublasSetLoggerCallback(lines.append)
    try:
        assert cublas.cublasGetLoggerCallback() != 0
        cublas.cublasGetVersion(None)
    finally:
        cublas.cublasSetLoggerCallback(None)
        cublas.cublasLoggerConfigure(0, 0, 0, None)
    assert "cublasGetVersion" in "".join(lines)
    assert cublas.cublasGetLoggerCallback() == 0


def test_what_the_header_hides_from_c_is_bound(cublas):
    hidden = [name for name in dir(cublas.raw) if re.match("cublas(Hgemm|[HT]S.gemv)", name)]
    assert len(hidden) == 22
    assert all(map(cublas.available, hidden))


def test_a_copy_is_checked_on_both_sides(cublas):
    with pytest.raises(ValueError, match="'A': holds 28 bytes, and the call needs 32"):
        cublas.cublasSetMatrix(2, 3, 4, np.zeros(7, "float32"), 3, OnDevice(6), 2)
    with pytest.raises(ValueError, match="'x': holds 24 bytes, and the call needs 28"):
        cublas.cublasGetVector(4, 4, OnDevice(6), 2, np.zeros(4, "float32"), 1)


def test_the_gpus_table_has_every_blas_routine(cublas):
    others = r"cublas([GS]et|Create|Destroy|Logger|Xerbla|Uint8|.(getr|geqrf|gels|matinv))"
    names = {re.sub("_v2|_64", "", name) for name in dir(cublas.raw) if not re.match(others, name)}
    assert names == set(ROUTINES)
