"""How the Python package's modules depend on each other, and the names that it shows. No cluster runs."""

import ast
import graphlib
import pickle
import traceback

import pytest

import tileyard as ty
from harness import ROOT

SOURCES = ROOT / "client/python"


def imports_by_module():
    """Wherever they stand: also inside a function, or under TYPE_CHECKING."""
    files = {
        ".".join(path.relative_to(SOURCES).with_suffix("").parts).removesuffix(".__init__"): path
        for path in SOURCES.glob("tileyard/**/*.py")
        if path.parent.name != "v1"  # generated
    }
    imports = {module: set() for module in files}
    for module, path in files.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imports[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                imports[module] |= {name if name in files else node.module for name in names}
    return {module: imported & files.keys() for module, imported in imports.items()}


@pytest.mark.parametrize("depth", [None, 2], ids=["modules", "subpackages"])
def test_the_imports_have_no_cycle(depth):
    def part_of(module):
        return ".".join(module.split(".")[:depth])

    graph = {}
    for module, imported in imports_by_module().items():
        graph.setdefault(part_of(module), set()).update(set(map(part_of, imported)) - {part_of(module)})
    assert graph[part_of("tileyard._arrays.array")] >= {part_of("tileyard._operations.product")}
    graphlib.TopologicalSorter(graph).prepare()  # its CycleError lists the cycle


def test_slow_libraries_load_only_when_they_are_needed(python):
    script = python("""
        print(sorted({"grpc", "cryptography", "scipy", "tqdm"} & sys.modules.keys()))
        ty.connect, ty.linalg, ty.fft
        print(sorted({"grpc", "cryptography", "scipy", "tqdm"} & sys.modules.keys()))
    """)
    assert script.communicate()[0].splitlines() == ["[]", "['grpc']"]


def test_classes_show_and_pickle_under_their_public_names():
    for name in filter(lambda name: name[0].isupper(), ty.__all__):
        kind = getattr(ty, name)
        assert repr(kind) == f"<class 'tileyard.{name}'>"
        assert pickle.loads(pickle.dumps(kind)) is kind
    assert traceback.format_exception_only(ty.SingularError("no")) == ["tileyard.SingularError: no\n"]
