"""A capture in progress, which can turn the stream's work into the body of a conditional node.

The program goes on using one stream, so the capture is ended and begun again wherever a body begins
or ends. A body's work is captured as a graph apart, and put into the body as a child. If it were
captured into the body itself, a mistake such as a wait would make the driver free that body while
its node still owns it, and crash later.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from ... import driver as cu
from ..._errors import CudaError, Error
from ..._runtime.free_threading import shared
from ..lifetimes import batches
from ..lifetimes.captures import Capture, branching, captures, end_loans, own_captures
from ..lifetimes.contexts import Aside, Inside
from ..lifetimes.places import LEGACY_STREAM
from ..lifetimes.resources import Resource
from .graph_nodes import Conditional, nodes_of

_FIT_FOR_BODIES = ("KERNEL", "MEMCPY", "MEMSET", "EMPTY", "GRAPH")


@dataclass
class Level:
    """The whole graph, or a body."""

    graph: cu.CUgraph
    last: list[cu.CUgraphNode] = field(default_factory=list)  # when the capture was last paused


class Recording:
    def __init__(self, stream: Resource[cu.CUstream], mode: cu.CUstreamCaptureMode) -> None:
        self.stream = stream
        self.uses = Capture(stream.place)
        self.conditionals: dict[cu.CUgraphNode, Conditional] = {}
        self._mode = mode
        self._thread = threading.get_ident()
        self._levels: list[Level] = []
        self._root: cu.CUgraph | None = None  # while it is ours to destroy, and not the capture's
        self._identity: int | None = None  # while the stream is capturing
        self._has_failed = False
        self._is_closed = False

    @property
    def level(self) -> Level:
        return self._levels[-1]

    @property
    def whole(self) -> cu.CUgraph:
        return self._levels[0].graph

    @property
    def is_in_body(self) -> bool:
        return len(self._levels) > 1

    def begin(self) -> None:
        place = self.stream.place
        # Earlier work cannot be marked once the capture has begun. If this stream is one that waits
        # for the default stream, neither can that one's.
        for handle in (self.stream.handle, LEGACY_STREAM):
            for batch in batches.on_stream(place, handle):
                batch.poll()
        own_captures.add(self.uses)
        with Inside(place.handle):
            self._levels.append(Level(self._begin_apart()))

    def finish(self) -> Resource[cu.CUgraph]:
        """The graph, which keeps what it uses."""
        self._require_no_failure()
        if self.is_in_body:
            raise ValueError("the capture has ended inside a conditional block")
        place, uses = self.stream.place, self.uses
        with Inside(place.handle):
            self._root = graph = self._end()
        needs = (*uses.ours, *(each[0] for each in uses.theirs.values()))
        recorded, self._root = Resource(graph, place, *needs).own(cu.cuGraphDestroy), None
        recorded.parts = shared([lease.resource for lease in uses.ours])
        recorded.spans = tuple(each[1:] for each in (*uses.theirs.values(), *uses.lent.values()))
        return recorded

    def close(self) -> None:
        self._is_closed = True
        self._discard()
        self.uses.ours, self.uses.theirs = set(), {}
        own_captures.discard(self.uses)
        branching.pop(self.uses, None)
        end_loans(self.uses)
        del self.stream  # or the blocks of a switch would keep it

    def require_open(self) -> None:
        if self._is_closed:
            raise ValueError("the capture has ended")
        if threading.get_ident() != self._thread:
            raise ValueError("only the thread that began a capture can add this to it")
        self._require_no_failure()

    def ends_with(self, node: cu.CUgraphNode) -> bool:
        """Whether nothing has been captured since that conditional node."""
        with Inside(self.stream.place.handle):
            captured = last_nodes(self.stream.handle)[1]
        return self.level.last == [node] and captured == ([] if self.is_in_body else [node])

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Nodes can be added to `level` meanwhile. Any other stream leaves the capture."""
        branching[self.uses] = self._thread
        with self._all_or_nothing(), Inside(self.stream.place.handle):
            self._pause()
            with Aside(None):
                yield
            self._resume()

    @contextmanager
    def inside(self, body: cu.CUgraph) -> Iterator[None]:
        with self._all_or_nothing():
            with self.paused():
                self._levels.append(Level(body))
            yield
            self.require_open()
            with self.paused():
                self._levels.pop()

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """The program may catch the exception and go on. Its work must not run for real then."""
        try:
            yield
        except BaseException:
            if not (self._has_failed or self._is_closed):
                self._has_failed = True
                self._discard()
                with suppress(CudaError), Inside(self.stream.place.handle):
                    self._begin_apart()
            raise

    def _require_no_failure(self) -> None:
        if self._has_failed:
            raise Error("the capture is incomplete, since one of its conditional blocks has failed")

    def _pause(self) -> None:
        level = self.level
        if not self.is_in_body:
            level.last = last_nodes(self.stream.handle)[1]
            self._root = self._end()
            return
        part = self._end()
        try:
            with Aside(None):
                if nodes := list(nodes_of(part, {})):
                    for node in nodes:
                        if node.kind not in _FIT_FOR_BODIES:
                            raise ValueError(f"a conditional block cannot hold {node.what}")
                    level.last = [cu.cuGraphAddChildGraphNode(level.graph, level.last, part)]
        finally:
            cu.cuGraphDestroy(part)

    def _resume(self) -> None:
        if self.is_in_body:
            self._begin_apart()
        else:
            root = self.level
            cu.cuStreamBeginCaptureToGraph(
                self.stream.handle, root.graph, root.last, None, self._mode
            )
            self._root = None  # a capture that fails destroys its graph
            self._register()

    def _begin_apart(self) -> cu.CUgraph:
        cu.cuStreamBeginCapture_v2(self.stream.handle, self._mode)
        return self._register()

    def _register(self) -> cu.CUgraph:
        self._identity = 0  # so that the capture is ended even if this fails
        _, self._identity, graph, _ = cu.cuStreamGetCaptureInfo_v2(self.stream.handle)
        captures[self._identity] = self.uses
        return graph

    def _end(self) -> cu.CUgraph:
        captures.pop(self._identity or 0, None)
        self._identity = None
        try:
            return cu.cuStreamEndCapture(self.stream.handle)
        except CudaError as error:
            if error.name == "CUDA_ERROR_STREAM_CAPTURE_UNJOINED":
                error.add_note(
                    "Call stream.wait(other) for each stream that has joined the capture, before "
                    "it ends, and before a conditional block begins or ends."
                )
            raise

    def _discard(self) -> None:
        context = self.stream.place.handle
        if self._identity is not None:
            with suppress(CudaError), Inside(context):
                cu.cuGraphDestroy(self._end())
        if (root := self._root) is not None:
            self._root = None
            with suppress(CudaError), Aside(context):
                cu.cuGraphDestroy(root)


def last_nodes(stream: cu.CUstream) -> tuple[cu.CUgraph, list[cu.CUgraphNode]]:
    """A capture's graph, and the nodes that the stream's next work would follow."""
    if cu.available("cuStreamGetCaptureInfo_v3"):  # the older one fails on an edge that has data
        graph, nodes = cu.cuStreamGetCaptureInfo_v3(stream)[2:4]
    else:
        graph, nodes = cu.cuStreamGetCaptureInfo_v2(stream)[2:]
    return graph, list(dict.fromkeys(nodes))
