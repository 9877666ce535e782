"""`preprocess`, `output_filter` and `error_handler`: Python expressions that are interpreted, never `eval`ed."""

import ast
import json
from collections import ChainMap
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import simpleeval

from reach_ci.core import values
from reach_ci.core.text import closest
from reach_ci.core.values import TemplateError
from reach_ci.engine.templates import limits

SOURCE_LIMIT = 10_000
RANGE_LIMIT = 1_000_000


def _range(*bounds: int) -> range:
    limits.check_budget()
    if len(numbers := range(*bounds)) > RANGE_LIMIT:
        raise TemplateError(f"range() is limited to {RANGE_LIMIT:,} numbers")
    return numbers


def _round(number: Any, ndigits: Any = None) -> Any:
    limits.refuse_rounding(ndigits)
    return round(number, ndigits)


def _sum(items: Any, start: Any = 0) -> Any:
    """Adding up lists copies all the earlier ones each time."""
    return sum(items if isinstance(start, int | float) else limits.budgeted(items), start)


_FUNCTIONS: dict[str, Any] = {
    function.__name__: function
    for function in (
        *(abs, all, any, bool, chr, dict, divmod, enumerate, filter, float, int, len, list, map, max, min, ord),
        *(reversed, set, sorted, str, tuple, zip),
    )
} | {
    # simpleeval refuses these two by identity, for the sake of objects that plain data never holds.
    "isinstance": lambda value, kind: isinstance(value, kind),
    "repr": lambda value: repr(value),
    "next": lambda items, *default: next(iter(items), *default),
    "range": _range,
    "round": _round,
    "sum": _sum,
}
_JSON = {"loads": json.loads, "dumps": limits.dump_json}
_OPERATORS = {
    kind: function for kind, function in simpleeval.DEFAULT_OPERATORS.items() if kind not in (ast.LShift, ast.RShift)
} | {ast.Add: limits.add, ast.Mult: limits.multiply, ast.Pow: limits.power, ast.Mod: limits.modulo}
# Only methods that leave their object unchanged: an output is shared between steps.
_METHODS: dict[type, frozenset[str]] = {
    str: frozenset(simpleeval.BASIC_ALLOWED_ATTRS[str] - {"format", "format_map", "maketrans", "expandtabs", "encode"}),
    dict: frozenset({"get", "items", "keys", "values", "copy"}),
    list: frozenset({"count", "index", "copy"}),
    tuple: frozenset({"count", "index"}),
    set: frozenset({"union", "intersection", "difference", "issubset", "issuperset", "isdisjoint"}),
    float: frozenset({"is_integer"}),
}
_BUILDERS = frozenset({ast.List, ast.Tuple, ast.Dict, ast.ListComp, ast.DictComp, ast.GeneratorExp})
_UNSUPPORTED = (ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr, ast.LShift, ast.RShift, ast.MatMult)


class Expression:
    """A one-argument lambda, or a bare expression on `default_name`."""

    def __init__(self, source: str, default_name: str) -> None:
        if len(source) > SOURCE_LIMIT:
            raise TemplateError(f"an expression is limited to {SOURCE_LIMIT:,} characters; use a python step")
        if source.lstrip().startswith("{{"):
            raise TemplateError(f"this is a Python expression, not a template; write it as \"{default_name}['key']\"")
        try:
            self._body = ast.parse(f"({source.strip()}\n)", mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            problem = getattr(error, "msg", "it is nested too deeply")
            raise TemplateError(f'not a Python expression ({problem}); write it as "lambda x: x"') from None
        self._names = {default_name, "x"}
        if isinstance(self._body, ast.Lambda):
            if len(self._body.args.args) != 1:
                raise TemplateError('the lambda must take one argument, as in "lambda x: x"')
            self._names, self._body = {self._body.args.args[0].arg}, self._body.body
        self._check()

    def _check(self) -> None:
        found = list(ast.walk(self._body))
        bound = {node.arg for node in found if isinstance(node, ast.arg)}
        bound |= {node.id for node in found if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        known = {*self._names, *bound, *_FUNCTIONS, "json"}
        for node in found:
            if isinstance(node, ast.Name) and node.id not in known:
                meant = closest(node.id, known, 0.75)
                own = f"it has only {', '.join(sorted(self._names))}, json and plain built-ins, so use a python step"
                cure = f'did you mean "{meant}"?' if meant else own
                raise TemplateError(f'"{node.id}" is not available in an expression; {cure}')
            if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
                raise TemplateError(f'".{node.attr}" is not available in an expression; use a python step')
            if isinstance(node, _UNSUPPORTED):
                raise TemplateError(f"{type(node).__name__} is not available in an expression; use a python step")

    def __call__(self, argument: Any) -> Any:
        try:
            names = dict.fromkeys(self._names, msgspec.to_builtins(argument))
            limits.start_budget()
            result = _Interpreter({**names, "json": _JSON}).run(self._body)
            return msgspec.to_builtins(result, enc_hook=lambda items: limits.bounded(list(items)))
        except TemplateError:
            raise
        except KeyError as error:
            raise TemplateError(f"there is no key {error}; use .get({error}) where it may be absent") from None
        except Exception as error:  # Whatever the built-in that the user called raises.
            raise TemplateError(f"{type(error).__name__}: {error}") from None


class _Interpreter(simpleeval.EvalWithCompoundTypes):  # type: ignore[misc]
    """Only plain data is in reach, so a budget replaces simpleeval's small counts and its scan of each value."""

    def __init__(self, names: Mapping[str, Any]) -> None:
        super().__init__(_OPERATORS, dict(_FUNCTIONS), names)
        self.nodes |= {
            ast.Attribute: self._attribute,
            ast.Lambda: self._lambda,
            ast.SetComp: lambda node: set(self._eval_comprehension(node)),
            ast.FormattedValue: self._formatted,
            ast.JoinedStr: lambda node: values.joined(map(self._eval, node.values)),
        }

    def run(self, node: ast.AST) -> Any:
        self._max_count = 0
        limits.check_budget()
        if (kind := type(node)) not in self.nodes:
            raise TemplateError(f"{kind.__name__} is not available here; use a python step")
        value = self.nodes[kind](node)
        is_built = kind in _BUILDERS or (isinstance(node, ast.Call) and isinstance(node.func, ast.Name))
        return limits.bounded(value) if is_built else value

    _eval = run

    def _attribute(self, node: ast.Attribute) -> Any:
        value = self._eval(node.value)
        kind = value if value is str else type(value)
        if node.attr not in _METHODS.get(kind, ()):
            if (entry := values.child(value, node.attr)) is values.MISSING:
                raise TemplateError(f'".{node.attr}" is not available on a value of type {kind.__name__}')
            return entry
        method = getattr(value, node.attr)
        return limits.guarded(node.attr, method, value) if kind is str else method

    def _lambda(self, node: ast.Lambda) -> Callable[..., Any]:
        parameters = [parameter.arg for parameter in node.args.args]
        visible = {name.id for name in ast.walk(node.body) if isinstance(name, ast.Name)} - {*parameters}
        closure: dict[str, Any] = {}
        for name in visible:
            try:
                closure[name] = self._eval(ast.Name(name))
            except simpleeval.NameNotDefined:
                continue  # Bound by a comprehension inside the lambda.
        arguments: dict[str, Any] = {}
        inner = _Interpreter(ChainMap(arguments, closure))

        def call(*given: Any) -> Any:
            arguments.update(zip(parameters, given, strict=True))
            return inner.run(node.body)

        return call

    def _formatted(self, node: ast.FormattedValue) -> str:
        value = self._eval(node.value)
        specification = self._eval(node.format_spec) if node.format_spec else ""
        limits.refuse_format([specification], "")
        return format(repr(value) if node.conversion == ord("r") else value, specification)
