"""cuRAND's host generators, which need no GPU."""

import importlib

import numpy as np
import pytest

from tests.gpu.family.curand_cases import COUNT, DISTRIBUTIONS, QUASI, bits, generators
from tests.libraries.arrays import OnDevice
from tests.loading.libraries import library_in
from tests.support import ROOT, fresh_cuweld, run_python

each_distribution = pytest.mark.parametrize("case", DISTRIBUTIONS, ids=str)
DIMENSIONS = 20_000


@pytest.fixture(scope="module")
def cuweld(backend, release, family_site):
    library = library_in(family_site(release), "curand")
    with fresh_cuweld(backend, curand=library) as package:
        yield package


@pytest.fixture(scope="module")
def curand(cuweld):
    return importlib.import_module("cuweld.curand")


@pytest.fixture
def on_host(curand):
    yield from generators(curand, curand.curandCreateGeneratorHost)


def test_the_version_agrees_with_the_properties(curand):
    major, minor, patch = map(curand.curandGetProperty, curand.libraryPropertyType)
    assert curand.curandGetVersion() == 1000 * major + 100 * minor + patch


@each_distribution
def test_a_distribution_has_its_moments_and_stays_in_its_extent(curand, on_host, case):
    memory = np.full(COUNT + 8, 77, case.dtype)
    case.draw(curand, on_host(case.generator), memory[4:-4], COUNT)
    case.check_moments(memory[4:-4])
    assert [*memory[:4], *memory[-4:]] == [77] * 8


@each_distribution
def test_a_short_array_and_another_dtype_are_refused(curand, on_host, case):
    generator = on_host(case.generator)
    with pytest.raises(ValueError, match=r"'outputPtr': holds \d+ bytes, and the call needs"):
        case.draw(curand, generator, np.zeros(9, case.dtype), 10)
    with pytest.raises(TypeError, match=f"expected an array of {case.dtype}, not of complex128"):
        case.draw(curand, generator, np.zeros(10, "complex128"), 10)


def test_a_host_generator_refuses_device_memory(curand, on_host):
    with pytest.raises(TypeError, match="'outputPtr': expected a C-contiguous buffer or a host"):
        curand.curandGenerateUniform(on_host(), OnDevice(4), 4)


def test_the_output_is_writable_and_has_no_gaps(curand, on_host):
    generator, array = on_host(), np.zeros(8, "float32")
    with pytest.raises(ValueError, match="has gaps"):
        curand.curandGenerateUniform(generator, array[::2], 4)
    array.flags.writeable = False
    with pytest.raises(TypeError, match="read-only"):
        curand.curandGenerateUniform(generator, array, 4)


def test_an_array_may_hold_more_and_an_address_is_taken(curand, on_host):
    longer, exact = np.zeros(6, "float32"), np.zeros(4, "float32")
    curand.curandGenerateUniform(on_host(), longer, 4)
    curand.curandGenerateUniform(on_host(), exact.ctypes.data, 4)
    assert exact.all() and longer.tolist() == [*exact.tolist(), 0, 0]


# The other kinds take seconds to seed on the host.
@pytest.mark.parametrize("kind", ["PSEUDO_XORWOW", "PSEUDO_MTGP32", "PSEUDO_PHILOX4_32_10"])
def test_the_seed_decides_the_sequence(curand, on_host, kind):
    first, again, other = (bits(curand, on_host(kind, seed), kind, 16) for seed in (1, 1, 2**40))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("kind", ["PSEUDO_PHILOX4_32_10", *QUASI])
def test_an_offset_skips_ahead(curand, on_host, kind):
    ahead = on_host(kind)
    curand.curandSetGeneratorOffset(ahead, 5)
    curand.curandGenerateSeeds(ahead)
    whole = bits(curand, on_host(kind), kind, 16)
    assert bits(curand, ahead, kind, 11).tolist() == whole[5:].tolist()


@pytest.mark.parametrize("kind", QUASI)
def test_sobol_points_can_be_rebuilt_from_the_librarys_tables(cuweld, curand, on_host, kind):
    width, is_scrambled = int(kind[-2:]), "SCRAMBLED" in kind

    def table(address, columns):
        memory = cuweld.view(address, DIMENSIONS * columns * width // 8)
        return np.frombuffer(memory, f"uint{width}").reshape(DIMENSIONS, columns)

    which = f"CURAND_{'SCRAMBLED_' * is_scrambled}DIRECTION_VECTORS_{width}_JOEKUO6"
    address = getattr(curand, f"curandGetDirectionVectors{width}")(getattr(curand, which))
    vectors = table(address, width)
    scrambles = table(getattr(curand, f"curandGetScrambleConstants{width}")(), 1)
    points = [scrambles[:, 0] * is_scrambled]
    for changed_bit in (0, 1, 0):  # of the Gray code
        points.append(points[-1] ^ vectors[:, changed_bit])

    generator = on_host(kind)
    curand.curandSetQuasiRandomGeneratorDimensions(generator, DIMENSIONS)
    drawn = bits(curand, generator, kind, 4 * DIMENSIONS).reshape(DIMENSIONS, 4)
    np.testing.assert_array_equal(drawn, np.transpose(points))


def test_a_failure_raises_with_its_status(cuweld, curand, on_host):
    with pytest.raises(curand.CurandError, match="CURAND_STATUS_LENGTH_NOT_MULTIPLE") as caught:
        curand.curandGenerateNormal(on_host("PSEUDO_XORWOW"), np.zeros(3, "float32"), 3, 0, 1)
    assert isinstance(caught.value, cuweld.CudaError)


def test_a_member_of_another_enum_is_refused(curand, on_host):
    generator = on_host()
    curand.curandSetGeneratorOrdering(generator, curand.CURAND_ORDERING_PSEUDO_DEFAULT)
    with pytest.raises(TypeError, match="expected a member of curandOrdering_t"):  # of equal value
        curand.curandSetGeneratorOrdering(generator, curand.CURAND_RNG_PSEUDO_XORWOW)


def test_the_example_runs(backend, release, family_site):
    example = ROOT / "examples/libraries/curand_option_price.py"
    code = f"import runpy; runpy.run_path({str(example)!r}, run_name='__main__')"
    assert "on the host" in run_python(code, backend, path=[family_site(release)]).stdout
