"""Catalogues for tests, written as their JSON is."""

import json

from flow_lsp.schema.catalogue_json import decode_catalogue
from flow_lsp.schema.environment import Environment


def port(name, type="", **keys):
    return {"name": name, "type": type, **keys}


def action(name, **keys):
    return {"name": name, **keys}


def catalogue(actions=(), types=()):
    return decode_catalogue(json.dumps({"actions": actions, "types": types}).encode(), "test")


def environment(*actions, types=(), **settings):
    return Environment([lambda: catalogue(actions, types)], **settings)
