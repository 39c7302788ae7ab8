"""Every diagnostic code. Importing the modules of rules fills the registry."""

from flow_lsp.rules import (  # noqa: F401
    action_names,
    amounts,
    barriers,
    connections,
    functions,
    hangs,
    missing,
    operators,
    parser_codes,
    reads,
    records,
    resolver_codes,
    stages,
    steps,
    structs,
    unions,
    unused,
)
from flow_lsp.rules.registry import RULES as RULES

CODES = {code: RULES[code].severity for code in sorted(RULES)}
"""Each code, with the highest severity that it takes."""
