import asyncio
import random
from collections import Counter
from itertools import pairwise

import pytest

from flow_lsp.builders.graph.builder import document_of
from flow_lsp.chat.graph import Call, ConfigError, Flow, FlowRunner, Join, Map, Route
from tests.builders.graphs import Trail, final, graph, marking, trail
from tests.chat.common import assert_is_clean, fails


def always(label, targets):
    """Each node's name is its label."""
    return Route(lambda state: label, {target: target for target in targets})


async def test_a_route_takes_one_branch():
    built = graph("abcd", "bd cd").route("a", always("c", "bc")).end("d")
    assert await trail(built) == "acd"


async def test_a_loop_leads_back_max_loops_times():
    def looping(**bound):
        return graph("abcd", "ab").route("b", always("a", "ac"), **bound).end("c", "d")

    assert await trail(looping(max_loops=2, on_exhausted="d")) == "abababd"
    assert await trail(looping(max_loops=0, on_exhausted="d")) == "abd"
    with fails("RESOURCE_EXHAUSTED", "the route from `a` has used up its 1 loop"):
        await trail(graph("ab").route("a", always("a", "ab"), max_loops=1).end("b"))


async def test_a_loop_whose_test_comes_first():
    built = graph("abc", "ba").route("a", always("b", "bc"), max_loops=2, on_exhausted="c")
    assert await trail(built.end("c")) == "ababac"


async def test_loops_inside_each_other_count_apart():
    inner = Route(lambda s: s.seen[-2:] == ["b", "b"], {False: "b", True: "c"})
    built = graph("abcd", "ab").route("b", inner, max_loops=2, on_exhausted="c")
    built.route("c", always("a", "ad"), max_loops=2, on_exhausted="d").end("d")
    assert await trail(built) == "abbc" "abbc" "abc" "d"  # fmt: skip


async def test_branches_run_at_once_and_meet_in_the_order_of_their_nodes():
    c_has_run = asyncio.Event()

    async def slow(state):
        await c_has_run.wait()
        return {"seen": "b", "note": "from b"}

    async def quick(state):
        c_has_run.set()
        return {"seen": ["c"], "items": state.seen}

    built = graph("a", "ac ab bd cd").node("b", slow).node("c", quick)
    built.node("d", Join(["b", "c"], fn=marking("d"))).end("d")
    async with asyncio.timeout(20):
        assert await final(built) == Trail(seen=list("abcd"), items=["a"], note="from b")


async def test_a_join_does_not_wait_for_a_branch_that_is_not_taken():
    built = graph("abcd", "ad bj cj dj").route("a", always("b", "bc"))
    assert await trail(built.node("j", Join(list("bcd"))).end("j")) == "abd"


async def test_branches_may_not_disagree():
    built = graph("a", "ab ac").node("b", lambda s: {"note": "x"}).end("b", "c")
    with fails("FAILED_PRECONDITION", "`b` and `c` run in parallel, and both set `note`"):
        await final(built.node("c", lambda s: {"note": "y"}))


@pytest.mark.parametrize(
    ("built", "why"),
    [
        (graph(""), "it has no node"),
        (
            graph(["fetch"]).edge("fetch", "fecth"),
            "`fecth`, which is no node (did you mean `fetch`",
        ),
        (graph("a", "za").end("a"), "an edge starts at `z`"),
        (graph("a").route("a", always("z", "z")), "a route from `a` leads to `z`"),
        (graph("a").end("z"), "an end is `z`"),
        (graph("abc", "ab").end("b", "c"), "nothing reaches `c`"),
        (graph("ab", "ab ba"), "the cycle through `a` and `b` has no bound"),
        (graph("ab").route("a", always("a", "ab")).end("b"), "the cycle through `a` has no bound"),
        (
            graph("ab").route("a", always("a", "ab"), max_loops=1, on_exhausted="a").end("b"),
            "the cycle through `a` has no bound",
        ),
        (graph("ab", "ab"), "`b` leads nowhere"),
        (graph("ab", "ab").end("a", "b"), "`a` is an end, and also leads on"),
        (graph("ab", "ab aj").node("j", Join("b")).end("b", "j"), "`j` joins `b`, from which no"),
        (graph("").node("m", Map("itmes", "t", "note")).end("m"), "`itmes`, which is no field"),
        (graph("a", "ac").node("c", Call("t")).end("c"), "`t`, which is no registered action"),
    ],
)
async def test_a_wrong_graph_is_refused_by_name_before_it_runs(built, why):
    with pytest.raises(ConfigError) as raised:
        await FlowRunner().run(built)
    assert why in str(raised.value)


@pytest.mark.parametrize(
    "build",
    [
        lambda g: Flow("g", state=dict),
        lambda g: g.node("a", print),
        lambda g: g.node("b", "print"),
        lambda g: g.node("b", Map("items", "t", "items"), concurrency=0),
        lambda g: g.route("a", print),
        lambda g: g.route("a", always("a", "a"), max_loops=-1),
        lambda g: g.route("a", always("a", "a"), on_exhausted="a"),
    ],
)
def test_a_wrong_part_is_refused_at_once(build):
    with pytest.raises(ConfigError):
        build(graph("a"))


async def test_names_and_labels_stay_text():
    names = ['"]--> }', "if", "IT", "state", "ended", "index", "a b", "a-b", "é\n`", "7", "\0"]
    built = Flow("</script>", state=Trail)
    for name in names:
        built.node(name, marking(name))
    for name, following in pairwise(names):
        built.route(name, always(following, [following]))
    built.route(names[-1], always("if", ["if", "IT"]), max_loops=1, on_exhausted="z")
    assert (await final(built.node("z", marking("z")).end("z"))).seen == [*names, *names[1:], "z"]


@pytest.mark.parametrize("by_route", [False, True])
async def test_a_long_graph(by_route):
    built = graph(names := [f"n{number}" for number in range(400)]).end(names[-1])
    for name, following in pairwise(names):
        built.route(name, always(following, [following])) if by_route else built.edge(
            name, following
        )
    assert (await final(built)).seen == names


def random_graph(chance, *, is_parallel):
    """Edges lead forwards, and a route may lead anywhere. It picks by the length of the trail."""
    names = "abcdefgh"[: chance.randint(3, 8)]
    built, ways = graph(names).end(names[-1]), {}
    for index, name in enumerate(names[:-1]):
        later = names[index + 1 :]
        if chance.random() < 0.5:
            targets = list(dict.fromkeys([later[0], *chance.sample(names, 2)]))
            most, way_out = chance.randint(0, 2), chance.choice(later)
            route = Route(lambda s, t=targets: t[len(s.seen) % len(t)], {t: t for t in targets})
            built.route(name, route, max_loops=most, on_exhausted=way_out)
            ways[name] = targets, most, way_out
        else:
            built.edge(name, later[0])
            ways[name] = [later[0]], 0, None
        if is_parallel and chance.random() < 0.4:
            built.edge(name, chance.choice(later))
    return built, ways


@pytest.mark.parametrize("seed", range(40))
async def test_a_random_graph_goes_where_walking_it_does(seed):
    built, ways = random_graph(random.Random(seed), is_parallel=False)
    going_back = {edge[:2] for edge in document_of(built)._layout.counted}
    walked, loops = "a", Counter()
    while (here := walked[-1]) in ways:
        targets, most, way_out = ways[here]
        target = targets[len(walked) % len(targets)]
        if (here, target) in going_back:
            loops[here] += 1
            target = target if loops[here] <= most else way_out
        walked += target
    assert await trail(built) == walked


@pytest.mark.parametrize("seed", range(40))
async def test_in_a_random_parallel_graph_each_change_counts_once(seed):
    built, _ = random_graph(random.Random(seed), is_parallel=True)
    assert_is_clean(built.source())
    result = await FlowRunner().run(built)
    assert sorted(result.state.seen) == sorted(result.path)
    assert result.path.count(result.path[-1]) == 1
