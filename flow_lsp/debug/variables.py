"""Scopes and variables, as the protocol lists them. References hold until the run goes on."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, islice

from msgspec import UNSET

from flow_lsp.base.wording import counted
from flow_lsp.debug import expressions
from flow_lsp.debug.connection import Body, Refusal
from flow_lsp.debug.literals import Secrets, is_secret, readable, type_name
from flow_lsp.language.constants import Value
from flow_lsp.language.spelling import spelt_key
from flow_lsp.resolve import graph
from flow_lsp.runtime.api.debugging import Target, Visit, history_of, names_at, values_of
from flow_lsp.runtime.api.traces import HIDDEN, is_secret_name

_Children = Callable[[int, int], Iterable[Body]]
"""Gives the variables from one position up to another."""

_SHORT, _LONG = 1000, 1_000_000
_LAST_SHOWN = 5
_MAX_CHILDREN = 10_000


class Variables:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._children: dict[int, _Children] = {}
        self._references = count(1)

    def forget(self) -> None:
        self._children.clear()

    def scopes(self, visit: Visit, arguments: dict[str, Value] | None) -> list[Body]:
        """`arguments` are those of an action that waits for approval."""
        names = names_at(visit.point.flow, visit.point.part)
        self.learn_secrets(visit)
        values = [] if visit.it is UNSET else [self._value("it", visit.it)]
        inputs, headers, ports = list[Body](), list[Body](), list[Body]()
        for name, target in names.items():
            if isinstance(target, graph.Channel):
                ports.append(self._port(name, target, visit))
                if target.role is graph.Role.INPUT:
                    inputs.append(self._named(name, target, visit))
            elif isinstance(target, graph.Header):
                headers.append(self._named(name, target, visit))
            elif isinstance(target, graph.Named):
                values.append(self._named(name, target, visit))
        declared = {header.header_name.lower() for header in visit.point.flow.headers}
        for name, sent in visit.frame.instance.activation.headers.items():
            if name not in declared:
                headers.append(self._field(name, sent.decode(errors="replace")))
        given = [self._field(name, value) for name, value in (arguments or {}).items()]
        scopes = {
            "To approve": given,
            "Values": values,
            "Inputs": inputs,
            "Headers": headers,
            "Ports and nodes": ports,
        }
        return [
            {"name": name, "variablesReference": self._listing(found), "expensive": False}
            for name, found in scopes.items()
            if found
        ]

    def children(self, reference: int, start: int, amount: int) -> list[Body]:
        if reference not in self._children:
            raise Refusal("the run has gone on since this value was shown")
        return list(self._children[reference](start, start + (amount or _MAX_CHILDREN)))

    def evaluate(self, expression: str, visit: Visit, *, in_full: bool) -> Body:
        names, name = names_at(visit.point.flow, visit.point.part), expression.strip()
        self.learn_secrets(visit)
        target, of_call = names.get(name), [n for n in names if n.startswith(f"{name}.")]
        if isinstance(target, graph.Channel):
            found = self._named(name, target, visit)
        elif of_call and not target:
            members = [self._named(each, names[each], visit) for each in of_call]
            found = _variable(name, "a call", "call", self._listing(members))
        else:
            result = expressions.evaluate(expression, visit)
            value = HIDDEN if result.is_secret else result.value
            found = self._value(name, value, _LONG if in_full else _SHORT)
        del found["name"]
        return {"result": found.pop("value"), **found}

    def learn_secrets(self, visit: Visit) -> None:
        """Learn the secrets in scope, so that they are hidden under other names too."""
        for name, target in names_at(visit.point.flow, visit.point.part).items():
            if isinstance(target, graph.Channel):
                history = history_of(visit.frame, target) if is_secret(name, target) else None
                self._secrets.scan(values_of(visit.frame, target, history) if history else [], True)
            elif is_secret(name, target):
                try:
                    self._secrets.scan([expressions.named_value(name, target, visit)], True)
                except Refusal:
                    continue

    def _named(self, name: str, target: Target, visit: Visit) -> Body:
        if isinstance(target, graph.Channel):
            history = history_of(visit.frame, target)
            values = values_of(visit.frame, target, history) if history else []
            if not (target.single and history and len(values) <= 1):
                return self._port(name, target, visit)
            if not (values or history.channel.ended):
                return self._port(name, target, visit)
            value = next(iter(values), None)
        else:
            try:
                value = expressions.named_value(name, target, visit)
            except Refusal:
                return _variable(name, "no value yet", "")
        return self._value(name, HIDDEN if value is not None and is_secret(name, target) else value)

    def _port(self, name: str, declared: graph.Channel, visit: Visit) -> Body:
        history = history_of(visit.frame, declared)
        if history is None:
            return _variable(name, "not attached yet", "stream")
        channel, values = history.channel, history.last_values
        if is_secret(name, declared):
            values = [HIDDEN] * len(values)
        state = "failed" if channel.failure else "ended" if channel.ended else "open"
        summary = f"{counted(history.count, 'value')}, {state}"
        if last := [self._secrets.literal(value, 80) for value in values[-_LAST_SHOWN:]]:
            summary += ": " + ", ".join(["…"] * (history.count > len(last)) + last)
        parts = {"count": history.count, "ended": channel.ended, "last": values}
        if channel.failure:
            parts["failure"] = channel.failure.status.to_record()
        return _variable(name, summary, "stream", self._reference(partial(self._fields, parts)))

    def _value(self, name: str, value: Value, length: int = _SHORT) -> Body:
        found = _variable(name, self._secrets.literal(value, length), type_name(value))
        if isinstance(inside := readable(value), list) and inside:
            reference = self._reference(partial(self._items, inside))
            return found | {"variablesReference": reference, "indexedVariables": len(inside)}
        if isinstance(inside, dict) and inside:
            found["variablesReference"] = self._reference(partial(self._fields, inside))
        return found

    def _field(self, key: object, value: Value) -> Body:
        name = self._secrets.hide(spelt_key(str(key)))
        return self._value(name, HIDDEN if is_secret_name(str(key)) else value)

    def _fields(self, record: dict[str, Value], start: int, end: int) -> Iterator[Body]:
        return (self._field(*entry) for entry in islice(record.items(), start, end))

    def _items(self, items: list[Value], start: int, end: int) -> Iterator[Body]:
        return (self._value(str(at), item) for at, item in enumerate(items[start:end], start))

    def _listing(self, variables: list[Body]) -> int:
        return self._reference(lambda start, end: variables[start:end])

    def _reference(self, children: _Children) -> int:
        self._children[reference := next(self._references)] = children
        return reference


def _variable(name: str, shown: str, type_: str, reference: int = 0) -> Body:
    return {"name": name, "value": shown, "type": type_, "variablesReference": reference}
