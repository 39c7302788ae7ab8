"""Values that may be missing, unions, and the conditions that narrow both."""

from collections.abc import AsyncIterator
from typing import Literal, NotRequired

import pytest
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from flow_lsp import ActionRegistry, flow, testing
from flow_lsp.rules.checker import Checker, check
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue
from tests.rules.checking import findings, in_flow

registry = ActionRegistry()


class Profile(TypedDict):
    nickname: NotRequired[str]


class Customer(BaseModel):
    id: int
    name: str
    tier: Literal["basic", "gold"] = "basic"
    email: str | None = None
    phone: str | None = None
    referrer: int | None = None
    tags: list[str] = Field(default_factory=list)
    aliases: list[str] | None = None
    profile: Profile = {}


class Card(BaseModel):
    kind: Literal["card"]
    last4: str


class Transfer(BaseModel):
    kind: Literal["transfer"]
    iban: str


@registry.action
def customer(id: int = 1) -> Customer: ...
@registry.action
def find() -> Customer | None: ...
@registry.action
async def customers() -> AsyncIterator[Customer]:
    yield


@registry.action
def save(customer: Customer) -> str: ...
@registry.action
def send(to: str, subject: str = "", copy: str | None = None) -> str: ...
@registry.action
def payment() -> Card | Transfer: ...
@registry.action
def refund(payment: Card | Transfer) -> str: ...
@registry.action
def refund_card(card: Card) -> str: ...
@registry.action
def reference() -> int | str: ...
@registry.action
async def total(amounts: AsyncIterator[int]) -> int: ...


SHOP = Environment([lambda: live_catalogue(registry)], closed=True)
AROUND = """
in name: string
in flag: bool required
out seen: any stream
[name, flag] -> seen
found = run customer()
let c = found.result
all = run customers()
paid = run payment()
let p = paid.result
[c, p] -> seen
"""
MAY = "# warning: type.missing-value"
MUST = "# error: type.missing-value"
INPUT = "# warning: sequence.optional-into-required"
MEMBER = "# warning: type.union-member"
RULED_OUT = "# warning: type.always-missing"
TRIED = "t = try run customer()\nt.status -> seen\n"
TABLE = "let by = all.result | index by it.id\n"

UNGUARDED = [
    f"{TABLE}all.result | map send(by[it.id].email) -> seen  {MAY}",
    f"{TABLE}all.result | where by[it.id].email | map send(by[it.id + 1].email) -> seen  {MAY}",
    f"{TABLE}[1] | flatten | where by[it].email | map 2 | map send(by[it].email) -> seen  {MAY}",
    f'{TABLE}["12"] | flatten | where by[it].email | truncate 1'
    f" | map send(by[it].email) -> seen  {MAY}",
    f'if trim(default(c.email, "a")) != "" {{ run send(to: c.email) }}  {MAY}',
    f'if trim(lower(c.email)) != "" {{ run send(to: c.email) }}  {MAY}',
    f"run send(to: c.email)  {MAY}",
    f"{TRIED}n = node()\nfor each in t.result {{\neach -> seen\nname -> n\n}}\nlet held = n\n"
    f"if name {{ run send(to: held) }}  {MAY}",
    f"run send(to: c.profile.nickname)  {MAY}",
    f"run send(to: name)  {INPUT}",
    f"run send(to: name | map upper(it))  {INPUT}",
    f"run send(to: null)  {MUST}",
    f'header "x-to" as to\nrun send(to: to)  {MAY}',
    f"f = run find()\nrun send(to: f.result.name)  {MAY}",
    f"{TRIED}run send(to: t.result.name)  {MAY}",
    f'run send(to: match("to {{who}}", c.name).who)  {MAY}',
    f"run send(to: lower(trim(c.email)))  {MAY}",
    f'run send(to: replace(c.name, "a", c.email))  {MAY}',
    f"run send(to: c.email or c.phone)  {MAY}",
    f'run send(to: get(c, "email"))  {MAY}',
    f"run send(to: {{...c, id: 1}}.email)  {MAY}",
    f"run send(to: all.result | where it.id > 1 | map it.name | first 1)  {MAY}",
    f"run send(to: all.result | where it.id == 1 | map it.name)  {MAY}",
    f"run customer(id: 1 + (all.result | max it.referrer))  {MAY}",
    f"n = node()\nif flag {{ c.name -> n }}\nrun send(to: n)  {MAY}",
    f"all.result | map send(it.email) -> seen  {MAY}",
    f"c.referrer + 1 -> seen  {MAY}",
    f"c.referrer as number - 1 -> seen  {MAY}",
    f'strformat("%s", c.email) -> seen  {MAY}',
    f'all.result.email | join "," -> seen  {MAY}',
    f'c.aliases | flatten | strformat "%s" -> seen  {MAY}',
    f"join([c.name, c.email]) -> seen  {MAY}",
    f'join((all.result.email | collect), ",") -> seen  {MAY}',
    f"run total(amounts: all.result.referrer)  {MAY}",
    f"run save(customer: {{id: 1, name: c.email}})  {MAY}",
    f'run save(customer: {{id: 1, name: "a", tier: null}})  {MAY}',
    f'zip(all.result.name, c.name) | map strformat("%s", it[1]) -> seen  {MAY}',
    f"repeat last = null max 2 {{\n  last + 1 -> seen  {MAY}\n  last <- index\n}}",
    f"if c.phone {{ run send(to: c.email) }}  {MAY}",
    f"if not c.email {{ run send(to: c.email) }}  {MAY}",
    f"if c.email == null {{ run send(to: c.email) }}  {MUST}",
    f"if c.email or flag {{ run send(to: c.email) }}  {MAY}",
    f'if c.email != "a" {{ run send(to: c.email) }}  {MAY}',
    f'if "email" in c {{ run send(to: c.email) }}  {MAY}',
    f"if c.referrer > 1 {{}} else {{ c.referrer + 1 -> seen }}  {MAY}",
    f"for e in c.email {{ run send(to: e) }}  {MAY}",
    f"all.result | where it.email | map c | map send(it.email) -> seen  {MAY}",
    f"c.referrer and (all.result | sum it.id + c.referrer) -> seen  {MAY}",
    f'g = try {{ if not c.email {{ fail "no" }} }}\nrun send(to: c.email) after g  {MAY}',
    f'if not c.email {{ fail "no" }}\nrun send(to: c.email)  {MAY}',
    f"{TRIED}if found.status.ok {{ run send(to: t.result.name) }}  {MAY}",
    f'{TRIED}if t.status.code != "NOT_FOUND" {{ run send(to: t.result.name) }}  {MAY}',
    f"{TRIED}if not t.status.ok {{ t.result.name -> seen }}  {RULED_OUT}",
    f'try run send(to: strformat("%s", c.email))  {MAY}\nwait send',
    "in least: integer\nall.result | where it.id > least -> seen  # warning: type.missing-bound",
]
GUARDED = [
    f"{TABLE}all.result | map send(by[it.id].name) -> seen",
    f"{TABLE}all.result | where by[it.id].email | first 9 | map send(by[it.id].email) -> seen",
    f'{TABLE}all.result | map send(by[it.id].email) if by[it.id].email else "" -> seen',
    f"{TABLE}if get(by, c.id).email {{ run send(to: get(by, c.id).email) }}",
    "let by = p | index by it.kind\n"
    'all.result | where by[it.name].kind == "card" | map refund_card(by[it.name]) -> seen',
    'all.result | where match("{n:int}", it.name) | map match("{n:int}", it.name).n + 1 -> seen',
    'if trim(default(c.email, "")) != "" { run send(to: c.email) }',
    'if len(trim(c.email or "")) > 0 { run send(to: c.email) }',
    "c.email -> seen",
    "run send(to: c.name | where it != null)",
    "repeat last = null max 2 {\n  if index > 0 { last + 1 -> seen }\n  last <- index\n}",
    'run send(to: c.email if c.email else "a")',
    "all.result | fold null as top, it.id if top == null else top + it.id -> seen",
    "run send(to: c.name, subject: c.email, copy: c.phone)",
    "s = try run send(to: c.email)\ns.status -> seen",
    "b = try { c.referrer + 1 -> seen }\nb -> seen",
    "all.result | try map it.referrer + 1 -> seen",
    'run send(to: join(c.tags, ","))',
    "run save(customer: {...c, email: name})",
    'logf "%s" c.email after found',
    'strformat("%s", text(c.email)) -> seen',
    "all.result | sum it.referrer | map it + 1 -> seen",
    "(all.result | max it.id) + 1 -> seen",
    'run send(to: default(c.email, "a"))',
    'run send(to: c.email or c.phone or "a")',
    'run send(to: get(c.profile, "nickname", "a"))',
    "number(c.referrer, 0) + 1 -> seen",
    'run send(to: name then "a" | first 1)',
    "if c.email { run send(to: found.result.email) }",
    "if found.result.email != null { run send(to: c.email) }",
    "let e = c.email\nif e { run send(to: c.email) }",
    "let has = c.email != null\nif has { run send(to: c.email) }",
    "let e = lower(c.email)\nif c.email { run send(to: e) }",
    "if not c.email {} else if flag { run send(to: c.email) }",
    "if not (c.email == null or flag) { run send(to: c.email) }",
    "if c.email or c.phone { run send(to: c.email or c.phone) }",
    "if c.email or c.phone { run send(to: default(c.email, c.phone)) }",
    "if len(c.email) > 0 { run send(to: c.email) }",
    'if default(c.email, "") != "" { run send(to: c.email) }',
    'if ends-with(c.email, ".org") { run send(to: c.email) }',
    'if "@" in c.email { run send(to: c.email) }',
    'if c.email in ["a", "b"] { run send(to: c.email) }',
    "if c.email == c.name { run send(to: c.email) }",
    'if "nickname" in c.profile { run send(to: c.profile.nickname) }',
    'if match("to {who}", c.name) { run send(to: match("to {who}", c.name).who) }',
    "if c.referrer > 1 { c.referrer + 1 -> seen }",
    "c.referrer and c.referrer + 1 -> seen",
    "c.referrer == null or c.referrer + 1 > 2 -> seen",
    "all.result | where it.email | first 2 | map send(it.email) -> seen",
    "all.result | where it.email or it.phone | map send(it.email or it.phone) -> seen",
    "all.result | where name != null | map send(name) -> seen",
    "for each in (all.result | where it.email) { run send(to: each.email) }",
    'for n in name { run send(to: n, subject: strformat("%s", name)) }',
    "f = run find()\nfor one in f.result { run send(to: one.name) }",
    f"{TRIED}if t.status.ok {{ run send(to: t.result.name) }}",
    f'{TRIED}if t.status.code == "OK" {{ run send(to: t.result.name) }}',
    f"{TRIED}let n = upper(t.result.name)\nw = wait t\nif w.ok {{ run send(to: n) }}",
    f'{TRIED}g = {{ if not t.status.ok {{ fail "no" }} }}\nrun send(to: t.result.name) after g',
    'g = { if not c.email { fail "no" } }\na = run customer() after g\n'
    "run send(to: c.email) after a",
    'n = node()\nif flag { c.name -> n } else { fail "no" }\nrun send(to: n)',
    'n = node()\nif flag { c.name -> n }\nif not flag { "a" -> n }\nrun send(to: n)',
    "n = node()\nif flag { c.name -> n }\nif flag { run send(to: n) }",
    'n = node()\nif c.id > len(c.name) { "a" -> n }\n'
    'if len(c.name) >= c.id { "b" -> n }\nrun send(to: n)',
    'n = node()\nif c.tier == "gold" { "a" -> n } '
    'else if c.tier == "basic" { "b" -> n }\nrun send(to: n)',
    f'{TRIED}n = node()\nt.result.name -> n\nif not t.status.ok {{ "a" -> n }}\nrun send(to: n)',
    "n = node()\nall.result | where it.id > 1 -> n\n"
    "if (n | count) > 0 { run save(customer: n | first 1) }",
    "repeat id = 1 {\n  one = run customer(id: id + 0)\n"
    "  id <- one.result.referrer\n  while one.result.referrer\n}",
    "in least: integer\nif least > 3 { least + 1 -> seen }",
    "in least: integer\nall.result | where least == null or it.id > least -> seen",
]
UNIONS = [
    f"run refund_card(card: p)  {MEMBER}",
    f"run send(to: p.iban)  {MAY}",
    f"r = run reference()\nrun customer(id: r.result)  {MEMBER}",
    f"r = run reference()\nr.result + 1 -> seen  {MEMBER}",
    f'n = node()\nif flag {{ 1 -> n }} else {{ "a" -> n }}\nrun send(to: n)  {MEMBER}',
    f'if p.kind == "card" {{ p.iban -> seen }}  {RULED_OUT}',
    'if p.kind == "card" { run refund_card(card: p) } else { run send(to: p.iban) }',
    'if "iban" in p { run send(to: p.iban) } else { run refund_card(card: p) }',
    "if p.last4 != null { run refund_card(card: paid.result) }",
    'if p.kind in ["transfer"] { run send(to: p.iban) }',
    'p | where it.kind != "transfer" | map refund_card(it) -> seen',
    "r = run reference()\nif r.result == 7 { run customer(id: r.result) }",
    'run send(to: flag and "a" or "b")',
    'run send(to: c.id and "a" or "b")',
    f"round(c.id if flag else 1s) -> seen  {MEMBER}",
    "run refund(payment: p)",
    'run refund(payment: {kind: "card", last4: "1"})',
    'run refund(payment: {kind: "card", iban: "1"})  # error: type.mismatch',
    'run refund(payment: {kind: "cash", iban: "1"})  # error: type.mismatch',
    'run refund(payment: {last4: "1"})  # error: type.mismatch',
    'if p.kind == "card" { run save(customer: p) }  # error: type.mismatch',
]


@pytest.mark.parametrize("body", [*UNGUARDED, *GUARDED, *UNIONS])
def test_what_is_reported(body):
    in_flow(AROUND + body, SHOP)


def fixed(source, fix):
    for edit in sorted(fix.edits, key=lambda edit: edit.start, reverse=True):
        source = source[: edit.start] + edit.text + source[edit.end :]
    return source


@pytest.mark.parametrize("body", [body for body in UNGUARDED if RULED_OUT not in body])
def test_a_finding_shows_where_the_null_comes_from_and_its_fixes_clear_it(body):
    source = f"flow f {{{AROUND}{body}\n}}"
    [found] = findings(source, SHOP)
    assert found.related
    for fix in found.fixes:
        assert found.code not in [each.code for each in findings(fixed(source, fix), SHOP)]
    assert found.fixes


def test_the_source_of_a_null_is_named_through_lets_and_nodes():
    source = f"flow f {{{AROUND}n = node()\nlet e = upper(c.email)\ne -> n\nrun send(to: n)\n}}"
    [found] = findings(source, SHOP)
    origin = found.related[0]
    assert source[origin.start : origin.end] == "email"
    assert origin.text == "`email` of `Customer` may be null"


HELPERS = """
struct Note {
  text: string required
  size: integer
  rank: integer default 3
}
flow echo {
  in  text:   string
  out result: string
  text | map upper(it) -> result
}
flow sometimes {
  in  flag:   bool required
  out result: string
  if flag { "a" -> result }
}
flow insists {
  in  text:   string
  out result: string
  if not text { fail "no" }
  text -> result
}
flow note {
  out result: Note
  ({text: "a"}) -> result
}
flow rank {
  in  note:   Note required
  out result: integer
  note.rank + 1 -> result
}
"""


@pytest.mark.parametrize(
    "body",
    [
        "e = run echo(text: c.name)\nrun send(to: e.result)",
        f"e = run echo(text: c.email)\nrun send(to: e.result)  {MAY}",
        f"e = run echo()\nrun send(to: e.result)  {MAY}",
        "e = run echo(text: name)\nif name { run send(to: e.result) }",
        "c.name | map send(echo(it)) -> seen",
        f"flag | map send(sometimes(it)) -> seen  {MAY}",
        f"s = run sometimes(flag: flag)\nrun send(to: s.result)  {MAY}",
        "i = run insists(text: name)\nrun send(to: i.result)",
        f"n = run note()\nn.result.rank + 1 -> seen  {MAY}",
        f'run rank(note: {{text: "a"}})  {MAY}',
        'run rank(note: Note{text: "a"})',
        f"Note{{text: c.email}} -> seen  {MAY}",
        f'Note{{text: "a"}}.size + 1 -> seen  {MAY}',
        'Note{text: "a", size: 1}.size + Note{text: "a"}.rank -> seen',
        'Note{text: "a", size: seconds(1s)} -> seen  # warning: form.field-type-mismatch',
    ],
)
def test_structs_and_other_flows(body):
    in_flow(AROUND + body, SHOP, HELPERS)


def test_an_edit_to_a_flow_reaches_the_flows_that_run_it():
    def source(write):
        inner = f"flow inner {{\n in flag: bool required\n out text: string\n {write}\n}}\n"
        middle = (
            "flow middle {\n out text: string\n i = run inner(flag: true)\n i.text -> text\n}\n"
        )
        return (
            f"flow outer {{\n m = run middle()\n run send(to: m.text)\n}}\n{middle}{inner}".encode()
        )

    checker = Checker()
    for write, count in [("text(flag) -> text", 0), ('if flag { "a" -> text }', 1)] * 2:
        found = checker.check(source(write), SHOP).diagnostics
        assert found == check(source(write), SHOP).diagnostics
        assert len(found) == count


def test_an_optional_input_that_is_given_null_counts_as_left_out():
    program = flow.loads("""
        flow greet {
          in  name: string
          out loud: string stream
          for each in name { strformat("%s!", each) -> loud }
          name then "friend" | first 1 -> loud
        }
    """)
    assert testing.run(program.main.invoke({"name": None})) == {"loud": ["friend"]}


def test_a_long_chain_of_conditions_takes_no_deep_recursion():
    arms = " else ".join(f'if name == "{n}" {{ name -> n }}' for n in range(1500))
    lets = "\n".join(f"let a{n + 1} = not a{n}" for n in range(1500))
    body = f"n = node()\n{arms}\nlet a0 = flag\n{lets}\nif a1500 {{ run send(to: n) }}  {MAY}"
    in_flow(AROUND + body, SHOP)
