PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
INSTALLED := $(VENV)/.installed

.PHONY: repro test test-slow test-cluster test-gpu lint install

repro: $(INSTALLED)
	@echo "To type edgekiln and dvc commands yourself: source $(VENV)/bin/activate"
	$(VENV)/bin/dvc repro

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest --numprocesses 2 --dist loadfile --ignore tests/cluster -m "not slow$(if $(LONG),, and not long)"

test-slow: $(INSTALLED)
	$(VENV)/bin/pytest -m slow

test-cluster: $(INSTALLED)
	$(VENV)/bin/pytest tests/cluster

test-gpu: $(INSTALLED)
	$(VENV)/bin/pytest tests/gpu

lint: $(INSTALLED)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info[:2] <= (3, 13) else "error: the pipeline needs Python 3.11 to 3.13. Name one: make PYTHON=python3.11")'
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
