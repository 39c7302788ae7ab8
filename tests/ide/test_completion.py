import pytest

from flow_lsp.ide.completion.completions import is_triggered, offers
from flow_lsp.ide.completion.items import STOP_END, STOP_START
from tests.ide.marked import ACTIONS, AROUND, text_of


@pytest.fixture
def offered(scene):
    """The items by label, best first, for a line inside a flow."""

    def complete(line, around=AROUND):
        found = offers(scene(around % line).cursor)
        return {item.label: item for item in found.items} if found else {}

    return complete


@pytest.mark.parametrize(
    ("line", "labels"),
    [
        ("search.<|>", "hits total status"),
        ("search.h<|>", "hits total status"),
        ("search.<|> -> report", "hits total status"),
        ("search.hits.<|>", "url score"),
        ("search.status.<|>", "ok code number message"),
        ("search.hits | map it.<|>", "url score"),
        ("search.hits | where it.<|> | first 1 -> report", "url score"),
        ("orders | map it.lines[0].<|>", "units"),
        ("orders | map it.lines | flatten | map it.<|>", "units"),
        ('question | match "{a}-{b}" | map it.<|>', "a b"),
        ("first.<|>", "sku size lines"),
        ("if first.<|>", "sku size lines"),
        ("for each in orders {\n    each.<|>\n  }", "sku size lines"),
        ("spare.<|>", "id"),
        ("1 -> search.<|>", "limit query"),
        ("wait search.<|>", "hits total query limit"),
        ("other = run web-search(<|>", "query limit"),
        ("other = run web-search(<|>)", "query limit"),
        ("other = run web-search(query: question, <|>)", "limit"),
        ("other = run web-search(\n    limit: 1,\n    <|>\n  )", "query"),
        ("other = run tidy(pi<|>: question)", "pieces"),
        ("other = run tidy() via <|>", "private"),
        ("cancel <|>", "search"),
        ("advance <|>", "first"),
        ("skip (<|>) of search", "hits total"),
        ("Order{<|>", "sku size lines"),
        ('Order{sku: "a", <|>} -> order', "size lines"),
        ('Order{sku: "a", lines: [{<|>}]} -> order', "units"),
        ("question | map {<|>} -> order", "sku size lines"),
        ('Order{size: "<|>"} -> order', "small large"),
        ('if first.size == "<|>', "small large"),
        ('orders | where it.size in ["s<|>"] -> order', "small large"),
        ("in extra: string <|>", "stream required default"),
        ("in extra: string stream <|>", "required"),
        ("question -> report <|>", "after"),
        ("for each <|>", "in"),
        ("run tidy() forward <|>", "headers"),
        ("in <|>", ""),
        ("let <|>", ""),
        ("# search.<|>", ""),
        ('"search.<|>" -> report', ""),
        ("orders | first 1<|>", ""),
    ],
)
def test_exactly_these_are_offered(offered, line, labels):
    assert list(offered(line)) == labels.split()


@pytest.mark.parametrize(
    ("line", "present", "absent"),
    [
        ("<|>", "question search first spare till run for in len Order", "report private it"),
        ("que<|>", "question run", "report"),
        ("if question {\n    <|>\n  }", "question fail", "in out"),
        ("other = <|>", "run call try node wait", "question let"),
        ("other = try <|>", "run call question", "let"),
        ("other = run <|>", "web-search tidy read_file", "question len"),
        ("other = call web-<|>", "web-search", "question"),
        ("other = run web-search(query: <|>", "question trim", "run report other"),
        ("other = run tidy() <|>", "timeout tee via with after", "question"),
        ("other = run tidy()\n  <|>", "timeout question", "else"),
        ("if question {\n  }\n  <|>", "else question", "tee"),
        ('other = run web-search() with "<|>', "x-region x-till", "question"),
        ('other = run web-search() with "x-region": "<|>"', "", "x-region"),
        ('header "<|>"', "x-region", "question"),
        ("header <|>", '"x-region"', "where"),
        ("other = run web-search() with <|>", '"x-region"', "question"),
        ("run web-search() forward headers <|>", '"x-region"', "tee"),
        ("# flow: ignore[form, un<|>]", "unused.value", "question"),
        ("question -> <|>", "report count spare search.limit _", "question search first len"),
        ("question -> report, <|>", "spare", "question"),
        ("question -> report after <|>", "search spare question", "first till"),
        ("drain <|>", "spare report", "question _"),
        ("question | <|>", "map where first try", "question len"),
        ("question |<|>", "map", "question"),
        ("question\n    | wh<|>\n    -> report", "where", "question"),
        ("question | map <|>", "it len till tidy", "map run"),
        ("question | map len(<|>", "it", "run"),
        ("question | then <|>", "orders", "it"),
        ("scores | fold 0 as total, <|>", "total it", "map"),
        ("scores | map it <|>", "parallel and then", "question"),
        ("scores | sort <|>", "by desc", "question"),
        ("for each in orders {\n  }\n  <|>", "question", "each index"),
        ("for each in orders {\n    <|>\n  }", "each index until", "in"),
        ("<|>\n  let later = question", "first", "later"),
        ("in extra: <|>", "string integer Order", "question"),
        ("in extra: list[<|>", "string Line", "question"),
        ("question as <|>", "string Order", "question"),
        ("fail <|>", "not_found internal question", "ok"),
        ("fail internal <|>", "question", "not_found"),
        ("abort spare <|>", "not_found", "report"),
        ("log <|>", "warning question", "run"),
        ('if search.status.code == "<|>"', "OK NOT_FOUND", "question"),
        ("if first.size == <|>", '"small" question', "small"),
    ],
)
def test_what_can_stand_there_is_offered(offered, line, present, absent):
    labels = offered(line).keys()
    assert set(present.split()) <= labels
    assert not set(absent.split()) & labels


@pytest.mark.parametrize(
    ("line", "order"),
    [
        ("question -> <|>", "report spare count"),
        ("search.total -> <|>", "count report"),
        ("search.hits | map it.url -> <|>", "report search.query count"),
        ("first -> <|>", "order report"),
        ("orders | map it.lines | <|>", "flatten map chunk"),
        ("orders | map it.sku | <|>", "match map flatten"),
        ("scores | <|>", "sum map json"),
        ("scores | sum | <|>", "map first"),
        ("other = run <|>", "web-search read_file main"),
        ("other = run web-search(limit: <|>", "scores len"),
        ("other = run web-search(query: <|>", "till orders"),
    ],
)
def test_what_fits_comes_first(offered, line, order):
    assert [label for label in offered(line) if label in order.split()] == order.split()


def test_an_action_comes_with_its_required_arguments(offered):
    item = offered("other = run <|>")["web-search"]
    assert item.template == f"web-search(query: {STOP_START}query{STOP_END})"
    assert "Searches the web." in item.help.plain


def test_an_action_that_has_its_parentheses_comes_bare(offered):
    assert offered("other = run web<|>(query: question)")["web-search"].template == ""


def test_a_name_is_set_apart_from_the_symbol_before_it(offered):
    assert offered("question ->" + "<|>")["report"].text == " report"


def test_ports_of_an_unknown_action_are_those_named_so_far(offered):
    assert list(offered("x = run mystery()\n  x.a -> report\n  x.<|>")) == ["a", "status"]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("flow a {\n}\n<|>", ["flow", "struct"]),
        ("flow a {\n}\nst<|>\nflow b {\n}", ["flow", "struct"]),
        ("flow a {\n  in x: string\n  out y: string\n  x -> <|>", ["y", "_"]),
        ("flow a {\n  out y: string\n  1 -> <|>\n\nflow b {\n  out z: string\n}", ["_", "y"]),
        ("struct S {\n  a: string required <|>\n}", ["unique", "matching", "one of", "default"]),
    ],
)
def test_outside_a_whole_flow(offered, text, labels):
    assert list(offered(text, "%s")) == labels


def test_an_empty_file(project):
    found = offers(project({"a.flow": "<|>"}).cursor)
    assert [item.label for item in found.items] == ["flow", "struct"]


def test_a_dotted_name_is_replaced_whole(scene):
    found = offers(scene("flow a.b.c {\n}\nflow {\n  run a.b<|>x\n}").cursor)
    assert (text_of(found.typed), text_of(found.whole)) == ("a.b", "a.bx")
    assert "a.b.c" in [item.label for item in found.items]


def test_completion_leaves_the_work_of_the_document_alone(scene):
    cursor = scene(AROUND % "search.<|>").cursor
    before = cursor.document.analysis
    offers(cursor)
    assert cursor.document.file.documents()[0].analysis is before


def test_what_is_inserted_is_escaped_for_the_host(project):
    source = 'SOURCE = "flow f {\\n if (run-it.code == <|>) {}\\n}"'.replace("run-it", "x.status")
    source = source.replace("{\\n if", "{\\n x = run web-search()\\n if")
    found = offers(project({"main.py": source, "actions.py": ACTIONS}).cursor)
    assert found.items[0].text == '\\"OK\\"'


@pytest.mark.parametrize(
    ("line", "invited"),
    [
        *((line, True) for line in ("a.", "a | ", "a -> ", "x = run ", "in  é: ", "a as ")),
        *((line, False) for line in ("a ", "has ", "run f(plug-in: ", "in a ")),
    ],
)
def test_only_some_keys_invite_a_completion(scene, line, invited):
    assert is_triggered(scene(f"flow f {{\n  {line}<|>\n}}").cursor) is invited


@pytest.mark.parametrize("arguments", ["<|>", "op<|>", 'question: "Which?", <|>'])
def test_the_inputs_of_a_model_step(offered, arguments):
    assert "options" in offered(f"other = run choose({arguments})")


AMOUNTS = """
struct Limits {
  most: integer
  note: string
}
flow round {
  in value: number required
  in step: number
  out result: number
  value -> result
}
flow main {
  in top: integer default 10
  in patience: duration
  in limits: Limits
  in sizes: integer stream
  in rows: Limits[] stream
  in name: string
  search = run web-search(query: name)
  %s
}
"""
COUNTS = "top search.total limits.most"


@pytest.mark.parametrize(
    ("line", "labels"),
    [
        ("sizes | first <|>", COUNTS),
        ("sizes | map it parallel <|>", COUNTS),
        ("for size in sizes parallel <|> {\n  }", COUNTS),
        ("repeat max <|> {\n  }", COUNTS),
        ("run round(value: 1) retry <|>", COUNTS),
        ("sizes | pace <|>", "patience"),
        ("sizes | batch 2 within <|>", "patience"),
        ("wait search timeout <|>", "patience"),
        ("run round(value: 1) retry 2 backoff <|>", "patience"),
        ("sizes | batch 2 <|>", "within where then"),
        ("rows | map (it | flatten | batch 2 <|>)", "within"),
        ("sizes | distinct <|>", "by where then"),
        ("sizes | index <|>", "by"),
        ("sizes | fold 0 <|>", "as"),
        ("sizes | map round(it) retry 2 <|>", "backoff on parallel timeout where then"),
        ("sizes | map round(it) retry 2 backoff 1s <|>", "on parallel timeout where then"),
        ("sizes | map round(it, <|>)", "step"),
        ("sizes | map round(step: 1, <|>)", "value"),
        ("sizes | map round(st<|>: 1)", "value step"),
        ("sizes | group by it | map it.<|>", "key values"),
        ("rows | map (it | flatten | sum it.<|>)", "most note"),
        ("in more: bool default <|>", "true false"),
        ("in more: integer default <|>", ""),
        ("out more: integer <|>", "stream required"),
        ('run read_file(path: name, options: {omit: ["<|>"]})', "bytes info lines text"),
        ('run make_directory(path: name, options: {"<|>"})', "omit parents"),
        ("describe <|>", ""),
        ("in more <|>", ""),
        ("let more <|>", ""),
        ("name | match <|>", ""),
        ("name | strformat <|>", ""),
    ],
)
def test_exactly_these_are_offered_among_amounts_and_clauses(offered, line, labels):
    assert list(offered(line, AMOUNTS)) == labels.split()


@pytest.mark.parametrize(
    ("line", "present", "absent"),
    [
        ("sizes | group <|>", "by it", "map"),
        ("sizes | group by <|>", "it", "by"),
        ("sizes | map round(it) <|>", "retry timeout parallel if", "into unordered within"),
        ("sizes | try map it parallel 2 <|>", "into unordered", "retry timeout parallel if"),
        ("sizes | map round(<|>)", "it value step", "map"),
        ("sizes | map round(step: <|>)", "it top floor", "value"),
        ("round(<|>)", "top", "value it"),
        ("1 if name <|>", "else and", "where"),
        ("sizes | map (1 if it <|>)", "else", "parallel"),
        ("sizes | map (<|> | flatten)", "it", "map"),
        ("rows | map (it | flatten | first (<|>))", "it top", "map"),
        ("sizes | first (<|>)", "top least", "it"),
        ("run round(value: 1) retry 2 <|>", "backoff on timeout", "retry"),
        ("run round(value: 1) retry 2 on aborted, <|>", "UNKNOWN", "ABORTED OK CANCELLED top"),
        ("run decide(config: {<|>})", "temperature", "top"),
        ("run interact_with_llm(config: {thinking: <|>})", 'true "high"', "temperature"),
        ("actions.<|>", "Hit", "string"),
    ],
)
def test_what_suits_the_place_among_amounts_and_clauses(offered, line, present, absent):
    labels = offered(line, AMOUNTS).keys()
    assert set(present.split()) <= labels
    assert not set(absent.split()) & labels


def test_an_action_hides_the_function_of_its_name_only_in_a_stage(offered):
    assert offered("sizes | map <|>", AMOUNTS)["round"].detail == "(value, step) -> result"
    assert offered("1 + <|>", AMOUNTS)["round"].detail.startswith("round(")


def test_a_by_that_is_written_is_not_repeated(offered):
    assert offered("sizes | gr<|> by it", AMOUNTS)["group by"].text == "group"
    assert offered("sizes | gr<|>", AMOUNTS)["group by"].text == "group by"


@pytest.mark.parametrize(
    "text",
    [
        "flow vip <|>\n",
        "flow vip <|>{\n}",
        "struct A <|>\n",
        "struct A {\n  describe <|>\n}",
        "struct A {\n  a: string matching <|>\n}",
    ],
)
def test_nothing_is_offered_where_a_name_a_body_or_a_string_is_due(project, text):
    assert offers(project({"main.flow": text}).cursor).items == []


@pytest.mark.parametrize("line", ["in a: <|>", "in a: actions.<|>", "1 as <|>"])
def test_the_projects_types_come_first(project, line):
    files = {"main.flow": f"flow a {{\n  {line}\n}}", "other.flow": "struct Far { n: integer }"}
    found = offers(project({**files, "actions.py": ACTIONS}).cursor)
    labels = [item.label for item in found.items]
    assert labels[:3] == ["Far", "actions.Hit", "string"]
    assert "a11.Chunk" in labels


def test_the_nearest_actions_come_first(project):
    folders = {"a": "a", "shop/eu/old": "b", "shop": "c", "shop/eu": "d", "tests": "e"}
    files = {f"{at}/app.py": ACTIONS.replace("web-search", name) for at, name in folders.items()}
    found = offers(project({"shop/eu/main.flow": "flow {\n  run <|>\n}", **files}).cursor)
    labels = [item.label for item in found.items]
    assert labels[:4] == ["d", "b", "c", "a"]
    assert "e" not in labels
