# Each target sets up what it needs in .venv, once. See docs/models.md for Metal and CUDA.
#   make demo [MODEL=...]    show function calling on a real model
#   make test [ARGS=...]     run the tests; ARGS go to pytest
#   make fuzz                run the property tests for much longer, with new seeds
#   make bench               measure speed
#   make lint                ruff and mypy

SHELL := bash
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
PYTHON ?= $(shell for python in python3 python3.11 python3.12 python3.13 python3.14; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)

# Of pip's thousands of lines, those that show progress.
PROGRESS := ^Collecting [^ ]+|Building wheel for [^ ]+|^ +\[[0-9]+/[0-9]+\]|^Installing collected packages

.PHONY: demo test fuzz bench lint

demo: $(VENV)/.runtime
	@$(BIN)/rawcall demo $(if $(MODEL),"$(MODEL)")

test: $(VENV)/.dev
	$(BIN)/python -m pytest $(ARGS)

fuzz: $(VENV)/.dev
	HYPOTHESIS_PROFILE=fuzz $(BIN)/python -m pytest -m hypothesis $(ARGS)

bench: $(VENV)/.dev
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/layer.py
	$(BIN)/python benchmarks/parser.py

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/.created:
	@[ -n "$(PYTHON)" ] || { echo "rawcall needs Python 3.11 or newer: install it, or set PYTHON=..." >&2; exit 1; }
	@echo "==> Creating $(VENV)"
	@$(PYTHON) -m venv $(VENV)
	@touch $@

# rawcall has no use for the vision library. pip's cached build ignores CMAKE_ARGS, so setting them bypasses it.
$(VENV)/.runtime: pyproject.toml $(VENV)/.created
	@echo "==> Installing rawcall. Compiling llama.cpp takes a few minutes, once (full log: $(VENV)/install.log)"
	@set -o pipefail; CMAKE_ARGS="-DLLAVA_BUILD=OFF $$CMAKE_ARGS" \
		$(PIP) install --verbose $(if $(CMAKE_ARGS),--no-cache-dir) --editable ".[all]" 2>&1 \
		| tee $(VENV)/install.log | { grep --line-buffered -oE '$(PROGRESS)' || true; } \
		|| { tail -n 40 $(VENV)/install.log >&2; exit 1; }
	@touch $@

$(VENV)/.dev: $(VENV)/.runtime
	@echo "==> Installing the test and lint tools"
	@set -o pipefail; $(PIP) install --editable ".[dev]" | { grep --line-buffered -oE '$(PROGRESS)' || true; }
	@touch $@
