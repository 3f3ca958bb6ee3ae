"""The wheel, installed outside the checkout. Its dependencies are those that the tests run on."""

import json
import os
import subprocess
import sys

import psutil
from playwright.sync_api import expect

from tests.support.browser import ROOT, Server, chromium, visitor


def test_the_installed_wheel_trains_and_opens_the_explorer(tmp_path, home, tables, tiny_encoder):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | installed, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    site = tmp_path / "site"
    installed = {"PYTHONPATH": str(site)}
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, *tmp_path.glob("*.whl"))
    assert run(sys.executable, "-c", "from pnlm.common.paths import APP_ROOT; print(APP_ROOT)").startswith(str(site))

    tables["single"].head(24).to_csv(tmp_path / "few.csv", index=False)
    command = site / "bin" / "pnlm"
    trained = run(command, "train", "few.csv", "--out", "few", "--encoder", tiny_encoder, "--epochs", "1", "--json")
    assert json.loads(trained)["labels"] == ["negative", "mixed", "positive"]

    with Server(home, command=[command, "app", "--port"], cwd=tmp_path, **installed) as server, chromium() as browser:
        page = visitor(browser)
        page.goto(f"{server.url}/weights")
        expect(page.get_by_text("weights are negative")).to_be_visible()
        expect(page.get_by_test_id("stSidebarNav")).to_contain_text("Start")
        sockets = psutil.Process(server.process.pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} <= {"127.0.0.1", "::1"}
