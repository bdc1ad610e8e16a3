PYTHON ?= python3
KILLS ?= 1000
BIN := .venv/bin

.PHONY: demo lint quick test stress bench constraints

demo: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" bash examples/demo.sh

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict memvec ingest eval
	$(BIN)/lint-imports --no-cache

quick: lint
	$(BIN)/pytest -n auto --maxprocesses 4 -m "not (model or server or browser or slow)"

test: lint
	$(BIN)/pytest -n auto --maxprocesses 4

stress: .venv/installed
	MEMVEC_STRESS=1 MEMVEC_KILLS=$(KILLS) $(BIN)/pytest --durations 10 tests/faults $(ARGS)

bench: .venv/installed
	$(BIN)/python -m benchmarks.speed $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# Pins what .venv holds now. Local version labels go, so that any build of torch fits.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
