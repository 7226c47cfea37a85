# make quick | repro | test. Each sets up .venv first.
# SCALE=smoke|demo|paper and SCANS=/your/folder are written to params.yaml.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export SCALE SCANS
BIN := .venv/bin

.PHONY: quick repro test test-slow lint setup ready

quick: ready
	$(BIN)/python -m dvc repro tables@1 figures@3

repro: ready
	$(if $(filter-out denomamba,$(STUDY)),$(error STUDY can only be denomamba))
	$(BIN)/python -m dvc repro

test: setup
	$(BIN)/python -m pytest -q

test-slow: setup
	$(BIN)/python -m pytest -q -m slow --durations=10

lint: setup
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy

# DVC needs to be told when there is no git repository, as in a downloaded ZIP.
setup: .venv/installed
	@$(BIN)/python -m dvc config --local core.no_scm $(if $(wildcard .git),false,true)

ready: setup
	@$(BIN)/python -m quietscan use --scale "$$SCALE" --scans "$$SCANS"
	@$(BIN)/python -m quietscan check

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[cluster,tcia,dev]'
	touch $@
