import pytest

from tests.fake_driver.control import fake_driver_library
from tests.objects import model, released
from tests.support import IS_WINDOWS, ROOT, run_python


@pytest.mark.parametrize("threads", [1, 4])
def test_random_programs_get_the_model_s_values(cuweld, fake, mix, torch, cupy, threads, request):
    seeds = range(400 if request.config.getoption("--long") else 24)
    with fake.jittering():
        done = model.run_programs(cuweld, mix, {"torch": torch, "cupy": cupy}, seeds, 120, threads)
    assert set(done) == set(model.STEPS)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return released.check_out(ROOT, tmp_path_factory.mktemp("released"))


@pytest.mark.skipif(IS_WINDOWS, reason="the released code was for Linux only")
@pytest.mark.parametrize(("case", "found"), released.FINDINGS.items())
def test_they_find_the_faults_of_the_released_code(old, case, found):
    def outcome(path, rounds):
        code = f"from tests.objects.released import on_the_stand_in as run; run({case!r}, {rounds})"
        done = run_python(code, "cffi", path=[*path, ROOT], driver=fake_driver_library())
        return done.stdout.split()

    # One round in seven misses the race. A fault ends the search, so the large bound costs nothing.
    then, now = outcome([old], rounds=40), outcome([], rounds=3)
    assert then[0] == "False" and found in then[1]
    assert now == ["True", "right"]
