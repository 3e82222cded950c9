PYTHON ?= python3
# `make UV=` installs with pip even where uv is present.
UV ?= $(shell command -v uv)
BIN := .venv/bin
PACKAGES = --constraint constraints.txt --editable '.[$*]'
# These are about reading input, arithmetic or pipelines, and not about the store.
WITHOUT_POSTGRES := ge_actions monitors simulator sources/sql sources/test_gx.py sources/test_readers.py scoring/test_properties.py gate/test_reference.py test_docs.py cli/test_profile.py
# These are slow, and use no dependency in a way that the other tests do not.
NOT_ON_OLDEST := simulator scoring/test_properties.py gate/test_reference.py
# The quick tests do not use Celery, Redis, psycopg or Kafka's client. These few do.
SERVICES_ON_OLDEST := $(addprefix tests/integration/, \
	test_workers.py::test_a_burst_on_two_replicas_makes_one_run_and_each_sees_the_others_results \
	test_workers.py::test_with_redis_down_results_are_taken_the_gate_answers_and_scores_follow \
	test_kafka.py::test_a_checkpoint_that_knows_only_kafka_leads_to_a_hold_and_its_score \
	test_kafka.py::test_what_cannot_be_read_is_dead_lettered_and_blocks_nothing)

export GX_ANALYTICS_ENABLED := false
# Trust the certificates that the system trusts, as a company's mirror needs.
export UV_SYSTEM_CERTS ?= 1
# Without bytecode, each command that a test runs compiles the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-services test-oldest fuzz truth lint bench bench-pages bench-scale bench-million bench-atlas bench-monitors bench-suggestions screenshots docs constraints

demo: .venv/has-demo
	@echo "Starting the demo. The first time, Python takes some seconds to compile its libraries."
	@$(BIN)/qss demo --no-serve

test: .venv/has-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-services: .venv/has-dev
	tests/integration/install-tools
	$(BIN)/pytest --numprocesses 2 --dist worksteal --postgres $(WITHOUT_POSTGRES:%=--ignore tests/%)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m services --durations=5

test-oldest: .venv-oldest/has-test
	tests/integration/install-tools
	.venv-oldest/bin/pytest --numprocesses 2 --dist worksteal $(patsubst %,--ignore tests/%,integration $(NOT_ON_OLDEST))
	.venv-oldest/bin/pytest --numprocesses 2 --dist loadgroup -m services $(SERVICES_ON_OLDEST)

fuzz: .venv/has-dev
	$(BIN)/python -m pip install --quiet --upgrade --target build/atheris atheris
	PYTHONPATH=build/atheris nice $(BIN)/python -m tests.fuzz dbt openlineage odcs policy csv results atlas --store
	PYTHONPATH=build/atheris nice $(BIN)/python -m tests.fuzz sql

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
	$(BIN)/python -m benchmarks.lateness
	$(BIN)/python -m benchmarks.reconciliation
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.history
	$(BIN)/python -m benchmarks.profiling
	$(BIN)/python -m benchmarks.coverage
	$(BIN)/python -m benchmarks.dbt

bench-pages: .venv/has-dev
	$(BIN)/python -m benchmarks.pages --store sqlite
	$(BIN)/python -m benchmarks.pages --store postgresql

bench-scale: .venv/has-dev
	$(BIN)/python -m benchmarks.scale --store sqlite
	$(BIN)/python -m benchmarks.scale --store postgresql

bench-million: .venv/has-dev
	$(BIN)/python -m benchmarks.scale --sizes 10000 1000000 --rows first-run first-verdict gate hold

bench-atlas: .venv/has-dev
	export ATLAS_PORT=21010; trap 'tests/integration/atlas/server stop' EXIT; \
	url=$$(tests/integration/atlas/server start) && $(BIN)/python -m benchmarks.atlas $$url

build/feeds: benchmarks/monitors/requirements.txt | .venv/has-dev
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target $@ --requirement $<
	@touch $@

bench-suggestions: .venv/has-dev build/feeds
	PYTHONPATH=build/feeds $(BIN)/python -m benchmarks.suggestions

bench-monitors: .venv/has-dev build/feeds
	PYTHONPATH=build/feeds $(BIN)/python -m benchmarks.monitors --curve docs/images/monitors.svg
	PYTHONPATH=build/feeds $(BIN)/python -m benchmarks.monitors.cost

screenshots: .venv/has-dev
	export ATLAS_PORT=21010; trap 'tests/integration/atlas/server stop' EXIT; \
	url=$$(tests/integration/atlas/server start) && $(BIN)/python -m tests.screenshots $$url

docs: .venv/has-dev
	$(BIN)/python -m tests.reference

# Pin what is installed now.
constraints: .venv/has-dev
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

# The demo uses a fraction of what it installs, and compiles that as it goes. The tests would do so in every process.
.venv/has-demo: PIP_BYTECODE := --no-compile
.venv/has-dev: UV_BYTECODE := --compile-bytecode

# Either way the venv has pip, and the other tool can take it over. uv does not read pip's settings, so pip follows if it fails.
.venv/has-%: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "QSS needs Python 3.11+; try make PYTHON=python3.12")'
	@echo "Installing QSS in .venv $(if $(UV),with uv.,with pip. That takes about a minute; uv is used where it is present.)"
	@$(if $(UV),$(WITH_UV) || )$(WITH_PIP)
	@touch $@

WITH_UV = { { test -x $(BIN)/pip || "$(UV)" venv --quiet --seed --allow-existing --python "$$(command -v $(PYTHON))" .venv; } \
	&& "$(UV)" pip install --python .venv $(UV_BYTECODE) $(PACKAGES); }
WITH_PIP = { { test -x $(BIN)/pip || $(PYTHON) -m venv .venv; } && $(BIN)/python -m pip install $(PIP_BYTECODE) $(PACKAGES); }

# Each dependency at its lower bound, and all else as in constraints.txt if that fits: uv keeps what its output file has.
# The test tools ask for newer versions than some bounds, and are overruled.
.venv-oldest/has-test: .venv/has-dev pyproject.toml ge_actions/pyproject.toml tests/oldest.py
	$(BIN)/uv venv --quiet --clear --python 3.11 $(@D)
	$(BIN)/python tests/oldest.py > $(@D)/bounds.txt
	cp constraints.txt $(@D)/oldest.txt
	$(BIN)/uv pip compile --quiet --python $(@D) pyproject.toml --extra demo --extra kafka --extra scale \
		--no-strip-extras --constraint $(@D)/bounds.txt --output-file $(@D)/oldest.txt
	cp constraints.txt $(@D)/all.txt
	$(BIN)/uv pip compile --quiet --python $(@D) pyproject.toml --extra test --override $(@D)/oldest.txt --output-file $(@D)/all.txt
	$(BIN)/uv pip install --quiet --python $(@D) --no-deps --requirement $(@D)/all.txt --editable .
	@touch $@
