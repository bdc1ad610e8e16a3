PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test stress bench constraints

demo: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" bash examples/demo.sh

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict memvec ingest eval
	$(BIN)/pytest

stress: .venv/installed
	MEMVEC_STRESS=1 $(BIN)/pytest -s tests/faults

bench: .venv/installed
	$(BIN)/python -m benchmarks.speed $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# Pins what .venv holds now. Local version labels go, so that any build of torch fits.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
