"""The real NVTX, with no profiler and with one that prints what it is told."""

import importlib
import textwrap
from pathlib import Path

import pytest

from tests.loading.libraries import library_in
from tests.support import IS_WINDOWS, compile_library, family_include_dirs, fresh_cuweld, run_python

pytestmark = pytest.mark.skipif(IS_WINDOWS, reason="NVTX's wheels for Windows have no DLL")


@pytest.fixture(scope="module")
def nvtx(backend, release, family_site):
    library = library_in(family_site(release), "nvtx")
    with fresh_cuweld(backend, nvtx=library):
        yield importlib.import_module("cuweld.nvtx")


@pytest.fixture
def profiled(backend, release, family_site):
    """The lines that the profiler prints for some code."""
    flags = [f"-isystem{folder}" for folder in family_include_dirs("nvtx")]
    profiler = compile_library(Path(__file__).with_name("profiler.c"), release=None, flags=flags)

    def run(code):
        code = f"from cuweld.nvtx import *\n{textwrap.dedent(code)}"
        settings = {"NVTX_INJECTION64_PATH": profiler}
        ended = run_python(code, backend, env=settings, path=[family_site(release)])
        return ended.stdout.splitlines()

    return run


@pytest.mark.family("nvtx")
def test_ranges_reach_the_profiler_and_its_answers_come_back(profiled):
    assert profiled("""
        assert (nvtxRangePushA("outer"), nvtxRangePush("inner")) == (0, 1)
        assert (nvtxRangePop(), nvtxRangePop()) == (1, 0)
        nvtxRangeEnd(nvtxRangeStartA("apart"))
    """) == ["push outer", "push inner", "pop", "pop", "start apart", "end 8000000000000000"]


@pytest.mark.family("nvtx")
def test_every_kind_of_message_arrives_with_its_version_and_size(profiled):
    assert profiled(r"""
        domain = nvtxDomainCreateA("mine")
        for kind, message in (
            (NVTX_MESSAGE_TYPE_ASCII, {"ascii": "plain"}),
            (NVTX_MESSAGE_TYPE_UNICODE, {"unicode": "a\u2603"}),
            (NVTX_MESSAGE_TYPE_REGISTERED, {"registered": nvtxDomainRegisterStringA(domain, "s")}),
        ):
            event = nvtxEventAttributes_t(messageType=kind, message=message, color=0xFF00FF00)
            event.payload.dValue = 0.5
            nvtxDomainMarkEx(domain, event)
        nvtxDomainMarkEx(None, event)
        nvtxMarkW("\U0001f600")
    """) == [
        "domain mine",
        "string s in 0xd0",
        "mark d0 1 ff00ff00 0.5 plain",
        "mark d0 1 ff00ff00 0.5 61.2603.",
        "mark d0 1 ff00ff00 0.5 0x50",
        "mark 0 1 ff00ff00 0.5 0x50",
        "1f600.",
    ]


@pytest.mark.family("nvtx")
def test_another_librarys_stream_can_be_named(profiled):
    assert profiled("""
        class Stream:
            def __cuda_stream__(self):
                return 0, 0x7000
        nvtxNameCuStreamA(Stream(), "copies")
        nvtxNameCudaStreamA(Stream(), "kernels")
    """) == ["0x7000 is copies", "0x7000 is kernels"]


def test_with_no_profiler_null_handles_are_taken_back(nvtx):
    assert nvtx.nvtxRangePushA("unseen") == nvtx.nvtxRangePop() == nvtx.NVTX_NO_PUSH_POP_TRACKING
    domain = nvtx.nvtxDomainCreateW("unseen")
    message = {"registered": nvtx.nvtxDomainRegisterStringA(domain, "unseen")}
    named = {"messageType": nvtx.NVTX_MESSAGE_TYPE_REGISTERED, "message": message}
    resource = nvtx.nvtxDomainResourceCreate(domain, nvtx.nvtxResourceAttributes_t(**named))
    lock = nvtx.nvtxDomainSyncUserCreate(domain, nvtx.nvtxSyncUserAttributes_t(**named))
    assert domain == resource == lock == 0
    nvtx.nvtxDomainSyncUserDestroy(lock)
    nvtx.nvtxDomainResourceDestroy(resource)
    nvtx.nvtxDomainDestroy(domain)


@pytest.mark.parametrize("kind", ["Event", "Resource", "SyncUser"])
def test_attributes_start_with_their_version_and_size(nvtx, kind):
    attributes = getattr(nvtx, f"nvtx{kind}Attributes_t")()
    assert (attributes.version, attributes.size) == (nvtx.NVTX_VERSION, len(bytes(attributes)))


@pytest.mark.parametrize(
    ("kind", "message"),
    [("ASCII", {"registered": 0x50}), ("UNICODE", {"ascii": "narrow"})],
)
def test_a_message_that_is_not_of_its_type_is_refused(nvtx, kind, message):
    kind = getattr(nvtx, f"NVTX_MESSAGE_TYPE_{kind}")
    with pytest.raises(ValueError, match="another union member"):
        nvtx.nvtxMarkEx(nvtx.nvtxEventAttributes_t(messageType=kind, message=message))
