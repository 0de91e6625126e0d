COMMA := ,
GPU := $(shell nvidia-smi -L >/dev/null 2>&1 && echo yes)

PYTHON ?= python3
SWEEP ?= sweeps/paradnn_fc.yaml
TIME_LIMIT ?= 1m
EXTRAS ?= dev$(if $(GPU),$(COMMA)cuda)
NODES ?= 2

BIN := .venv/bin
INSTALLED := .venv/.installed-$(EXTRAS)
CPU_TORCH := torch==2.13.0+cpu

.PHONY: help install run resume status report export cluster-up cluster-run cluster-down
.PHONY: bench test test-long test-gpu lint format clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' Makefile

install: $(INSTALLED) ## Make .venv and install the project in it

# On Linux the default torch brings gigabytes of CUDA. Without a GPU, take the CPU build:
# from pip's own sources if they have it, otherwise from PyTorch.
$(INSTALLED): pyproject.toml $(wildcard sweeps/*.yaml sweeps/models/*.py)
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"Python 3.11 or newer is needed: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@if [ "$$(uname)" = Linux ] && [ -z "$(GPU)" ]; then \
		echo "No GPU here: installing $(CPU_TORCH)"; \
		$(BIN)/pip install --quiet --no-deps '$(CPU_TORCH)' 2>/dev/null || \
		$(BIN)/pip install --quiet --no-deps '$(CPU_TORCH)' \
			--index-url https://download.pytorch.org/whl/cpu; \
	fi
	$(BIN)/pip install --quiet --editable '.[$(EXTRAS)]'
	@touch $@

run: $(INSTALLED) ## Measure SWEEP for TIME_LIMIT; run it again to go on
	$(BIN)/orchestrate launch $(SWEEP) --time-limit $(TIME_LIMIT)

resume: $(INSTALLED) ## Go on with the latest unfinished sweep
	$(BIN)/orchestrate resume

status: $(INSTALLED) ## Show how far each stored sweep has come
	$(BIN)/orchestrate status

report: $(INSTALLED) ## Write the report of every sweep to results/report.html
	$(BIN)/orchestrate report -o results/report.html

export: $(INSTALLED) ## Write every result to results/results.parquet
	$(BIN)/orchestrate export -o results/results.parquet

cluster-up: $(INSTALLED) ## Start a head and NODES workers on this machine's loopback
	$(BIN)/python -m orchestrator.cluster.local up $(NODES)

cluster-run: $(INSTALLED) ## Like run, on that cluster
	. .cluster/env && $(BIN)/orchestrate launch $(SWEEP) --time-limit $(TIME_LIMIT) --address auto

cluster-down: $(INSTALLED) ## Stop that cluster
	$(BIN)/python -m orchestrator.cluster.local down

bench: $(INSTALLED) ## Time a trial here, in Ray Tune, in Optuna and in a script
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks.peers

test: $(INSTALLED) ## Run the tests
	$(BIN)/pytest -m 'not alone and not long' -n 2 --dist worksteal
	$(BIN)/pytest -m 'alone and not long'

test-long: $(INSTALLED) ## Run the few tests that are too long for that
	$(BIN)/pytest -m long

test-gpu: $(INSTALLED) ## Run the checks that need an idle NVIDIA GPU
	$(BIN)/pytest tests/gpu

lint: $(INSTALLED) ## Check style, types and import directions
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED) ## Format the code
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

clean: ## Remove .venv and caches, never results
	rm -rf .venv .*_cache
