# The libraries and the formatting of the pages, and the README's picture. The Makefile includes this file.

LIBRARIES := tests/browser/libraries
LIBRARY_MODULES := $(LIBRARIES)/node_modules/.package-lock.json

PRETTIER := $(LIBRARIES)/node_modules/.bin/prettier --print-width 100 --log-level warn
PAGE_FILES := $(wildcard flow_lsp/*/static/*.js flow_lsp/*/static/*.css)

.PHONY: vendor page-picture format-page check-page

test-browser: check-page

check-page: $(LIBRARY_MODULES)
	@$(PRETTIER) --check $(PAGE_FILES)

format-page: $(LIBRARY_MODULES)
	@$(PRETTIER) --write $(PAGE_FILES)

# Each library's own build, under a comment that holds its licence.
vendor: $(LIBRARY_MODULES) $(RUNNABLE)
	$(BIN)/python -m tests.browser.vendored

page-picture: $(INSTALLED)
	$(BIN)/python -m tests.browser.screenshot

$(LIBRARY_MODULES): $(LIBRARIES)/package-lock.json
	cd $(LIBRARIES) && npm ci --no-audit --no-fund --ignore-scripts
