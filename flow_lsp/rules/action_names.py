"""Rules about an action that a run may not have."""

from collections.abc import Iterator

from flow_lsp.base.diagnostic import Finding, Severity
from flow_lsp.base.wording import quoted
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.missing_actions import UNCHECKED_ACTION, UNKNOWN_ACTION
from flow_lsp.resolve.ports import declared_label
from flow_lsp.rules.registry import reported, rule

reported(
    UNCHECKED_ACTION,
    Severity.WEAK_WARNING,
    "The checker cannot find an action that may still exist, so its ports are not checked.\n\n"
    "The project may have no actions in Python, or register one under a computed name, or leave "
    "the action to a peer. An editor shows a hint at the first call, and `flow-check` names such "
    "actions once, after its report. A catalogue that has the action lets it be checked.",
)


@rule(UNKNOWN_ACTION, Severity.ERROR)
def unlisted_action(flow: Flow) -> Iterator[Finding]:
    for caller in flow.local_callers:
        name, signature = caller.action, caller.signature
        if signature and signature.unlisted and signature.runnable:
            yield Finding(
                name,
                f"{quoted(name.text)} is in no registry that the setting `actions` names",
                "register it in one of them and import its module, or add its registry there",
                (declared_label(name, signature),),
                severity=Severity.WARNING,
            )
