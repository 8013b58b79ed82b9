# Each target sets up what it needs in .venv. See docs/development.md.

SUITABLE = -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11; do \
	$$p $(SUITABLE) && echo $$p && break; done)
PYTEST_FLAGS ?= -n auto --maxprocesses 8 --dist worksteal

BIN = .venv/bin
# The folders are listed too, so that removing a C file rebuilds.
INSTALL_INPUTS = pyproject.toml setup.py $(wildcard engine/cpu/stops.py engine/cpu/probe/* engine/cpu/probe/*/* engine/cpu/probe/*/*/*)

.PHONY: run install test sweep lint check roots old-duckdb benchmark dist clean
.NOTPARALLEL:

run: install
	$(BIN)/blockwatt

# pip compiles no bytecode for an editable install.
install: .venv/installed
	$(BIN)/python -m compileall -q src/blockwatt tui analysis engine costs sample_runs

test: .venv/installed-dev
	$(BIN)/python -m pytest $(PYTEST_FLAGS)

sweep: .venv/installed-dev
	$(BIN)/python -m pytest -m sweep $(PYTEST_FLAGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

check: lint test

roots: .venv/installed-dev
	PYTHONPATH=tests $(BIN)/python -m support.make_roots

# The oldest client that docs/sql.md promises. It has wheels for Python 3.11 and 3.12.
old-duckdb: | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --only-binary :all: \
		--target "$${BLOCKWATT_TEST_CACHE:-.cache}/old-duckdb" duckdb==1.0.0

benchmark: roots
	$(BIN)/python benchmarks/speed.py $(BENCHMARK_FLAGS)

dist: .venv/installed-dev
	rm -rf dist
	$(BIN)/python -m build

clean:
	rm -rf .venv build dist *.egg-info src/*.egg-info engine/cpu/*.so

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Blockwatt needs Python 3.11 or later: make PYTHON=PATH"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: $(INSTALL_INPUTS) | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: $(INSTALL_INPUTS) | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch .venv/installed $@
