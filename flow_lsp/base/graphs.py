"""Graph algorithms that need no recursion, so that a long chain is no problem."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

_Vertex = TypeVar("_Vertex", bound=Hashable)


def components(
    starts: Iterable[_Vertex], successors: Callable[[_Vertex], Iterable[_Vertex]]
) -> list[list[_Vertex]]:
    """The strongly connected components, each after all those that it can reach (Tarjan)."""
    found: list[list[_Vertex]] = []
    low: dict[_Vertex, int] = {}
    done: set[_Vertex] = set()
    stack: list[_Vertex] = []
    for start in starts:
        if start in low:
            continue
        low[start] = 0
        stack.append(start)
        path = [(start, 0, iter(successors(start)))]
        while path:
            vertex, position, remaining = path[-1]
            for following in remaining:
                if following not in low:
                    low[following] = len(stack)
                    path.append((following, len(stack), iter(successors(following))))
                    stack.append(following)
                    break
                if following not in done:
                    low[vertex] = min(low[vertex], low[following])
            else:
                path.pop()
                if low[vertex] == position:
                    found.append(stack[position:])
                    done.update(found[-1])
                    del stack[position:]
                else:
                    low[path[-1][0]] = min(low[path[-1][0]], low[vertex])
    return found


def is_cyclic(component: list[_Vertex], successors: Callable[[_Vertex], Iterable[_Vertex]]) -> bool:
    return len(component) > 1 or component[0] in successors(component[0])
