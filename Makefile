# The first Python that will do, or else python3, which then says why it will not.
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name scripts/check_platform.py 2>/dev/null && echo $$name && exit; done; echo python3)
BIN := .venv/bin

.PHONY: run open lint check test

# Compiling every installed file takes minutes, so pip leaves that to a module's first import.
unexport PYTHONDONTWRITEBYTECODE

run: .venv/installed
	$(BIN)/coherence serve $(ARGS)

open: .venv/installed
	$(BIN)/coherence open $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Two test processes with one thread each are quicker than one with two.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

check: lint
	$(PYTEST) -m "not slow and not browser" $(ARGS)

test: lint
	$(PYTEST) $(ARGS)

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) scripts/check_platform.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile -r requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -c "import app, alembic.command, uvicorn, streamlit.web.cli, coherence.ui.welcome"
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt requirements-peers.txt
	$(BIN)/pip install --quiet --no-compile -r requirements-dev.txt
	$(BIN)/pip install --quiet --no-compile --no-deps -r requirements-peers.txt
	touch $@
