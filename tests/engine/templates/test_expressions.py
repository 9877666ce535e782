import pytest

from reach_ci.core.values import TemplateError
from reach_ci.engine.templates import limits
from reach_ci.engine.templates.expression import Expression

ROWS = [{"n": 1, "tag": "a"}, {"n": 3, "tag": "b"}]


@pytest.mark.parametrize(
    ("source", "argument", "expected"),
    [
        ("lambda x: json.loads(x) if isinstance(x, str) else x", '{"a": 1}', {"a": 1}),
        ("lambda x: {k: v for k, v in x.items() if k != 'raw'}", {"raw": 1, "items": 2}, {"items": 2}),
        ("str(x)[:3]", 123456, "123"),
        ("lambda rows: sorted(rows, key=lambda row: -row['n'])[0]['tag']", ROWS, "b"),
        ("[list(map(lambda m: m + r['n'], [0])) for r in x]", ROWS, [[1], [3]]),
        ("sorted({r['tag'] for r in x})", ROWS, ["a", "b"]),
        ("', '.join(f\"{r['tag']!r}={r['n']:02d}\" for r in x)", ROWS, "'a'=01, 'b'=03"),
        ("list(map(str.strip, x.splitlines()))", " a\nb ", ["a", "b"]),
        ("x.keys()", {"a": 1}, ["a"]),
        ("next((r for r in x if r['n'] > 5), None)", ROWS, None),
        ("len([line + '!' for line in x if line in x[:1]])", ["a"] * 50_000, 50_000),
    ],
    ids=lambda value: str(value)[:30],
)
def test_results(source, argument, expected):
    assert Expression(source, "x")(argument) == expected


@pytest.mark.parametrize(
    "source",
    ["__import__('os')", "x.__class__", "open('f')", "eval('1')", "getattr(x, 'a')", "import os", "lambda a, b: a"],
)
def test_refused_when_the_recipe_is_loaded(source):
    with pytest.raises(TemplateError):
        Expression(source, "x")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("'{0.real}'.format(1)", "not available"),
        ("json.codecs", "not available"),
        ("x.clear()", "not available"),
        ("x['b']", "there is no key 'b'"),
        ("9 ** 9 ** 9", "limit"),
        ("'a' * 10 ** 10", "limit"),
        ("[[0] * 10 ** 5] * 10 ** 5", "limit"),
        ("'a'.ljust(10 ** 10)", "limit"),
        ("f'{1:99999999999}'", "limit"),
        ("('a' * 10 ** 6).replace('a', 'a' * 10 ** 6)", "limit"),
        ("sum(range(10 ** 12))", "limited"),
        ("[1 for a in range(10 ** 6) for b in range(10 ** 6) if False]", "limit"),
    ],
)
def test_refused_when_it_runs(source, message, monkeypatch):
    monkeypatch.setattr(limits, "TIME_LIMIT", 0.2)
    with pytest.raises(TemplateError, match=message):
        Expression(source, "x")({"a": 1})
