"""What keeps the pages' parts from getting in each other's way."""

import re
from pathlib import Path

from pnlm.ui.shell.navigation import PAGES

PACKAGE = Path(__file__).parents[2] / "pnlm"
LESSON_SHEET = PACKAGE / "render/html/templates/lesson.css"  # on no page of the app: it fits the figures to its file
SHARED_CLASSES = {"pn-chip", "pn-head", "pn-pass", "pn-power", "pn-predicted", "pn-quiet", "pn-text"}


def test_only_a_page_imports_its_own_folder():
    for path in PACKAGE.glob("ui/*/**/*.py"):
        imported = set(re.findall(r"from pnlm\.ui\.(\w+)", path.read_text(encoding="utf-8")))
        assert imported & set(PAGES) <= {path.relative_to(PACKAGE).parts[1]}, path


def test_the_figures_style_sheets_and_the_pages_name_different_things():
    """All sheets apply to the whole page, so one name in two of them would mix their looks."""
    figures, pages = set(), set()
    for path in set(PACKAGE.glob("**/*.css")) - {LESSON_SHEET}:
        names = re.findall(r"\.(pn-[\w-]+)", path.read_text(encoding="utf-8"))
        (figures if path.parent.name == "browser" else pages).update(names)
    assert figures & pages == SHARED_CLASSES
