"""`python -m flow_lsp` is `flow`."""

import sys

from flow_lsp.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
