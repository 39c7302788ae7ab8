"""The plan of a document, for people."""

from collections.abc import Iterator

from flow_lsp.view.plan import Json

_STEP_WIDTH = 6


def plan_lines(plan: Json) -> Iterator[str]:
    blocks = [*map(_struct, plan["structs"]), *map(_flow, plan["flows"])]
    for position, block in enumerate(blocks):
        if position:
            yield ""
        yield from block


def _row(depth: int, kind: str, text: str, description: str = "") -> str:
    remark = f"  # {' '.join(description.split())}" if description else ""
    return f"{'  ' * depth}{kind:{_STEP_WIDTH}} {text}".rstrip() + remark


def _heading(title: str, description: str) -> Iterator[str]:
    yield title.rstrip()
    yield from (f"  {line}".rstrip() for line in description.splitlines())


def _struct(struct: Json) -> Iterator[str]:
    yield from _heading(f"struct {struct['struct']}", struct["description"])
    for name, field in struct["fields"].items():
        spelt = f"{name}: {field['type']}{' required' * field['required']}"
        yield _row(1, "field", spelt, field["description"])


def _flow(flow: Json) -> Iterator[str]:
    yield from _heading(f"flow {flow['flow']}", flow["description"])
    for side in ("input", "output"):
        for name, port in flow[f"{side}s"].items():
            modifiers = " stream" * (not port["unary"]) + " required" * port["required"]
            modifiers += f" default {port['default']}" if "default" in port else ""
            yield _row(1, side, f"{name}: {port['type']}{modifiers}", port["description"])
    yield from (_row(1, "header", name) for name in flow["headers"])
    yield from (_row(1, "nodes", name) for name in flow["node_maps"])
    yield from _steps(flow["steps"], 1)


def _steps(steps: list[Json], depth: int) -> Iterator[str]:
    for step in steps:
        yield _row(depth, step["step"], _summary(step), _carried(step))
        yield from _steps(step.get("body", []) + step.get("then", []), depth + 1)
        for arm in step.get("else_if", ()):
            yield _row(depth, "else", f"if {arm['of']}")
            yield from _steps(arm["then"], depth + 1)
        if step.get("else"):
            yield _row(depth, "else", "")
            yield from _steps(step["else"], depth + 1)


def _summary(step: Json) -> str:
    subject = step.get("action") or step.get("of") or ""
    if "from" in step:
        subject = f"{step['from']} -> {step['to']}"
    label = step["label"]
    if label not in (subject, step["step"]):
        subject = f"{label} = {subject}" if subject else label.removeprefix(f"{step['step']} ")
    remarks = ["try"] * step.get("try", False)
    if (timeout := step.get("timeout")) is not None:
        remarks.append(
            f"timeout {timeout}" if isinstance(timeout, str) else f"timeout {timeout:g}s"
        )
    remarks += [f"{word} {step[word]}" for word in ("retry", "parallel", "max") if word in step]
    remarks += [f"after {', '.join(step['after'])}"] if "after" in step else []
    return f"{subject} ({'; '.join(remarks)})".lstrip() if remarks else subject


def _carried(step: Json) -> str:
    return f"{step['type']}, {step['count']}" if "count" in step else ""
