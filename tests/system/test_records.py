"""Records in buffers that callables lend."""

import ctypes
import sys
import weakref

import pytest


@pytest.fixture
def unraisable(monkeypatch):
    seen = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: seen.append(str(report.exc_value)))
    return seen


def drained(journal, ask):
    records = []
    journal.drain(ask, lambda buffer, filled: records.extend(journal.next_record(buffer, filled)))
    return records


@pytest.mark.parametrize(
    ("version", "name", "unit"), [(1, "timing", None), (2, "timing2", None), (3, "timing2", "ns")]
)
def test_each_version_of_the_library_gives_its_own_struct(journal, version, name, unit):
    journal.pretend_version(version)
    timing, note, other = drained(journal, lambda: (bytearray(64), 0))
    assert (type(timing).__name__, timing.start, getattr(timing, "unit", None)) == (name, 7, unit)
    assert (note.text, other) == ("begun", journal.record(kind=journal.UNHEARD_OF))


def test_a_buffer_is_held_until_it_is_given_back_as_itself(journal):
    buffer, seen = bytearray(64), []

    def ask():
        return buffer, 1

    journal.drain(ask, lambda given, filled: seen.append((given is buffer, filled)))
    assert seen == [(True, 16)]
    (record,) = journal.next_record(buffer, 16)
    buffer.clear()
    assert record.start == 7


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        ((None, 0), None),
        ((bytes(64), 0), "read-only"),
        ((4096, 0), "whose size is known"),
        ((memoryview(bytearray(64))[1:], 0), "a multiple of 8"),
        (bytearray(64), "a tuple of 2"),
        ((bytearray(64), "many"), "an integer"),
    ],
)
def test_c_gets_no_buffer_unless_all_is_right(journal, unraisable, answer, complaint):
    assert drained(journal, lambda: answer) == []
    assert [complaint in each for each in unraisable] == [True] * bool(complaint)


def test_a_buffer_is_not_lent_twice(journal, unraisable):
    buffer = bytearray(64)
    journal.lend_twice(lambda: (buffer, 0))
    assert ["not yet given that buffer back" in each for each in unraisable] == [True]
    with pytest.raises(BufferError):
        buffer.clear()


def test_a_cursor_over_nothing_is_empty_and_a_failure_raises(journal):
    assert journal.next_record(b"") == []
    with pytest.raises(journal.Error, match="CLOSED") as caught:
        journal.next_record(bytes(16) + bytes([9, 0, 0, 0]))
    assert caught.value.outputs["at"] == [journal.note()]
    with pytest.raises(ValueError, match="the call needs 24"):
        journal.next_record(bytes(16), 24)


def test_wide_text_is_only_text(journal):
    assert journal.title_length("\U0001f600") == 4 // ctypes.sizeof(ctypes.c_wchar)
    assert journal.label(title="é\U0001f600").title == "é\U0001f600"
    with pytest.raises(ValueError, match="NUL"):
        journal.title_length("a\0b")
    with pytest.raises(TypeError, match="'title': expected str"):
        journal.title_length(b"ab")


def test_a_struct_is_kept_under_its_own_field_until_that_is_released(journal):
    lesson = journal.lesson(by=8, text=b"A")
    kept = weakref.ref(lesson)
    journal.begin_reading(lesson)
    del lesson
    journal.end_reading(journal.lesson(by=16))
    assert kept() is not None
    journal.end_reading(journal.lesson(by=8))
    assert kept() is None
