PYTHON ?= python3
BIN := .venv/bin
# Many tests wait for a timer or a server, so there are more workers than cores.
WORKERS ?= $(shell cores=$$(nproc 2> /dev/null || getconf _NPROCESSORS_ONLN); echo $$((cores > 4 ? 12 : 3 * cores)))
PYTEST = PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses=$(WORKERS) --dist=worksteal

.PHONY: review test test-all lint docs benchmarks

# Review this repository's own latest change. Pass options as in: make review ARGS="--base HEAD~3"
review: .venv/installed
	@$(BIN)/agent-reach ci review $(ARGS)

test: .venv/installed-dev
	$(PYTEST) -m 'not slow and not real_model' $(ARGS)

# The slow tests too, and every command in a process of its own.
test-all: .venv/installed-dev
	REACH_CI_FRESH=1 $(PYTEST) $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Write docs/commands.md again, after a change to a command or its options.
docs: .venv/installed-dev
	$(BIN)/python -m tests.docs.command_reference > docs/commands.md

# Every benchmark beside its peers. docs/benchmarks.md has the options.
benchmarks: .venv/installed-dev
	$(BIN)/python -m benchmarks .tools/benchmarks $(ARGS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@
