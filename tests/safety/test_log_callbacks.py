"""A library calls its log callback under a lock, which any failing function takes."""

from tests.support import compile_library, run_python
from tests.support.python_api import WITH_PYTHON

DRIVER = """
#include <cuda.h>
#include <pthread.h>
#pragma GCC diagnostic ignored "-Wunused-parameter"
int PyGILState_Check(void);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUlogsCallback callback;
static void *data;

static CUresult fail(void)
{
    pthread_mutex_lock(&lock);
    if (callback) callback(data, CU_LOG_LEVEL_ERROR, "no", 2);
    pthread_mutex_unlock(&lock);
    return CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuLogsRegisterCallback(CUlogsCallback function, void *given, CUlogsCallbackHandle *made)
{
    return callback = function, data = given, *made = (CUlogsCallbackHandle)8, CUDA_SUCCESS;
}

CUresult cuLogsUnregisterCallback(CUlogsCallbackHandle which) { return callback = 0, CUDA_SUCCESS; }
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *given) { return CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) { return fail(); }
CUresult cuCtxGetDevice(CUdevice *device) { return *device = PyGILState_Check(), CUDA_SUCCESS; }

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device)
{
    return device ? fail() : (*value = PyGILState_Check(), CUDA_SUCCESS);
}
"""
PROGRAM = """
    import contextlib, faulthandler, threading, time
    from cuweld import driver as cu

    def keeps_gil():
        print(cu.cuDeviceGetAttribute(1, 0), cu.cuCtxGetDevice(), cu.cuCtxGetDevice(), sep="")

    def failing(function, *arguments):
        with contextlib.suppress(cu.Error):
            function(*arguments)

    def log(data, level, text, length):
        inside.set()
        time.sleep(0.2)  # and then it needs the GIL again

    faulthandler.dump_traceback_later(60, exit=True)
    inside = threading.Event()
    cu.cuLaunchHostFunc(None, print)
    keeps_gil()
    handle = cu.cuLogsRegisterCallback(log)
    keeps_gil()
    other = threading.Thread(target=failing, args=(cu.cuDeviceTotalMem, 9))
    other.start()
    inside.wait()
    failing(cu.cuDeviceGetAttribute, 1, 9)
    other.join()
    cu.cuLogsUnregisterCallback(handle)
    keeps_gil()
"""


def test_b1_getters_keep_the_gil_only_while_no_such_callback_exists(backend):
    result = run_python(PROGRAM, backend, driver=compile_library(DRIVER, flags=WITH_PYTHON))
    usually = "111" if backend == "native" else "000"
    assert result.stdout.split() == [usually, "000", usually]
