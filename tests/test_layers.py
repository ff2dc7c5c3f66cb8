"""The layers of docs/architecture.md. Imports inside functions and for type checkers count too."""

import re
from pathlib import Path

import grimp
import pytest

import cuweld
from cuweld import _abi2
from cuweld._shipped import MODULES

PACKAGE = Path(cuweld.__file__).parent

# Highest first. Those in one set may not import each other.
PACKAGE_LAYERS = [
    {"_generator", "_pyinstaller"},
    {"_objects"},
    {"_abi1", "_abi2"},
    {"_cuda"},
    {"_runtime"},
    {"_loading"},
    {"_errors", "_lazy"},
    {"_shipped"},
]
OBJECT_LAYERS = [{"devices"}, {"kernels"}, {"memory"}, {"streams"}, {"lifetimes"}]
GENERATOR_LAYERS = [
    {"cli"},
    {"commands"},
    {"compare", "draft", "loading"},
    {"jobs"},
    {"pipeline"},
    {"bind", "emit", "hidden"},
    {"plan", "spelling"},
    {"parse", "spec"},
    {"declarations", "releases"},
    {"diagnostics"},
]
CUDA_NAME = re.compile(r"\b(?:cu|cuda|nvml|nvrtc|nvJitLink)[A-Z]\w+|\bCU(?!WELD|DA\b)\w+")


@pytest.fixture(scope="module")
def graph():
    """Less the object layer's annotations of public classes, which go through `cuweld` itself."""
    whole = grimp.build_graph("cuweld", cache_dir=None)
    running = grimp.build_graph("cuweld", cache_dir=None, exclude_type_checking_imports=True)
    for module in whole.find_descendants("cuweld._objects"):
        if not running.direct_import_exists(importer=module, imported="cuweld"):
            whole.remove_import(importer=module, imported="cuweld")
    return whole


def imported_by(graph, package):
    inside = {package, *graph.find_descendants(package)}
    return {to for each in inside for to in graph.find_modules_directly_imported_by(each)} - inside


@pytest.mark.parametrize(
    ("container", "layers"),
    [
        ("cuweld", PACKAGE_LAYERS),
        ("cuweld._objects", OBJECT_LAYERS),
        ("cuweld._generator", GENERATOR_LAYERS),
    ],
)
def test_each_layer_imports_only_lower_ones(graph, container, layers):
    layers = [grimp.Layer(*names) for names in layers]
    assert graph.find_illegal_dependencies_for_layers(layers, containers={container}) == set()


def test_emitting_sees_nothing_of_specs(graph):
    assert not graph.chain_exists("cuweld._generator.emit", "cuweld._generator.spec", True)


def test_no_imports_form_a_circle(graph):
    in_circles = {
        module
        for module in graph.modules
        for other in graph.find_modules_directly_imported_by(module)
        if graph.chain_exists(other, module)
    }
    assert in_circles == set()


def test_nothing_of_ours_imports_the_frozen_adapter(graph):
    assert graph.find_downstream_modules("cuweld._abi1", as_package=True) == set()


@pytest.mark.parametrize("name", MODULES)
def test_generated_code_imports_one_interface(graph, name):
    own_majors = rf"cuweld\.{name}\d+\b"  # which a façade shows to type checkers
    others = {m for m in imported_by(graph, f"cuweld.{name}") if not re.match(own_majors, m)}
    assert others == {"cuweld._abi2"}


def test_that_interface_offers_what_its_stub_says():
    declared = {}
    exec((PACKAGE / "_abi2.pyi").read_text(), {"__package__": "cuweld"}, declared)
    offered = {name: getattr(_abi2, name) for name in dir(_abi2)}
    assert offered == {name: thing for name, thing in declared.items() if name[:4] != "Cuda"}


@pytest.mark.parametrize(
    "folder", ["_runtime", "_generator/parse", "_generator/bind", "_generator/emit"]
)
def test_generic_code_names_nothing_of_cudas(folder):
    files = [path for path in (PACKAGE / folder).rglob("*") if path.suffix in (".py", ".j2")]
    named = {path.name: found for path in files if (found := CUDA_NAME.findall(path.read_text()))}
    assert files and named == {}
