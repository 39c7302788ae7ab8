from tests.embedded.hosting import findings, texts

FLOW = "flow a {\n  zz -> _\n}\n"


def test_only_flow_fences_with_a_declaration_are_flows():
    fences = [("flow", FLOW), ("python", FLOW), ("flow ignore", FLOW), ("flow", "a -> b\n")]
    page = "".join(f"```{info}\n{text}```\n\n" for info, text in fences)
    quoted = f"````markdown\n```flow\n{FLOW}```\n````\n"
    assert texts(page + quoted + f"~~~Flow title=a\n{FLOW}", "markdown") == [FLOW, FLOW]


def test_a_fence_in_a_list_with_crlf_is_checked_in_place():
    page = "\ufeff# Café\n\n1. Write:\n\n   ```flow\n   flow a {\n     zz -> _\n   }\n   ```\n"
    assert findings(page.replace("\n", "\r\n"), "a.md") == [("name.unknown", "zz")]


def test_a_fence_may_use_what_another_declares():
    first = "```flow\nstruct P {\n  x: integer\n}\n```\n```flow\nflow helper {\n}\n```\n"
    second = "```flow\nflow a {\n  in p: P\n  run helper()\n  run missing()\n}\n```\n"
    assert findings(first + second, "a.md") == [("name.unknown-action", "missing")]
