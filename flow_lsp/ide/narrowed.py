"""What a name or field is at the place where it is read: narrowed, or perhaps missing."""

from flow_lsp.base.span import Span
from flow_lsp.ide.help import Code, Help
from flow_lsp.ide.written_types import as_written
from flow_lsp.language.joining import part_of
from flow_lsp.language.spelling import spelt_value
from flow_lsp.language.types import Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.schema.environment import Environment


def narrowed_help(flow: Flow, at: Span, env: Environment) -> Help:
    """How the value that is read here is narrowed, or why it may be missing. Often empty."""
    for access in flow.accesses:
        if access.start == at.start and isinstance(access.key, graph.Constant):
            owner = access.owner
            declared = part_of(owner.union or owner.declared, access.key.value) or access.type
            return _type_here(flow.text_of(at), access.type, declared, env)
    for mention in (mention for root in flow.roots for mention in root.mentions):
        if mention.end == at.end and isinstance(target := mention.target, graph.Named):
            is_one = not mention.count.is_many
            here, declared = (each.read_type if is_one else each.type for each in (mention, target))
            here = next((read.type for read in flow.reads if read.stream is mention), here)
            return _type_here(flow.text_of(at), here, declared, env)
    return Help()


def _type_here(name: str, here: Type, declared: Type, env: Environment) -> Help:
    spelt, before = _spelt(as_written(here, env)), _spelt(as_written(declared, env))
    reasons = [source.text for source in here.why_null if source.text]
    missing = f"It may be missing: {reasons[0]}." if reasons and here.nullable else ""
    is_narrowed = spelt != before and (declared.may_be_null or not here.may_be_null)
    if not (is_narrowed or missing):
        return Help()
    narrowing = f"A condition has narrowed it here, from `{before}`." * is_narrowed
    return Help(Code(f"{name}: {spelt}"), narrowing, missing)


def _spelt(type_: Type) -> str:
    values = type_.constraints.one_of
    choices = f" one of {spelt_value(list(values))}" if values else ""
    return f"{type_}{choices}{' or null' * type_.nullable}"
