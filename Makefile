PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --constraint constraints.txt --editable
# These are about reading input or about pipelines, and not about the store.
WITHOUT_POSTGRES := ge_actions simulator sources/sql sources/test_gx.py sources/test_readers.py scoring/test_properties.py gate/test_reference.py test_docs.py

export GX_ANALYTICS_ENABLED := false
# Without bytecode, each command that a test runs compiles the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-services truth lint bench bench-pages bench-scale bench-million bench-atlas screenshots docs constraints

demo: .venv/has-demo
	@$(BIN)/qss demo --no-serve

test: .venv/has-dev
	$(BIN)/pytest --numprocesses 2

test-services: .venv/has-dev
	tests/integration/install-tools
	$(BIN)/pytest --numprocesses 2 --postgres $(WITHOUT_POSTGRES:%=--ignore tests/%)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m services --durations=5

truth: .venv/has-dev
	tests/integration/install-tools
	$(BIN)/python -m tests.truth --policy none --policy exposed-only

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-dev
	$(BIN)/python -m benchmarks.scoring
	$(BIN)/python -m benchmarks.dense
	$(BIN)/python -m benchmarks.sources
	$(BIN)/python -m benchmarks.reconciliation
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.history

bench-pages: .venv/has-dev
	$(BIN)/python -m benchmarks.pages

bench-scale: .venv/has-dev
	$(BIN)/python -m benchmarks.scale --store sqlite
	$(BIN)/python -m benchmarks.scale --store postgresql

bench-million: .venv/has-dev
	$(BIN)/python -m benchmarks.scale --sizes 10000 1000000 --rows first-run first-verdict gate hold

bench-atlas: .venv/has-dev
	export ATLAS_PORT=21010; trap 'tests/integration/atlas/server stop' EXIT; \
	url=$$(tests/integration/atlas/server start) && $(BIN)/python -m benchmarks.atlas $$url

screenshots: .venv/has-dev
	export ATLAS_PORT=21010; trap 'tests/integration/atlas/server stop' EXIT; \
	url=$$(tests/integration/atlas/server start) && $(BIN)/python -m tests.screenshots $$url

docs: .venv/has-dev
	$(BIN)/python -m tests.reference

# Pin what is installed now.
constraints: .venv/has-dev
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

.venv/has-%: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "QSS needs Python 3.11+; try make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) '.[$*]'
	@touch $@
