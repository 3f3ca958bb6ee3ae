"""Pages as AppTest runs them."""

import functools
import html
import json
import re
from pathlib import Path

from streamlit.components.v2 import manifest_scanner
from streamlit.testing.v1 import AppTest

APP = str(Path(__file__).parents[2] / "app.py")
RAW_NUMBER = re.compile(r"\de[-−+]\d+|[-−+]0\.0+\b|\d[μµ]")


# Every AppTest would search all the installed packages for components, which takes longer than most pages do.
manifest_scanner.scan_component_manifests = functools.cache(manifest_scanner.scan_component_manifests)


class Screen:
    """A page as AppTest ran it, with ways to read it as a visitor would."""

    def __init__(self, page, /, **address):
        self.app = AppTest.from_file(APP, default_timeout=120)
        self.app.query_params.update(address)
        if page != "start":
            self.app.switch_page(f"pages/{page}.py")
        self.run()

    def run(self, changed_widget=None):
        (changed_widget or self.app).run()
        assert not self.app.exception, self.app.exception[0].stack_trace
        return self

    def click(self, label):
        return self.run(self.widget("button", label).click())

    def widget(self, kind, label):
        return next(widget for widget in getattr(self.app, kind) if widget.label.startswith(label))

    def open_tab(self, key, title):
        self.app.session_state[key] = title
        self.app.query_params["tab"] = title
        return self.run()

    @property
    def markup(self):
        return "\n".join(element.proto.body for element in self.app.main.get("html"))

    @property
    def words(self):
        return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", self.markup, flags=re.S)).split())

    @property
    def errors(self):
        return [message.value for message in self.app.error]

    @property
    def warnings(self):
        return [message.value for message in self.app.warning]

    @property
    def figures(self):
        return [json.loads(chart.proto.spec) for chart in self.app.get("plotly_chart")]
