PYTHON ?= python3
SWEEP ?= sweeps/paradnn_fc.yaml
TIME_LIMIT ?= 1m
EXTRAS ?= dev
NODES ?= 2

# CUDA 13 needs driver 580 and Turing (7.5), and CUDA 12 needs driver 525. Of torch's
# CUDA 12 builds, only cu126 runs before Turing, and only cu129 on Blackwell (10.0).
TORCH_BUILD ?= $(shell nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader \
	2>/dev/null | LC_ALL=C awk -F, ' \
	$$1 + 0 >= 525 {driver = $$1 + 0; old += ($$2 + 0 < 7.5); new += ($$2 + 0 >= 10)} \
	END {print (!driver ? "cpu" : old ? "cu126" : driver >= 580 ? "cu13" : new ? "cu129" : "cu126")}')
TORCH_BUILD := $(TORCH_BUILD)

COMMA := ,
ifeq ($(TORCH_BUILD),cu13)
    TORCH := torch!=2.13.0+cpu
    JAX_EXTRA := cuda
    OTHER_CUDA := cu12
else ifneq ($(TORCH_BUILD),cpu)
    TORCH := torch==2.13.0+$(TORCH_BUILD)
    JAX_EXTRA := cuda12
    OTHER_CUDA := cu13
else ifeq ($(shell uname),Linux)
    TORCH := torch==2.13.0+cpu
else
    TORCH := torch
endif
# CUDA 12's and 13's wheels overwrite each other's files, so JAX must take the same as torch.
ALL_EXTRAS := $(filter-out $(if $(JAX_EXTRA),cuda%),$(subst $(COMMA), ,$(EXTRAS))) $(JAX_EXTRA)

# timm imports torchvision, which loads only beside the build of torch that it was made for.
VISION := $(if $(filter timm,$(ALL_EXTRAS)),$(if $(findstring ==,$(TORCH)),torchvision==0.28.0+$(TORCH_BUILD)))

BIN := .venv/bin
INSTALLED := .venv/.installed-$(EXTRAS)$(if $(JAX_EXTRA),-$(TORCH_BUILD))

.PHONY: help install run resume status report export cluster-up cluster-run cluster-down
.PHONY: bench bench-gpu test test-long test-timm test-wheel test-gpu lint format clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' Makefile

install: $(INSTALLED) ## Make .venv and install the project in it

# The default torch is for CUDA 13. Another build comes from pip's own sources if they have it,
# otherwise from PyTorch. Its nvidia-* wheels are then resolved together with JAX's.
$(INSTALLED): pyproject.toml $(wildcard sweeps/*.yaml sweeps/models/*.py)
	$(if $(wildcard .venv/lib/*/site-packages/nvidia_cudnn_$(OTHER_CUDA)-*), \
		$(error .venv is for another CUDA than $(TORCH_BUILD): run make clean first))
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"Python 3.11 or newer is needed: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
ifneq ($(findstring ==,$(TORCH)),)
	@echo 'Installing $(TORCH)'
	@$(BIN)/pip install --quiet --no-deps '$(TORCH)' $(VISION) 2>/dev/null || \
		$(BIN)/pip install --quiet --no-deps '$(TORCH)' $(VISION) \
			--index-url https://download.pytorch.org/whl/$(TORCH_BUILD)
endif
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[$(subst $() ,$(COMMA),$(strip $(ALL_EXTRAS)))]'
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

# optimum-benchmark needs transformers 4, and so a venv of its own, which borrows only torch.
PEER := .venv/optimum-benchmark
$(PEER)/.installed: $(INSTALLED)
	$(BIN)/python -m venv --clear $(PEER)
	cd .venv/lib/python*/site-packages && ln -s "$$PWD"/torch "$$PWD"/torch-* "$$PWD"/torchgen \
		"$$PWD"/functorch "$(CURDIR)"/$(PEER)/lib/python*/site-packages
	$(PEER)/bin/pip install --quiet optimum-benchmark==0.6.0 'transformers<5'
	@touch $@

bench: $(PEER)/.installed ## Time sweeps here, in Ray Tune, in Optuna and in optimum-benchmark
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks.peers
	$(BIN)/python -m benchmarks.peers.bert_sweep $(PEER)/bin/python

bench-gpu: $(INSTALLED) ## See how busy a sweep keeps a GPU, and time steps beside tuned loops
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks.accelerator

test: $(INSTALLED) ## Run the tests
	$(BIN)/pytest -m 'not alone and not long' -n 2 --dist worksteal
	$(BIN)/pytest -m 'alone and not long'

test-long: $(INSTALLED) ## Run the few tests that are too long for that
	$(BIN)/pytest -m long

# This venv has PyPI's own torch and torchvision, which are made for each other.
TIMM := .venv/timm
test-timm: $(INSTALLED) ## Test timm's models in a venv of their own, which takes 7 GB
	$(BIN)/python -m venv $(TIMM)
	$(TIMM)/bin/pip install --quiet --no-compile pytest --editable '.[timm,onnx]'
	$(TIMM)/bin/pytest tests/workers/test_timm.py

test-wheel: $(INSTALLED) ## Install the wheel outside the checkout, and use it there
	.ci/wheel

test-gpu: $(INSTALLED) ## Run the checks that need an idle NVIDIA GPU
	$(BIN)/pytest tests/gpu

lint: $(INSTALLED) ## Check style, types and import directions
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED) ## Format the code, and rewrite the manual's reference tables
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .
	$(BIN)/python docs/reference.py

clean: ## Remove .venv and caches, never results
	rm -rf .venv .*_cache
