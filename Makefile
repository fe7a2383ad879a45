# Each target sets up what it needs, in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Many images set it. Each process that a test starts would then compile PyTorch's source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lint bench clean

demo: $(VENV)/.base
	$(BIN)/onewarp demo demo

test: $(VENV)/.test
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

quick: $(VENV)/.test
	$(BIN)/pytest -n auto --dist worksteal -m "not slow" $(ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --strict --follow-imports=silent tests/typing/program.py

# make bench COCO=~/datasets/coco
bench: $(VENV)/.bench
	$(BIN)/python benchmarks/recipes.py $(if $(COCO),--coco "$(COCO)") $(ARGS)

clean:
	find src -name '*.nb[ic]' -delete

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet 'pip>=25.1'

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install --quiet --group $*
	@touch $@
