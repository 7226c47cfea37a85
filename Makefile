# make quick | repro | test. Each sets up .venv first.
# SCALE=smoke|demo|paper and SCANS=/your/folder are written to params.yaml.
# STUDY=denomamba|ps3t|ossmdnet limits `make repro` to one study.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export SCALE SCANS
BIN := .venv/bin

TARGETS_denomamba := tables figures diagrams provenance@denomamba
TARGETS_ps3t := tables-ps3t figures-ps3t diagrams-ps3t
TARGETS_ossmdnet := tables-ossmdnet figures-ossmdnet diagrams-ossmdnet
# Without git, as in a downloaded ZIP, a copy of the results stands for the commit.
COMMITTED := $(if $(wildcard .git),HEAD,.work/shipped)

.PHONY: quick repro test test-slow lint setup ready

quick: ready
	$(BIN)/python -m dvc repro tables@1 figures@3

repro: ready
	$(if $(STUDY),$(if $(TARGETS_$(STUDY)),,$(error STUDY can be denomamba, ps3t or ossmdnet)))
	@# A first full run remakes every entry of the lock, and DVC is minutes faster on a short one.
	@test -n "$(STUDY)" || test -e data/valid.json || test ! -e dvc.lock || { mkdir -p .work && mv dvc.lock .work/shipped.lock; }
	$(BIN)/python -m dvc repro $(TARGETS_$(STUDY))
	@$(BIN)/python -m quietscan reproduced $(COMMITTED) --study "$(STUDY)" || true
	$(if $(STUDY),@echo "The page and the claims follow all three studies: make repro renews them.")

test: setup
	$(BIN)/python -m pytest -q

test-slow: setup
	$(BIN)/python -m pytest -q -m slow --numprocesses 2 --dist loadfile --durations=10

lint: setup
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy

# DVC needs to be told when there is no git repository.
setup: .venv/installed
	@$(BIN)/python -m dvc config --local core.no_scm $(if $(wildcard .git),false,true)

ready: setup $(filter-out HEAD,$(COMMITTED))
	@$(BIN)/python -m quietscan use --scale "$$SCALE" --scans "$$SCANS"
	@$(BIN)/python -m quietscan check

.work/shipped:
	@mkdir -p $@.partial && cp -R params.yaml $(wildcard reports) $@.partial && mv $@.partial $@

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[cluster,tcia,dev]'
	touch $@
