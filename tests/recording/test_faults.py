"""A library that misbehaves: whatever it leaves behind, the caller gets the truth or an error."""

import ctypes
import errno
import pickle
import sys

import pytest

from tests.recording import outputs
from tests.recording.case import Case
from tests.recording.samples import Items, same
from tests.recording.session import check_each
from tests.support import IS_WINDOWS

STATUSES = (31337, 2**32 - 1)  # of no header


@pytest.mark.parametrize("status", STATUSES)
def test_a_failure_is_raised_and_the_garbage_in_its_outputs_is_not_read(session, status, long):
    code = ctypes.c_int(status).value if IS_WINDOWS else status  # where enums have a sign

    def check(function):
        case = Case(session, function, failure=status)
        if not case.raises:
            return
        with pytest.raises(session.module.Error) as caught:
            case.run()
        error = pickle.loads(pickle.dumps(caught.value))
        same((int(error.code), error.function, case.calls), (code, function.name, 1))
        assert error.name and error.name in str(error)
        diagnostics = {p.keyword: a.gives for p, a in case.ordered if p.options.get("diagnostic")}
        diagnostics |= case.result.others
        diagnostics |= {p.keyword: Items([]) for p in function.parameters if p.role == "cursor"}
        same(sorted(caught.value.outputs), sorted(diagnostics))
        for name, sample in diagnostics.items():
            sample.verify(caught.value.outputs[name])

    functions = list(session.variants())
    check_each(functions if long else functions[STATUSES.index(status) :: len(STATUSES)], check)


def test_the_result_that_stands_for_errno_raises_what_c_left_there(session):
    def check(function):
        options = function.result.options
        case = Case(session, function, failure=options["errno"] * (-1) ** options.get("negated", 0))
        for number in (errno.ENOSPC, errno.EBADF):
            left.value = number
            with pytest.raises(OSError, match=function.name) as caught:
                case.run()
            same((caught.value.errno, session.module.ffi.errno), (number, number))

    left = session.recorders[0].errno
    try:
        check_each([f for f in session.variants() if "errno" in f.result.options], check)
    finally:
        left.value = 0


def test_a_cursor_that_fails_midway_leaves_what_it_had_in_the_error(session):
    def check(function):
        case = Case(session, function, brief=True)
        ((parameter, cursor),) = ((p, part) for p, part in case.ordered if p.role == "cursor")
        cursor.fails_after = 2
        with pytest.raises(session.module.Error) as caught:
            case.run()
        Items(cursor.gives.items[:2]).verify(caught.value.outputs[parameter.keyword])

    check_each(session.having(lambda parameter: parameter.role == "cursor"), check)


def test_enum_values_that_no_header_has_go_both_ways(session, long):
    def check(function):
        for case in session.cases(function, every=long, strange=True):
            case.run()

    check_each(session.variants(), check)


def test_text_with_no_terminator_ends_with_its_room(session):
    functions = session.having(lambda parameter: parameter.role == "text_out")
    assert functions or session.interface.is_family
    check_each(functions, lambda function: Case(session, function, terminates=False).run())


@pytest.mark.parametrize("growth", [1, 100])
def test_a_list_that_grows_after_it_was_counted_comes_back_whole(session, growth):
    def check(function):
        case = Case(session, function, growth=growth)
        if any(isinstance(part, outputs.Count) and part.grows for part in case.parts.values()):
            grown.append(function)
            case.run()

    grown = []
    check_each(session.having(lambda parameter: "length" in parameter.options), check)
    has_none = session.interface.library.name.startswith(("nvrtc", "nvjitlink"))
    assert grown or has_none or session.interface.is_family


def test_a_count_that_is_always_beyond_the_room_is_never_believed(session):
    def check(function):
        case = Case(session, function)
        counts = [(p, part) for p, part in case.ordered if isinstance(part, outputs.Count)]
        if not counts or any(p.options.get("owned") for p in function.parameters):
            return
        ((parameter, count),) = counts
        count.overstates = True
        if parameter.role == "explicit":
            lists = case.call(**case.arguments)
            assert len(lists[0] if isinstance(lists, tuple) else lists) == count.room
        else:
            with pytest.raises(sys.modules["cuweld"].Error, match="still grew"):
                case.call(**case.arguments)

    check_each(session.having(lambda parameter: "length" in parameter.options), check)


def test_a_call_that_succeeds_and_writes_nothing_returns_no_garbage(session):
    def is_blank(value):
        if isinstance(value, tuple | list):
            return all(map(is_blank, value))
        if hasattr(value, "_fields_"):
            return not any(bytes(value)) or value == type(value)()
        return not (any(value) if isinstance(value, bytes) else value)

    def check(function):
        def only_answer(symbol, result, *places):
            if case.questions.has(symbol):  # the answers decide which arguments are right
                case.questions.tell(symbol, result, places)
            elif symbol == session.interface.library.version != function.symbol:
                session.tell_version(places[0])

        case = Case(session, function)
        case.listen = only_answer
        result = case.call(**case.arguments)
        assert is_blank(result), repr(result)

    def only_returns(function):
        roles = {parameter.role or "out" for parameter in (*function.parameters, function.result)}
        return all(role.endswith("out") and "inout" not in role for role in roles)

    check_each(filter(only_returns, session.variants()), check)
