"""Where A11 reports wrongly or misses a mistake, and we do not."""

import pytest

from tests.rules.checking import OPEN, expect, findings, in_flow

SCAN = "struct Scan {\n  pixels: bytes\n  name: string\n}"


@pytest.mark.parametrize(
    "use", ["in a: S[]", "in a: list[S]", "[] as S[] -> _", "[] as list[S] -> _"]
)
def test_a_struct_in_a_list_is_used(use):
    in_flow(use, above="struct S {\n  n: integer\n}")


@pytest.mark.parametrize(
    "stages",
    [
        "drop 0",
        "collect | flatten | first 2",
        "join | chunk 4 | batch 2",
        "count then words | first 2",
        "sort | sort by len(it)",
        "sort | sort desc",
    ],
)
def test_a_sound_sequence_is_not_reported(stages):
    in_flow(f"in words: string stream\nwords | {stages} -> _")


def test_sequences_are_checked_everywhere():
    in_flow("""
        in words: string stream
        let few = words | count | first 2  # warning: sequence.impossible
        {
          few | text | text -> _           # weak-warning: sequence.redundant-stage
        }
    """)


def test_json_is_refused_only_for_the_struct_itself():
    in_flow(
        """
        in scans: Scan stream
        scans | count | json -> _
        scans.name | json -> _
        scans | first 2 | json -> _  # error: form.not-json-representable
        """,
        above=SCAN,
    )


def test_a_node_written_by_into_is_written():
    in_flow("""
        in words: string stream
        problems = node()
        words | try map b64decode(it) into problems -> _
        wait problems
    """)


def test_a_call_may_be_cancelled_after_a_wait_with_a_timeout():
    in_flow(
        """
        job = run slow()
        ended = wait job timeout 1s
        cancel job after ended
        """,
        OPEN,
    )


@pytest.mark.parametrize("twice", ["[n.id, n.id]", "[status n, status n]", "zip(n, n)"])
def test_a_mention_that_takes_no_value_may_be_repeated(twice):
    in_flow(f"in words: string stream\nn = node()\nwords -> n\n{twice} -> _")


def test_a_stream_read_twice_is_found_everywhere():
    in_flow("""
        in words: string stream
        let pair = [words, words]     # warning: barrier.value-read-twice
        if words == words {           # warning: barrier.value-read-twice
          for each in [words, words] {  # warning: barrier.value-read-twice
            [each, pair] -> _
          }
        }
    """)


def test_an_argument_may_read_the_status_of_what_it_waits_for():
    in_flow("a = run first()\nrun second(how: a.status) after a", OPEN)


def test_an_open_long_string_is_reported_where_it_starts():
    text = 'flow f {\n  describe """\n  more\n}\n'
    assert findings(text)[0].start == text.index('"""')


def test_a_field_is_checked_on_every_path():
    in_flow(
        """
        in scans: Scan stream
        scans.nope -> _           # error: form.unknown-field
        scans | map it.nope -> _  # error: form.unknown-field
        for scan in scans {
          scan.nope -> _          # error: form.unknown-field
        }
        """,
        above=SCAN,
    )


def test_a_range_of_durations_can_be_empty():
    expect("struct S {\n  pause: duration 2m..30s  # error: form.empty-range\n}")


def test_the_port_of_a_wait_is_checked():
    in_flow("c = run idle()\nwait c.nope  # error: name.unknown-port", above="flow idle {}")


@pytest.mark.parametrize("later", ["out user: string", 'header "user"', 'header "x" as user'])
def test_ports_and_headers_share_a_namespace(later):
    in_flow(f"in user: string\n{later}  # error: form.duplicate-port")
