"""The plan of a document as plain data, `flow.plan/v1`: its structs, ports, headers and steps."""

from collections.abc import Iterator
from typing import Any, cast

from msgspec import UNSET

from flow_lsp.base.lines import LineIndex
from flow_lsp.base.span import Span
from flow_lsp.language.spelling import spelt_value
from flow_lsp.language.types import Field, Kind, types_within
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, Program, Record
from flow_lsp.schema.json_schema.writer import json_constant
from flow_lsp.schema.signature import PortSignature

Json = dict[str, Any]


def plan_of(program: Program, source: bytes) -> Json:
    """The plan of a program, which must have no errors."""
    lines = LineIndex(source)
    declared = program.declarations
    return {
        "format": "flow.plan/v1",
        "flows": [_Plan(d, at, lines).whole() for at, d in declared if isinstance(d, Flow)],
        "structs": [_struct(d) for _, d in declared if isinstance(d, Record)],
    }


def _struct(record: Record) -> Json:
    fields = {name: _field(field) for name, field in record.type.fields.items()}
    return {
        "struct": record.name,
        "description": record.syntax.description,
        "fields": fields,
        "order": [*fields],
        "binary": any(each.kind is Kind.BYTES for each in types_within([record.type])),
    }


def _field(field: Field) -> Json:
    """A struct's field as data, without the constraints that it does not state."""
    type_, limits = field.type, field.type.constraints
    item = type_.element if type_.kind is Kind.LIST else None
    bounds = {"minimum": limits.bounds.low, "maximum": limits.bounds.high} if limits.bounds else {}
    stated = {
        "element": item and str(item),
        "element_struct": item and item.name,
        "struct": type_.name,
        "one_of": list(limits.one_of),
        "pattern": limits.matching,
        "range": {key: bound for key, bound in bounds.items() if bound is not None},
        "unique": limits.unique,
    }
    entry = {"type": str(type_), "required": field.required, "description": field.description}
    entry |= {key: value for key, value in stated.items() if value}
    entry |= {} if field.default is UNSET else {"default": field.default}
    return cast(Json, json_constant(entry))


def _ports(ports: dict[str, PortSignature]) -> Json:
    return {
        name: {
            "type": str(port.type),
            "unary": not port.stream,
            "required": port.required,
            "description": port.description,
            **({} if port.default is UNSET else {"default": spelt_value(port.default)}),
        }
        for name, port in ports.items()
    }


class _Plan:
    def __init__(self, flow: Flow, offset: int, lines: LineIndex) -> None:
        self._flow, self._offset, self._lines = flow, offset, lines

    def whole(self) -> Json:
        flow = self._flow
        return {
            "flow": flow.name,
            "entry": not flow.name,
            "description": flow.signature.description,
            "inputs": _ports(flow.signature.inputs),
            "outputs": _ports(flow.signature.outputs),
            "headers": [header.header_name for header in flow.headers],
            "node_maps": [node_map.name for node_map in flow.node_maps],
            "steps": self._steps(flow.body),
        }

    def _text(self, span: Span) -> str:
        return " ".join(line.strip() for line in self._flow.text_of(span).split("\n")).strip()

    def _steps(self, body: graph.Body) -> list[Json]:
        return [self._common(step) | part for step in body.steps for part in self._parts(step)]

    def _common(self, step: graph.Step) -> Json:
        word = self._text(self._flow.keyword_of(step)).lower()
        entry = {
            "step": word,
            "label": step.name.text if step.name else word,
            "line": self._lines.line_of(self._offset + step.start),
        }
        if step.after:
            entry["after"] = [self._text(awaited) for awaited in step.after]
        if isinstance(step, graph.Pipe | graph.CallStep | graph.Block) and step.tried:
            entry["try"] = True
        if isinstance(step, graph.CallStep | graph.Wait) and step.timeout:
            timeout = step.timeout
            entry["timeout"] = self._text(timeout) if timeout.computed else timeout.constant.seconds
        if isinstance(step, graph.CallStep) and step.retry:
            entry["retry"] = self._text(step.retry).partition(" ")[2]
        if isinstance(step, graph.CallStep) and step.node_map:
            entry["via"] = step.node_map.name
        if isinstance(step, graph.Loop) and step.limit:
            entry[step.limit.word] = self._text(step.limit)
        return entry

    def _parts(self, step: graph.Step) -> Iterator[Json]:
        """What is particular to a step. A pipe has an entry for each destination."""
        if isinstance(step, graph.Pipe):
            source = self._text(step.source)
            carried = {"type": str(step.source.type), "count": str(step.source.count)}
            for target in [write.channel.title for write in step.writes] or ["_"]:
                label = step.name.text if step.name else f"{source} -> {target}"
                yield {"step": "pipe", "label": label, "from": source, "to": target, **carried}
        elif isinstance(step, graph.CallStep):
            mode = "call" if step.remote else "run"
            yield {"step": mode, "label": step.title, "mode": mode, "action": step.action.text}
        elif isinstance(step, graph.Branch):
            yield self._branch(step)
        elif isinstance(step, graph.ForLoop):
            yield {"of": self._text(step.source), "body": self._steps(step.bodies[0])}
        elif isinstance(step, graph.RepeatLoop):
            yield {"body": self._steps(step.bodies[0])}
        elif isinstance(step, graph.Block):
            label = step.name.text if step.name else "block"
            yield {"step": "block", "label": label, "body": self._steps(step.bodies[0])}
        elif isinstance(step, graph.Wait):
            yield {"of": ", ".join(self._text(awaited) for awaited in step.subjects)}
        elif isinstance(step, graph.Carry):
            yield {"step": "carry", "label": self._text(step)}
        else:
            end = step.after[0].start if step.after else step.end
            statement = self._text(Span(step.start, end))
            yield {"label": statement.rpartition(" ")[0] if step.after else statement}

    def _branch(self, branch: graph.Branch) -> Json:
        first, *others = (
            {"of": self._text(condition), "then": self._steps(body)}
            for condition, body in zip(branch.conditions, branch.bodies, strict=False)
        )
        has_else = len(branch.bodies) > len(branch.conditions)
        otherwise = self._steps(branch.bodies[-1]) if has_else else []
        return {**first, "else_if": others, "else": otherwise}
