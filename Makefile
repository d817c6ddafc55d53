PYTHON ?= python3
VENV ?= .venv
THREADS ?= 1
NOTEBOOKS ?= notebooks/*/*.ipynb
BIN := $(VENV)/bin
READY := $(VENV)/installed
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: figures test lint kernels opensees bench lab book notebooks

figures: $(READY)  ## every figure and table of both papers, into figures/
	$(BIN)/hybridlab reproduce

test: $(READY)  ## ruff, mypy, pytest and nbval
	$(MAKE) --jobs=2 --no-print-directory lint kernels
	OMP_NUM_THREADS=$(THREADS) PJRT_NPROC=$(THREADS) \
		$(BIN)/pytest --nbval --nbval-current-env -n 2 --dist loadscope

kernels: $(READY)  ## compile the commonest kernels once, and not in each worker
	$(BIN)/python tests/compile_kernels.py

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

opensees: $(READY)  ## add OpenSeesPy, for the wire's tests; where it does not install, they skip
	-$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[opensees]"

bench: opensees  ## every benchmark; those that import OpenSeesPy get a network of loopback alone
	status=0; for script in tests/benchmarks/*.py; do echo "== $$script"; \
		$$(grep -q '^from opensees' $$script && echo sh tests/isolated.sh) $(BIN)/python $$script \
		|| status=1; done; exit $$status

lab: $(READY)  ## JupyterLab, on the start page; OPTIONS= go to it
	$(BIN)/hybridlab lab $(OPTIONS)

book: $(READY)  ## the whole compendium as a static site, into site/
	$(BIN)/python book/build.py

notebooks: $(READY)  ## refresh the stored outputs that nbval compares; NOTEBOOKS= picks some
	$(BIN)/jupyter nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False \
		--ExecutePreprocessor.store_widget_state=False $(NOTEBOOKS)
	@# A stored widget has no kernel behind it, and would show as an error.
	$(BIN)/jupyter nbconvert --inplace --TagRemovePreprocessor.enabled=True \
		--TagRemovePreprocessor.remove_single_output_tags=live $(NOTEBOOKS)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt \
		--editable ".[book,test]"
	@# On every core, where pip uses one. Without it, PYTHONDONTWRITEBYTECODE slows each kernel's start.
	-$(BIN)/python -m compileall -qq -j0 $(VENV)/lib lib
	touch $@
