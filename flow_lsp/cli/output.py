"""Where a command that turns one file into another puts its result."""

import os
import sys

from flow_lsp.base.errors import InputError
from flow_lsp.project.files import write_atomically


def deliver(text: str, output: str | None, source: str) -> None:
    """Write to the file `output`, or to standard output. `source` is what it was made from."""
    if output is None or output == "-":
        sys.stdout.write(text)
    elif all(map(os.path.isfile, (output, source))) and os.path.samefile(output, source):
        raise InputError(f"{output}: this would overwrite the input; name another file")
    else:
        write_atomically(output, text.encode())
