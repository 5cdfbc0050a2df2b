PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
RUNNABLE := .venv/.runnable
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
SYSTEM_PROCESSES := auto
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml

# uv is several times quicker, and pip knows the mirror in a pip.conf. $(1) holds the pins, $(2) uv's options.
install = $(BIN)/uv pip install --python $(BIN)/python $(2) --quiet --no-deps --requirement $(1) --editable . \
	|| $(BIN)/python -m pip install --quiet --no-deps --requirement $(1) --editable .

# The demo compiles only the modules that it imports, as it goes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-system test-all test-installs lint bench docs pins

setup: $(READY)
	@$(BIN)/python -m compileall -q workflow/runsift

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "runsift needs Python 3.11+: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

$(READY): pyproject.toml envs/requirements-dev.txt | $(BIN)/uv
	@echo "Installing runsift and the tools for its tests"
	@$(call install,envs/requirements-dev.txt,--compile-bytecode)
	@touch $@ $(RUNNABLE)

$(RUNNABLE): pyproject.toml envs/requirements.txt | $(BIN)/uv
	@echo "Installing runsift"
	@$(call install,envs/requirements.txt)
	@touch $@

demo: $(RUNNABLE)
	$(BIN)/python -m runsift.demo demo/logs
	$(BIN)/runsift run demo/logs -o demo/results

test: setup
	$(PYTEST) -m "not system"

test-system: setup
	$(PYTEST) --numprocesses $(SYSTEM_PROCESSES) -m system

test-all: test test-system

test-installs: | $(BIN)/uv
	for kind in lowest wheel git; do .ci/try-install $$kind || exit; done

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

pins: | $(BIN)/uv
	$(PIN) --all-extras --group dev --output-file envs/requirements-dev.txt
	$(PIN) --constraints envs/requirements-dev.txt --output-file envs/requirements.txt
