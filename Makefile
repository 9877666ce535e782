PYTHON ?= python3
BIN := .venv/bin

.PHONY: review test lint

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

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@
