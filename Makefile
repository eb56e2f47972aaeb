PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: test lint demo bench bench-compare parity chaos

# The tests start Berth hundreds of times, and PYTHONDONTWRITEBYTECODE would compile it each time.
test: lint
	$(BIN)/python -m compileall -q operator
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(READY)
	$(BIN)/python -m tests.demo

bench: $(READY)
	$(BIN)/python -m tests.benchmarks $(ARGS)

bench-compare: $(READY)
	$(BIN)/python -m tests.benchmarks.compare $(ARGS)

parity: $(READY)
	$(BIN)/python -m tests.parity $(ARGS)

chaos: $(READY)
	$(BIN)/python -m tests.chaos $(ARGS)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[sandbox,dev]'
	touch $@
