"""The actions that one side offers the other, as a catalogue."""

from functools import lru_cache

from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.base.status import StatusException
from flow_lsp.remote.protocol.frames import VERSION, Hello, ProtocolError
from flow_lsp.runtime.api.actions import ActionRegistry, ActionSchema, schema_from
from flow_lsp.runtime.api.policy import API_KEY
from flow_lsp.runtime.api.transport import wants_api_key
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.catalogue_json import decode_catalogue, encode_catalogue
from flow_lsp.schema.live import offered_catalogue
from flow_lsp.schema.signature import Signature, header


class Directory:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self._schemas: dict[str, ActionSchema | None] = {}

    def describe(self, name: str) -> ActionSchema | None:
        if name in self.catalogue.actions and name not in self._schemas:
            try:
                self._schemas[name] = schema_from(self.catalogue.actions[name])
            except StatusException:  # Such as for a port that is an input and an output.
                self._schemas[name] = None
        return self._schemas.get(name)


NO_ACTIONS = Directory(Catalogue())


def catalogue_of(registry: ActionRegistry) -> Catalogue:
    """The actions that have handlers. A flow declares the key, which it gets unasked."""

    def offered(action: Signature) -> Signature:
        name, is_declared = action.name, API_KEY in map(str.lower, action.headers)
        if is_declared or not wants_api_key(registry.get_schema(name), registry.get_handler(name)):
            return action
        return replace(action, headers={**action.headers, API_KEY: header(API_KEY)})

    whole = offered_catalogue(registry)
    return whole.with_actions(offered(each) for each in whole.actions.values() if each.runnable)


def compact(catalogue: Catalogue) -> bytes:
    return encode_catalogue(catalogue, indent=-1)


def directory_in(hello: Hello) -> Directory:
    if hello.version != VERSION:
        raise ProtocolError(f"one side has version {hello.version} and the other {VERSION}")
    return read_directory(hello.catalogue) if hello.catalogue else NO_ACTIONS


@lru_cache(maxsize=4)
def read_directory(encoded: bytes) -> Directory:
    """Cached, so that peers with one catalogue share schemas, and a flow is checked once."""
    try:
        return Directory(decode_catalogue(encoded, "the peer's actions"))
    except InputError as error:
        raise ProtocolError(str(error)[:200]) from None
