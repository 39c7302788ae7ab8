"""The page's server, through a real socket."""

import json
from contextlib import asynccontextmanager
from itertools import count

import httpx
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from flow_lsp import ActionRegistry, RunOptions, flow
from flow_lsp.base.errors import InputError
from flow_lsp.chat import Chat
from flow_lsp.remote.safety import Token
from flow_lsp.ui.application import Application
from flow_lsp.ui.flow_entries import FlowEntry
from flow_lsp.ui.server import listening
from tests.ui import shop

TOKEN = "the-token"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
ADDRESS = {"to": {"street": "Quay 1"}}


class Refused(Exception):
    pass


class Client:
    def __init__(self, socket, address):
        self.socket, self.address, self.numbers = socket, address, count()

    async def ask(self, name, **fields):
        await self.socket.send(json.dumps({"id": next(self.numbers), "ask": name, **fields}))
        answer = json.loads(await self.socket.recv())
        if "error" in answer:
            raise Refused(answer["error"])
        return answer["result"]

    async def until(self, run, field="status"):
        news, records = {"version": -1}, []
        while not news.get(field):
            news = await self.ask("follow", run=run, version=news["version"], known=len(records))
            records += news["records"]
            assert news[field] or not news["status"], news["status"]
        return news | {"records": records}

    async def say(self, message, conversation=None, flow="echo", until="status"):
        sent = await self.ask("send", message=message, conversation=conversation, flow=flow)
        return sent | await self.until(sent["run"], until)


def socket_of(address, **options):
    return connect(f"{address.replace('http', 'ws')}/socket", proxy=None, max_size=None, **options)


@asynccontextmanager
async def served(picker=None, budget=None, plans=(), **options):
    with Chat(picker, **options) as chat:
        application = Application(
            chat, map(FlowEntry.of, plans or shop.program()), "Shop", budget=budget
        )
        async with (
            listening(application, Token(TOKEN), "127.0.0.1", 0) as address,
            socket_of(address, additional_headers=BEARER) as socket,
        ):
            yield Client(socket, address)


@pytest.fixture
async def page():
    async with served() as client:
        yield client


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({}, 401),
        ({"additional_headers": {"Authorization": "Bearer other"}}, 401),
        ({"subprotocols": ["flow.page.v1", b"other".hex()]}, 401),
        ({"additional_headers": BEARER, "origin": "https://other.example"}, 403),
        ({"additional_headers": BEARER, "origin": "null"}, 403),
    ],
)
async def test_the_socket_needs_the_token_and_our_own_origin(page, options, status):
    with pytest.raises(InvalidStatus) as refusal:
        await socket_of(page.address, **options)
    assert refusal.value.response.status_code == status


async def test_the_page_itself_holds_no_data_and_goes_by_one_name(page):
    async with httpx.AsyncClient(base_url=page.address, trust_env=False) as client:
        shell = await client.get("/")
        assert "frame-ancestors 'none'" in shell.headers["content-security-policy"]
        assert "default-src 'none'" in shell.text
        assert "Shop" not in shell.text and TOKEN not in shell.text
        assert (await client.get("/", headers={"Host": "other.example"})).status_code == 403
        assert (await client.get("/static/app.js")).status_code == 404


async def test_a_port_in_use_is_named(page):
    port = int(page.address.rpartition(":")[2])
    with Chat() as chat, pytest.raises(InputError, match=f":{port}: Address already in use"):
        async with listening(Application(chat, [], ""), Token(), "127.0.0.1", port):
            pass


@pytest.mark.parametrize(
    "message", ["", "[" * 10**5, '{"id": 1, "ask": "x"}', b"\xff", '{"id": 1}']
)
async def test_a_malformed_request_gets_an_error_and_no_more(page, message):
    await page.socket.send(message)
    assert "cannot be read" in json.loads(await page.socket.recv())["error"]
    assert (await page.ask("overview"))["title"] == "Shop"


async def test_a_form_gives_values_of_the_declared_types(page):
    typed = {
        "to": {"street": "7", "floor": "", "speed": "van"},
        "parcels": "tea\n\ncups",
        "weight": " 2.5",
        "fragile": "false",
        "within": "90s",
        "extra": "plain words",
    }
    news = await page.until(await page.ask("start", flow="ship", inputs=typed))
    outputs = {each["to"]: each["previews"] for each in news["outputs"]}
    assert sorted(outputs["labels"]) == ["cups for 7", "tea for 7"]
    assert outputs["summary"] == [
        '{"to": {"street": "7", "floor": 0, "speed": "van"}, "weight": 2.5, "fragile": false, '
        '"within": "1m30s", "extra": "plain words"}'
    ]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({}, "needs a value for `to`"),
        (ADDRESS | {"weight": "heavy"}, "`weight` must be a number"),
        (ADDRESS | {"extra": '{"a": oops'}, "`extra` needs JSON"),
        ({"to": {"street": "a", "floor": "x"}}, "`to.floor` must be an integer"),
        (ADDRESS | {"wieght": "2"}, "did you mean `weight`"),
    ],
)
async def test_a_form_says_which_field_is_wrong(page, typed, cause):
    with pytest.raises(Refused, match=cause):
        await page.ask("start", flow="ship", inputs=typed)


async def test_a_form_sets_only_declared_headers_and_secrets_stay_out_of_sight():
    seen = []
    options = RunOptions(guards=[lambda action: seen.append(dict(action.headers))])
    async with served(run_options=options) as page:
        headers = {"x-api-key": "sesame-open", "x-a11-llm-base-url": "elsewhere"}
        inputs = ADDRESS | {"parcels": "sesame-open"}
        run = await page.ask("start", flow="ship", inputs=inputs, headers=headers)
        news = await page.until(run)
        assert news["status"]["code"] == "OK"
        assert "sesame" not in json.dumps(news["records"]) + await page.ask("save", run=run)
    assert "x-a11-llm-base-url" not in seen[0]


async def test_an_approval_shows_all_and_is_decided_once(page):
    asked = await page.say("pay", until="questions")
    (question,) = asked["questions"]
    assert question["arguments"] == [["euros", "9007199254740993"], ["note", '"a\\u202eb"']]
    decision = {"run": asked["run"], "approval": question["id"]}
    await page.ask("decide", **decision, approved=False)
    with pytest.raises(Refused, match="no longer waits"):
        await page.ask("decide", **decision, approved=True)
    assert (await page.until(asked["run"]))["status"]["code"] == "PERMISSION_DENIED"


async def test_a_turn_outlasts_its_connection_and_can_be_stopped(page):
    async with socket_of(page.address, additional_headers=BEARER) as socket:
        sent = await Client(socket, page.address).say("wait", until="outputs")
    key = sent["conversation"]
    assert (await page.ask("open", conversation=key))["pending"]["run"] == sent["run"]
    with pytest.raises(Refused, match="still running"):
        await page.say("more", key)
    await page.ask("stop", run=sent["run"])
    await page.until(sent["run"])
    (turn,) = (await page.ask("open", conversation=key))["turns"]
    assert (turn["status"]["code"], turn["outputs"][0]["html"]) == ("CANCELLED", "<p>So far</p>\n")


async def test_an_edit_keeps_what_a_turn_has_remembered_since(page):
    key = (await page.say("one"))["conversation"]
    before = (await page.ask("open", conversation=key))["state"]
    await page.say("two", key)
    await page.ask("edit", conversation=key, before=before, after='{"last": "one", "n": 1}')
    with pytest.raises(Refused, match="JSON object"):
        await page.ask("edit", conversation=key, before=before, after="[]")
    assert json.loads((await page.ask("open", conversation=key))["state"]) == {
        "last": "two",
        "n": 1,
    }


async def test_a_picker_that_fails_is_shown_and_the_conversation_goes_on():
    async with served(lambda message, state: shop.program()[message]) as page:
        failed = await page.say("nothing", flow=None)
        assert "no flow `nothing`" in failed["status"]["message"]
        assert (await page.say("echo", failed["conversation"], flow=None))["turn"] == 1


async def test_an_entry_flow_takes_its_arguments_from_the_form():
    source = "flow {\n  out said: any stream\n  argc then argv -> said\n}\n"
    async with served(plans=[flow.loads(source, "tool.flow").entry]) as page:
        news = await page.until(await page.ask("start", flow="tool.flow", inputs={"argv": "a"}))
    assert news["outputs"][0]["previews"] == ["2", "tool.flow", "a"]


async def test_a_budget_holds_for_a_whole_conversation():
    given = []
    async with served(budget=lambda spent: given.append(spent) or flow.Budget(tokens=1)) as page:
        first = await page.say("a label", flow="agent")
        await page.say("hello", first["conversation"])
    assert first["status"]["code"] == "RESOURCE_EXHAUSTED"
    assert [spent.requests for spent in given] == [0, 1]


async def test_a_saved_page_hides_a_secret_that_the_reply_gave():
    registry = ActionRegistry()

    @registry.action
    async def new_token() -> str:
        return "zq81-made-up"

    source = """flow issue {
      in  message: string required
      out reply:   string
      made = run new_token()
      strformat("Use %s.", made.result) -> reply
    }"""
    async with served(plans=[flow.register(source, registry)["issue"]]) as page:
        said = await page.say("Please.", flow="issue")
        assert "Use zq81-made-up." in json.dumps(said["outputs"])
        saved = await page.ask("save", conversation=said["conversation"], turn=1)
    assert "Please." in saved
    assert "zq81" not in saved
