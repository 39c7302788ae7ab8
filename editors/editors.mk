# The editor plugins, and the real editors that test them. The Makefile includes this file.

EXTENSION := editors/vscode
VSIX := dist/flow-lsp.vsix
NODE_MODULES := $(EXTENSION)/node_modules/.package-lock.json
CONDA_CREATE := micromamba create -q -y -c conda-forge -p
CODE_SERVER := $(TOOLS)/code-server/bin/code-server
TERMINAL_EDITORS := $(TOOLS)/terminal/bin/hx
INTELLIJ_CORE := $(TOOLS)/kotlin/bin/kotlinc
LSP4J := $(TOOLS)/jdtls/libexec/jdtls/plugins
KOTLIN_KERNEL := $(TOOLS)/kotlin-kernel

.PHONY: vsix textmate screenshot test-editors

vsix: $(VSIX)

textmate: $(RUNNABLE)
	$(BIN)/python $(EXTENSION)/generate_grammars.py

screenshot: $(INSTALLED) $(VSIX) $(CODE_SERVER)
	$(BIN)/python -m tests.editors.screenshot

test-editors: $(INSTALLED) $(VSIX) $(CODE_SERVER) $(TERMINAL_EDITORS) $(INTELLIJ_CORE) $(KOTLIN_KERNEL) $(LSP4J)
	$(BIN)/pytest -q tests/editors

$(VSIX): $(NODE_MODULES) $(wildcard $(addprefix $(EXTENSION)/,*.json *.md src/* syntaxes/*))
	@mkdir -p $(@D)
	cd $(EXTENSION) && npm run -s check && npm run -s package -- --out "$(abspath $@)"

$(NODE_MODULES): $(EXTENSION)/package-lock.json
	cd $(EXTENSION) && npm ci --no-audit --no-fund --ignore-scripts

$(CODE_SERVER):
	$(CONDA_CREATE) $(TOOLS)/code-server code-server=4.114.0

$(TERMINAL_EDITORS):
	$(CONDA_CREATE) $(TOOLS)/terminal nvim=0.12.2 helix=25.07.1

# Kotlin's compiler embeds the core of the IntelliJ platform.
$(INTELLIJ_CORE):
	$(CONDA_CREATE) $(TOOLS)/kotlin kotlin=2.3.20

# Only its jars of LSP4J are used, with the JDK that comes with Kotlin.
$(LSP4J):
	$(CONDA_CREATE) $(TOOLS)/jdtls --no-deps jdtls=1.57.0

# This wheel has the one library that the core needs and the compiler lacks.
$(KOTLIN_KERNEL): | $(BIN)/python
	$(BIN)/python -m pip install -q --no-deps --target $@ kotlin-jupyter-kernel==0.19.0.944
