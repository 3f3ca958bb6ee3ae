PYTHON ?= python3
BIN := .venv/bin

# The install compiles no module, so Python must be free to keep what it compiles on first use.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test pytest lint encoder demo pictures browser

run: .venv/umap-compiled
	$(BIN)/streamlit run app.py

test: .venv/tools-installed
	$(MAKE) --jobs 3 lint pytest

# Three workers keep two cores busy, since the tests often wait for a server or a browser.
pytest: browser encoder
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: .venv/tools-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

encoder: .venv/tools-installed
	-$(BIN)/python -m pnlm fetch  # without a network, the tests of the real encoder skip

demo: .venv/app-installed
	$(BIN)/python -m pnlm.demo

pictures: browser
	$(BIN)/python -m docs.make_pictures

.venv/app-installed: requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python scripts/install.py
	touch $@

.venv/umap-compiled: .venv/app-installed
	@echo "Compiling UMAP, which lays out the maps of your own models. This takes about two minutes, and happens once."
	$(BIN)/python -c "from pnlm.model.text_map import compile_umap; compile_umap()"
	touch $@

.venv/tools-installed: .venv/app-installed pyproject.toml
	$(BIN)/pip install --quiet --no-compile --constraint requirements.txt --editable '.[test]'
	touch $@

# Debian's headless Chromium where we may install it, since it is the lightest. Else the system's, or Playwright's own.
browser: .venv/tools-installed
	@if ! command -v chromium-headless-shell >/dev/null && [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium-headless-shell >/dev/null; \
	fi; \
	command -v chromium-headless-shell || command -v chromium || command -v chromium-browser || \
		$(BIN)/playwright install chromium
