"""Graphs captured from a stream."""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from ... import driver as cu
from ..._runtime.free_threading import shared
from ..lifetimes.contexts import Aside, Inside
from ..lifetimes.owner import Owner
from ..lifetimes.places import LEGACY_STREAM
from ..lifetimes.resources import Lease, Resource, acquire
from .conditions import Blocks
from .graph_nodes import Conditionals, nodes_of
from .queues import Queue, StreamLike, begin_work
from .recording import Recording, last_nodes
from .updates import update_executable

if TYPE_CHECKING:
    from ... import Context

_UNFIT_FOR_CHILDREN = ("CONDITIONAL", "MEM_ALLOC", "MEM_FREE")


class Graph(Owner[cu.CUgraph]):
    """Captured work, which keeps alive what it uses. Made by `Stream.capture`."""

    __module__ = "cuweld"
    __slots__ = (
        "_blocks",
        "_conditionals",
        "_context",
        "_executable",
        "_lock",
        "_nodes",
        "_recording",
        "_versions",
    )

    def __init__(self, context: Context) -> None:
        super().__init__(None)
        self._context = context
        self._recording: Recording | None = None
        self._blocks: Blocks | None = None
        self._conditionals: Conditionals = {}
        self._nodes = 0
        self._executable = cu.CUgraphExec(0)
        self._versions: WeakSet[Resource[cu.CUgraph]] = WeakSet()  # each capture that is left
        # A launch must keep the very capture that the executable has at that moment.
        self._lock = threading.RLock()

    @property
    def context(self) -> Context:
        return self._context

    @property
    def executable(self) -> cu.CUgraphExec:
        """The handle of the instantiated graph, which `launch` runs. An update keeps it."""
        self._live()
        return self._executable

    def launch(self, stream: StreamLike | None = None) -> None:
        """Queue the captured work. On a stream that is capturing, a copy of it joins that graph."""
        with self._lock:
            lease = self._live()
            with begin_work(lease.resource.place, stream) as work:
                work.refuse_to_miss_a_graph("Graph.launch")
                work.keep(lease)
                if work.is_captured:
                    work.queue(self._embed, lease.resource.handle, work.stream)
                else:
                    work.queue(cu.cuGraphLaunch, self._executable, work.stream)

    def upload(self, stream: StreamLike | None = None) -> None:
        """Send the graph to the GPU without running it, which makes its first launch quicker."""
        with self._lock:
            lease = self._live()
            with begin_work(lease.resource.place, stream) as work:
                if work.is_captured:
                    raise ValueError("an upload cannot be captured")
                work.keep(lease)
                work.queue(cu.cuGraphUpload, self._executable, work.stream)

    def dot(self, *, verbose: bool = False) -> str:
        """A picture of the graph in Graphviz's language. `verbose` adds the nodes' parameters."""
        flags = cu.CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE if verbose else 0
        with self._lock, TemporaryDirectory() as folder:
            graph, path = self._live().resource, Path(folder, "graph.dot")
            with Aside(graph.place.handle):
                cu.cuGraphDebugDotPrint(graph.handle, str(path), flags)
            return path.read_text("utf-8", "replace")

    def if_(self, condition: object) -> AbstractContextManager[None]:
        """In the capture, a block whose work runs if the array's one element is then not zero."""
        return self._capturing("if_")[1].if_(condition)

    def else_(self) -> AbstractContextManager[None]:
        """Straight after the block of `if_`, one whose work runs if that one's did not."""
        return self._capturing("else_")[1].else_()

    def while_(self, condition: object) -> AbstractContextManager[None]:
        """In the capture, a block whose work repeats while the array's one element is not zero.

        The element is read before each turn, so the work must write that very array.
        """
        return self._capturing("while_")[1].while_(condition)

    def switch(self, index: object, count: int) -> tuple[AbstractContextManager[None], ...]:
        """In the capture, `count` blocks, of which the array's one element picks one or none."""
        if (count := operator.index(count)) < 1:
            raise ValueError(f"count must be at least 1, not {count}")
        return self._capturing("switch")[1].switch(index, count)

    def condition(self, default: int = 0) -> cu.CUgraphConditionalHandle:
        """In the capture, a handle for one block, which kernels set by `cudaGraphSetConditional`.

        Each launch begins with it at `default`.
        """
        if not 0 <= (default := operator.index(default)) < 1 << 32:
            raise ValueError(f"default must be from 0 to 2**32 - 1, not {default}")
        return self._capturing("condition")[1].new_handle(default)

    def on_host(self, function: Callable[[], object]) -> None:
        """In the capture, a call that each launch makes at this point, on a thread of the driver's.

        The function must not use CUDA. Later work waits until it has returned.
        """
        if not callable(function):
            raise TypeError(f"function must be callable, not {type(function).__name__}")
        recording, _ = self._capturing("on_host")
        if recording.is_in_body:
            raise ValueError("a conditional block cannot hold a host function")
        with Inside(recording.stream.place.handle):
            cu.cuLaunchHostFunc(recording.stream.handle, lambda _: function())

    def __repr__(self) -> str:
        if self._recording is None:
            return super().__repr__()
        return f"<cuweld.Graph being captured on device {self._context.device.index}>"

    def _describe(self) -> str:
        nodes = "1 node" if self._nodes == 1 else f"{self._nodes} nodes"
        return f"of {nodes} on device {self._context.device.index}"

    def _live(self) -> Lease[cu.CUgraph]:
        if self._recording is not None and not self._executable:
            raise ValueError("the Graph is not ready until its capture block has ended")
        return super()._live()

    def _capturing(self, what: str) -> tuple[Recording, Blocks]:
        recording, blocks = self._recording, self._blocks
        if recording is None or blocks is None:
            raise ValueError(f"Graph.{what} belongs inside the graph's capture block")
        recording.require_open()
        return recording, blocks

    def _wait_for_work(self, resource: Resource[cu.CUgraph]) -> None:
        for version in list(self._versions):
            super()._wait_for_work(version)

    def _embed(self, child: cu.CUgraph, stream: cu.CUstream) -> None:
        with Aside(None):
            for node in nodes_of(child, self._conditionals):
                if node.kind in _UNFIT_FOR_CHILDREN:
                    raise ValueError(
                        f"CUDA cannot put this graph into another, because of {node}; capture its "
                        "work there again"
                    )
            parent, last = last_nodes(stream)
            added = cu.cuGraphAddChildGraphNode(parent, last, child)
        replace = cu.CU_STREAM_SET_CAPTURE_DEPENDENCIES
        cu.cuStreamUpdateCaptureDependencies_v1(stream, [added], replace)

    def _take(self, recording: Recording, flags: int) -> None:
        """Each capture has a lease of its own, so that an earlier one goes with its launches."""
        recorded = recording.finish()
        place, handle = recorded.place, recorded.handle
        try:
            with self._lock, Aside(place.handle):
                if self._executable:
                    new = (handle, recording.conditionals)
                    update_executable(self._executable, (self.handle, self._conditionals), new)
                    executable: Any = self._live().resource.needs[0]
                else:
                    self._nodes = len(cu.cuGraphGetNodes(handle))
                    instantiate = partial(cu.cuGraphInstantiateWithFlags, handle, flags)
                    executable = acquire(place, instantiate, cu.cuGraphExecDestroy).resource
                executable.needs = shared((recorded,))
                version = Resource(handle, place, executable, recorded)
                version.parts, version.spans = recorded.parts, recorded.spans
                self._executable, self._conditionals = executable.handle, recording.conditionals
                self._lease = Lease(version)
                self._versions.add(version)
        finally:
            del recorded  # or a traceback would keep all that it uses


@contextmanager
def capture(
    queue: Queue,
    context: Context,
    update: Graph | None,
    mode: cu.CUstreamCaptureMode | None,
    flags: int,
) -> Iterator[Graph]:
    stream = queue._live().resource
    if stream.handle == LEGACY_STREAM:
        raise ValueError("the default stream cannot be captured")
    graph = Graph(context) if update is None else _updatable(update, stream, flags)
    # In this mode other threads can go on allocating and synchronizing.
    recording = Recording(stream, cu.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL if mode is None else mode)
    with graph._lock:
        if graph._recording is not None:
            raise ValueError("the Graph is being updated already")
        graph._recording = recording
        graph._blocks = blocks = Blocks(recording)
    try:
        recording.begin()
        yield graph
        blocks.require_all_used()
        graph._take(recording, flags)
    finally:
        graph._recording = graph._blocks = None
        recording.close()


def _updatable(graph: Graph, stream: Resource[cu.CUstream], flags: int) -> Graph:
    if not isinstance(graph, Graph):
        raise TypeError(f"update must be a Graph, not {type(graph).__name__}")
    if graph._live().resource.place.handle != stream.place.handle:
        raise ValueError("the stream and the graph belong to different contexts")
    if flags:
        raise ValueError("an update keeps the flags that the graph was made with")
    return graph
