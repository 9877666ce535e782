"""Sandboxed Jinja2, set so that a dot means a key, types survive and a missing value is an error."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer
from msgspec import Struct

from reach_ci.core import values
from reach_ci.core.text import clip, suggest
from reach_ci.core.values import MISSING, TemplateError
from reach_ci.engine.templates import limits
from reach_ci.engine.templates.filters import FILTERS, settle, to_text
from reach_ci.engine.templates.protocol import TAG, Piece, Scope, UrlEncoded, why_unset

CODE_LIMIT = 100_000


class _Undefined(jinja2.ChainableUndefined, jinja2.StrictUndefined):
    __slots__ = ()

    @property
    def _undefined_message(self) -> str:
        if self._undefined_hint:
            return self._undefined_hint
        if self._undefined_obj is jinja2.utils.missing:
            return why_unset(str(self._undefined_name))
        return values.why_missing(self._undefined_obj, self._undefined_name)

    __repr__ = jinja2.StrictUndefined.__str__


class _Value(str):
    """Marks a piece of output that came from an expression."""

    def __str__(self) -> str:
        return self


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})
    concat = staticmethod(values.joined)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, Mapping | Struct) or not isinstance(argument, str | slice):
            found = values.child(obj, argument)
            if isinstance(obj, Mapping | Struct) or found is not MISSING:
                return self.undefined(obj=obj, name=argument) if found is MISSING else found
        found = super().getitem(obj, argument)
        return self.undefined(obj=obj, name=argument) if callable(found) and isinstance(obj, str | list) else found

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def call(__self, __context: Any, __obj: Any, *args: Any, **kwargs: Any) -> Any:
        limits.check_budget()
        return super().call(__context, __obj, *args, **kwargs)


_environment = _Environment(
    undefined=_Undefined,
    finalize=jinja2.pass_context(lambda _, value: value if isinstance(value, UrlEncoded) else _Value(to_text(value))),
    keep_trailing_newline=True,
    trim_blocks=True,
    lstrip_blocks=True,
    optimized=False,
    # `{#` is ordinary text in shell scripts, as in ${#list[@]}.
    comment_start_string="{##",
    comment_end_string="##}",
)
_environment.binop_table |= {"+": limits.add, "*": limits.multiply, "**": limits.power, "%": limits.modulo}
_environment.globals = {name: _environment.globals[name] for name in ("range", "dict", "namespace")}
_environment.filters |= FILTERS
_FILTER_NAMES = frozenset(_environment.filters)


def _method(value: Any, name: str) -> Any:
    """A call names a method; a bare dot never does."""
    method = ImmutableSandboxedEnvironment.getattr(_environment, value, name)
    return limits.guarded(name, method, value) if isinstance(value, str | bytes | int) else method


def _not_digits(value: Any) -> Any:
    """A command's output is text, so `count == 0` would be false for ever, and nobody would be told."""
    if isinstance(value, str) and re.fullmatch(r"\s*+-?[\d.]++\s*+", value):
        raise TemplateError("this is text, which equals no number; turn text into a number with | int or | float")
    return value


_environment.filters |= {
    "_not_digits": _not_digits,
    "_budgeted": limits.budgeted,
    "_bounded": limits.bounded,
    "_joined": lambda parts: values.joined(map(str, parts)),
    "_method": _method,
}


_INSTRUMENTED = (nodes.For, nodes.Call, nodes.Compare, nodes.Concat, nodes.List, nodes.Dict, nodes.Tuple)


class _Instrumented(NodeTransformer):
    """Sends what can grow, loop or mislead through the filters above."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        def through(name: str, subject: nodes.Node, *arguments: nodes.Expr) -> nodes.Filter:
            return nodes.Filter(subject, name, list(arguments), [], None, None)

        match node := super().generic_visit(node):
            case nodes.For():
                node.iter = through("_budgeted", node.iter)
            case nodes.Call(node=nodes.Getattr() as method):
                node.node = through("_method", method.node, nodes.Const(method.attr))
            case nodes.Compare(ops=[nodes.Operand(op="eq" | "ne", expr=nodes.Const(value=int() | float()))]):
                node.expr = through("_not_digits", node.expr)
            case nodes.Concat():
                return through("_joined", nodes.List(node.nodes))
            case nodes.List() | nodes.Dict() | nodes.Tuple(ctx="load"):
                return through("_bounded", node)
        return node


def _refuse_unsupported(found: list[nodes.Node]) -> None:
    for node in found:
        if isinstance(node, nodes.Filter | nodes.Test):
            known = _FILTER_NAMES if isinstance(node, nodes.Filter) else _environment.tests
            if node.name not in known:
                raise TemplateError(f'"{node.name}" is no {type(node).__name__.lower()}; {suggest(node.name, known)}')
        elif isinstance(node, nodes.Include | nodes.Import | nodes.FromImport | nodes.Extends):
            raise TemplateError("a template cannot load other files; write the text in place")


def _guarded_names(found: list[nodes.Node]) -> set[str]:
    names = set()
    for node in found:
        if isinstance(node, nodes.Filter | nodes.Test) and node.name in ("default", "d", "defined", "undefined"):
            subject = node.node
            while isinstance(subject, nodes.Getattr | nodes.Getitem):
                subject = subject.node
            if isinstance(subject, nodes.Name):
                names.add(subject.name)
    return names


def _read_names(tree: nodes.Template, found: list[nodes.Node]) -> set[str]:
    """Jinja2 compiles a template to tell, which is needed only if it can bind names of its own."""
    if any(isinstance(node, nodes.Stmt) and not isinstance(node, nodes.Output | nodes.If) for node in found):
        return meta.find_undeclared_variables(tree)
    return {node.name for node in found if isinstance(node, nodes.Name)} - {*_environment.globals, "self"}


def parse(source: str) -> nodes.Template:
    return _environment.parse(source)


class JinjaTemplate:
    def __init__(self, source: str) -> None:
        self._source = source
        if len(source) > CODE_LIMIT and sum(map(len, re.findall(TAG, source))) > CODE_LIMIT:
            raise TemplateError(f"a template's tags are limited to {CODE_LIMIT:,} characters; use a loop, or split it")
        try:
            self._tree = parse(source)
            found = list(self._tree.find_all(nodes.Node))
            _refuse_unsupported(found)
            optional = _guarded_names(found)
            self.names = {name: name not in optional for name in _read_names(self._tree, found)}
            if any(isinstance(node, _INSTRUMENTED) for node in found):
                _Instrumented().visit(self._tree)
        except (jinja2.TemplateError, RecursionError, ValueError) as error:
            problem = getattr(error, "message", "it is nested too deeply, or has too long a number")
            cure = "for literal braces write {% raw %}{{ text }}{% endraw %}"
            raise TemplateError(f"the template cannot be read: {problem.rstrip('.')}; {cure}") from None
        self._lone = self._lone_expression()
        self.is_lone = self._lone is not None

    def _lone_expression(self) -> nodes.Expr | None:
        match self._tree.body:
            case [nodes.Output(nodes=parts)] if re.fullmatch(r"(?s)\n*\{\{.*\}\}\n*", self._source):
                found = [part for part in parts if not (isinstance(part, nodes.TemplateData) and not part.data.strip())]
                return found[0] if len(found) == 1 else None
        return None

    @cached_property
    def _compiled(self) -> jinja2.Template:
        tree = self._tree
        if self._lone is not None:
            tree = nodes.Template([nodes.Assign(nodes.Name("result", "store"), self._lone)])
        return _environment.from_string(tree.set_lineno(1).set_environment(_environment))  # type: ignore[arg-type]

    @contextmanager
    def _rendering(self) -> Iterator[None]:
        limits.start_budget()
        try:
            yield
        except Exception as error:  # Filters raise whatever their Python code does.
            mixes = isinstance(error, TypeError) and "str" in str(error) and re.search("int|float", str(error))
            cure = "; turn text into a number with | int or | float" if mixes else ""
            raise TemplateError(f"{self._culprit(error)}: {str(error) or type(error).__name__}{cure}") from None

    def _culprit(self, error: Exception) -> str:
        """The expression that names the missing key, if there is one; else the template's start."""
        key = re.search(r'"([^"]{1,100})"', str(error))
        tags = re.findall(TAG, self._source)
        named = [tag for tag in tags if key and re.search(rf"\b{re.escape(key[1])}\b", tag)]
        return clip(" ".join((named[0] if named else self._source).split()), 120)

    def pieces(self, scope: Scope) -> Iterator[Piece]:
        if self.is_lone:
            yield Piece(values.to_text(self.value(scope)), True)
            return
        with self._rendering():
            length = 0
            for text in self._compiled.generate(self._visible(scope)):
                values.refuse_length(length := length + len(text))
                yield Piece(text, isinstance(text, _Value | UrlEncoded))

    def value(self, scope: Scope) -> Any:
        if not self.is_lone:
            return "".join([*(text for text, _ in self.pieces(scope)), ""])
        with self._rendering():
            return settle(vars(self._compiled.make_module(self._visible(scope)))["result"])

    def _visible(self, scope: Scope) -> dict[str, Any]:
        return {name: scope[name] for name in (*self.names, *_environment.globals) if name in scope}
