"""Variables and expressions at a stop."""

import json

import pytest

from tests.debug.client import Refused

SHOP = """
    struct Row { sku: string required }

    flow main {
      in  rows:    object stream
      in  many:    integer stream
      in  tax:     decimal default 0.20
      in  api_key: string default ""
      out o:       any stream
      header "x-shop" as shop default "none"
      header "authorization" as who default ""

      let limit = tax * 100
      let copy = strformat("Key %s", api_key)
      tea = run price(sku: "tea")
      many | count -> o
      rows
        | map [it, limit, copy, who, shop, tea.result]
        -> o after tea
    }
"""
ROWS = [{"sku": "tea", "two words": [1, None, 'a "b"\n'], "password": "open"}, {"sku": "cup"}]


@pytest.fixture
def client(debug):
    client = debug(SHOP)
    client.break_at(("| map", {"condition": "limit == 20"}))
    inputs = {"rows": ROWS, "many": list(range(300)), "api_key": "s3cr3t"}
    client.launch(inputs=inputs, headers={"Authorization": "Bearer abcdefgh", "x-other": "1"})
    assert client.next_stop(), client.output
    assert "condition" not in client.output
    return client


def test_variables(client):
    assert client.shown("Values") == {
        "it": '{sku: "tea", "two words": [1, null, "a \\"b\\"\\n"], password: "***"}',
        "limit": 'decimal("20.0")',
        "copy": '"Key ******"',
    }
    assert client.shown("Headers") == {"shop": '"none"', "who": '"***"', "x-other": '"1"'}
    ports = client.scopes()["Ports and nodes"]
    assert ports["many"]["value"] == "300 values, ended: …, 295, 296, 297, 298, 299"
    assert ports["tea.result"]["value"] == "1 value, ended: 4"
    assert ports["o"]["value"] == "1 value, open: 300"
    last = client.children(ports["many"])["last"]
    page = {"variablesReference": last["variablesReference"], "start": 98, "count": 5}
    found = client.request("variables", filter="indexed", **page)["variables"]
    assert [each["value"] for each in found] == ["298", "299"]

    everything, pending = [], [v for scope in client.scopes().values() for v in scope.values()]
    for each in pending:
        everything.append(each["value"])
        pending += client.children(each).values() if each["variablesReference"] else ()
    assert not any(secret in json.dumps(everything) for secret in ("s3cr3t", "abcdefgh", '\\"open'))


def test_expressions(client):
    for expression, result in {
        "[it.sku, shop]": '["tea", "none"]',
        "{limit: 1, ...{a: tea.result}}": "{limit: 1, a: 4}",
        "tea.status.ok": "true",
        "({sku: it.sku} as Row).sku": '"tea"',
        "rows | map it.sku": '["tea", "cup"]',
        "rows | count": "2",
        'it["two words"] | flatten | first 2': "[1, null]",
        '[90s, time(0), b64decode("/wA="), 1.5]': (
            '[1m30s, time("1970-01-01T00:00:00Z"), b64decode("/wA="), 1.5]'
        ),
        "upper(api_key)": '"***"',
        "upper(it.password)": '"***"',
        'api_key == "s3cr3t"': "true",
    }.items():
        assert client.evaluate(expression) == result, expression
    for expression, told in {
        "price(it.sku)": "starts no action",
        "1 -> o\n run hang()\n 2": "",
        "many | sum": "only its last 100",
        "1 / 0": "zero",
        "rows | pace 1h": "waits",
        "": "no expression",
    }.items():
        with pytest.raises(Refused, match=told or None):
            client.evaluate(expression, "repl")
    client.go()
    assert client.at_each_stop(lambda: client.evaluate("it")) == ['{sku: "cup"}']
    assert client.output.count("o: [{") == 2 and "hanging" not in client.output
