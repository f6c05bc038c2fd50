PYTHON ?= python3
BIN := .venv/bin
FLOOR_TESTS := tests/test_cli.py tests/test_inputs.py tests/test_reports.py tests/test_metrics.py tests/matching/test_rounds.py

.PHONY: demo test test-oldest lint schemas bench

# The samples hold a lost kernel, so exit code 1 is the right answer.
demo: .venv/installed
	@$(BIN)/tracepipe analyze sample_traces; test $$? -eq 1

test: .venv/installed-dev
	$(BIN)/pytest -q -rfEs $(ARGS)

# The plugin is loaded by every pytest run of a user, so it is also tested with the oldest versions that it supports.
# Then a part of the tests that uses every dependency runs with the floors of pyproject.toml.
# The text of the schemas depends on the version of msgspec, so their test is left out.
test-oldest: .venv/installed-dev
	$(BIN)/pip install --quiet --upgrade --target .venv/oldest pytest==6.2.5 pytest-benchmark==4.0.0
	PYTHONPATH=$(CURDIR)/.venv/oldest $(BIN)/python -m pytest -q -p no:cacheprovider tests/recording/test_record_pytest.py
	$(BIN)/python tests/floors.py > .venv/floors.txt
	$(BIN)/pip install --quiet --upgrade --no-deps --target .venv/floors --requirement .venv/floors.txt
	PYTHONPATH=$(CURDIR)/.venv/floors $(BIN)/python -m pytest -q -p no:cacheprovider -k "not schemas_are_not_stale" $(FLOOR_TESTS)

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
