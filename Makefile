PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml

.PHONY: setup demo test test-system test-all lint bench docs pins

setup: $(READY)
	@$(BIN)/python -m compileall -q workflow/runsift

$(READY): pyproject.toml envs/requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "runsift needs Python 3.11+: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps --requirement envs/requirements-dev.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

demo: setup
	$(BIN)/python -m runsift.demo demo/logs
	$(BIN)/runsift run demo/logs -o demo/results

test: setup
	$(PYTEST) -m "not system"

test-system: setup
	$(PYTEST) -m system

test-all: test test-system

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

bench: setup
	$(BIN)/python -m benchmarks

docs: setup
	$(BIN)/python -m runsift.settings.reference > docs/settings.md
	$(BIN)/python -m runsift.trainers.reference docs/trainers.md

pins: setup
	$(BIN)/python -m pip install --quiet uv
	$(PIN) --all-extras --group dev --output-file envs/requirements-dev.txt
	$(PIN) --constraints envs/requirements-dev.txt --output-file envs/requirements.txt
