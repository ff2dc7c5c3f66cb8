"""Arrays in managed memory, which moves to whoever touches it."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from ... import driver as cu
from ..lifetimes import holding
from ..lifetimes.contexts import Aside
from ..streams.queues import StreamLike, begin_work
from .arrays import DeviceArray
from .copies import run

if TYPE_CHECKING:
    from ... import Device

Location: TypeAlias = 'Device | Literal["host"]'

_HOST = -1


class ManagedArray(DeviceArray):
    """A device array that the host can also read and write. Made by `Device.managed`."""

    __module__ = "cuweld"
    __slots__ = ()
    _side = "managed"

    def prefetch(self, to: Location | None = None, *, stream: StreamLike | None = None) -> None:
        """Move the memory to a device or to "host". By default it goes to the array's device."""
        lease = self._live()
        where = lease.resource.place.device if to is None else _number_of(to, "to")
        with begin_work(lease.resource.place, stream) as work:
            if self.size and _is_concurrent(lease.resource.place.device):
                work.use(array := self._described(lease))
                call = (cu.cuMemPrefetchAsync_v1, self.handle, self.nbytes, where, work.stream)
                run(work, [array], call)

    def advise(
        self,
        *,
        read_mostly: bool | None = None,
        prefer: Location | Literal[False] | None = None,
        accessed_by: Location | None = None,
        not_accessed_by: Location | None = None,
    ) -> None:
        """Tell the driver how the memory is used. `prefer=False` takes a preference back."""
        advice = []
        if read_mostly is not None:
            advice.append((f"{'SET' if read_mostly else 'UNSET'}_READ_MOSTLY", _HOST))
        if prefer is False:
            advice.append(("UNSET_PREFERRED_LOCATION", _HOST))
        elif prefer is not None:
            advice.append(("SET_PREFERRED_LOCATION", _number_of(prefer, "prefer")))
        if accessed_by is not None:
            advice.append(("SET_ACCESSED_BY", _number_of(accessed_by, "accessed_by")))
        if not_accessed_by is not None:
            advice.append(("UNSET_ACCESSED_BY", _number_of(not_accessed_by, "not_accessed_by")))
        place = self._live().resource.place
        with Aside(place.handle):
            for name, where in advice if self.size and _is_concurrent(place.device) else ():
                what = cu.CUmem_advise[f"CU_MEM_ADVISE_{name}"]
                cu.cuMemAdvise_v1(self.handle, self.nbytes, what, where)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        """NumPy's view, which first waits as a blocking copy does."""
        lease = self._live()
        with begin_work(lease.resource.place, None) as work:
            work.use(array := self._described(lease))
            run(work, [array], (lambda: None,))
        if not _is_concurrent(lease.resource.place.device):
            holding.synchronize_place(lease.resource.place)
        lease.resource.is_shared = True
        return self._as_host_interface()

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        import numpy  # whose caller this is

        return numpy.array(self, dtype, copy=copy)  # type: ignore[call-overload]


def _is_concurrent(device: int) -> bool:
    """Not on Windows. There hints are refused, and the host faults while any kernel runs."""
    return bool(cu.cuDeviceGetAttribute(cu.CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, device))


def _number_of(location: Any, what: str) -> int:
    if isinstance(location, str) and location == "host":
        return _HOST
    if not hasattr(location, "compute_capability"):
        raise TypeError(f'{what} must be a Device or "host", not {location!r}')
    return operator.index(location)
