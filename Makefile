# make quick | repro | test. Each sets up .venv first.
# STUDY=denomamba|ps3t|ossmdnet limits `make repro` to one study, and CLAIMS=headline|id,id to claims.
# SCALE=smoke|demo|paper (or your own), SCANS=/your/folder and REPEATS=5 are written to params.yaml.
# TORCH=site|cu126|2.7.1|2.7.1+cu118|pinned chooses PyTorch, and is kept: see docs/install.md.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export SCALE SCANS CLAIMS REPEATS
BIN := .venv/bin
# `dvc repro`, less the second that it spends on dvc.lock after each stage.
REPRO := $(BIN)/python -m quietscan.pipeline.repro

# Without git, as in a downloaded ZIP, a copy of the results stands for the commit.
COMMITTED := $(if $(wildcard .git),HEAD,.work/shipped)

.PHONY: quick repro denoiser test test-slow lint setup ready

quick: ready
	$(REPRO) quick
	$(BIN)/python stages/render.py denomamba table1 figure3

# A failed stage leaves the others to finish, and the report then shows what they made.
# A host that was down may be back by then. DVC would go on after Ctrl-C too, hence the trap.
FAILED_DOWNLOADS := .work/failures/*/fetch@*
repro: ready
	$(if $(and $(STUDY),$(CLAIMS)),$(error Give STUDY or CLAIMS. CLAIMS=$(STUDY)/headline is one study's headline))
	$(if $(CLAIMS),@$(BIN)/python -m quietscan plan --claims "$$CLAIMS")
	@stages=$(if $(CLAIMS),$$($(BIN)/python -m quietscan stages "$$CLAIMS"),$(addprefix render@,$(STUDY))) || exit; \
	trap 'kill 0' INT; rm -f $(FAILED_DOWNLOADS); for try in first last; do \
	  $(REPRO) --keep-going $$stages & wait $$!; status=$$?; \
	  test -n "$$(ls $(FAILED_DOWNLOADS) 2> /dev/null)" || break; done; \
	test $$status = 0 -a -z "$$CLAIMS" || $(BIN)/python -m quietscan report && exit $$status
	@$(BIN)/python -m quietscan reproduced $(COMMITTED) --study "$(STUDY)"
	$(if $(STUDY),@echo "The page and the claims follow all studies: make repro or quietscan report renews them.")

# Trains the built-in CT denoiser again, outside the graph: see docs/model-card.md.
denoiser: setup
	$(BIN)/python stages/denoiser.py "$${SCANS:?give the public scans as SCANS=folder}"

# Two processes share the cores, so a waiting thread must not spin.
PYTEST := OMP_WAIT_POLICY=PASSIVE $(BIN)/python -m pytest -q --numprocesses 2 --dist loadfile

test: setup
	$(PYTEST)

test-slow: setup
	$(PYTEST) -m slow --durations=10

lint: setup
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy

# DVC needs to be told when there is no git repository.
setup: .venv/installed
	@$(BIN)/python -m dvc config --local core.no_scm $(if $(wildcard .git),false,true)

# `make ready` alone may prepare a login node, which needs no GPU.
HERE :=
quick repro: HERE := --here
ready: setup $(filter-out HEAD,$(COMMITTED))
	@$(BIN)/python -m quietscan use --scale "$$SCALE" --scans "$$SCANS" --repeats "$$REPEATS" --claims "$$CLAIMS"
	@$(BIN)/python -m quietscan check $(HERE)

.work/shipped:
	@mkdir -p $@.partial && cp -R params.yaml $(wildcard reports) $@.partial && mv $@.partial $@

# The script keeps the last choice of TORCH, and does nothing if that is named again.
.PHONY: $(if $(TORCH),.venv/installed)
.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	@$(PYTHON) scripts/install.py "$(PYTHON)" "$(TORCH)" "$(TORCH_INDEX)"
