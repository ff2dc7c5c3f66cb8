"""A variadic argument that an enum types, and what C keeps of it."""

import ctypes
import gc
import weakref

import pytest


class Receiver:
    def __init__(self):
        self.got = []

    def __call__(self, data, size, user):
        self.got.append((data, user))
        return size


@pytest.fixture
def box(post):
    handle = post.open_box(1)
    yield handle
    post.close_box(handle)


def is_locked(buffer):
    try:
        buffer.append(buffer.pop())
    except BufferError:
        return True
    return False


def test_numbers_arrive_as_their_types(post, box):
    least = -(256 ** ctypes.sizeof(ctypes.c_long)) // 2
    post.set(box, post.LIMIT, least)
    post.set(box, which=post.RATE, value=0.1)
    assert post.get(box, post.LIMIT) == least
    assert post.get(box, post.RATE) == 0.10000000149011612  # a float, promoted


def test_strings_and_lists_outlive_their_arguments(post, box):
    route = [f"stop {n}" * 20 for n in range(3)]
    post.set(box, post.LABEL, "fragile " * 20)
    post.set(box, post.ROUTE, route)
    expected = route.copy()
    route.clear()
    with pytest.raises(post.Error):
        post.set(box, post.LABEL, "x" * 600)  # so C still has the first
    gc.collect()
    litter = [bytes([1 + n % 200]) * n for n in range(400) for _ in range(20)]
    assert (post.get(box, post.LABEL), post.get(box, post.ROUTE)) == ("fragile " * 20, expected)
    post.set(box, post.ROUTE, [])
    post.set(box, post.LABEL, None)
    assert (post.get(box, post.LABEL), post.get(box, post.ROUTE)) == (None, [])
    del litter


def test_memory_is_held_until_it_is_replaced_or_the_handle_ends(post):
    one, other, first, second = post.open_box(1), post.open_box(2), bytearray(5), bytearray(5)
    post.set(one, post.NOTE, first)
    post.set(other, post.NOTE, second)
    post.deliver(one)
    assert first == b"sent\0" and is_locked(first)
    post.set(one, post.NOTE, None)
    assert not is_locked(first) and is_locked(second)
    post.close_box(other)
    assert not is_locked(second)
    post.close_box(one)


def test_refused_memory_is_not_held_by_the_traceback(post, box):
    short = bytearray(4)
    with pytest.raises(ValueError, match="holds 4 bytes, and the call needs 5") as caught:
        post.set(box, post.NOTE, short)
    assert caught.tb and not is_locked(short)


def test_a_callback_and_its_data_are_replaced_each_by_itself(post, box):
    first, second = Receiver(), Receiver()
    post.set(box, post.BODY, b"a\0b")
    for which, value in [(post.RECEIVE, first), (post.RECEIVE_DATA, 7), (post.RECEIVE, second)]:
        post.set(box, which, value)
        assert post.deliver(box) == 3
    assert first.got == [(b"a\0b", None), (b"a\0b", 7)] and second.got == [(b"a\0b", 7)]
    first, second = weakref.ref(first), weakref.ref(second)
    del value
    assert first() is None and second() is not None


def test_c_never_has_data_without_its_callback(post, box):
    """The library aborts if it does."""
    post.set(box, post.RECEIVE_DATA, object())
    assert post.deliver(box) == 0
    post.set(box, post.RECEIVE, receiver := Receiver())
    post.set(box, post.RECEIVE, None)
    assert post.deliver(box) == 0 and receiver.got == []


def test_a_callback_may_replace_itself(post, box):
    rung = []

    def ring(times):
        post.set(box, post.RING, rung.append)
        gc.collect()
        rung.append("first")

    post.set(box, post.RING, ring)
    del ring
    post.deliver(box)
    post.deliver(box)
    assert rung == ["first", 2]


def test_a_callback_fills_a_copy_that_it_may_keep(post, box):
    kept = []

    def write(room, size):
        room[:2] = b"hi"
        kept.append(room[:])
        room.release()
        return 2

    post.set(box, post.WRITE, write)
    post.set(box, post.RECEIVE, receiver := Receiver())
    post.deliver(box)
    assert receiver.got == [(b"hi", None)] and kept[0] == b"hi" + bytes(6)


def test_a_duplicate_has_its_own_settings_from_then_on(post, box):
    post.set(box, post.RECEIVE, receiver := Receiver())
    twin = post.copy_box(box)
    post.set(twin, post.RECEIVE_DATA, "twin")
    post.deliver(twin), post.deliver(box)
    post.close_box(twin)
    assert [user for _, user in receiver.got] == ["twin", None]


def test_what_the_table_lacks_never_reaches_c(post, box):
    for which in (post.UNHEARD_OF, post.BODY_SIZE, 99):
        with pytest.raises(ValueError, match="'which': these bindings know no type of value"):
            post.set(box, which, 1)
        with pytest.raises(ValueError, match="know no type of value"):
            post.get(box, which)


@pytest.mark.parametrize(
    ("member", "value", "error", "message"),
    [
        ("LIMIT", 2**63, OverflowError, "outside the range"),
        ("LABEL", "a\0b", ValueError, "holds a NUL"),
        ("ROUTE", ["a", 5], TypeError, r"for ROUTE\[1\]: expected str"),
        ("BODY", 4096, TypeError, "whose size is known"),
        ("NOTE", bytes(5), TypeError, "read-only"),
        ("RING", None, TypeError, "expected a callable"),
    ],
)
def test_a_wrong_value_is_refused(post, box, member, value, error, message):
    with pytest.raises(error, match=message):
        post.set(box, getattr(post, member), value)
