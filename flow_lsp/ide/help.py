"""Help on the things of the language, for hover, completion and signature help."""

import re
from itertools import islice
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from flow_lsp.base.wording import quoted
from flow_lsp.ide.expected_types import record_name
from flow_lsp.ide.written_types import as_written
from flow_lsp.language.constants import is_word, string_literal
from flow_lsp.language.counts import Cardinality
from flow_lsp.language.spelling import spelt_key, spelt_value
from flow_lsp.language.types import Field, Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Symbol, SymbolKind
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.signature import PortSignature, Provenance, Signature

_MAX_ROWS = 40
_NO_MODELS = Environment(standard=False)
"""An environment without Python classes, for types that the document declares itself."""
_MARKUP = re.compile(r"((?<!`)`[^`\n]+`(?!`))|([\\`*_\[\]<>#|~&])")


class Code(NamedTuple):
    text: str


class Help:
    """Blocks of Flow, and paragraphs in which only `backticks` are markup."""

    def __init__(self, *blocks: Code | str) -> None:
        self.blocks = tuple(filter(None, blocks))

    def __bool__(self) -> bool:
        return bool(self.blocks)

    def __add__(self, other: "Help") -> "Help":
        return Help(*self.blocks, *other.blocks)

    @property
    def plain(self) -> str:
        return "\n\n".join(each.text if isinstance(each, Code) else each for each in self.blocks)

    @property
    def markdown(self) -> str:
        return "\n\n".join(map(_as_markdown, self.blocks))


def _as_markdown(block: Code | str) -> str:
    if isinstance(block, str):
        return _MARKUP.sub(lambda match: match[1] or f"\\{match[2]}", block)
    fence = "`" * (1 + max(map(len, re.findall("`+", f"`` {block.text}"))))
    return f"{fence}flow\n{block.text}\n{fence}"


# Spelling


def spelt_action(name: str) -> str:
    return name if all(map(is_word, name.split("."))) else string_literal(name)


def spelt_port(port: PortSignature, env: Environment) -> str:
    return str(replace(port, type=as_written(port.type, env)))


def spelt_stream(stream: graph.Stream, env: Environment) -> str:
    """A type as a port would have it."""
    is_one = stream.single or stream.count.is_one or stream.count.cardinality is Cardinality.NONE
    return f"{as_written(stream.type, env)}{'' if is_one else ' stream'}"


def spelt_field(name: str, field: Field, env: Environment = _NO_MODELS) -> str:
    words = [f"{spelt_key(name)}: {as_written(field.type, env)}", "required" * field.required]
    rules = field.type.constraints
    words.append("unique" * rules.unique)
    if rules.bounds:
        words.append("..".join("" if end is None else spelt_value(end) for end in rules.bounds))
    if rules.matching is not None:
        words.append(f"matching {string_literal(rules.matching)}")
    if choices := rules.one_of:
        words.append(f"one of {spelt_value(list(choices))}")
    if field.default is not UNSET:
        words.append(f"default {spelt_value(field.default)}")
    return " ".join(filter(None, words))


def _braced(heading: str, rows: list[tuple[str, str]]) -> Code:
    """A declaration with a row for each member, and the start of its description beside it."""
    lines = [f"{heading} {{"]
    for row, description in islice(rows, _MAX_ROWS):
        summary = " ".join(description.partition("\n\n")[0].split())
        lines.append(f"  {row}  # {summary}" if summary else f"  {row}")
    if len(rows) > _MAX_ROWS:
        lines.append(f"  # and {len(rows) - _MAX_ROWS} more")
    return Code("\n".join([*lines, "}"]))


# Help


def innermost(type_: Type) -> Type:
    """What a list holds, however deep."""
    seen = set()
    while type_.kind is Kind.LIST and type_ not in seen:
        seen.add(type_)
        type_ = type_.element
    return type_


def record_help(type_: Type, env: Environment) -> Help:
    """The fields of a record, or of the records in a list. Empty for any other type."""
    record = innermost(type_)
    if not record.fields:
        return Help(record.description)
    rows = [
        (spelt_field(key, field, env), field.description) for key, field in record.fields.items()
    ]
    heading = f"struct {record.name}" if record.is_struct else record_name(as_written(record, env))
    return Help(_braced(heading or "object", rows), record.description)


def field_help(record: Type, name: str, env: Environment) -> Help:
    if (field := record.fields.get(name)) is None:
        return Help()
    owner = record_name(as_written(record, env))
    role = f"A field of {quoted(owner)}." if owner else ""
    return Help(Code(spelt_field(name, field, env)), role, field.description) + record_help(
        field.type, env
    )


def action_help(signature: Signature, env: Environment) -> Help:
    rows = [
        (f"in  {spelt_port(port, env)}", port.description) for port in signature.inputs.values()
    ]
    rows += [
        (f"out {spelt_port(port, env)}", port.description) for port in signature.outputs.values()
    ]
    rows += [
        (f"header {string_literal(name)}", header.description)
        for name, header in signature.headers.items()
    ]
    name = spelt_action(signature.name) if signature.name else ""
    heading = f"{'flow' if is_flow(signature) else 'action'} {name}".rstrip()
    is_open = signature.open_inputs or signature.open_outputs
    return Help(
        _braced(heading, rows),
        signature.description,
        "A standard action." * (signature.provenance is Provenance.STANDARD),
        "It may have ports besides these." * is_open,
    )


def is_flow(signature: Signature) -> bool:
    in_flow_file = signature.origin is not None and signature.origin.file.endswith(".flow")
    return in_flow_file or signature.provenance is Provenance.DOCUMENT


def port_help(port: PortSignature, action: str, env: Environment, *, is_input: bool) -> Help:
    side = "input" if is_input else "output"
    owner = quoted(action) if action else "the entry flow"
    need = "A required" if port.required else "An optional" if is_input else "An"
    count = "a stream of values" if port.stream else "one value"
    if port.unknown_count:
        count = "one value or many, since its schema does not state `unary`"
    role = f"{need} {side} of {owner}: {count}."
    choices = port.type.choices
    return Help(
        Code(f"{'in' if is_input else 'out'} {spelt_port(port, env)}"),
        role,
        port.description,
        f"One of `{spelt_value(list(choices))}`." if choices else "",
    ) + record_help(port.type, env)


def channel_help(channel: graph.Channel, flow_name: str, env: Environment) -> Help:
    """The help for a port of the flow or of a call."""
    is_input = channel.role in (graph.Role.INPUT, graph.Role.CALL_INPUT)
    action = channel.call.action.text if channel.call else flow_name
    if channel.port is None:
        side = "input" if is_input else "output"
        return Help(Code(channel.name), f"An {side} of {quoted(action)}, of unknown type.")
    return port_help(channel.port, action, env, is_input=is_input)


def symbol_detail(symbol: Symbol, env: Environment = _NO_MODELS) -> str:
    """A few words beside a name."""
    target = symbol.target
    if isinstance(target, graph.CallStep):
        return f"{'call' if target.remote else 'run'} {spelt_action(target.action.text)}"
    if isinstance(target, graph.Channel) and target.port:
        return port_detail(target.port, env)
    if isinstance(target, graph.Named):
        return spelt_stream(target, env)
    return symbol.kind.value.partition(" ")[2]


def port_detail(port: PortSignature, env: Environment) -> str:
    return spelt_port(port, env).removeprefix(f"{port.name}: ")


def symbol_help(symbol: Symbol, flow_name: str, env: Environment) -> Help:
    target, name = symbol.target, symbol.name
    if isinstance(target, graph.CallStep):
        binding = Code(f"{name} = {symbol_detail(symbol, env)}")
        return Help(binding) + (action_help(target.signature, env) if target.signature else Help())
    if isinstance(target, graph.Channel) and target.port:
        return channel_help(target, flow_name, env)
    if isinstance(target, graph.Header):
        default = f" default {spelt_value(target.default.value)}" if target.default else ""
        written = f"header {string_literal(target.header_name)} as {name}{default}"
        return Help(Code(written), f"A header of the caller: `{target.type}`.", target.description)
    if isinstance(target, graph.Named):
        role = _ROLES[symbol.kind].format(count=target.count)
        role = "The number of this pass, from 0." if symbol.implicit else role
        return Help(Code(f"{name}: {spelt_stream(target, env)}"), role) + record_help(
            target.type, env
        )
    if isinstance(target, graph.Wait) and target.first:
        return Help(Code(f"{name}: integer"), "A race. Its value is the position of the winner.")
    return Help(Code(name), _ROLES[symbol.kind]) if symbol.kind in _ROLES else Help()


_ROLES = {
    SymbolKind.NODE: "A node, with {count}.",
    SymbolKind.VALUE: "One value, named by `let`.",
    SymbolKind.VARIABLE: "A variable, with one value at a time.",
    SymbolKind.BARRIER: "A step. `after` and `wait` wait for it, and its value is its status.",
    SymbolKind.NODE_MAP: "A node map. Its streams never reach the peer.",
}
