# Each target sets up what it needs in .venv, once. See docs/models.md for Metal and CUDA.
#   make demo [MODEL=...]    show function calling on a real model
#   make test [ARGS=...]     run the tests; with ARGS, one pytest process gets them
#   make fuzz                run the property tests for much longer, with new seeds
#   make bench               measure speed
#   make lint                ruff and mypy

SHELL := bash
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
PYTHON ?= $(shell for python in python3 python3.11 python3.12 python3.13 python3.14; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)

WORKERS ?= 2
EXTRAS := server,mcp
LIST_LOCAL_EXTRA := import sys, tomllib; \
	print(*tomllib.load(sys.stdin.buffer)["project"]["optional-dependencies"]["local"], sep="\n")

# Of pip's thousands of lines, those that show progress.
INSTALL_STEPS := ^Collecting [^ ]+|^Installing collected packages
COMPILE_STEPS := ^(Collecting|Building wheel for|Successfully installed) llama.cpp.python|\[ *[0-9]*[05](/[0-9]+|%)\]
FETCH_STEPS := ^(Downloading .*\(once\)|Converting .* to GGUF)

# $(call logged,COMMAND,LOG,STEPS) shows the steps while COMMAND runs, and the end of its log if it fails.
logged = set -o pipefail; $(1) 2>&1 | tee $(VENV)/$(2) | { grep --line-buffered -oE '$(3)' || true; } \
	|| { tail -n 40 $(VENV)/$(2) >&2; echo "==> That failed. The full log is $(VENV)/$(2)" >&2; exit 1; }

.PHONY: demo test fuzz bench lint compile packages fetch

demo: MEANWHILE := fetch
demo: $(VENV)/.runtime
	@$(BIN)/rawcall demo $(if $(MODEL),"$(MODEL)")

# A real model takes every core, so its tests run alone. The others' threads must sleep while they wait, not spin.
test: $(VENV)/.dev
ifdef ARGS
	$(BIN)/python -m pytest $(ARGS)
else
	OMP_WAIT_POLICY=passive $(BIN)/python -m pytest -m "not model" --numprocesses $(WORKERS) --dist loadfile
	$(BIN)/python -m pytest -m model
endif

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

# The other packages, and the demo's model, arrive while llama.cpp compiles.
$(VENV)/.runtime: pyproject.toml $(VENV)/.created
	@echo "==> Installing rawcall. Compiling llama.cpp, shown as [step/steps], takes about six minutes on two cores, once"
	@$(BIN)/python -c '$(LIST_LOCAL_EXTRA)' <pyproject.toml >$(VENV)/local-extra.txt
	@$(MAKE) --no-print-directory --jobs 2 compile packages $(MEANWHILE)
	@$(call logged,$(PIP) install --editable ".[all]",install.log,$(INSTALL_STEPS))
	@touch $@

# rawcall loads neither the vision library nor `common`, which is two thirds of the work. The package forces `common`
# on, so only a file that CMake includes can switch it off. That file's path must hold no space, as the checkout's may.
# pip's cached build ignores CMAKE_ARGS, so setting them bypasses it. With our MAKEFLAGS, ninja would run only two jobs.
compile:
	@folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && unset MAKEFLAGS MFLAGS \
		&& echo 'set(LLAMA_BUILD_COMMON OFF)' >"$$folder/short.cmake" \
		&& export CMAKE_ARGS="-DLLAVA_BUILD=OFF -DCMAKE_PROJECT_llama.cpp_INCLUDE=$$folder/short.cmake $$CMAKE_ARGS" \
		&& llama=$$(grep '^llama-cpp-python' $(VENV)/local-extra.txt) || exit 1; \
	$(call logged,$(PIP) install --verbose --no-deps $(if $(CMAKE_ARGS),--no-cache-dir) "$$llama",compile.log,$(COMPILE_STEPS))

packages:
	@grep -v '^llama-cpp-python' $(VENV)/local-extra.txt >$(VENV)/uncompiled.txt
	@$(call logged,$(PIP) install --editable ".[$(EXTRAS)]" --requirement $(VENV)/uncompiled.txt,install.log,$(INSTALL_STEPS))

# A failure is left for the demo to meet again and explain.
fetch: packages
	@$(BIN)/python -c 'import sys, rawcall.models; rawcall.models.resolve_model(sys.argv[1] or None)' "$(MODEL)" 2>&1 \
		| grep --line-buffered -oE '$(FETCH_STEPS)' || true

$(VENV)/.dev: $(VENV)/.runtime
	@echo "==> Installing the test and lint tools"
	@$(call logged,$(PIP) install --editable ".[dev]",install.log,$(INSTALL_STEPS))
	@touch $@
