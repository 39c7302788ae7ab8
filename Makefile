PYTHON ?= python3
VENV := .venv
TOOLS := .tools
BIN := $(VENV)/bin
TREE_SITTER ?= tree-sitter
A11_FLOW ?= a11-flow

# Many container images set this. Each program that a test starts would then compile every module.
unexport PYTHONDONTWRITEBYTECODE

RUNNABLE := $(VENV)/.runnable
INSTALLED := $(VENV)/.installed
BUILD_INPUTS := pyproject.toml setup.py grammar/binding.c $(wildcard grammar/src/*.[ch])
PYTEST_FLAGS := -q -n auto --maxprocesses 4 --dist loadfile
LOWEST := $(VENV)/lowest
RIVALS := $(VENV)/rivals
PIN_LOWEST := $(BIN)/uv pip compile -q pyproject.toml --python $(LOWEST) --resolution lowest-direct
NEED_PROGRAMS := browser editors fuzz/test_scanner.py install models remote/nats
USE_LIBRARIES := actions embedded http language llm mcp project remote report server syntax ui
USE_PYDANTIC := builders chat discovery runtime schema
NEEDS_A11 := tests/schema/test_standard.py
DEMO := examples/best-price.flow --actions examples.shop:registry --input item=kettle

.PHONY: demo test test-all test-browser test-install test-lowest test-scanner lint docs grammar bench

demo: $(RUNNABLE)
	@echo "$$ flow-check examples/"
	@$(BIN)/flow-check examples/; test $$? = 1  # examples/mistake.flow has one on purpose.
	@echo; echo "$$ flow run $(DEMO)"
	@$(BIN)/flow run $(DEMO)

test: $(INSTALLED)
	$(BIN)/pytest $(PYTEST_FLAGS) $(addprefix --ignore tests/,$(NEED_PROGRAMS))

# uv reads the lower bounds from pyproject.toml. Some extras need a later pydantic and jsonschema
# than the core does, so the core's tests run apart, on its own bounds.
test-lowest: $(INSTALLED)
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(LOWEST)
	$(PIN_LOWEST) --extra a11 --extra all -o $(LOWEST)/all.txt
	$(BIN)/uv pip install -q --python $(LOWEST) -c $(LOWEST)/all.txt -e ".[test]"
	$(LOWEST)/bin/pytest $(PYTEST_FLAGS) $(addprefix tests/,$(USE_LIBRARIES)) --ignore tests/remote/nats -k "not schemathesis"
	$(PIN_LOWEST) -o $(LOWEST)/core.txt
	$(BIN)/uv pip install -q --python $(LOWEST) -r $(LOWEST)/core.txt
	$(LOWEST)/bin/pytest $(PYTEST_FLAGS) $(addprefix tests/,$(USE_PYDANTIC)) --ignore $(NEEDS_A11)

test-all: test-scanner test-install test-editors test-browser test-nats test-models

# Needs micromamba, for the newest Python.
test-install: $(INSTALLED)
	$(BIN)/pytest -q tests/install

# Needs GCC with its sanitizers.
test-scanner: $(INSTALLED)
	$(BIN)/pytest -q tests/fuzz/test_scanner.py

# Needs chromium, npm and Graphviz on the PATH.
test-browser: $(INSTALLED)
	$(BIN)/pytest -q tests/browser

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(RUNNABLE)
	$(BIN)/python tools/generate_standard_types.py
	$(BIN)/flow codes --format markdown > docs/rules.md
	$(BIN)/python docs/generate_tables.py

grammar: $(RUNNABLE)
	$(BIN)/python grammar/generate_words.py
	cd grammar && $(TREE_SITTER) generate && $(TREE_SITTER) test

$(RIVALS)/.installed: benchmarks/rivals.txt
	$(PYTHON) -m venv $(RIVALS)
	$(RIVALS)/bin/python -m pip install -q -r benchmarks/rivals.txt
	@touch $@

bench: $(INSTALLED) $(RIVALS)/.installed
	$(BIN)/python -m compileall -q flow_lsp
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python benchmarks/peer.py check --lines 1000 10000 100000
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python benchmarks/large_project.py
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python benchmarks/many_files.py
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python benchmarks/start.py
	$(BIN)/python benchmarks/runtime.py
	$(BIN)/python benchmarks/rivals.py --rivals-python $(RIVALS)/bin/python
	$(BIN)/python benchmarks/keyed_stages.py
	$(BIN)/python benchmarks/durable.py
	$(BIN)/python benchmarks/remote.py
	$(BIN)/python benchmarks/limits.py
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python benchmarks/server.py
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python benchmarks/workspace.py
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python benchmarks/large_files.py
ifneq ($(shell command -v chromium),)
	$(BIN)/python -m benchmarks.page
else
	@echo "Not run: the page. It needs chromium on the PATH."
endif
ifneq ($(shell command -v $(A11_FLOW)),)
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python benchmarks/peer.py lsp --peer "$(A11_FLOW) serve --protocol lsp"
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python benchmarks/peer.py check --lines 1000 10000 100000 --peer "$(A11_FLOW) check --format json"
else
	@echo "Not run: ours beside A11's native binary. Build a11-flow from its sdist, and set A11_FLOW."
endif

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(RUNNABLE): $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(INSTALLED): $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[test,lint]"
	@touch $@ $(RUNNABLE)

-include editors/editors.mk
-include tests/models/models.mk
-include tests/remote/nats/nats.mk
-include tests/browser/browser.mk
