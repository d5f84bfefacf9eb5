PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/ready
	$(BIN)/lanerunner run public_demo

# Most tests start lanerunner, which would compile itself each time where PYTHONDONTWRITEBYTECODE is set.
# Many wait for a timeout or a clock, so there are more workers than cores.
test: .venv/dev-ready
	$(BIN)/python -m compileall -q lanerunner
	$(BIN)/pytest -q -n $$(($$(nproc) + 2)) --dist worksteal -m "not quiet"
	$(BIN)/pytest -q -m quiet

lint: .venv/dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/dev-ready
	$(BIN)/python benchmarks/speed.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/ready: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev-ready: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/ready
