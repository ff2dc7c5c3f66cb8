"""What the real NCCL does without a GPU. Its one socket listens on the loopback interface."""

import textwrap

import pytest

from tests.support import IS_WINDOWS, run_python

pytestmark = pytest.mark.skipif(IS_WINDOWS, reason="NCCL does not exist on Windows")

PRELUDE = """
import pickle, pytest
from cuweld import cublas, nccl
"""


@pytest.fixture
def run(backend, release, family_site):
    """In a process of its own, since NCCL reads its environment once."""

    def run_code(code, **env):
        env = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_RAS_ENABLE": "0", "LD_LIBRARY_PATH": "", **env}
        run_python(PRELUDE + textwrap.dedent(code), backend, path=[family_site(release)], env=env)

    return run_code


def test_an_id_travels_as_bytes_or_as_a_pickle(run):
    run("""
        first, second = nccl.ncclGetUniqueId(), nccl.ncclGetUniqueId()
        assert len(bytes(first)) == nccl.NCCL_UNIQUE_ID_BYTES and first != second
        assert nccl.ncclUniqueId.from_bytes(bytes(first)) == first
        assert pickle.loads(pickle.dumps(first)) == first
    """)


def test_configs_start_as_their_initializers_say(run):
    run("""
        for cls in (nccl.ncclConfig_t, nccl.ncclCollConfig_t, nccl.ncclEncryptionConfig_t):
            config = cls()
            assert (config.size, config.magic) == (len(bytes(config)), nccl.NCCL_API_MAGIC)
            assert config.version == nccl.NCCL_VERSION_CODE
        config = nccl.ncclConfig_t(blocking=0, commName="workers")
        assert (config.blocking, config.commName) == (0, "workers")
        assert (config.minCTAs, config.netName) == (nccl.NCCL_CONFIG_UNDEF_INT, None)

        assert nccl.ncclSetEncryption(nccl.ncclEncryptionConfig_t()) is nccl.ncclSuccess
        with pytest.raises(nccl.NcclError, match="not initialized"):
            nccl.ncclSetEncryption(nccl.ncclEncryptionConfig_t(magic=0))
        nccl.ncclGroupStart()
        assert nccl.ncclGroupSimulateEnd(nccl.ncclSimInfo_t()) is nccl.ncclSuccess
    """)


def test_a_late_output_is_refused_until_the_outermost_group_ends(run):
    run("""
        def join():  # with a rank for which NCCL gives up at once
            nccl.ncclCommGrow(None, 2, nccl.ncclUniqueId(), 5)

        nccl.ncclGroupStart()
        nccl.ncclGroupStart()
        for end in (nccl.ncclGroupEnd, lambda: nccl.ncclGroupSimulateEnd(nccl.ncclSimInfo_t())):
            with pytest.raises(ValueError, match=r"inside a group.*raw.ncclCommGrow"):
                join()
            end()
        with pytest.raises(nccl.NcclError, match="ncclInvalidArgument"):
            join()
    """)


def test_statuses_and_nulls(run):
    run("""
        with pytest.raises(nccl.NcclError, match=r"ncclInvalidUsage.*not in a group call"):
            nccl.ncclGroupEnd()
        assert "not in a group call" in nccl.ncclGetLastError(None)
        assert "in progress" in nccl.ncclGetErrorString(nccl.ncclInProgress)
        for end in (nccl.ncclCommFinalize, nccl.ncclCommDestroy, nccl.ncclCommAbort):
            assert end(None) is end(nccl.ncclComm_t(0)) is nccl.ncclSuccess
        with pytest.raises((TypeError, ValueError), match="'comm'"):
            nccl.ncclCommCount(nccl.ncclComm_t(0))
        assert nccl.cudaStream_t is cublas.cudaStream_t
    """)


def test_parameters_are_read_in_each_form(run):
    code = """
        assert "NCCL_IB_TC" in nccl.ncclParamGetAllParameterKeys()
        assert nccl.ncclParamGetParameter("NCCL_IB_TC") == "106"
        number, text = map(nccl.ncclParamBind, ("NCCL_IB_TC", "NCCL_DEBUG_TIMESTAMP_FORMAT"))
        assert nccl.ncclParamGetI32(number) == 106
        assert nccl.ncclParamGet(number, 64) == (106).to_bytes(4, "little")
        assert nccl.ncclParamGetStr(text) == "%T"
        with pytest.raises(nccl.NcclError, match="ncclInvalidArgument"):
            nccl.ncclParamGetU8(number)
    """
    run(code, NCCL_IB_TC="106", NCCL_DEBUG_TIMESTAMP_FORMAT="%T")
