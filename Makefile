PYTHON_VERSION := $(shell cat .python-version)
VENV := .venv
BIN := $(VENV)/bin

# Succeeds where the interpreter $(1) is at least the version in .python-version.
check_version = $(1) -c 'import sys; sys.exit(sys.version_info < tuple(map(int, "$(PYTHON_VERSION)".split("."))))' 2>/dev/null
PYTHON ?= $(shell for python in python$(PYTHON_VERSION) python3 python "$$(uv python find $(PYTHON_VERSION) 2>/dev/null)"; \
	do $(call check_version,"$$python") && echo "$$python" && break; done)

.PHONY: run test test-fast lint bench

run: $(VENV)/.app
	$(BIN)/streamlit run app.py

test: $(VENV)/.dev
	$(BIN)/pytest $(PYTEST_ARGS)

test-fast: $(VENV)/.dev
	$(BIN)/pytest --ignore tests/browser --ignore tests/papers --ignore tests/cli/test_reproduce_command.py \
		--numprocesses logical --dist worksteal $(PYTEST_ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ONLY)

# An environment that an older Python made is replaced.
$(VENV)/.python-$(PYTHON_VERSION):
	@$(call check_version,"$(PYTHON)") || { \
	echo "HEA Designer needs Python $(PYTHON_VERSION) or newer, and none was found."; \
	echo "Install it from https://www.python.org/downloads/ or with 'uv python install $(PYTHON_VERSION)',"; \
	echo "or give its path: make $(MAKECMDGOALS) PYTHON=/path/to/python$(PYTHON_VERSION)"; exit 1; } >&2
	$(call check_version,$(BIN)/python) || "$(PYTHON)" -m venv --clear $(VENV)
	touch $@

$(VENV)/.app: requirements.txt pyproject.toml $(VENV)/.python-$(PYTHON_VERSION)
	$(BIN)/python -m pip install -e .
	touch $@

$(VENV)/.dev: requirements.txt pyproject.toml $(VENV)/.python-$(PYTHON_VERSION)
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@ $(VENV)/.app

$(VENV)/.bench: $(VENV)/.dev
	$(BIN)/python -m pip install -e ".[bench]"
	touch $@
