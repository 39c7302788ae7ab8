"""The extra checks and types for calls of `decide`, `choose`, `extract` and `compress`."""

from msgspec.structs import replace

from flow_lsp.language.types import STRING, Constraints, constrained
from flow_lsp.resolve.scope import Scope
from flow_lsp.schema.signature import Provenance, Signature
from flow_lsp.schema.standard import MODEL_STEPS
from flow_lsp.syntax import nodes

_PORTS_OF_EXTRACT = {"type", "schema", "interactions", "attempts", "result"}


def signature_for(
    cx: Scope, call: nodes.CallStatement, found: Signature | None
) -> Signature | None:
    if found is None or found.name not in MODEL_STEPS or found.provenance is Provenance.DOCUMENT:
        return found
    if found.provenance is Provenance.STANDARD and not cx.module.env.closed:
        if not _is_surely_meant(cx, call, found):
            return None
        is_exact = all(each.name.text in found.inputs for each in call.arguments)
        found = replace(found, open_inputs=is_exact, open_outputs=True)
    if found.name == "choose" and (choices := _options(call)) and _is_our_choose(found):
        result = found.outputs["result"]
        chosen = replace(result, type=constrained(STRING, Constraints(choices)))
        return replace(found, outputs={"result": chosen})
    named = _named_type(call)
    if named is None or not _PORTS_OF_EXTRACT.issubset([*found.inputs, *found.outputs]):
        return found
    result = replace(found.outputs["result"], type=cx.type_names.resolve(named))
    return replace(found, outputs={"result": result})


def _is_surely_meant(cx: Scope, call: nodes.CallStatement, step: Signature) -> bool:
    """Whether a call means our model step. A host may have its own action of the same name."""
    given = {each.name.text for each in call.arguments if not isinstance(each.value, nodes.Missing)}
    required = {name for name, port in step.inputs.items() if port.required}
    if not required <= given <= step.inputs.keys():
        # With one name wrong among these two and another of ours, it is a slip.
        return {"interactions", "question"} <= given and len(given - step.inputs.keys()) == 1
    named = _named_type(call)
    return "interactions" in given or (named is not None and cx.type_names.is_struct(named))


def _is_our_choose(step: Signature) -> bool:
    return {"options", "interactions", "attempts"} <= step.inputs.keys() and [*step.outputs] == [
        "result"
    ]


def _options(call: nodes.CallStatement) -> tuple[str, ...]:
    """The options of `choose`, if each is written out."""
    match [argument.value for argument in call.arguments if argument.name.text == "options"]:
        case [nodes.ListLiteral(items=items)]:
            texts = [item.value if isinstance(item, nodes.Literal) else None for item in items]
            if all(isinstance(text, str) for text in texts):
                return tuple(dict.fromkeys(map(str, texts)))
    return ()


def _named_type(call: nodes.CallStatement) -> nodes.TypeName | None:
    """`type: "Order"` uses that struct, and is the type of `result`."""
    match [argument.value for argument in call.arguments if argument.name.text == "type"]:
        case [nodes.Literal(start, end, str(text))]:
            return written_type(text, start + 1, end - 1)
    return None


def written_type(text: str, start: int = 0, end: int = 0) -> nodes.TypeName:
    name = text.removesuffix("[]")
    suffix = len(text) - len(name)
    where = nodes.Name(start, max(start, end - suffix), name)
    return nodes.TypeName(start, end, where, list_suffixes=suffix // 2)
