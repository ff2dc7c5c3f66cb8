"""The judge finds faults that are planted in the generator, and the mutants find a traceback."""

from dataclasses import replace

import pytest

from cuweld._generator.bind import flat_structs, types
from cuweld._generator.parse import layout, literals
from tests.fuzz import mutants
from tests.fuzz.dice import Dice
from tests.fuzz.library import Library
from tests.fuzz.trials import generate, verdict
from tests.userspec.projects import only_on_linux

SEED, SIZE = 0, 40


def no_attributes(place):
    return lambda member, *rest: place(replace(member, requested=0, packed=False), *rest)


def all_signed(number_of):
    return lambda primitive: number_of(primitive).replace("U", "I")


def all_doubles(floating):
    return lambda literal: (floating(literal)[0], "double")


def all_in_integer_registers(leaves):
    return lambda *arguments: {(at, size, "integer") for at, size, _ in leaves(*arguments)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    library, folder = Library(SEED, SIZE), tmp_path_factory.mktemp("planted")
    library.write(folder)
    library.compile(folder)
    return folder


@pytest.mark.parametrize(
    ("module", "name", "fault", "sign"),
    [
        pytest.param(
            *(layout, "_place", no_attributes, "size and misalignment: cuweld has"),
            marks=only_on_linux("Windows' random headers have no attributes"),
        ),
        (types, "number_of", all_signed, "returned: cuweld has [-"),
        (literals, "floating", all_doubles, "value: cuweld has"),
        pytest.param(
            *(flat_structs, "_leaves", all_in_integer_registers, ": given "),
            marks=only_on_linux("Windows does pass structs in those"),
        ),
    ],
    ids=["layout", "sign", "constant", "registers"],
)
def test_the_judge_finds_a_planted_fault(folder, monkeypatch, module, name, fault, sign):
    monkeypatch.setattr(module, name, fault(getattr(module, name)))
    generate(folder)
    _, wrong = verdict("judge", None, SEED, SIZE, folder)
    assert sign in "\n".join(wrong)


def test_mutants_find_a_refusal_that_has_become_a_traceback(tmp_path, monkeypatch):
    monkeypatch.setattr("cuweld._generator.spec.read.misfits", lambda *arguments: ())
    monkeypatch.setattr("cuweld._generator.bind.plans.misfits", lambda *arguments: ())
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises((TypeError, AttributeError)):
        for number in range(20):
            mutants.Trials(tmp_path).spec(Dice(number))
