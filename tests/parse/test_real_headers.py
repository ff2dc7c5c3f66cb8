"""Real headers, with the C compiler confirming every type, layout and value."""

import functools
from dataclasses import replace

import pytest

from cuweld._generator.declarations import Named
from cuweld._generator.parse import read_headers
from tests.parse.oracle import disagreements
from tests.support import include_dirs

REVEAL = "__CUDA_API_VERSION_INTERNAL"


@functools.cache
def read_cuda(release, header, *defines):
    return read_headers([header], include_dirs(release, [header]), defines)


@pytest.mark.parametrize(
    ("header", "function"),
    [
        ("stdio.h", "fprintf"),
        ("pthread.h", "pthread_create"),
        ("sys/stat.h", "stat"),
        ("sys/epoll.h", "epoll_wait"),
        ("sys/socket.h", "recvmsg"),
        ("signal.h", "sigaction"),
        ("math.h", "cos"),
    ],
)
def test_libc_is_read_as_the_compiler_reads_it(tmp_path, header, function):
    found = read_headers([header], [])
    assert not found.functions[function].system
    assert not [each for each in found.skipped.values() if "parsed" in each.reason]
    assert disagreements(found, [header], tmp_path) == []


@pytest.mark.parametrize("release", ["12.9", "13.5"])
@pytest.mark.parametrize(
    ("header", "defines"),
    [
        ("cuda.h", []),
        ("cuda.h", [REVEAL]),
        ("cuda_runtime_api.h", [REVEAL]),
        ("nvrtc.h", []),
        ("nvJitLink.h", []),
        ("nvml.h", ["NVML_NO_UNVERSIONED_FUNC_DEFS"]),
    ],
)
def test_cuda_is_read_as_the_compiler_reads_it(tmp_path, release, header, defines):
    found = read_cuda(release, header, *defines)
    assert all(name.isupper() or name.startswith("__") for name in found.skipped)  # macros alone
    assert disagreements(found, [header], tmp_path, include_dirs(release, [header]), defines) == []


@pytest.mark.parametrize(("release", "align", "create"), [("12.9", 64, "v2"), ("13.5", 128, "v4")])
def test_the_driver_keeps_alignment_deprecation_casts_and_renames(release, align, create):
    found = read_cuda(release, "cuda.h")
    assert found.records["CUtensorMap_st"].align == align
    assert found.functions["cuCtxAttach"].deprecated
    assert found.constants["CU_STREAM_LEGACY"].cast == Named("CUstream")
    assert found.renames["cuCtxCreate"] == f"cuCtxCreate_{create}"


def test_nvjitlinks_inline_functions_link_to_versioned_symbols():
    function = read_cuda("12.9", "nvJitLink.h").functions["nvJitLinkCreate"]
    assert function.symbol == "__nvJitLinkCreate_12_9"


@pytest.mark.parametrize("header", ["cuda.h", "cuda_runtime_api.h"])
def test_cuda_reads_the_same_on_another_machine_with_no_libc(monkeypatch, header):
    here = read_cuda("13.5", header, REVEAL)
    other = "--sysroot=/nonexistent -U__x86_64__ -D__aarch64__ -funsigned-char -D__GNUC__=7"
    monkeypatch.setenv("CC", f"gcc {other}")
    there = read_headers([header], include_dirs("13.5", [header]), [REVEAL])
    assert there == replace(here, unsigned_char=True)
