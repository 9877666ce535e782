"""The texts that a template can give, with a mark in the place of each value."""

from collections.abc import Iterable

from jinja2 import nodes

from reach_ci.engine.templates.jinja import parse

RAW = "\0"
QUOTED = "\1"
SIZE_LIMIT = 1_000_000

_Texts = set[str]


class TooManyOutlines(Exception):
    pass


def outlines(source: str) -> _Texts:
    """One for each way through its conditions, with each loop run up to twice. `QUOTED` went through `quote` last."""
    tree = parse(source)
    if not any(_expression(part) & {RAW, QUOTED} for each in tree.find_all(nodes.Output) for part in each.nodes):
        return set()
    return _body(tree.body)


def _in_turn(parts: Iterable[_Texts]) -> _Texts:
    texts = {""}
    for part in parts:
        if len(texts) > 1 and len(part) * sum(map(len, texts)) + len(texts) * sum(map(len, part)) > SIZE_LIMIT:
            raise TooManyOutlines
        texts = {before + after for before in texts for after in part}
    return texts


def _body(statements: Iterable[nodes.Node]) -> _Texts:
    return _in_turn(map(_statement, statements))


def _statement(node: nodes.Node) -> _Texts:
    match node:
        case nodes.Output():
            return _in_turn(map(_expression, node.nodes))
        case nodes.If():
            return _body(node.else_).union(*(_body(branch.body) for branch in (node, *node.elif_)))
        case nodes.For():
            once = _body(node.body)
            return _body(node.else_) | once | _in_turn([once, once])
        case nodes.With():
            return _body(node.body)
        case nodes.Assign() | nodes.AssignBlock() | nodes.Macro():
            return {""}
    return {RAW}


def _expression(node: nodes.Node | None) -> _Texts:
    match node:
        case None:
            return {""}
        case nodes.TemplateData(data=text) | nodes.Const(value=text):
            return {str(text).replace(RAW, "_").replace(QUOTED, "_")}
        case nodes.CondExpr():
            return _expression(node.expr1) | _expression(node.expr2)
        case nodes.Filter(name="quote"):
            return {QUOTED}
        case nodes.Filter(
            name="join",
            node=nodes.Filter(name="map", args=[nodes.Const(value="quote")]),
            args=[nodes.Const() as separator],
            kwargs=[],
        ):
            return {"", QUOTED} | _in_turn([{QUOTED}, _expression(separator), {QUOTED}])
    return {RAW}
