"""Turns a type as it is written into a type of the model."""

from flow_lsp.base.diagnostic import Diagnostic, Finding, Label, guessed
from flow_lsp.base.wording import counted, nearest, quoted
from flow_lsp.language import types, words
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve.checked import TypeUse
from flow_lsp.schema.environment import Environment
from flow_lsp.syntax import nodes

_CODE = "flow.form.unknown-type"
_TIMES_ELSEWHERE = {
    "date": "time",
    "datetime": "time",
    "timestamp": "time",
    "timedelta": "duration",
}


class TypeNames:
    """Resolves the types of one declaration, and remembers which structs it asked for."""

    def __init__(self, structs: dict[str, Type], env: Environment) -> None:
        self._structs, self._env = structs, env
        self.diagnostics: list[Diagnostic] = []
        self.uses: list[TypeUse] = []
        self.used_structs: dict[str, Type | None] = {}

    def resolve(self, written: nodes.TypeName | None) -> Type:
        if written is None:
            return types.UNKNOWN
        name = written.name
        parameters = [self.resolve(parameter) for parameter in written.parameters]
        type_ = self._media(name) if written.quoted else self._named(name, parameters)
        self.uses.append(TypeUse(name.start, name.end, name.text, type_))
        for _ in range(written.list_suffixes):
            type_ = types.list_of(type_)
        return type_

    def is_struct(self, written: nodes.TypeName) -> bool:
        name = written.name.text
        found = self.used_structs[name] = self._structs.get(name)
        return (found or self._env.struct(name)) is not None

    def _media(self, name: nodes.Name) -> Type:
        if tag := words.media_type_tag(name.text):
            return self._env.tag(tag) or Type(Kind.UNKNOWN, tag=tag)
        return words.media_type(name.text)

    def _named(self, name: nodes.Name, parameters: list[Type]) -> Type:
        row = words.BUILTIN_TYPES.get(words.keyword_form(name.text))
        found = words.builtin_type(name.text, parameters) if row else self._declared(name)
        allowed = row.parameters if row else 0
        if found is not None and len(parameters) > allowed:
            takes = f"at most {counted(allowed, 'parameter')}" if allowed else "no parameters"
            hint = "" if allowed else f"a list of them is `{name.text}[]`"
            finding = Finding(name, f"{quoted(name.text)} takes {takes}", hint)
            self.diagnostics.append(finding.coded(_CODE))
            return types.UNKNOWN
        return found or types.UNKNOWN

    def _declared(self, name: nodes.Name) -> Type | None:
        text = name.text
        if "." not in text:
            found = self.used_structs[text] = self._structs.get(text)
            return found or self._foreign(name)
        found = self._env.tag(text)
        if found is None and self._env.closed:
            alike = self._env.tags_of_class(text.rpartition(".")[2])
            meant = nearest(text, [*alike, *self._env.tag_names()]) or next(iter(alike), None)
            self._report(name, f"no catalogue has the type {quoted(text)}", meant)
            return None
        return found or Type(Kind.UNKNOWN, tag=text)

    def _foreign(self, name: nodes.Name) -> Type | None:
        text, foreign = name.text, self._env.structs
        if found := self._env.struct(text):
            return found
        if places := foreign.conflicts.get(text):
            message = f"several files declare {quoted(text)}, and none is nearer than the others"
            related = tuple(Label(name.start, name.end, "declared", place) for place in places)
            finding = Finding(name, message, "rename one, or declare it in this file", related)
            self.diagnostics.append(finding.coded(_CODE))
            return None
        known = [*self._structs, *words.BUILTIN_TYPES, *foreign.types]
        meant = (
            words.TYPES_ELSEWHERE.get(text.lower())
            or _TIMES_ELSEWHERE.get(text.lower())
            or next(filter(_is_not_a11s, self._env.tags_of_class(text)), None)
            or nearest(text, known)
        )
        note = "a type is built in, a struct of the project's `.flow` files, or a host's dotted tag"
        self._report(name, f"there is no type {quoted(text)}", meant, note)
        return None

    def _report(self, name: nodes.Name, message: str, meant: str | None, note: str = "") -> None:
        self.diagnostics.append(guessed(name, message, meant, "" if meant else note).coded(_CODE))


def _is_not_a11s(tag: str) -> bool:
    """Whether a tag may be suggested. `Duration` means `duration`, and not `a11.Duration`."""
    return not tag.startswith("a11.")
