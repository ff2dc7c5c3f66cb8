"""A user's spec of CUDA's own functions, or of a library built on them."""

import importlib

import pytest

from cuweld._generator.jobs import Planner
from cuweld._generator.releases import shipped_specs
from tests.releases.test_cache import publish
from tests.support import ROOT, compile_library, include_dirs, real_library, run_python
from tests.userspec.projects import only_on_linux

TINY = """
[library]
name = "tinycudart"
headers = ["cuda_runtime_api.h"]
load = ["libcudart.so.13"]
status = { type = "cudaError_t", success = 0 }

[functions]
cudaGetDeviceCount = { count = "out" }
cudaMemGetInfo = { free = "out", total = "out" }
cudaSetDevice = {}
cudaGetErrorString = {}
"""


def api(package, kinds=("function",)):
    return {
        line for line in (package / "api.txt").read_text().splitlines() if line.startswith(kinds)
    }


@only_on_linux("on Windows, CUDA 13's runtime answers nothing without a driver")
def test_the_spec_that_opens_the_reference_works(project):
    assert TINY in (ROOT / "docs/specs.md").read_text()
    project.spec.write_text(TINY)
    code = "import tinycudart as t; print(t.cudaGetErrorString(t.cudaErrorMemoryAllocation))"
    result = run_python(
        code, path=[project.generate().package.parent], tinycudart=real_library("runtime")
    )
    assert result.stdout == "out of memory\n"


@only_on_linux("on Windows, CUDA 13's runtime answers nothing without a driver")
def test_the_runtime_example_reaches_the_real_runtime(tmp_path):
    example = str(ROOT / "examples/own_specs/tiny_runtime.py")
    code = f"import runpy, sys; sys.argv[1:] = {list(map(str, include_dirs('13.5', ['cuda.h'])))}"
    code += f"; runpy.run_path({example!r}, None, '__main__')"
    result = run_python(
        code,
        "cffi",
        env={"CUWELD_CACHE": tmp_path},
        check=False,
        tinycudart=real_library("runtime"),
    )
    assert result.stdout.startswith("CUDA runtime 13.5\n")
    assert "GPU 0: " in result.stdout or result.stderr.startswith("no GPU: ")


def test_the_headers_are_of_the_librarys_major(project, command):
    project.spec.write_text(TINY.replace("so.13", "so.12"))
    assert [job.release for job in Planner().named([project.spec])] == ["12.9"]
    refusal = command("generate", "api.toml", "--cuda", "13.5").err
    assert (
        "api.toml:5: the headers are of release 13.5, and libcudart.so.12 is of another" in refusal
    )


@pytest.mark.parametrize(
    ("base", "shipped", "names"),
    [
        ("driver", "driver", "cuCtxCreate cuMemcpy2D cuLaunchKernel cuPointerGetAttribute"),
        ("runtime", "runtime13", "cudaMemcpyAsync cudaGraphAddNode cudaLaunchHostFunc"),
        ("nvrtc", "nvrtc13", "nvrtcGetPTX"),
        ("nvjitlink", "nvjitlink13", "nvJitLinkGetLinkedCubin"),
        ("nvml", "nvml", "nvmlDeviceGetComputeRunningProcesses"),
    ],
)
def test_functions_taken_by_name_are_bound_as_ours_are(project, base, shipped, names):
    assert base in (path.stem for path in shipped_specs())
    entries = "".join(f"{name} = {{}}\n" for name in names.split())
    project.spec.write_text(f'extends = "{base}"\n[library]\nname = "few"\n[functions]\n{entries}')
    package = project.generate().package
    assert project.notes == ""
    everything = ("function", "error", "handle", "enum", "flags", "struct", "field")
    assert api(package, everything) <= api(ROOT / "generated" / shipped, everything)
    bound = {line.split()[1].partition("(")[0] for line in api(package)}
    assert set(names.split()) <= bound and len(bound) < 20


def test_what_an_older_release_lacks_of_the_base_is_no_error_but_the_users_mistakes_are(project):
    spec = """extends = "driver"
    library = { name = "few", cuda = "11.8" }
    [functions]
    cuLaunchKernel = {}
    cuMemcpyHtoD = { srcHost = "unsafe" }
    """
    project.spec.write_text(spec + 'cuInitt = {}\ncuStreamQuery.hStream.also = ["CUevnt"]')
    assert [(line, message[-9:]) for line, message in project.errors()] == [
        (6, "'cuInit'?"),
        (7, "CUevent'?"),
    ]
    project.spec.write_text(spec)
    wrappers = (project.generate().package / "_wrappers/other.py").read_text()
    assert "`srcHost` is not checked" in wrappers and '{"dstDevice": c_dstDevice}' in wrappers


def test_an_unknown_base_gets_the_nearest(project):
    project.spec.write_text('extends = "runtim"\n[library]\nname = "few"')
    assert project.errors() == [(1, "there is no built-in spec 'runtim'; did you mean 'runtime'?")]


def test_another_librarys_handles_are_twins_of_ours(project, on_backend):
    header = "#include <driver_types.h>\ncudaStream_t same(cudaStream_t stream);\n"
    (project.folder / "api.h").write_text(header)
    library = compile_library(header + "cudaStream_t same(cudaStream_t s) { return s; }").as_posix()
    project.spec.write_text(
        f'extends = "runtime"\n[library]\nname = "api"\nheaders = ["api.h"]\nload = ["{library}"]\n'
        "[functions]\nsame = {}"
    )
    module, driver = project.module(), importlib.import_module("cuweld.driver")
    assert (module.same(None), module.same(driver.CUstream(16))) == (0, 16)
    assert driver.CUlaunchConfig(hStream=module.same(32)).hStream == 32
    with pytest.raises(TypeError, match="CUevent"):
        module.same(driver.CUevent(16))
    assert not hasattr(module, "Error")


def test_a_spec_fetches_the_wheels_that_it_names_unless_it_is_given_folders(
    project, wheels, command
):
    publish(wheels, "some-library", "1.2", "some.h", "#include <other.h>\n")
    publish(wheels, "other-library", "3.4", "other.h", "#define VERSION 34\n")
    spec = 'wheels = ["some-library==1.2", "other-library==3.4"]\n[select]\nconstants = ["*"]'
    project.write("", spec, headers="some.h")
    assert "some.h is not in" in command("generate", "api.toml", "--include", ".").err
    assert project.module().VERSION == 34
