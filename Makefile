PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint schemas bench

# The samples hold a lost kernel, so exit code 1 is the right answer.
demo: .venv/installed
	@$(BIN)/tracepipe analyze sample_traces; test $$? -eq 1

test: .venv/installed-dev
	$(BIN)/pytest -q

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

schemas: .venv/installed
	$(BIN)/python -m tracepipe.schemas schemas

bench: .venv/installed-dev
	$(BIN)/python -m bench $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@$(BIN)/python -m compileall -q tracepipe
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev]"
	@$(BIN)/python -m compileall -q tracepipe
	@touch $@ .venv/installed
