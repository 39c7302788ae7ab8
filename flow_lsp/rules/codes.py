"""Every diagnostic code. Importing the modules of rules fills the registry."""

from flow_lsp.rules import (  # noqa: F401
    action_names,
    amounts,
    barriers,
    computed,
    connections,
    constraints,
    counts,
    declared_operands,
    defaults,
    functions,
    hangs,
    headers,
    missing,
    operators,
    parser_codes,
    portability,
    ranges,
    reads,
    records,
    resolver_codes,
    slips,
    stages,
    standard_calls,
    steps,
    struct_values,
    structs,
    unions,
    unused,
)
from flow_lsp.rules.registry import RULES as RULES

CODES = {code: RULES[code].severity for code in sorted(RULES)}
"""Each code, with the highest severity that it takes."""
