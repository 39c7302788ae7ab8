"""Seeded documents for property tests: drawn from the grammar, and then damaged."""

import re
from pathlib import Path

REALISTIC = sorted((Path(__file__).parents[1] / "conformance/cases/realistic").glob("*.flow"))

# Alternatives are set apart by ` / `, rules are capitalised, and `X?` is optional. `NL` is a line
# break, and `nl` a place where there may be one. The first alternative never recurses.
_GRAMMAR = r"""
Document = nl Declaration / nl Declaration nl Declaration nl
Declaration = flow Dotted? { nl Members nl } / flow f { NL Members NL } / Struct
Struct = struct S { nl Fields nl }
Members = Statement / Member NL Members / Member NL Members / Statement NL Members
Member = Port / Port / Header / Describe
Port = in Word : Type Mode? Description? / out Word : Type Mode? Mode? Description?
Mode = stream / required / STREAM
Header = header "x-a" Alias? Description? / header "x-long" Alias? default Constant
Alias = as Word
Describe = describe String / describe NL String / describe String NL String String
Description = String / NL String / String String NL String
Fields = Field / Field NL Fields / Field NL Fields / Describe NL Fields
Field = Word : Type Constraint? Description? / Word : Type Range Constraint?
Constraint = required / unique / matching String / one of [ 1 , nl 2 ] / default Constant
Range = 1 .. 5 / .. 5 / -1.5 .. / 1s .. 2m / 4. .. 9
Type = string / a . B / "text/plain" / list [ Type ] / object [ Type , Type ] / number [ ]
Dotted = f / Word / a . Word / "a-b"
Word = a / b / c-d / é / $x / a / b / Keyword
Keyword = flow / in / out / id / max / text / first / node / default / of / Run / timeout
String = "s" / "" / "a\"#b" / "😀" / Long
Constant = 1 / Literal / [ Constant , Constant ] / { k : Constant } / ( Constant )
Literal = 1 / -2 / 1.5 / 30s / String / true / NULL
Statements = Statement / Statement NL Statements
Block = { NL } / { nl Name -> b nl } / { NL Statements nl }
Name = a / b / c-d / é
Statement = Pipe / Pipe / Pipe / Call / Name = Bound / Bound / Control / Effect After?
Bound = Call / try Name Stages? -> b / try Block / Wait / drain Ref After? / Loop
Control = advance Word / If / Let / Name <- Pipeline / until Test / while Test / Nodes
Let = let Name = Pipeline / let Name , Word = Pipeline
Nodes = nodes Name Block? / Name = node ( Expr? ) / Name = node ( ) in Word
Effect = cancel Word / skip 2 Ref / fail / fail internal Atom / abort Ref / Log
Log = log Name / log info Atom / logf "%s" Atom / logf error "%s" Atom , Expr
Pipe = Name -> Refs / Name Stages nl -> Refs After? / ( Expr ) Stages? nl -> Refs
Refs = Ref / Ref / Ref , nl Refs / _
Ref = Name / Name . Word
After = after Name / after Name , nl Name
Wait = wait Ref After? / wait Ref timeout 1s / wait first of Ref , nl Ref nl -> Ref
If = if Test Block / if Test Block nl else Block / if Test Block nl else If
Test = Name / not Expr / ( Expr ) / Name Comparison Sum
Loop = repeat max 2 Block / repeat Name = Constant Block After? / For
For = for Name in Source Block After? / for Name , Name in Source parallel 2 Block
Source = Name / Name nl | first 2 / zip ( Name , Expr ) / Expr
Call = run Dotted ( ) / try call Dotted ( nl Arguments nl ) Modifiers? / run f ( ) Modifiers
Arguments = Word : Pipeline / Word : Pipeline nl , nl Arguments?
Modifiers = nl Modifier / nl Modifier Modifiers
Modifier = tee / via Name / timeout 1m / After / id Atom / with "h" : Atom / forward headers "h"
Pipeline = Expr / Expr Stages / Name Stages
Stages = nl Stage / nl Stage Stages
Stage = | nl Head / | Head / | try Head into Ref / then Name / where ( Expr ) / | Parallel
Parallel = map Expr parallel 2 / json parallel 3 unordered
Head = count / first 3 / map Expr / join "," / sort by Expr desc / pace 1s / match "{a}" / Other
Other = text / sum Atom / fold 0 as Name , nl Expr / then Ref / log info it / group Expr
Expr = Operand / Operand / Sum / not Sum / Sum Comparison Sum / Expr and Expr / Expr OR Expr
Comparison = == / != / < / >= / in
Sum = Operand / Sum + Operand / Sum - Operand / Operand as Type
Operand = Atom / Atom / Name . Word / Name [ Expr ] / len ( nl Expr nl ) / Bracketed
Atom = Name / Literal / it
Bracketed = [ ] / [ nl Items nl ] / ( nl Expr nl ) / ( Atom nl + Atom ) / ( Object ) / Rare
Rare = ( Name | nl Head ) / ( S Object ) / ( status Ref ) / ( String nl String )
Items = Expr / Expr nl , nl Items? / ... Ref , Items?
Object = { } / { nl Pairs nl }
Pairs = Word : Expr / String : Expr , nl Pairs? / ... Ref
"""
_RULES = {
    name: [alternative.split() for alternative in body.split(" / ")]
    for name, _, body in (line.partition(" = ") for line in _GRAMMAR.strip().split("\n"))
} | {"Long": [['"""\n   two\n     lines\n   """']]}
_DEEPEST = 12

_BREAKS = ("\n", "\n", "\n", "\n  ", " \n\n\n\t", "  # note\n", "\n # above\n")
_PIECE = re.compile(r'"[^"\n]*"|[\w$-]*\w|->|<-|[=!<>]=|\.{2,3}|\n|\S')
_INSERTED = (
    *'{}[](),.:|=+-"#*;\\…\n\n\n',
    *("->", "<-", "..", "...", '"""', "==", "1", "-1", "1.2.3", "5x", "2s", '"s"', "_", "a", "😀"),
    *("flow", "struct", "in", "out", "if", "else", "for", "repeat", "run", "try", "then", "where"),
    *("after", "as", "not", "of", "wait", "first", "log", "logf", "status", "node", "max", "sum"),
    *("let", "fail", "describe", "header", "default", "parallel", "into", "id", "zip", "it"),
)


def drawn(random):
    """A document without a syntax error, spaced at random."""
    return "".join(_expanded(random, "Document", 0))


def _expanded(random, symbol, depth):
    if symbol.endswith("?"):
        if random.random() < 0.5:
            yield from _expanded(random, symbol[:-1], depth)
    elif symbol in _RULES:
        alternatives = _RULES[symbol]
        for part in random.choice(alternatives) if depth < _DEEPEST else alternatives[0]:
            yield from _expanded(random, part, depth + 1)
    elif symbol == "NL" or (symbol == "nl" and random.random() < 0.3):
        yield random.choice(_BREAKS)
    elif symbol != "nl":
        yield symbol + random.choice((" ", " ", " ", "   ", "\t"))


def edited(random, text):
    """The text with a token dropped, replaced or added."""
    pieces = list(_PIECE.finditer(text))
    start, end = random.choice(pieces).span() if pieces else (0, 0)
    new = random.choice(_INSERTED)
    change = random.choice(("", new, f" {new} ", f"{new} {text[start:end]}", text[start:end] + new))
    return text[:start] + change + text[end:]
