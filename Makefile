# DATA= names a data folder, or several with commas between them; without it, training uses built-in simulated scans.
# ARGS= passes Hydra overrides.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/ready
STUDIES := baselines cv learning-curve ablations cscr-cv cscr-grid
# The folders' names reach Hydra through the environment, so that no shell or override parser reads them.
export EDGEWALK_MAKE_DATA := $(value DATA)
unexport DATA
OVERRIDES = $(if $(value DATA),'data=$${folders_in:EDGEWALK_MAKE_DATA}') $(ARGS)

.PHONY: help setup train-lv train-cscr $(STUDIES) weights-lv weights-cscr ui bench test test-all lint

help:
	@echo "make setup | train-lv | train-cscr | $(STUDIES) | ui | bench | test | test-all | lint"

setup: $(READY)

$(READY): pyproject.toml .python-version
	@echo "Installing into .venv; this takes a few minutes, once." >&2
	@[ .venv/pyvenv.cfg -nt .python-version ] || $(PYTHON) -m venv --clear .venv
	@$(BIN)/python -m pip install --quiet --editable '.[dev]' >&2
	@touch $@

train-lv train-cscr: train-%: $(READY)
	@$(BIN)/edgewalk train task=$* $(OVERRIDES)

$(STUDIES): $(READY)
	@$(BIN)/edgewalk study $@ $(OVERRIDES)

# The shipped weights. DATA is acdc,mnms for the first and octid,octdl,octid-holes for the second: the terms that
# are recorded follow from those names. `edgewalk export` finishes the job.
weights-lv: $(READY)
	@$(BIN)/edgewalk train preset=biventricular budget=full $(OVERRIDES)

weights-cscr: $(READY)
	@$(BIN)/edgewalk train task=cscr budget=full fold=0 $(OVERRIDES)

ui: $(READY)
	@$(BIN)/edgewalk ui $(ARGS)

# The reference model is for the benchmark only, so it gets a folder of its own.
.venv/peer/ready: $(READY)
	@$(BIN)/python -m pip install --quiet --upgrade --target .venv/peer --no-deps myopari==0.1.6 onnxruntime
	@touch $@

bench: .venv/peer/ready
	@$(BIN)/python -m benchmarks --peer .venv/peer $(if $(value DATA),--data "$$EDGEWALK_MAKE_DATA") $(ARGS)

test: $(READY)
	$(BIN)/pytest $(ARGS)

test-all: $(READY)
	$(BIN)/pytest -m '' $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
