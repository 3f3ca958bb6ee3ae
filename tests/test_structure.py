"""Which part of the package may know of which, and what its names say."""

import ast
import inspect
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import pnlm

ROOT = Path(__file__).parents[1]
SOURCES = {
    path.relative_to(ROOT): ast.parse(path.read_text(encoding="utf-8"))
    for path in [*ROOT.glob("pnlm/**/*.py"), *ROOT.glob("pages/*.py")]
}
MODULES = {".".join(path.with_suffix("").parts).removesuffix(".__init__"): tree for path, tree in SOURCES.items()}
# Data flows down this list, and a part imports only itself and those before it.
LAYERS = """
    common corpus data encoders architectures alignment model training explain audit words saving editing review
    experiments study render views lesson api importing old_pickles estimator demo jobs ui cli __main__
""".split()  # noqa: SIM905 (a list would hide the layers)


def imports(module):
    """Return the modules that this one imports, at its top or inside a function."""
    found = set()
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found.update(name if name in MODULES else node.module for name in names)
    return found


def test_imports_point_back_along_the_flow_of_data():
    graph = {module: imports(module) for module in MODULES if module.startswith("pnlm.")}
    layer = {module: LAYERS.index(module.split(".")[1]) for module in graph}
    assert [(one, other) for one in graph for other in graph[one] if layer.get(other, 0) > layer[one]] == []
    TopologicalSorter(graph).prepare()  # raises if there is a circle, even within one layer
    drawing = {
        other.split(".")[1] for one in graph if one.startswith("pnlm.render") for other in graph[one] & set(graph)
    }
    assert drawing.isdisjoint({"model", "architectures", "alignment", "explain", "audit", "review"})
    with_streamlit = {one.split(".")[1] for one in graph if any(name.startswith("streamlit") for name in graph[one])}
    assert with_streamlit == {"ui", "cli"}


def test_the_public_calls_import_neither_streamlit_nor_transformers_nor_umap():
    script = (
        "import sys, pnlm; print('torch' in sys.modules); [getattr(pnlm, name) for name in pnlm.__all__]; "
        "print({'streamlit', 'transformers', 'umap'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["False", "set()"]


def test_no_two_classes_share_a_name():
    nodes = (node for tree in SOURCES.values() for node in ast.walk(tree))
    counts = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert "Model" in counts and [name for name, count in counts.items() if count > 1] == []


def public_calls():
    for name in pnlm.__all__:
        public = getattr(pnlm, name)
        yield pytest.param(public, id=name)
        for member, method in inspect.getmembers(public, inspect.isfunction):
            if not member.startswith("_") and method.__module__.startswith("pnlm"):
                yield pytest.param(method, id=f"{name}.{member}")


@pytest.mark.parametrize("call", list(public_calls()))
def test_a_public_call_documents_its_parameters(call):
    assert call.__doc__ and not call.__doc__.startswith(f"{call.__name__}(")  # a dataclass makes one up
    if inspect.isfunction(call) or call is pnlm.Editor:  # the other classes are made by the package
        parameters = set(inspect.signature(call).parameters) - {"self"}
        assert {name for name in parameters if f"`{name}`" not in call.__doc__} == set()
