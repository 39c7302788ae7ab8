import base64
import uuid

import pytest

from tests.actions.calling import fails


async def test_identifiers(host):
    ids = (await host.run("new_uuid", options={"count": 50}))["ids"]
    assert len(set(map(uuid.UUID, ids))) == 50


@pytest.mark.parametrize(
    ("form", "read"),
    [
        ("hex", bytes.fromhex),
        ("base64", base64.b64decode),
        ("base64url", lambda text: "=" not in text and base64.urlsafe_b64decode(text + "=")),
    ],
)
async def test_the_text_spells_the_bytes(host, form, read):
    outputs = await host.run("random_bytes", options={"format": form})
    assert [read(outputs["text"])] == outputs["bytes"] and len(outputs["bytes"][0]) == 32


async def test_raw_bytes_have_no_text(host):
    assert (await host.run("random_bytes", options={"format": "raw"}))["text"] is None


@pytest.mark.parametrize("name", ["new_uuid", "random_bytes"])
async def test_a_count_has_a_limit(host, name):
    with fails("INVALID_ARGUMENT", "`options.count`"):
        await host.run(name, options={"count": 10**12})
