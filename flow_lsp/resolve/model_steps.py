"""What is particular to calls of `decide`, `choose`, `extract` and `compress`."""

from msgspec.structs import replace

from flow_lsp.base.wording import nearest
from flow_lsp.resolve.scope import Scope
from flow_lsp.schema.signature import Provenance, Signature
from flow_lsp.schema.standard import MODEL_STEPS
from flow_lsp.syntax import nodes

_PORTS_OF_EXTRACT = {"type", "schema", "interactions", "attempts", "result"}


def signature_for(cx: Scope, call: nodes.Call, found: Signature | None) -> Signature | None:
    if found is None or found.name not in MODEL_STEPS or found.provenance is Provenance.DOCUMENT:
        return found
    is_assumed = found.provenance is Provenance.STANDARD and not cx.surroundings.world.closed
    if is_assumed and _is_meant_for_another(call, found):
        return None
    is_extract = _PORTS_OF_EXTRACT.issubset([*found.inputs, *found.outputs])
    return _with_named_type(cx, call, found) if is_extract else found


def _is_meant_for_another(call: nodes.Call, step: Signature) -> bool:
    """These names are common words, which a host that we cannot see may have taken."""
    given = [each.name.text for each in call.arguments if not isinstance(each.value, nodes.Missing)]
    if "interactions" in given:
        return False
    return any(name not in step.inputs and not nearest(name, step.inputs) for name in given)


def _with_named_type(cx: Scope, call: nodes.Call, extract: Signature) -> Signature:
    """`type: "Order"` uses that struct, and is the type of `result`."""
    match [argument.value for argument in call.arguments if argument.name.text == "type"]:
        case [nodes.Literal(start, end, str(text))]:
            type_ = cx.type_names.resolve(written_type(text, start + 1, end - 1))
            return replace(
                extract, outputs={"result": replace(extract.outputs["result"], type=type_)}
            )
    return extract


def written_type(text: str, start: int = 0, end: int = 0) -> nodes.TypeName:
    name = text.removesuffix("[]")
    suffix = len(text) - len(name)
    where = nodes.Name(start, max(start, end - suffix), name)
    return nodes.TypeName(start, end, where, list_suffixes=suffix // 2)
