import json
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass

import pytest

from flow_lsp import ActionRegistry, RunOptions, StatusException, flow
from flow_lsp.runtime.tracing import redaction
from flow_lsp.runtime.tracing.previews import preview
from flow_lsp.runtime.tracing.redaction import Redactor
from flow_lsp.runtime.tracing.secret_names import is_secret_name

SECRET = "zq81-made-up"
registry = ActionRegistry()


@dataclass
class Login:
    user: str
    refreshToken: str


@registry.action
async def logins() -> AsyncIterator[Login]:
    for number in range(600):
        yield Login("ada", f"zq81-{number:05}")


@registry.action
async def get_secret(name: str) -> str:
    return SECRET


@registry.action
async def refuse(password: str) -> None:
    raise RuntimeError(f"{password!r} is wrong")


async def traced(path, body, **inputs):
    ports = "in password: string\n in given: any stream\n out out: any stream"
    main = flow.register(f"flow main {{\n {ports}\n {body}\n}}", registry.copy())["main"]
    return (await main.invoke(run_options=RunOptions(trace=path), **inputs))["out"]


@pytest.mark.parametrize(
    "name",
    [
        "STRIPE_KEY",
        "stripeKey",
        "stripe-key",
        "STRIPE_KEY_LIVE",
        "accessToken",
        "AccessToken",
        "ACCESSTOKEN",
        "token",
        "x-api-key",
        "APIKey",
        "apiKeys",
        "PGPASSWORD",
        "DB_PASS",
        "db_pwd",
        "clientSecret",
        "GH_TOKEN_2",
        "Set-Cookie",
    ],
)
def test_a_secret_has_many_spellings(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name",
    [
        "key",
        "Key",
        "keys",
        "monkey",
        "sort_key",
        "primaryKey",
        "s3Key",
        "keyword",
        "max_tokens",
        "token_count",
        "author",
        "PWD",
        "secretary",
        "first_pass",
    ],
)
def test_an_ordinary_name_is_none(name):
    assert not is_secret_name(name)


@pytest.mark.parametrize(
    ("body", "inputs", "returned"),
    [
        ('strformat("is %s!", password) -> out', {"password": SECRET}, f"is {SECRET}!"),
        ("given | map it.a.apiKey -> out", {"given": [{"a": {"apiKey": SECRET}}]}, SECRET),
        ("l = run logins()\n l.result | drop 599 | map it.refreshToken -> out", {}, "zq81-00599"),
        ('s = run get_secret(name: "db")\n s.result | log info it -> out', {}, SECRET),
        (
            "given | json | drop 9 | map it.accessToken -> out",
            {"given": [json.dumps({"accessToken": f"{SECRET}{n}"}) for n in range(10)]},
            f"{SECRET}9",
        ),
        ("text([password]) -> out", {"password": 'zq81"é\n-x'}, '["zq81\\"\\u00e9\\n-x"]'),
        ("password -> out", {"password": "zq81" * 2000}, "zq81" * 2000),
    ],
    ids=["in a text", "nested", "late in a stream", "of an action", "in JSON", "escaped", "long"],
)
async def test_a_secret_is_followed_and_still_returned(tmp_path, body, inputs, returned):
    assert await traced(tmp_path / "t", body, **inputs) == [returned]
    assert "zq81" not in (tmp_path / "t").read_text()


async def test_a_failure_is_whole_for_the_caller_and_not_in_the_trace(tmp_path):
    with pytest.raises(StatusException, match=SECRET):
        await traced(tmp_path / "t", "run refuse(password: password)", password=SECRET)
    assert "is wrong" in (text := (tmp_path / "t").read_text())
    assert "zq81" not in text


async def test_an_ordinary_key_stays_readable(tmp_path):
    await traced(tmp_path / "t", "given | map it.key -> out", given=[{"key": "far-north"}])
    assert "far-north" in (tmp_path / "t").read_text()


def test_a_secret_that_was_cut_short_is_hidden():
    redactor = Redactor({"x-api-key": SECRET.encode() * 9})
    assert redactor.text(f"`{SECRET}zq...` is odd") == f"`{'*' * 14}...` is odd"
    for before in range(190, 201):
        assert "z" not in preview("x" * before + SECRET * 9, 200, redactor)


def test_the_password_of_a_url_in_any_variable_is_known(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://ada:zq81%40home@db/shop")
    assert Redactor({}).text("ada gave zq81@home") == "ada gave *********"


def test_past_the_secrets_it_can_remember_it_shows_nothing(monkeypatch):
    monkeypatch.setattr(redaction, "_MAX_BYTES", 100_000)
    redactor = Redactor({})
    for number in range(1000):
        redactor.learn(f"zq81-{number:05}")
    assert preview("zq81-00999", 200, redactor) == "***"


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")
async def test_a_trace_is_for_its_owner_even_where_it_replaces_one(tmp_path):
    for _ in range(2):
        await traced(tmp_path / "t", "given -> out")
        assert (tmp_path / "t").stat().st_mode & 0o777 == 0o600
        (tmp_path / "t").chmod(0o644)
