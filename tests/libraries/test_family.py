"""The library family's modules on the real libraries, which tools/fetch-libraries unpacks."""

import importlib
import json
import re
import subprocess
from fnmatch import filter as matching

import pytest

from cuweld._generator.releases import catalog
from tests.loading.libraries import library_in
from tests.support import IS_WINDOWS, ROOT, family, run_python
from tests.support.family import (
    library_of,
    own_version,
    release_of,
    share_in_oldest,
    spec_table,
)

NO_WHEEL_HAS = ("cufile", "nccl", "nvtx") if IS_WINDOWS else ()
GENERATED = [name for name in family.GENERATED if name not in NO_WHEEL_HAS]
FOR_ALL_MAJORS = [name for name in family.FOR_ALL_MAJORS if name not in NO_WHEEL_HAS]

ASK_PROPERTIES = """
from cuweld import {name} as module
(ask,) = (n for n in dir(module.raw) if n.lower() == "{name}getproperty")
value = module.ffi.new("int *")
for kind in range(3):
    assert getattr(module.raw, ask)(kind, value) == 0
    print(value[0])
"""
ASK_NCCL = """
from cuweld import nccl
value = nccl.ffi.new("int *")
assert nccl.raw.ncclGetVersion(value) == 0
print(value[0] // 10000, value[0] // 100 % 100, value[0] % 100)
"""
ASK = {
    "cufile": "from cuweld import cufile; print(*divmod(cufile.cuFileGetVersion() // 10, 100))",
    "nccl": ASK_NCCL,
    "nvfatbin": "from cuweld import nvfatbin; print(*nvfatbin.nvFatbinVersion())",
    "nvvm": "from cuweld import nvvm; print(*nvvm.nvvmVersion())",
}


@pytest.mark.parametrize("name", [name for name in FOR_ALL_MAJORS if own_version(name)])
def test_it_loads_from_its_wheel_and_answers_its_version(name, release, backend, family_site):
    code = ASK.get(name, ASK_PROPERTIES.format(name=name))
    result = run_python(code, backend, path=[family_site(release)], env={"LD_LIBRARY_PATH": ""})
    parts = 2 if IS_WINDOWS else None  # whose last patch release may be an earlier one
    assert result.stdout.split()[:parts] == own_version(name, release).split(".")[:parts]


@pytest.fixture
def exported(name, family_site):
    library = library_in(family_site(release_of(name)), library_of(name))
    if IS_WINDOWS:
        tables = subprocess.check_output(["objdump", "-p", library], text=True)
        return set(re.findall(r"^\t\[ *\d+\] (\w+)$", tables, re.M))
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return {line.split()[-1].partition("@")[0] for line in listing.splitlines()}


@pytest.mark.parametrize("name", GENERATED)
def test_every_bound_function_is_exported(name, exported):
    names = dir(importlib.import_module(f"cuweld.{name}").raw)
    library = importlib.import_module(f"cuweld.{name}._library").LIBRARY
    assert names
    lacking = ["cuptiActivityEnableAllocationSource"] if IS_WINDOWS and "cupti" in name else []
    assert sorted({library.symbols(n, False)[0] for n in names} - exported) == lacking


@pytest.mark.parametrize("name", GENERATED)
def test_what_is_left_out_as_not_exported_is_not(name, exported):
    excluded = spec_table(library_of(name), "exclude")
    patterns = [key for key, why in excluded.items() if "not export" in why]
    assert exported
    assert [symbol for pattern in patterns for symbol in matching(exported, pattern)] == []


@pytest.mark.parametrize("name", FOR_ALL_MAJORS)
def test_a_function_that_an_older_major_lacks_is_refused_by_name(name, family_site):
    code = f"""
        import json, cuweld
        from cuweld import {name} as module
        refusals = {{}}
        for function in dir(module.raw):
            try:
                module.address(function)
            except cuweld.SymbolNotFound as error:
                refusals[function] = str(error)
        print(json.dumps([len(dir(module.raw)), refusals]))
    """
    oldest = catalog().shipped[0]
    bound, refusals = json.loads(run_python(code, path=[family_site(oldest)]).stdout)
    assert len(refusals) < (1 - share_in_oldest(name)) * bound
    for function, message in refusals.items():
        assert message.startswith(function) and f"from CUDA {oldest.partition('.')[0]}." in message


def test_the_toolkit_pages_snippets_that_need_only_libraries_run(release, backend, family_site):
    page = (ROOT / "docs/toolkit.md").read_text("utf-8")
    snippets = re.findall(r"^```python gpu\n(.*?)^```", page, re.M | re.S)
    chosen = [code for code in snippets if "import torch" not in code]
    assert len(chosen) == 3
    chosen = [code for code in chosen if not any(f"{name}." in code for name in NO_WHEEL_HAS)]
    assert chosen
    assert run_python("\n".join(chosen), backend, path=[family_site(release)]).stderr == ""
