"""What every object with a `close()` has in common."""

from __future__ import annotations

import weakref
from typing import Any, Generic, NoReturn, Self

from ..._runtime import gate
from ..._runtime.free_threading import FREE_THREADED, shared
from . import background, batches
from .places import leave_if_ended
from .resources import H, Lease, Resource, collect, finish_frees

_owners: weakref.WeakValueDictionary[int, Owner[Any]] = weakref.WeakValueDictionary()


class Owner(Generic[H]):
    """Holds a lease until it is closed or collected."""

    __slots__ = ("__weakref__", "_lease")

    def __init__(self, lease: Lease[H] | None) -> None:
        self._lease = lease
        if FREE_THREADED:
            shared(self)
        _owners[id(self)] = self

    @property
    def handle(self) -> H:
        """What the bindings know this object by."""
        return self._live().resource.handle

    @property
    def closed(self) -> bool:
        return self._lease is None

    def close(self) -> None:
        """Wait for the queued work that uses this object, then free it.

        If a graph or an exported view still needs the resource, it is freed when they are gone.
        Closing twice is harmless, and closing never raises a CUDA error.
        """
        lease, self._lease = self._lease, None
        if lease is not None and background.may_call_cuda():
            self._wait_for_work(lease.resource)
            ending = lease.resource.place.ending
            del lease
            finish_frees()
            leave_if_ended(ending)

    def __enter__(self) -> Self:
        self._live()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be pickled or copied")

    def __repr__(self) -> str:
        state = "closed " if self.closed else ""
        return f"<{state}cuweld.{type(self).__name__} {self._describe()}>"

    def _describe(self) -> str:
        return f"at {id(self):#x}"

    def _wait_for_work(self, resource: Resource[H]) -> None:
        using = [batch for batch in list(batches.unfinished) if resource in batch.ours]
        for batch in (*using, *batches.touching(resource.spans)):
            batch.wait()

    def _live(self) -> Lease[H]:
        lease = self._lease
        if lease is None:
            raise ValueError(f"the {type(self).__name__} is closed")
        return lease


def close_all() -> None:
    batches.wait_for_all()
    for reference in reversed(_owners.valuerefs()):
        owner = reference()
        if owner is not None:
            owner.close()
    collect()
    background.stop()


gate.before_shutting.append(close_all)
