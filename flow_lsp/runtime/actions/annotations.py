"""A callable's annotations as types, including postponed ones that its module cannot evaluate."""

import ast
import inspect
import sys
import typing
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import is_dataclass
from functools import partial
from types import FrameType, SimpleNamespace
from typing import Any

from typing_extensions import is_typeddict

from flow_lsp.base.status import Status, StatusCode, StatusException, invalid
from flow_lsp.base.wording import quoted


class NotDefinedYet(StatusException):
    """An annotation has a name that may exist once its module has been imported to the end."""


def layers_of(function: Any) -> list[Any]:
    """The callable, followed by each callable that it wraps, from the outside in."""
    layers = [function]
    while True:
        if isinstance(function, partial):
            function = function.func
        elif hasattr(function, "__wrapped__"):
            function = inspect.unwrap(function)
        elif not (inspect.isroutine(function) or inspect.isclass(function)):
            function = function.__call__
        else:
            return layers
        layers.append(function)


class Annotations:
    """Reads a function's annotations.

    Make it at registration, while its scopes are on the stack.
    """

    def __init__(self, function: Callable[..., Any], action: str) -> None:
        self._action = action
        self._function = layers_of(function)[-1]
        self._scopes = list(_running_scopes(self._function))
        self._imported: dict[str, Any] = {}
        self.is_complete = False
        """Whether the function's module is taken to have defined all that it will."""

    def of_function(self) -> dict[str, Any]:
        written = getattr(self._function, "__annotations__", {})
        hints = self._evaluated(SimpleNamespace(__annotations__=written), self._function)
        self._complete_classes(hints.values(), set())
        return hints

    def of_class(self, cls: type) -> dict[str, Any]:
        """The annotations of a class, without the inherited ones."""
        own = {"__annotations__": inspect.get_annotations(cls)}
        return self._evaluated(type(cls.__name__, (), own), cls)

    def _complete_classes(self, hints: Iterable[Any], seen: set[type]) -> None:
        """Resolve the fields of the classes in some types, since pydantic sees only globals."""
        for hint in hints:
            self._complete_classes(typing.get_args(hint), seen)
            if not isinstance(hint, type) or hint in seen:
                continue
            seen.add(hint)
            if getattr(hint, "__pydantic_complete__", None) is False and hasattr(
                hint, "model_dump"
            ):
                self._complete_model(hint, seen)
            elif is_dataclass(hint) or is_typeddict(hint) or hasattr(hint, "_fields"):
                self._complete_record(hint, seen)

    def _complete_model(self, model: Any, seen: set[type]) -> None:
        if not model.model_rebuild(raise_errors=False, _types_namespace=self._locals()):
            for cls in model.__mro__:
                if not cls.__module__.startswith("pydantic."):
                    self._complete_classes(self.of_class(cls).values(), seen)
            model.model_rebuild(raise_errors=False, _types_namespace=self._locals())

    def _complete_record(self, record: type, seen: set[type]) -> None:
        try:
            hints = typing.get_type_hints(record)
        except (NameError, AttributeError, TypeError):
            hints = {}
            for cls in filter(inspect.get_annotations, record.__mro__):
                hints |= self._stored(cls)
        self._complete_classes(hints.values(), seen)

    def _stored(self, cls: type) -> dict[str, Any]:
        """Replace the annotations of a class by the types that they name."""
        try:
            hints = self.of_class(cls)
        except NotDefinedYet:
            raise
        except StatusException:
            return {}  # Its instances can still be passed on.
        cls.__annotations__.update(hints)
        for name, field in getattr(cls, "__dataclass_fields__", {}).items():
            field.type = hints.get(name, field.type)
        return hints

    def _evaluated(self, annotated: Any, owner: Any) -> dict[str, Any]:
        module = sys.modules.get(getattr(owner, "__module__", ""))
        names = getattr(owner, "__globals__", None) or getattr(module, "__dict__", {})
        while True:
            try:
                return typing.get_type_hints(annotated, names, self._locals(), include_extras=True)
            except NameError as error:
                self._import(error.name or "", module, names)
            except (AttributeError, SyntaxError, TypeError) as error:
                raise self._unreadable(str(error)) from None

    def _locals(self) -> ChainMap[str, Any]:
        function = self._function
        classes = inspect.getmro(type(function.__self__)) if inspect.ismethod(function) else ()
        return ChainMap(
            {each.__name__: each for each in getattr(function, "__type_params__", ())},
            *(frame.f_locals for frame in self._scopes),
            _captured(function),
            {name: each for cls in classes for name, each in _classes_in(cls)},
            self._imported,
        )

    def _import(self, name: str, module: Any, names: dict[str, Any]) -> None:
        """Run the import that the module has for a name, such as one under `TYPE_CHECKING`."""
        tree = _source_of(module)
        statement = _import_of(name, tree) if tree else None
        undefined = f"name {name!r} is not defined"
        if not self.is_complete and (statement or not tree or _may_define(tree, name)):
            raise NotDefinedYet(Status(StatusCode.INVALID_ARGUMENT, undefined))
        if statement is None or name in self._imported:
            raise self._unreadable(f"{undefined}; import or define it at the top of its module")
        written = ast.unparse(statement)
        try:
            exec(written, names, self._imported)
        except Exception as error:
            where = f"{getattr(module, '__file__', '')}:{statement.lineno}"
            move = f"move `{written}` ({where}) out of `if TYPE_CHECKING:`"
            raise self._unreadable(f"{undefined}; {move}, and mend it: {error}") from None

    def _unreadable(self, reason: str) -> StatusException:
        return invalid(f"the annotations of {quoted(self._action)} cannot be read: {reason}")


def _running_scopes(function: Any) -> Iterator[FrameType]:
    """The frames of the functions and classes in which this one is written, innermost first."""
    name, frame = getattr(function, "__qualname__", ""), inspect.currentframe()
    while frame and "." in name:
        is_in_module = frame.f_globals is getattr(function, "__globals__", None)
        if is_in_module and name.startswith(f"{frame.f_code.co_qualname}."):
            yield frame
        frame = frame.f_back


def _captured(function: Any) -> dict[str, Any]:
    try:
        return dict(inspect.getclosurevars(function).nonlocals)
    except (TypeError, ValueError):  # It is no plain function, or a variable has no value yet.
        return {}


def _classes_in(cls: type) -> Iterator[tuple[str, type]]:
    return ((name, each) for name, each in vars(cls).items() if isinstance(each, type))


def _source_of(module: Any) -> ast.Module | None:
    try:
        return ast.parse(inspect.getsource(module))
    except (OSError, TypeError, SyntaxError):
        return None


def _import_of(name: str, tree: ast.Module) -> ast.Import | ast.ImportFrom | None:
    """The statement under `if TYPE_CHECKING:` that gives a name, without its other names."""
    guards = (each for each in ast.walk(tree) if isinstance(each, ast.If))
    for guard in (each for each in guards if "TYPE_CHECKING" in ast.unparse(each.test)):
        for node in ast.walk(guard):
            if isinstance(node, ast.Import | ast.ImportFrom):
                node.names = [a for a in node.names if (a.asname or a.name.split(".")[0]) == name]
                if node.names:
                    return node
    return None


def _may_define(tree: ast.Module, name: str) -> bool:
    for node in ast.walk(tree):
        match node:
            case ast.ClassDef(name=found) | ast.Name(id=found, ctx=ast.Store()) if found == name:
                return True
            case ast.alias(name=whole, asname=short) if (short or whole.split(".")[0]) in (
                name,
                "*",
            ):
                return True
    return False
