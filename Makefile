# Needs only Python 3.11 or later. The first target that you run installs everything into .venv.
PYTHON ?= python3
PORT ?= 8000
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test check bench lock

demo: $(VENV)/.product
	@$(BIN)/cardiac-audit demo --port $(PORT)

test: $(VENV)/.tools
	$(BIN)/python -m pytest $(ARGS)

check: $(VENV)/.tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/python manage.py makemigrations --check --dry-run

bench: $(VENV)/.tools
	$(BIN)/python -m tests.benchmarks $(ARGS)

# After a change to the dependencies in pyproject.toml. ARGS=--upgrade moves to the newest releases.
LOCK = $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate $(ARGS)
lock: $(BIN)/uv
	$(LOCK) --output-file requirements.txt
	$(LOCK) --extra dev --constraint requirements.txt --output-file requirements-dev.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed. Name it with PYTHON=, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(BIN)/uv: | $(BIN)/python
	$(INSTALL) uv

$(VENV)/.product: pyproject.toml requirements.txt | $(BIN)/python
	@echo "Installing into $(VENV). This takes a minute or two, once."
	@$(INSTALL) --requirement requirements.txt --editable .
	@touch $@

$(VENV)/.tools: requirements-dev.txt $(VENV)/.product
	@echo "Installing the test tools."
	@$(INSTALL) --requirement requirements-dev.txt
	@touch $@
