# Everything runs in .venv, which is made on first use with the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder -q
PROTOC := $(BIN)/python -m grpc_tools.protoc -Iexplorer_db/codecs/protobuf/messages=schemas/protos
MARKS ?= not slow
EXTENSION := editors/vscode
PLOTLY := node_modules/plotly.js-basic-dist-min
PLOTLY_COPY := explorer_db/render/html/vendor

# Modules are compiled on first import, rather than all of them at install.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint wheel vsix lowest protos vendor docs surface bench fuzz lock

demo: .venv/.base
	$(BIN)/explorer-db demo

test: .venv/.test
	$(PYTEST) -m '$(MARKS)'

test-slow: .venv/.lab
	$(PYTEST) -m slow

lint: .venv/.lint node_modules/.package-lock.json $(EXTENSION)/node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint
	npm run --silent --prefix $(EXTENSION) lint
	node .ci/bundle-codemirror.js --check
	gzip -dc $(PLOTLY_COPY)/plotly-basic.min.js.gz | cmp - $(PLOTLY)/plotly-basic.min.js

wheel: .venv/.lint
	.ci/check-wheel

vsix: dist/explorer-db.vsix

lowest:
	.ci/check-lowest

# The generated classes are committed, so that an install needs no compiler.
protos: .venv/.lint
	$(PROTOC) --python_out=. --pyi_out=. schemas/protos/*.proto

# So are these scripts, so that an install needs no Node.
vendor: node_modules/.package-lock.json
	node .ci/bundle-codemirror.js
	gzip -9n < $(PLOTLY)/plotly-basic.min.js > $(PLOTLY_COPY)/plotly-basic.min.js.gz
	cp $(PLOTLY)/LICENSE $(PLOTLY_COPY)/plotly.LICENSE.txt

docs: .venv/.base
	$(BIN)/python docs/generate.py

surface: .venv/.test
	$(BIN)/python -m tests.compatibility.surface

bench: .venv/.test
	$(BIN)/python -m benchmarks $(CASES) $(if $(SCALE),--scale $(SCALE)) $(if $(WORK),--work "$(WORK)")

fuzz: .venv/.fuzz
	$(BIN)/python -m tests.fuzz.guided $(TARGETS) $(if $(SCALE),--scale $(SCALE)) $(if $(SEED),--seed $(SEED))

lock: .venv/.lint .venv/.lab .venv/.fuzz
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

# Only `lint`, `vendor` and `vsix` need Node.
node_modules/.package-lock.json: package.json package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

$(EXTENSION)/node_modules/.package-lock.json: $(EXTENSION)/package.json $(EXTENSION)/package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --prefix $(EXTENSION)

dist/explorer-db.vsix: $(EXTENSION)/node_modules/.package-lock.json $(EXTENSION)/README.md \
		$(wildcard $(EXTENSION)/src/* $(EXTENSION)/media/*) explorer_db/server/http/static/lib/format.js
	mkdir -p dist
	npm run --silent --prefix $(EXTENSION) package -- --out ../../$@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[test]'
	touch .venv/.base $@

.venv/.lab: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[test,lab]'
	touch .venv/.base .venv/.test $@

.venv/.fuzz: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[test,fuzz]'
	touch .venv/.base .venv/.test $@

.venv/.lint: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[test,lint]'
	touch .venv/.base .venv/.test $@
