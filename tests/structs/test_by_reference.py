import copy
import gc
import pickle
import sys
import weakref

import pytest

from tests.support import run_python


@pytest.fixture
def stage(theatre):
    return theatre.open_stage()


@pytest.fixture
def singer(theatre, stage):
    made = theatre.singer()
    theatre.enter(stage, made)
    return made


def is_gone(reference):
    gc.collect()
    return reference() is None


@pytest.mark.parametrize("kind", ["actor", "singer", "dancer"])
def test_c_hands_back_the_same_object_as_its_base(theatre, stage, kind):
    who, seen = getattr(theatre, kind)(), []
    theatre.enter(stage, who)
    theatre.on_cue(who, seen.append)
    theatre.play(stage)
    seen += theatre.first_actor(stage), theatre.find_first(stage), stage.first
    seen += theatre.get_bill(stage).lead, theatre.lead_actor(stage)
    assert [each is who for each in seen] == [True] * 6


def test_a_null_pointer_is_none_unless_it_is_a_failure(theatre, stage):
    with pytest.raises(theatre.Error, match="lead_actor"):
        theatre.lead_actor(stage)
    assert theatre.first_actor(stage) is None
    assert theatre.find_first(stage) is None
    assert theatre.get_bill(stage).lead is None


def test_a_first_member_is_the_struct_itself_with_the_bases_fields(theatre, stage):
    dancer = theatre.dancer(lines=2**40, data="Bo")
    dancer.as_actor.lines = 5
    theatre.enter(stage, dancer.as_actor)
    theatre.dance(dancer, 3)
    assert stage.first is dancer and dancer.as_actor == dancer and dancer.as_actor in {dancer}
    assert (dancer.steps, dancer.lines, dancer.as_actor.lines) == (3, 2**40, 5)
    assert (theatre.lines_of(dancer), dancer.as_actor.data, dancer.on) == (5, "Bo", stage)


def test_a_subclass_comes_back_with_its_attributes(theatre, stage):
    class Soprano(theatre.singer):
        def __init__(self, name):
            self.name = name

    theatre.enter(stage, Soprano("Ada"))
    gc.collect()
    theatre.sing(stage.first, 880)
    assert (stage.first.name, stage.first.pitch) == ("Ada", 880)


def test_no_object_can_pass_for_a_larger_struct(theatre, stage):
    actor = theatre.actor()
    theatre.enter(stage, actor)
    with pytest.raises(TypeError, match="'who': expected singer, got actor"):
        theatre.sing(actor, 1)
    with pytest.raises(AttributeError):
        actor.__class__ = theatre.singer
    with pytest.raises(TypeError, match="two C structs"):
        type("Both", (theatre.singer, theatre.dancer), {})


def test_anything_but_such_a_struct_is_refused(theatre, stage, singer):
    for wrong in (stage, theatre.bill(), None, int(singer), bytearray(256), theatre.actor):
        with pytest.raises(TypeError, match="'who': expected actor"):
            theatre.lines_of(wrong)
    with pytest.raises(TypeError, match=r"'cast'\[1\]: expected actor, got stage"):
        theatre.total_lines([singer, stage])
    with pytest.raises(TypeError, match="expected actor, got stage"):
        theatre.bill(lead=stage)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_it_is_never_copied(singer, duplicate):
    with pytest.raises(TypeError, match="C knows it by its address"):
        duplicate(singer)


def test_it_and_what_it_keeps_live_until_its_last_callback_returns(theatre, stage):
    who, script, seen = theatre.singer(pitch=7), bytearray(4), []
    theatre.enter(stage, who)
    theatre.give_script(who, script)

    def farewell(who):
        with pytest.raises(BufferError):
            script.clear()
        seen.append((who.pitch, theatre.lines_of(who)))

    theatre.leave(who, farewell)
    references = weakref.ref(who), weakref.ref(farewell)
    del who, farewell
    assert not any(map(is_gone, references))
    theatre.play(stage)
    assert seen == [(7, 0)] and all(map(is_gone, references))
    script.clear()


def test_it_is_let_go_with_no_last_callback_too(theatre, stage):
    theatre.enter(stage, theatre.singer())
    reference = weakref.ref(stage.first)
    theatre.leave(stage.first)
    assert not is_gone(reference)
    theatre.play(stage)
    assert is_gone(reference)


def test_it_is_let_go_if_its_last_callback_raises(theatre, stage, singer, monkeypatch):
    raised = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: raised.append(report.exc_type))
    theatre.leave(singer, lambda who: 1 / 0)
    theatre.play(stage)
    assert raised == [ZeroDivisionError]
    theatre.enter(stage, singer)


def test_a_last_callback_may_fire_within_the_call(theatre, stage, singer):
    seen, note = [], b"x" * 20
    before = sys.getrefcount(note)
    theatre.leave_at_once(singer, seen.append, note)
    assert seen == [singer] and sys.getrefcount(note) == before


def test_a_last_callback_may_give_it_to_c_again(theatre, stage, singer):
    other, seen = theatre.open_stage(), []

    def move(who):
        theatre.enter(other, who)
        theatre.on_cue(who, seen.append)

    theatre.leave(singer, move)
    theatre.play(stage)
    theatre.play(other)
    assert seen == [singer]


def test_each_state_takes_only_its_own_calls(theatre, stage):
    who = theatre.singer()
    assert theatre.is_on_stage(who) == 0
    with pytest.raises(ValueError, match="this singer is not initialised"):
        theatre.lines_of(who)
    theatre.enter(stage, who)
    with pytest.raises(ValueError, match="initialised already"):
        theatre.enter(stage, who)
    theatre.leave(who)
    assert theatre.lines_of(who) == 0
    for call in (theatre.leave, lambda who: theatre.sing(who, 1)):
        with pytest.raises(ValueError, match=r"is being ended by leave\(\)"):
            call(who)
    theatre.play(stage)
    with pytest.raises(ValueError, match=r"was ended by leave\(\)"):
        theatre.lines_of(who)


def test_a_failed_call_changes_nothing(theatre, stage, singer):
    refused, seen = theatre.actor(lines=-1), []
    reference = weakref.ref(refused)
    with pytest.raises(theatre.Error):
        theatre.enter(stage, refused)
    del refused
    assert is_gone(reference)

    theatre.on_cue(singer, lambda who: seen.append("first"))
    singer.lines = -1
    for call in (theatre.on_cue, theatre.leave):
        with pytest.raises(theatre.Error):
            call(singer, lambda who: seen.append("second"))
    with pytest.raises(TypeError, match="expected a callable"):
        theatre.leave(singer, 4096)
    with pytest.raises(theatre.Error):
        theatre.close_stage(stage)
    theatre.sing(singer, 1)
    theatre.play(stage)
    assert seen == ["first"]


def test_a_struct_is_not_released_under_a_call_that_uses_it(theatre, stage, singer):
    refusals = []

    def close(who):
        with pytest.raises(BufferError) as refusal:
            theatre.close_stage(stage)
        refusals.append(str(refusal.value))

    theatre.leave(singer, close)
    theatre.play(stage)
    assert refusals == ["close_stage() argument 's': another call is still using it"]
    theatre.close_stage(stage)


def test_a_held_callback_lives_until_it_is_replaced_even_by_itself(theatre, stage, singer):
    seen = []

    def first(who):
        theatre.on_cue(who, lambda who: seen.append("second"))
        gc.collect()
        seen.append("first")

    theatre.on_cue(singer, first)
    reference = weakref.ref(first)
    del first
    assert not is_gone(reference)
    theatre.play(stage)
    assert is_gone(reference)
    theatre.play(stage)
    theatre.on_cue(singer, None)
    theatre.play(stage)
    assert seen == ["first", "second"]


def test_c_may_go_on_calling_a_callback_that_was_meant_to_be_replaced(theatre, stage, singer):
    seen = []
    theatre.on_first_cue(singer, lambda who: seen.append(1))
    theatre.on_first_cue(singer, lambda who: seen.append(2))
    gc.collect()
    theatre.play(stage)
    assert seen == [2]


def test_a_held_callback_has_data_and_does_nothing_once_the_struct_has_ended(
    theatre, stage, singer
):
    theatre.on_question(singer, lambda number, data: data[number], [10, 20])
    assert theatre.ask(1) == 20
    theatre.leave(singer)
    theatre.play(stage)
    gc.collect()
    assert theatre.ask(1) == -1


def test_a_callback_in_a_field_lives_with_the_struct(theatre, stage):
    seen = []
    theatre.enter(stage, theatre.singer(pitch=5, prompt=lambda who: seen.append(who.pitch)))
    gc.collect()
    theatre.play(stage)
    stage.first.prompt(stage.first)
    assert seen == [5, 5]


def test_fields_are_frozen_while_c_has_it(theatre, stage, singer):
    for name, value in [("pitch", 1), ("next", None), ("on", None), ("prompt", None)]:
        with pytest.raises(BufferError, match=f"singer.{name}: cannot change while C has"):
            setattr(singer, name, value)
    with pytest.raises(BufferError):
        singer.place.seat = 1
    with pytest.raises(OverflowError):
        singer.lines = 2**31
    with pytest.raises(AttributeError):
        singer.line = 1
    theatre.leave(singer)
    theatre.play(stage)
    singer.pitch = singer.place.seat = 2
    assert (singer.pitch, singer.place.seat) == (2, 2)


def test_pointers_are_not_followed_once_c_is_done(theatre):
    stage, who = theatre.open_stage(), theatre.actor()
    theatre.enter(stage, who)
    theatre.leave(who)
    theatre.play(stage)
    theatre.close_stage(stage)
    assert stage.title == 8 and who.on is stage
    del stage
    gc.collect()
    assert who.on is None


def test_a_struct_of_cs_own_is_one_object_until_it_is_ended(theatre):
    stage, who = theatre.house_stage(), theatre.actor()
    theatre.enter(stage, who)
    assert theatre.house_stage() is stage is who.on
    assert (stage.first, stage.title) == (who, "matinee")
    theatre.leave(who)
    theatre.play(stage)
    theatre.close_stage(stage)  # which unmaps it
    for use in (lambda: stage.first, lambda: theatre.play(stage)):
        with pytest.raises(ValueError, match="close_stage"):
            use()
    assert theatre.house_stage() is not stage


def test_a_struct_of_cs_own_shows_its_whole_and_keeps_its_data(theatre):
    who = theatre.house_singer_as_actor()
    assert type(who) is theatre.actor
    assert theatre.house_singer() is who and who.pitch == 440
    who.lines, who.data = 4, "Cy"
    with pytest.raises(BufferError):
        who.place.seat = 1
    del who
    gc.collect()
    assert (theatre.house_singer().data, theatre.lines_of(theatre.house_singer())) == ("Cy", 4)


def test_what_c_still_has_at_exit_keeps_no_file_unflushed(package, backend):
    code = """
        import os, theatre
        class Log:
            def __del__(self, write=os.write):
                write(1, b"whole")
        log = Log()
        who = theatre.singer(data=lambda: log)
        theatre.enter(theatre.open_stage(), who)
        theatre.on_cue(who, lambda who: log)
    """
    assert run_python(code, backend, path=[package.parent]).stdout == "whole"
