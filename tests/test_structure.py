"""Which part of the package may know of which."""

import ast
import subprocess
import sys
from pathlib import Path

from pnlm.architectures import ARCHITECTURES, External

ROOT = Path(__file__).parents[1]
SOURCES = {
    path.relative_to(ROOT): ast.parse(path.read_text(encoding="utf-8"))
    for path in [*ROOT.glob("pnlm/**/*.py"), *ROOT.glob("pages/*.py")]
}
# Data flows down this list, and a part imports only those before it.
LAYERS = """
    common corpus data encoders architectures alignment model training
    explain audit words editing api demo experiments jobs study
    render lesson ui cli __main__ __init__
""".split()  # noqa: SIM905 (a list would hide the layers)
CONVENIENCES = {("model", "explain")}  # `Model.explain` imports on first use what builds on the model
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
        (layer, name[1])
        for _, layer, tree in package()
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
