"""Resolves what belongs to a loop: its variables, what it carries and its condition."""

from flow_lsp.base.advice import Advice, Suggest
from flow_lsp.base.diagnostic import Finding, guessed, label
from flow_lsp.base.wording import quoted
from flow_lsp.resolve import graph, sources
from flow_lsp.resolve.checked import SymbolKind
from flow_lsp.resolve.scope import Scope
from flow_lsp.resolve.values import part_named
from flow_lsp.syntax import nodes


def declare_variables(cx: Scope, loop: graph.Loop, written: nodes.For | nodes.Repeat) -> None:
    start = cx.body.start
    if isinstance(written, nodes.For):
        names = written.variables
    else:
        names = [written.variable] if written.variable else []
    for position, name in enumerate(names):
        variable = graph.Variable(name.start, name.end, name.text, cx.body, single=True)
        if isinstance(written, nodes.Repeat):
            variable.initial = written.initial
        elif isinstance(loop, graph.ForLoop):
            variable.root = loop.root
            variable.part = part_named(cx, name, position) if len(names) > 1 else None
        loop.variables.append(variable)
        cx.declare(name, SymbolKind.VARIABLE, variable, start)
    if isinstance(loop, graph.ForLoop) and loop.root:
        loop.root.names = list(loop.variables)

    # The implicit `index` shadows even a loop variable of that name, as it does in A11.
    keyword = cx.flow.keyword_of(loop)
    loop.index = graph.Variable(keyword.start, keyword.end, "index", cx.body, single=True)
    name = nodes.Name(keyword.start, keyword.end, "index")
    cx.declare(name, SymbolKind.VARIABLE, loop.index, start).implicit = True


def carry(cx: Scope, written: nodes.Carry) -> graph.Step:
    step = graph.Carry(written.start, written.end, graph.Stream(0, 0), body=cx.body)
    cx.add_step(step)
    step.source = sources.source(cx, written.source, step)
    loop, name = cx.body.loop, written.variable
    if not isinstance(loop, graph.RepeatLoop):
        message = "`<-` carries a value only in the body of a `repeat`"
        hint = (
            "the innermost loop is a `for`" if loop else "to write a stream, use `SOURCE -> NAME`"
        )
        cx.report("flow.barrier.carry-outside-repeat", Finding(name, message, hint))
    elif not loop.variables:
        hint = f"give it one: `repeat {name.text} = START`"
        cx.report("flow.barrier.wrong-carry", Finding(name, "this `repeat` has no variable", hint))
    elif (variable := loop.variables[0]).name != name.text:
        message = f"this `repeat` carries {quoted(variable.name)}, not {quoted(name.text)}"
        related = (label(variable, "its variable"),)
        cx.report("flow.barrier.wrong-carry", guessed(name, message, variable.name, "", related))
        loop.carry = loop.carry or step
    else:
        cx.find(name, ())
        if variable.root is not None and loop.carry:
            message = f"{quoted(name.text)} is already carried"
            hint = "work out the next value in one expression, or write both to one node"
            related = (label(cx.flow.keyword_of(loop.carry), "carried here"),)
            cx.report("flow.barrier.duplicate-carry", Finding(name, message, hint, related))
        else:
            loop.carry, variable.root = step, cx.root
    return step


def until(cx: Scope, written: nodes.Until) -> graph.Step:
    step = graph.Until(written.start, written.end, written.is_while, body=cx.body)
    cx.add_step(step)
    step.condition = sources.value(cx, written.condition, step)
    loop, at = cx.body.loop, cx.flow.keyword_of(step)
    word = "`while`" if written.is_while else "`until`"
    if loop is None:
        finding = Finding(at, f"{word} is outside any loop", "put it in a `repeat { ... }`")
        cx.report("flow.barrier.until-outside-repeat", finding)
    elif isinstance(loop, graph.ForLoop) and loop.parallel and loop.parallel.may_exceed_one:
        message = f"{word} cannot end a loop whose passes run at once"
        related = (label(loop.parallel, "passes at once"),)
        hint = Advice("remove `parallel`").suggesting(Suggest.REMOVE_CLAUSE, "parallel")
        cx.report("flow.barrier.until-parallel", Finding(at, message, hint, related))
    elif loop.until:
        related = (label(cx.flow.keyword_of(loop.until), "its condition"),)
        finding = Finding(at, "this loop already has a condition", "join the two in one", related)
        cx.report("flow.barrier.duplicate-until", finding)
    else:
        loop.until = step
    return step
