import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_ci.core.values import TemplateError
from reach_ci.engine.templates import jinja, limits
from reach_ci.engine.templates.template import compile_template

SCOPE = {"news": {"items": [{"title": "A"}], "n": 2}, "pin": "123456", "nothing": None, "text": "a,b"}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ news.items.0.title }}", "A"),
        ("{{ news.items | length }}", 1),
        ("{{ news['items'][-1] }}", {"title": "A"}),
        ("{{ pin }}", "123456"),
        ("{{ pin | trim }}", "123456"),
        ("{{ news.n > 1 }}\n", True),
        ("{{ news.a.b.c | default('n/a') }}", "n/a"),
        ("{{ news.keys | default('no method') }}", "no method"),
        ("{% for key, _ in news.items() %}{{ key }} {% endfor %}", "items n "),
        ("{{ text.split(',') }}", ["a", "b"]),
        ("{{ text[:1] }}", "a"),
        ("{{ news.items | map(attribute='title') }}", ["A"]),
        ("n={{ news.n }} {{ nothing }}{{ news.items }}", 'n=2 [{"title": "A"}]'),
        ("{{ news.items | tojson }}", '[{"title": "A"}]'),
        ("${#list[@]} {{ 1 + 1 }}", "${#list[@]} 2"),
        ("{{ '*a* <b>' | md }} {{ 'a`b' | code }}", "\\*a\\* \\<b\\> `` a`b ``"),
        ("{{ true }}", True),
    ],
)
def test_rendering(source, expected):
    value = compile_template(source).value(SCOPE)
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{ news.itms }}", 'did you mean "items"'),
        ("{{ [news.nope] }}", '"nope"'),
        ("x {{ {'a': news.nope} }}", '"nope"'),
        ("{{ [news.nope] | tojson }}", '"nope"'),
        ("{{ news.nope.deeper | upper }}", "news.nope.deeper"),
        ("{{ news.items.5 }}", "a list of 1"),
        ("{{ text.title }}", "json.loads"),
        ("{{ text.title | upper }}", "json.loads"),
        ("{{ text.__class__.__mro__ }}", "__class__"),
        ("{{ news.items.append(1) }}", "unsafe"),
        ("{{ 'x' * 10**10 }}", "limit"),
        ("{{ 9 ** (9 ** 9) }}", "limit"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "limit"),
    ],
)
def test_refusals(source, message, monkeypatch):
    monkeypatch.setattr(limits, "TIME_LIMIT", 0.2)
    with pytest.raises(TemplateError, match=message):
        compile_template(source).value(SCOPE)


KEYS = st.sampled_from(["a", "items", "title", "0", "1"])
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("ab{ }\n", max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
)


@given(DATA, st.lists(KEYS, max_size=3), st.sampled_from(["", " ", "x", "\n"]), st.sampled_from(["", " y", "\n"]))
def test_plain_paths_mean_the_same_with_and_without_jinja(data, keys, before, after):
    source = f"{before}{{{{ {'.'.join(['root', *keys])} }}}}{after}"

    def outcome(template):
        try:
            return template.value({"root": data})
        except TemplateError:
            return TemplateError

    assert outcome(compile_template(source)) == outcome(jinja.JinjaTemplate(source))
