"""Which part of the package may know of which, and what its names say."""

import ast
import inspect
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import pnlm
from pnlm.architectures import ARCHITECTURES, External

ROOT = Path(__file__).parents[1]
SOURCES = {
    path.relative_to(ROOT): ast.parse(path.read_text(encoding="utf-8"))
    for path in [*ROOT.glob("pnlm/**/*.py"), *ROOT.glob("pages/*.py")]
}
# Data flows down this list, and a part imports only those before it.
LAYERS = """
    common corpus data encoders architectures alignment model training
    explain audit words editing review saving api estimator demo experiments jobs study
    render views lesson ui cli __main__ __init__
""".split()  # noqa: SIM905 (a list would hide the layers)
# The public calls of a model, and of what they return, import on first use what builds on it.
CONVENIENCES = {"model/calls.py", "explain/explanation.py", "explain/several.py", "audit/report.py"}
ABOUT_EACH_ARCHITECTURE = ("demo.py", "paper.py", "wording.py", "voting.py")  # tables by name; ProtoVote's training


def imported_by(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def package():
    return [(path, Path(path.parts[1]).stem, tree) for path, tree in SOURCES.items() if path.parts[0] == "pnlm"]


def test_imports_point_back_along_the_flow_of_data():
    assert {layer for _, layer, _ in package()} == set(LAYERS)
    forward = {
        path.relative_to("pnlm").as_posix()
        for path, layer, tree in package()
        for name in imported_by(tree)
        if name[0] == "pnlm" and name[1:] and LAYERS.index(name[1]) > LAYERS.index(layer)
    }
    assert forward <= CONVENIENCES


def test_only_the_ui_and_the_command_that_starts_it_import_streamlit():
    users = {
        path.as_posix()
        for path, layer, tree in package()
        if layer != "ui" and any(name[0] == "streamlit" for name in imported_by(tree))
    }
    assert users <= {"pnlm/cli/app.py"}


def test_no_code_asks_which_architecture_it_has():
    names = {*ARCHITECTURES, External.name}
    classes = {type(arch).__name__ for arch in ARCHITECTURES.values()}
    asking = set()
    for path, tree in SOURCES.items():
        if path.parts[1] == "architectures" or path.name in ABOUT_EACH_ARCHITECTURE:
            continue
        tests = [node for node in ast.walk(tree) if isinstance(node, ast.Compare | ast.MatchValue | ast.Subscript)]
        tests += [key for node in ast.walk(tree) if isinstance(node, ast.Dict) for key in node.keys if key]
        compared = {part.value for node in tests for part in ast.walk(node) if isinstance(part, ast.Constant)}
        if compared & names or any(name[-1] in classes for name in imported_by(tree)):
            asking.add(path.as_posix())
    assert asking == set()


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
