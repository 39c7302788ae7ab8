"""Limits on a document. One that exceeds a limit is refused; otherwise the cost is linear."""

MAX_DOCUMENT_BYTES = 16 * 2**20
MAX_NESTING = 128
"""Statements and expressions that may enclose a point, as the language defines it."""

MAX_TYPE_DEPTH = 32
"""Levels of an inferred type that are kept. What lies deeper is unknown."""

MAX_NUMBER_DIGITS = 1000
