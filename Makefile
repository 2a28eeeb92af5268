PYTHON ?= python3
BIN := .venv/bin

.PHONY: run open test

# Compiling every installed file takes minutes, so pip leaves that to a module's first import.
unexport PYTHONDONTWRITEBYTECODE

run: .venv/installed
	$(BIN)/coherence serve $(ARGS)

open: .venv/installed
	$(BIN)/coherence open $(ARGS)

# Two test processes with one thread each are quicker than one with two.
test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile $(ARGS)

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Coherence needs Python 3.11 or later. Name one, as in: make run PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile -r requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -c "import app, alembic.command, uvicorn, streamlit.web.cli, coherence.ui.home"
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install --quiet --no-compile --no-deps -r requirements-dev.txt
	touch $@
