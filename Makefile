PYTHON ?= python3
BIN := .venv/bin

.PHONY: review test lint docs benchmarks

# Review this repository's own latest change. Pass options as in: make review ARGS="--base HEAD~3"
review: .venv/installed
	@$(BIN)/agent-reach ci review $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses=auto $(ARGS)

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
