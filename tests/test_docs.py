"""What the manual points to exists: the files and headings of its links, and the source paths that it names."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)
CODE = re.compile(r"`([^`]+)`")
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)")
SOURCE_PATH = re.compile(r"(?:assets|benchmarks|docs|pages|pnlm|tests)/[\w./*-]*|[\w-]+\.toml|app\.py|Makefile")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def linked(page):
    """The file and the anchor of each relative link or picture."""
    targets = map(urlsplit, LINK.findall(CODE.sub("", prose(page))))
    return [
        ((page.parent / unquote(target.path)).resolve() if target.path else page, unquote(target.fragment))
        for target in targets
        if not target.scheme
    ]


def anchors(page):
    """As GitHub makes them from the headings. A repeated one gets a number."""
    headings = re.findall(r"^#+ +(.*)$", prose(page), re.MULTILINE)
    slugs = Counter(re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-") for heading in headings)
    return {slug + (f"-{copy}" if copy else "") for slug, count in slugs.items() for copy in range(count)}


@each_page
def test_every_link_leads_to_a_file(page):
    assert [file for file, _ in linked(page) if not file.exists()] == []


@each_page
def test_every_anchor_is_a_heading(page):
    anchored = [(file, anchor) for file, anchor in linked(page) if anchor and file.suffix == ".md" and file.exists()]
    assert [f"{file.name}#{anchor}" for file, anchor in anchored if anchor not in anchors(file)] == []


@each_page
def test_every_named_source_path_exists(page):
    paths = filter(SOURCE_PATH.fullmatch, CODE.findall(prose(page)))
    assert [path for path in paths if not any(ROOT.glob(path))] == []


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in linked(PAGES[0])}


def test_each_equation_is_in_the_file_that_the_method_names():
    table = prose(ROOT / "docs" / "method.md").partition("## Where each equation is")[2]
    rows = re.findall(r"\| `(pnlm/\S+)` \| (.*) \|$", table, re.MULTILINE)
    assert rows
    for path, functions in rows:
        source = (ROOT / path).read_text(encoding="utf-8")
        assert [name for name in CODE.findall(functions) if f"def {name.rpartition('.')[2]}(" not in source] == []
