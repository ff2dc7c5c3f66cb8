"""The names of NVIDIA's DLLs, which every system can tell."""

import pytest

from cuweld._loading.dlls import dll_of, has_dll, soname_of
from cuweld._loading.family import FAMILY, member_of
from cuweld._loading.products import NVRTC, product_of, split_soname

# As NVIDIA's wheels and its driver have them.
NAMES = {
    "libcuda.so.1": "nvcuda.dll",
    "libnvidia-ml.so.1": "nvml.dll",
    "libcudart.so.11.0": "cudart64_110.dll",
    "libcudart.so.12": "cudart64_12.dll",
    "libcudart.so.13": "cudart64_13.dll",
    "libnvrtc.so.11.2": "nvrtc64_112_0.dll",
    "libnvrtc.so.12": "nvrtc64_120_0.dll",
    "libnvrtc.so.13": "nvrtc64_130_0.dll",
    "libnvrtc-builtins.so.12.9": "nvrtc-builtins64_129.dll",
    "libnvJitLink.so.13": "nvJitLink_130_0.dll",
    "libcublas.so.12": "cublas64_12.dll",
    "libcublasLt.so.13": "cublasLt64_13.dll",
    "libcudnn.so.9": "cudnn64_9.dll",
    "libcufft.so.11": "cufft64_11.dll",
    "libcupti.so.13": "cupti64_13.dll",
    "libcurand.so.10": "curand64_10.dll",
    "libcusolver.so.12": "cusolver64_12.dll",
    "libcusparse.so.12": "cusparse64_12.dll",
    "libnvfatbin.so.12": "nvfatbin_120_0.dll",
    "libnvvm.so.4": "nvvm64_40_0.dll",
}


@pytest.mark.parametrize(("soname", "dll"), NAMES.items())
def test_each_name_gives_the_other(soname, dll):
    assert (dll_of(soname), soname_of(dll), soname_of(dll.upper())) == (dll, soname, soname)


@pytest.mark.parametrize(
    ("date", "major"), [("2022.4.1", 12), ("2024.1.1", 12), ("2025.2.1", 12), ("2025.3.1", 13)]
)
def test_cuptis_date_tells_its_major(date, major):
    assert soname_of(f"cupti64_{date}.dll") == f"libcupti.so.{major}"


@pytest.mark.parametrize(
    "dll",
    ["zlib1.dll", "cudart32_110.dll", "nvrtc64_120_0.alt.dll", "cublas64_.dll", "cufft64_1.2.dll"],
)
def test_other_dlls_have_no_soname(dll):
    assert soname_of(dll) is None


def test_only_nccl_and_cufile_have_no_dll():
    lacking = [member.name for member in FAMILY if not any(map(has_dll, member.load))]
    assert lacking == ["cufile", "nccl"]
    assert not any(map(has_dll, ["libz.so.1", "libcudart.so", "/opt/libcudart.so.13"]))


def test_a_dll_is_known_as_its_soname_is():
    assert split_soname("nvrtc64_120_0.dll") == ("libnvrtc", 12)
    assert product_of("nvrtc64_130_0.dll") is NVRTC
    assert member_of("cufft64_11.dll").major_of("cufft64_11.dll") == 12
