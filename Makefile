# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
SNNBENCH := $(BIN)/snnbench
TORCH ?= torch==2.13.0

.PHONY: demo test lint bench bsa-paper bsa-experiment-1 bsa-experiment-2

demo: .venv/installed
	$(SNNBENCH) encode sines

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-peers
	$(BIN)/python -m tests.benchmarks

bsa-paper: bsa-experiment-1 bsa-experiment-2

bsa-experiment-1 bsa-experiment-2: .venv/installed
	$(SNNBENCH) optimize configs/$@.yaml

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[dev]'
	touch $@

# pyspikes asks for a newer Python than it needs, and SpikingJelly for libraries that its neurons do not use.
.venv/installed-peers: .venv/installed-dev
	$(BIN)/pip install --quiet --no-deps --ignore-requires-python pyspikes==0.3.1 spikingjelly==2.0.0 loguru
	touch $@
