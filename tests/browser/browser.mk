# The libraries of the pages, and the README's picture. The Makefile includes this file.

LIBRARIES := tests/browser/libraries
LIBRARY_MODULES := $(LIBRARIES)/node_modules/.package-lock.json

.PHONY: vendor page-picture

test-browser: $(LIBRARY_MODULES)

# Each library's own build, under a comment that holds its licence.
vendor: $(LIBRARY_MODULES) $(RUNNABLE)
	$(BIN)/python -m tests.browser.vendored

page-picture: $(INSTALLED)
	$(BIN)/python -m tests.browser.screenshot

$(LIBRARY_MODULES): $(LIBRARIES)/package-lock.json
	cd $(LIBRARIES) && npm ci --no-audit --no-fund --ignore-scripts
