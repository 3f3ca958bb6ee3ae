"""Runs the example notebook as it stands in a real kernel, and checks what it draws in a browser."""

import os
import re

import nbformat
import pytest
from nbclient import NotebookClient

from pnlm.encoders import DEFAULT_ENCODER, local_folder
from tests.support.browser import ROOT, chromium, visitor

PLOTLY = "application/vnd.plotly.v1+json"


@pytest.fixture(scope="module")
def outputs():
    """Return what each cell shows, by its last line."""
    if not local_folder(DEFAULT_ENCODER):
        pytest.skip("the default encoder has not been fetched")
    notebook = nbformat.read(ROOT / "examples" / "three_views.ipynb", as_version=4)
    nbformat.validate(notebook)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))}
    NotebookClient(notebook, timeout=600).execute(cwd=ROOT / "examples", env=environment)
    return {cell.source.splitlines()[-1]: cell.outputs for cell in notebook.cells if cell.cell_type == "code"}


def test_the_notebook_goes_from_a_csv_to_the_three_views(outputs):
    assert [shown.text for cell in outputs.values() for shown in cell if shown.output_type == "stream"] == []
    bar, card = (shown.data["text/html"] for shown in outputs["cured"])
    assert "<progress" in bar and "Trained in" in bar
    assert float(re.search(r'pn-predicted">([\d.]+)%', card)[1]) > 60
    figures = [shown.data[PLOTLY] for cell in outputs.values() for shown in cell if PLOTLY in shown.data]
    assert [figure["data"][0]["type"] for figure in figures] == ["scatter", "heatmap", "bar"]


def test_the_labs_checks_tell_the_cured_model_from_the_trained_one(outputs):
    """The notebook's own asserts hold for the cured model. They would prove little if the trained one passed too."""
    for name in ("gaps", "fed_back"):
        (table,) = outputs[f'{name}.agg(["min", "mean", "max"]).round(3)']
        trained, cured = map(float, re.search(r"mean +(\S+) +(\S+)", table.data["text/plain"]).groups())
        assert trained > 0.01 and cured == 0
    assert "Without P" in outputs["cured.explain(text, top_k=3, without=effects.index[:3])"][0].data["text/html"]
    assert ">adequate</span>" in outputs['cured.words(text, method="LeaveOneOut")'][-1].data["text/html"]


def test_the_styles_of_the_outputs_stay_inside_them(outputs):
    drawn = [shown.data.get("text/html", "") for cell in outputs.values() for shown in cell if PLOTLY not in shown.data]
    ours = "".join(html for html in drawn if "pn-notebook" in html)
    neighbours = '<div id="theirs"><h3>a</h3><p class="pn-lead">b</p><table><tr><td>c</td></tr></table></div>'
    styles = """() => [...document.querySelectorAll("html, #theirs *")].map((node) => {
        const style = getComputedStyle(node);
        return ["font", "margin", "padding", "border", "--pn-accent"].map((name) => style.getPropertyValue(name));
    })"""
    with chromium() as browser:
        page = visitor(browser)
        page.set_content(neighbours)
        before = page.evaluate(styles)
        page.set_content(neighbours + ours)
        assert page.evaluate(styles) == before
        assert page.locator(".pn-columns").first.evaluate("node => getComputedStyle(node).display") == "grid"
