"""The catalogue of the standard actions, which ships with the package."""

from functools import cache
from pkgutil import get_data

from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.catalogue_json import decode_catalogue

FLOW_TOOLS = ("flow_actions", "flow_check", "flow_run")
MODEL_STEPS = ("decide", "choose", "extract", "compress")


@cache
def standard_catalogue() -> Catalogue:
    return decode_catalogue(get_data(__package__, "standard.json") or b"", "standard.json")
