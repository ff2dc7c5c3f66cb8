"""Complete, typed and checked CUDA bindings. Importing them opens no library."""

from __future__ import annotations

__version__ = "0.2.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._cuda.kernel_args import KernelArgs as KernelArgs
    from ._errors import CompileError as CompileError
    from ._errors import CudaError as CudaError
    from ._errors import DeviceNotFound as DeviceNotFound
    from ._errors import Error as Error
    from ._errors import GraphUpdateError as GraphUpdateError
    from ._errors import LibraryNotFound as LibraryNotFound
    from ._errors import StatusError as StatusError
    from ._errors import SymbolNotFound as SymbolNotFound
    from ._generator.loading import load as load
    from ._index.modules import *  # noqa: F403
    from ._objects.devices.context import Context as Context
    from ._objects.devices.device import Device as Device
    from ._objects.devices.discovery import devices as devices
    from ._objects.devices.discovery import require_device as require_device
    from ._objects.kernels.compiler import compile as compile
    from ._objects.kernels.kernel import Kernel as Kernel
    from ._objects.kernels.launch import Launch as Launch
    from ._objects.kernels.linker import link as link
    from ._objects.kernels.module import Module as Module
    from ._objects.kernels.program import Program as Program
    from ._objects.memory.arrays import DeviceArray as DeviceArray
    from ._objects.memory.managed import ManagedArray as ManagedArray
    from ._objects.memory.pinned import PinnedArray as PinnedArray
    from ._objects.memory.pools import MemoryPool as MemoryPool
    from ._objects.streams.event import Event as Event
    from ._objects.streams.graph import Graph as Graph
    from ._objects.streams.stream import Stream as Stream
    from ._runtime.backends import backend as backend
    from ._runtime.memory import view as view
    from ._runtime.ndarrays.strided import strided as strided
else:
    from ._lazy import lazy_exports as _lazy_exports

    del annotations, TYPE_CHECKING
    __getattr__, __dir__ = _lazy_exports(
        globals(),
        {
            "_cuda.kernel_args": "KernelArgs",
            "_errors": (
                "CompileError CudaError DeviceNotFound Error LibraryNotFound StatusError "
                "SymbolNotFound GraphUpdateError"
            ),
            "_generator.loading": "load",
            "_objects.devices.context": "Context",
            "_objects.devices.device": "Device",
            "_objects.devices.discovery": "devices require_device",
            "_objects.kernels.compiler": "compile",
            "_objects.kernels.kernel": "Kernel",
            "_objects.kernels.launch": "Launch",
            "_objects.kernels.linker": "link",
            "_objects.kernels.module": "Module",
            "_objects.kernels.program": "Program",
            "_objects.memory.arrays": "DeviceArray",
            "_objects.memory.managed": "ManagedArray",
            "_objects.memory.pinned": "PinnedArray",
            "_objects.memory.pools": "MemoryPool",
            "_objects.streams.event": "Event",
            "_objects.streams.graph": "Graph",
            "_objects.streams.stream": "Stream",
            "_runtime.backends": "backend",
            "_runtime.memory": "view",
            "_runtime.ndarrays.strided": "strided",
        },
        with_modules=True,
    )
