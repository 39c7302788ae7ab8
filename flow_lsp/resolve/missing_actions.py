"""What to say of an action that is found nowhere."""

from msgspec.structs import replace

from flow_lsp.base.diagnostic import Finding, Label, Severity, guessed
from flow_lsp.base.wording import misspelt, nearest, quoted
from flow_lsp.language.constants import is_word, string_literal
from flow_lsp.resolve.scope import Scope
from flow_lsp.schema.environment import Absence
from flow_lsp.schema.standard import standard_catalogue
from flow_lsp.syntax.nodes import Name

UNKNOWN_ACTION = "flow.name.unknown-action"
UNCHECKED_ACTION = "flow.name.unchecked-action"

_SEE_CATALOGUE = "`flow catalogue` lists the actions that the project declares"
_ON_A_PEER = "`call` reaches a peer, and the project has no catalogue of it"


def report_missing(cx: Scope, name: Name, *, remote: bool) -> None:
    env = cx.module.env
    if places := env.conflicting_definitions(name.text):
        message = f"several files declare {quoted(name.text)}, so its ports are not checked"
        labels = tuple(Label(name.start, name.end, "declared", origin) for origin in places[:5])
        finding = Finding(name, message, "rename all but one", labels, severity=Severity.WARNING)
        cx.report("flow.name.ambiguous-action", finding)
    elif env.closed:
        cx.report(UNKNOWN_ACTION, _unknown(name, nearest(name.text, cx.action_names())))
    elif absence := env.absence(name.text):
        names = [*cx.flow_names(), *absence.similar, *standard_catalogue().actions]
        meant = None if absence.is_declared else misspelt(name.text, names)
        if meant or (absence.is_certain and not remote):
            finding = _unknown(name, meant or nearest(name.text, names), absence.reason)
            cx.report(UNKNOWN_ACTION, replace(finding, severity=Severity.WARNING))
        else:
            report_unchecked(cx, name, Absence(_ON_A_PEER) if remote else absence)


def report_unchecked(cx: Scope, name: Name, absence: Absence) -> None:
    message = f"{quoted(name.text)} is not checked"
    finding = Finding(name, message, absence.reason, severity=Severity.WEAK_WARNING)
    cx.report(UNCHECKED_ACTION, finding)


def _unknown(name: Name, meant: str | None, reason: str = "") -> Finding:
    if meant and not all(map(is_word, meant.split("."))):
        meant = string_literal(meant)
    note = "" if meant else reason or _SEE_CATALOGUE
    return guessed(name, f"there is no action {quoted(name.text)}", meant, note)
