import json

import pytest

from flow_lsp.base.errors import InputError
from flow_lsp.language.types import Kind, Type
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.catalogue_json import decode_catalogue, encode_catalogue
from flow_lsp.schema.signature import Signature
from flow_lsp.schema.standard import standard_catalogue


def test_a_reader_skips_what_it_does_not_know_and_a_later_entry_wins():
    actions = [{"name": "a", "description": "old"}, {"description": "?"}, {"name": "a", "new": 1}]
    data = json.dumps({"format": "flow.catalogue/v1", "actions": actions}).encode("utf-8-sig")
    (read,) = decode_catalogue(data, "c.json").actions.values()
    assert (read.name, read.description) == ("a", "")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b'{\n  // ours\n  "actions": []}', "line 2, column 3; JSON has no comments"),
        (b'{\n  "actions": [],\n}', "trailing comma in object at line 3, column 1"),
        (b"```json\n{}\n```", "Markdown fence"),
        (b"[]", "not a valid catalogue"),
        (b'{"name": "package"}', "not a catalogue"),
        (b'{"format": "flow.catalogue/v2", "actions": 1}', "flow.catalogue/v2"),
        (b'{"actions": [{"name": "a", "inputs": {}}]}', r"actions\[0\]\.inputs"),
        (b'{"actions": [{"name": "\xff"}]}', "not a valid catalogue"),
        pytest.param(b'{"x": ' + b"[" * 100_000, "not a valid catalogue", id="deep"),
    ],
)
def test_a_bad_catalogue_is_named_with_the_cause(data, cause):
    with pytest.raises(InputError, match=rf"^c\.json: .*{cause}"):
        decode_catalogue(data, "c.json")


def test_a_writer_sorts_and_leaves_out_defaults():
    catalogue = Catalogue(
        (Signature("b"), Signature("a", runnable=False)), (Type(Kind.UNKNOWN, tag="t.T"),)
    )
    assert json.loads(encode_catalogue(catalogue)) == {
        "format": "flow.catalogue/v1",
        "actions": [{"name": "a", "runnable": False}, {"name": "b"}],
        "types": [{"tag": "t.T", "fields": []}],
    }


def test_what_is_written_reads_back_the_same():
    original = standard_catalogue()
    copy = decode_catalogue(encode_catalogue(original), "copy")
    assert encode_catalogue(copy) == encode_catalogue(original)
    assert str(copy.actions["read_file"].outputs["lines"]) == "lines: string stream"
