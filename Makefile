# Everything runs in .venv, which is made on first use with the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PROTOC := $(BIN)/python -m grpc_tools.protoc -Iexplorer_db/readers/messages=schemas/protos

.PHONY: demo test lint protos docs bench lock

demo: .venv/.base
	$(BIN)/explorer-db demo

test: .venv/.test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup -q

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The generated classes are committed, so that an install needs no compiler.
protos: .venv/.lint
	$(PROTOC) --python_out=. --pyi_out=. schemas/protos/*.proto

docs: .venv/.base
	$(BIN)/python docs/generate.py

bench: .venv/.test
	$(BIN)/python -m benchmarks $(CASES)

lock: .venv/.lint
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

.venv/.base: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/.test: .venv/.base
	$(INSTALL) --editable '.[test]'
	touch $@

.venv/.lint: .venv/.test
	$(INSTALL) --editable '.[test,lint]'
	touch $@
