"""What is drawn in and around the text: hints, colours, folds, selections, outlines and lenses."""

from flow_lsp.base.diagnostic import Edit
from flow_lsp.ide import colours, outline, ranges
from flow_lsp.ide.files import Location
from flow_lsp.ide.inlay_hints import inlay_hints_in
from flow_lsp.ide.lenses import lenses
from tests.ide.marked import AROUND, text_of


def test_hints_give_what_is_inferred_and_only_that(scene):
    made = scene("""
        flow a {
          in words: string stream
          in any:   any stream
          let size = words | count
          let unknown = any
          for word in words { word -> _ }
          words
            | where it != ""
            | map len(it)
            | sum
            -> _
        }
    """)
    found = inlay_hints_in(made.file, 0, len(made.file.source))
    shown = made.after(Edit(at, at, f"[{text}]") for at, text in found)
    assert [line.strip() for line in shown.split("\n") if "[" in line] == [
        "let size[: integer] = words | count",
        "for word[: string] in words { word -> _ }",
        "| map len(it)[integer stream]",
        "| sum[integer]",
    ]
    assert inlay_hints_in(made.file, found[1].offset, found[1].offset) == [found[1]]


def painted(made):
    return [
        f"{text_of(Location(made.file, start, end))}:{colour.name.lower()}"
        for start, end, colour, _ in colours.tokens(made.file, 0, len(made.file.source))
    ]


def test_a_word_is_coloured_by_what_it_means(scene):
    made = scene("""
        struct S { first: string }  # Note
        flow a {
          in in: S
          run = run a(in: in.first | first 2)
        }
    """)
    assert " ".join(painted(made)) == (
        "struct:keyword S:struct first:property string:type # Note:comment flow:keyword a:function "
        "in:keyword in:parameter S:struct run:variable =:operator run:keyword a:function "
        "in:parameter in:parameter first:property |:operator first:function 2:number"
    )


def test_signs_clauses_and_codes_are_coloured(scene):
    made = scene("flow a {\n  in n: any\n  n | map a(n: -it % 14d) retry n on aborted -> _\n}")
    assert " ".join(painted(made)[8:-2]) == (
        "a:function n:parameter -:operator it:variable %:operator 14d:number retry:keyword "
        "n:parameter on:keyword aborted:enum_member"
    )


def test_an_interpolation_keeps_its_host_s_colours(project):
    made = project({"a.py": 'A = f"flow a {{\\n {source} -> _\\n}}"'})
    assert painted(made) == ["flow:keyword", "a:function", "->:operator", "_:variable"]


def test_folds(scene):
    made = scene("""
        # One,
        # two.
        flow a {
          run b(
            c: 1,
            d: 2
          )
          1
            | text
            -> _
        }
    """)
    found = ranges.folds(made.file)
    top = found[0].first
    assert [(first - top, last - top, is_comment) for first, last, is_comment in found] == [
        (0, 1, True),
        (2, 9, False),
        (3, 5, False),
        (7, 9, False),
    ]


def test_selections_grow(scene):
    found = ranges.selections(scene("flow a {\n  b | map len(it.na<|>me) -> _\n}").cursor)
    texts = list(map(text_of, found))
    assert texts[0] == "name"
    wanted = ["it.name", "len(it.name)", "b | map len(it.name)", "b | map len(it.name) -> _"]
    assert [text for text in texts if text in wanted] == wanted


def test_the_outline(scene):
    order, _, _, main = outline.outline(scene(AROUND % "").file)
    assert next((each.name, each.detail) for each in order.children) == ("sku", "string required")
    details = {each.name: each.detail for each in main.children}
    assert (details["search"], details["orders"]) == ("run web-search", "Order stream")
    assert text_of(main.children[0].whole) == "in question: string required"


def test_a_search_finds_letters_in_order_and_puts_the_closest_first(scene):
    made = scene("flow re-port {\n}\nflow report {\n}\nflow port {\n}", b="struct Reporter {\n}")
    found = outline.search(made.workspace.flow_files(), [], "repo")
    assert [text_of(each.heading) for each in found] == ["report", "Reporter", "re-port"]


def test_every_flow_can_be_run(scene):
    made = scene("struct S {\n}\nflow a {\n}\nflow {\n}")
    found = [(lens.name, lens.can_run) for lens in lenses(made.file)]
    assert found == [("S", False), ("a", True), (None, True)]
