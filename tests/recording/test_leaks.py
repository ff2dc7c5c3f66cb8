"""Calls that succeed, fail or are refused leave memory and reference counts as they were."""

import ctypes
import gc
import inspect
import operator
import sys
from array import array
from pathlib import Path

import pytest

from cuweld._runtime.backends import FREE_THREADED
from tests.recording import outputs
from tests.recording.case import ROLES, Case
from tests.recording.interface import MODULES, shipped_spec
from tests.recording.keeping import is_kind, keeps_only_callables, kept, key_of, releases_of
from tests.recording.session import check_each, recorded
from tests.support import IS_WINDOWS
from tests.support.family import library_of

pytestmark = pytest.mark.usefixtures("quick_collections")

CALLS_OF_EACH_FUNCTION = 48
CALLS_OF_EACH_KIND = {False: 400, True: 1_000_000}  # by --long
SLACK = 10  # under the 12 that one object lost in one of the outcomes would add
SLACK_BYTES = 2**20
# Most of their functions differ only in precision and names.
NUMERIC = ("cublas", "cublaslt", "cudnn", "cufft", "curand", "cusolver", "cusparse", "nccl")
FAILURE = 31337
# From 3.12 on, the count of such an object drifts: only C built for 3.11 still changes it.
IMMORTAL = 2**30
OPTIONS = ("owned", "ask", "capacity", "keep", "diagnostic", "sizes", "kind", "data")
OPTIONS += ("dtype", "dtypes", "axes", "on_device", "held_by", "slot", "drops_from", "used", "late")


class Repeater:
    """Half of its calls succeed, a quarter fail in C, and a quarter are refused at the end."""

    def __init__(self, session, function):
        self._session, self._case = session, Case(session, function, brief=True)
        case = self._case
        self._function, self._arguments = session.callable(function), [*case.arguments.values()]
        self._wrong = [*self._arguments, NotImplemented]
        refusable = [p for p, part in case.ordered if part.takes and not _is_user_data(case, p)]
        if refusable:
            self._wrong = [*{**case.arguments, refusable[-1].keyword: NotImplemented}.values()]
        self._releases, self.can_succeed = [], True
        for parameter in kept(case):
            self._plan_release(parameter)
        self._succeeding = case.script(session.interface.success)
        self._failing = case.script(FAILURE)
        options = [parameter.options for parameter in function.parameters]
        if any(each.get("late") or each.get("counted") for each in options):
            self.can_succeed = False  # its handle keeps something of each call
        for end in session.interface.group_ends(function)[:1]:
            self._releases = [(getattr(session.module, end), {})]
        if case.kernel_sizes:
            case.run()

    def _plan_release(self, parameter):
        part, key = self._case.parts[parameter.key], key_of(self._case, parameter)
        if parameter.options["keep"] == "once" or is_kind(key, "stream"):
            self.can_succeed = part.is_host_function  # which a script can fire
        elif releases := releases_of(self._case, parameter):
            release = releases[0]
            self._releases = [(self._session.callable(release.function), release.arguments)]
        else:
            self.can_succeed = keeps_only_callables(self._case, parameter)

    def repeat(self, count):
        function, arguments, recorder = self._function, self._arguments, self._session.recorders[0]
        with recorder.following(self._succeeding):
            for _ in range(count // 2 * self.can_succeed):
                function(*arguments)
                for release, keywords in self._releases:
                    release(**keywords)
        with recorder.following(self._failing):
            if self._case.raises:
                _repeat_raising(self._session.module.Error, function, arguments, count // 4)
        _repeat_raising(TypeError, function, self._wrong, count // 4)

    def watched(self):
        """The arguments and what is in them, and the classes of all that goes in or comes out."""
        given = [*self._arguments, *self._wrong]
        given += [i for a in given if isinstance(a, dict) for i in a.values()]
        given += [i for a in given if isinstance(a, list) for i in a]
        returned = [part.gives.value for part in self._case.parts.values() if part.gives]
        classes = [type(value) for value in (*given, *returned)]
        return [
            *given,
            *classes,
            self._function,
            getattr(self._session.module, "Error", None),
            None,
            True,
        ]


def _is_user_data(case, parameter):
    return any(other.options.get("data") == parameter.key for other in case.parameters.values())


def _repeat_raising(error, function, arguments, count):
    for _ in range(count):
        try:
            function(*arguments)
        except error:
            continue
        raise AssertionError(f"it did not raise {error.__name__}")


def resident_bytes():
    if IS_WINDOWS:
        counters, this_process = (ctypes.c_size_t * 9)(), ctypes.c_void_p(-1)
        assert ctypes.windll.kernel32.K32GetProcessMemoryInfo(this_process, counters, 72)
        assert counters[2], "there is no WorkingSetSize"
        return counters[2]
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def measure(watched):
    """In an array, so that the numbers are no objects of their own."""
    while gc.collect():  # a finalizer can leave more garbage
        pass
    sys._clear_type_cache()  # it holds on to the names that C looks up
    return array("q", [sys.getallocatedblocks(), resident_bytes(), *map(sys.getrefcount, watched)])


def check_flat(repeater, count):
    watched = [each for each in repeater.watched() if sys.getrefcount(each) < IMMORTAL]
    gc.freeze()  # or each collection would look at all that the earlier functions made
    repeater.repeat(8)
    for _ in range(2):  # the heap may happen to grow in one round, but a leak shows in both
        before = measure(watched)
        repeater.repeat(count)
        blocks, nbytes, *references = map(operator.sub, measure(watched), before)
        if nbytes <= SLACK_BYTES:
            break
    assert blocks <= SLACK, f"{blocks} more blocks after {count} calls"
    assert nbytes <= SLACK_BYTES, f"{nbytes} more bytes after {count} calls"
    for each, change in zip(watched, references, strict=True):
        assert abs(change) <= SLACK, f"{change:+} references to {each!r}"


def test_no_function_leaks(session, long):
    functions = session.variants()
    # With no GIL, each collection goes through the whole heap, frozen or not.
    if (session.interface.library.stem in NUMERIC or FREE_THREADED) and not long:
        functions = {frozenset(kinds_of(Case(session, f))): f for f in functions}.values()
    check_each(functions, lambda f: check_flat(Repeater(session, f), CALLS_OF_EACH_FUNCTION))


def kinds_of(case):
    """Each role that a call has: with each option that changes its work, and each type of value."""
    for parameter, part in case.ordered:
        if parameter.role in (None, "in", "out", "inout"):
            yield parameter.role, type(part.takes or part.gives).__name__
        if parameter.role and parameter.role.startswith("scalar"):
            yield parameter.role, type(part.takes.value).__name__
        yield parameter.role, None
        if isinstance(part, outputs.Count):
            yield "count", None
        yield from ((option, None) for option in OPTIONS if option in parameter.options)


def covering(session, done):
    """A few functions that between them have every kind that is not `done` yet."""
    functions = [
        function
        for function in session.variants()
        if not any("keep" in parameter.options for parameter in function.parameters)
        or Repeater(session, function).can_succeed
    ]
    if session.backend == "native":  # the others are the very wrappers of the cffi back end
        functions = [f for f in functions if inspect.isbuiltin(session.callable(f))]
    offers = [(function, set(kinds_of(Case(session, function)))) for function in functions]

    def worth(offer):
        function, kinds = offer
        return len(kinds - done) / (1 + len(function.parameters))

    while (best := max(offers, key=worth))[1] - done:
        done |= best[1]
        yield best[0]


def test_many_calls_of_each_kind_of_role_leave_memory_flat(backend, long, record_property):
    done, count, chosen = set(), CALLS_OF_EACH_KIND[long], []
    for module in ("driver", "runtime13", "nvml"):
        with recorded(module, backend) as session:
            functions = list(covering(session, done))
            check_each(functions, lambda f: check_flat(Repeater(session, f), count))
            chosen += map(str, functions)
    entries = [e for name in MODULES for e in shipped_spec(library_of(name)).functions.values()]
    used = {choice.value for entry in entries for choice in entry.parts.values()}
    assert backend == "native" or used & ROLES.keys() <= {role for role, _ in done}
    record_property("repeated", f"{count} calls of each of {chosen}, for {len(done)} kinds")


def test_the_check_sees_a_leak(backend, monkeypatch):
    with recorded("nvrtc13", backend) as session:
        function = session.functions["nvrtcGetPTXSize", False]
        real, lost = session.callable(function), []
        monkeypatch.setattr(session.module, function.name, lambda prog: lost.append([real(prog)]))
        with pytest.raises(AssertionError, match="more blocks"):
            check_flat(Repeater(session, function), CALLS_OF_EACH_FUNCTION)
