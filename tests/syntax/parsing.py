"""Parses a few statements, and shows the outcome in a form that a test can state."""

import re

from flow_lsp.syntax import nodes
from flow_lsp.syntax.document import parse


def in_flow(statements):
    return f"flow f {{\n{statements}\n}}\n"


def flow_of(statements):
    document = parse(in_flow(statements).encode())
    assert document.diagnostics == []
    return document.declarations[0].declaration


def statements_of(statements):
    return flow_of(statements).body.statements


def kinds_of(statements):
    return " ".join(type(statement).__name__ for statement in statements_of(statements))


def expression_of(text):
    (let,) = statements_of(f"let v = {text}")
    return let.source


def errors_in(document):
    return parse(document.encode()).diagnostics


def check_error(code, marked):
    """The document has one error, which covers what stands between « and »."""
    before, wrong, after = re.split("[«»]", marked)
    start = len(before.encode())
    found = [(d.code, d.start, d.end) for d in errors_in(before + wrong + after)]
    assert found == [(f"flow.{code}", start, start + len(wrong.encode()))]


def shown(node):
    """An expression, with parentheses around every operation."""
    match node:
        case nodes.Name(text=text):
            return text
        case nodes.Literal(value=value):
            return repr(value)
        case nodes.Operation(operands=[first, *rest], operators=operators):
            steps = (f" {o.text} {shown(r)}" for o, r in zip(operators, rest, strict=True))
            return f"({shown(first)}{''.join(steps)})"
        case nodes.Not(operand=operand, times=times):
            return f"({'not ' * times}{shown(operand)})"
        case nodes.Cast(value=value, steps=steps):
            return f"({shown(value)}{''.join(f' as {type_.name.text}' for _, type_ in steps)})"
        case nodes.Path(base=base, steps=steps):
            return ".".join(map(shown, [base, *steps]))
        case nodes.Index(key=key):
            return f"[{shown(key)}]"
        case nodes.Status(subject=subject):
            return f"(status {shown(subject)})"
        case nodes.FunctionCall(name=name, arguments=arguments):
            return f"{name.text}({', '.join(map(shown, arguments))})"
        case nodes.Pipeline(source=source, stages=stages):
            return f"({' | '.join([shown(source), *(stage.name.text for stage in stages)])})"
    return type(node).__name__
