"""Hostile inputs for each reader of the core. `python -m tests.promises.runaways GROUP` must end under a cap.

It names each input before it tries it, so that the last line says which one did not end.
"""

import gc
import resource
import sys
from contextlib import suppress
from pathlib import Path

from reach_ci.config import settings_file
from reach_ci.config.environment import Environment, expand, literal
from reach_ci.config.project import Project
from reach_ci.core import markup
from reach_ci.core.errors import ReachError
from reach_ci.core.events import say_nothing
from reach_ci.core.values import TemplateError
from reach_ci.core.yaml_document import read_yaml
from reach_ci.engine.recipe.load import load_recipe
from reach_ci.engine.recipe.schema import Var
from reach_ci.engine.recipe.variables import objection_to
from reach_ci.engine.templates import limits
from reach_ci.engine.templates.expression import Expression
from reach_ci.engine.templates.template import compile_template
from reach_ci.redaction.credentials import find_credentials
from reach_ci.redaction.redactor import Redactor
from reach_ci.redaction.secret_names import is_secret_name
from reach_ci.redaction.token_formats import TOKEN_FORMATS
from reach_ci.redaction.values import is_placeholder, is_protected, is_reference, is_words, looks_random

MEMORY_CAP = 1024 * 1024 * 1024
SECONDS_CAP = 120
LINE = 1_000_000


def redact(text):
    Redactor().text(text)


def redact_as_a_value(text):
    redact(f"password={text} https://u:{text}@h")
    find_credentials(f"API_KEY={text}\nsecret: '{text}'", ".env")


def judge(text):
    for question in (is_secret_name, is_reference, is_placeholder, is_protected, is_words, looks_random):
        question(text)


def learn(text):
    redactor = Redactor()
    redactor.add(text)
    assert redactor.mask(text, []) != text


def mark_up(text):
    for write in (markup.escape_prose, markup.code_span, markup.without_markup):
        write(text)


def render(text):
    compile_template(text).value({"a": "b"})


def yaml_line(text):
    read_yaml("a.yaml", f"{text}: @".encode())


def toml_line(text):
    settings_file.sections(settings_file.parse("a.toml", text.encode()), settings_file.Variables({}.get, "is not set"))


def toml_text(text):
    toml_line(f"[llm]\nmodel = '''\n{text}'''")


def dotenv_line(text):
    Path(".env").write_text(text)
    Environment({}, Project(Path.cwd(), None)).load([Path.cwd()], say_nothing)


def references(text):
    expand(literal(text), {}.get, str)


def command(text):
    for tool in (f"type: shell, command: '{text[: LINE // 8]}'", f"type: shell, command: [sh, -c, '{text}']"):
        Path("a.yaml").write_text(f"agents: {{t: {{{tool}}}}}\nworkflow: {{steps: [{{tool: t}}]}}")
        load_recipe(Path("a.yaml"))


def names(text):
    Path("a.yaml").write_text(f"agents: {{? {text}b : {{type: http}}}}\nworkflow: {{steps: [{{tool: {text}}}]}}")
    load_recipe(Path("a.yaml"))


def var(text):
    objection_to(text, Var(type="list"))


# Each reader gets a line of a megabyte that repeats each unit, after the unit's start if it is a pair.
LINES = {
    "redaction": [
        (redact, ["a", "A1b", " ", "://", "://a:", "@://a:b", "curl -u a", "curl -u a:", "authorization: bearer "]),
        (redact, ["password=", "token:", 'key="', "key>", "secret ", "mysql ", "cookie: a", "12345678:AA"]),
        (redact, ["-----BEGIN PRIVATE KEY-----", ("-----BEGIN PRIVATE KEY-----", "Ab1"), "LS0tLS1CRUdJTi"]),
        (redact, [("password=", "a&"), ("password=", "&a.%"), ("token=", "a_"), ("token: ", "a."), ("--token", " ")]),
        (redact, ["login('a',", "htpasswd a1b2c3d4 ", "a:bcde@", "name: token\n", "secrets:\n ", "YWJj", " -p"]),
        (redact, [("kind: Secret\ndata:", "\n a: b"), "token 'q1W2e3R4t5Y6' "]),
        (redact_as_a_value, ["a", "a1", "Ab", "a_", "{", "$A", "/a", "\\", " a", "="]),
        (judge, ["a", "aB1", "key_", "_", "1", "{", "<", "%a", "$a", "/a", "a+", ("key", "a"), ("key_", "1")]),
        (learn, ["a", "a b&"]),
    ],
    "markup": [(mark_up, ["`", "`a", "\n```a\n", "\n```", "[", "[a](", "[a](<", "\\", "&a", " ", "1", "_", "**"])],
    "recipes": [
        (render, ["{{", "{%", "{{ a }}", "{{ a|e }}", ("{{ a", ".a"), ("{{", " "), ("{{ a.", "1"), ("{{ b|e }}", "{")]),
        (render, [("{% raw %}", "{%"), ("{{ a|e }}", " "), ("{{ a|e }}", "\n"), ("{{ a|e }}", "{##"), ('{{ "', "\\")]),
        (yaml_line, ["a", " ", "[", "{", "- ", "? ", "1", "&a ", ", ", ("a:", " "), ("1.", "0")]),
        (command, ["a", "{{", '"', '\\"', " ", " $", "| ", "/"]),
        (names, ["a", "ab"]),
        (var, ["[", ("[", " "), ","]),
    ],
    "settings": [
        (toml_line, ["a.", "[", ("a=", "["), ("a=", "{a="), ("a=", "1"), ("[", "a."), " ", "a"]),
        (toml_text, [" ", "a", "a.", "[", "${A:-"]),
        (dotenv_line, ["a", " ", "\n", "#", "=", ("a=", " "), ("a=", "b "), ("a='", "\\"), ('a="', '\\"'), "a='\n"]),
        (dotenv_line, [("a=", "${A:-"), ("a=", "${"), "export "]),
        (references, ["${", "${A:-", "$", ("${", "a")]),
    ],
}

_DOUBLING = "{% set n = namespace(a=START) %}{% for _ in range(99) %}{% set n.a = STEP %}{% endfor %}{{ n.a }}"
TEMPLATES = [
    *(_DOUBLING.replace("START", "'a'").replace("STEP", step) for step in ("n.a ~ n.a", "n.a + n.a", "[n.a, n.a]")),
    _DOUBLING.replace("START", "'a'").replace("STEP", "dict(a=n.a, b=n.a)"),
    _DOUBLING.replace("START", "[]").replace("STEP", "n.a + ['a' * 30000000]"),
    "{% set a %}{% for _ in range(99999) %}{{ 'a' * 30000000 }}{% endfor %}{% endset %}",
    "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(99) }}",
    "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
    "{% set b = 1 %}{{ (1).a ~ b }}",
    "{{ " + "(" * 9999 + " }}",
    "{% if true %}" * 30 + "{% for a in 'a' %}" * 30 + "{% endfor %}" * 30 + "{% endif %}" * 30,
    *(
        f"{{{{ {expression} }}}}"
        for expression in (
            *("'a' | center(10**10)", "'a'.zfill(10**10)", "'a\\nb' | indent(10**10)", "'%9999999999d' % 1"),
            *("'%*d' | format(10**10, 1)", "'{:9999999999}'.format(1)", "'{:{}}'.format(1, 10**10)"),
            *("('a' * 10**6) | replace('a', 'a' * 10**6)", "range(99999) | join('a' * 10**6)", "1 | round(-10**9)"),
            *("[1] | batch(10**10, 0) | list", "[1] | slice(10**10) | list", "[[1]] | tojson(10**10)"),
            *("('\\t' * 99).expandtabs(10**9)", "('a' * 10**6).translate({97: 'a' * 10**6})", "(1).to_bytes(10**10)"),
            *("([[0]] * 10**6) | sum(start=[])", "('a' * 10**7) | wordwrap(1)"),
            "range(99999) | map('center', 30000000) | list",
        )
    ),
]
EXPRESSIONS = [
    "[" + "[a, a] for a in [" * 60 + "1" + "]" * 61,
    "['a' * 30000000 for a in range(10**6)]",
    "list(map(lambda a: 'a' * 30000000, range(10**6)))",
    "list(map('a'.ljust, [30000000] * 999))",
    "list(map(list, map(range, [10**6] * 999)))",
    "map(list, map(range, [10**6] * 999))",
    "sum([[]] * 32, [[[]] * 30000000])",
    "(lambda f: f(f))(lambda f: f(f))",
    "str(list(map(lambda _: x, range(10**6))))",
    *("'%9999999999d' % 1", "'%*d' % (10**10, 1)", "'%(a)s' * 9999 % {'a': x}", "str.ljust('a', 10**10)"),
    *("sum([[0]] * 10**6, [])", "round(1, -10**9)", "json.dumps([[1]], indent=10**10)", "x.translate({97: x})"),
    *("json.loads('[' * 10**6)", "int('1' * 10**6)", "-" * 9000 + "1", "1" + "+1" * 4000, "x" + ".a" * 4000),
]


def try_lines(readers):
    for reader, units in readers:
        for unit in units:
            start, unit = unit if isinstance(unit, tuple) else ("", unit)
            print(reader.__name__, repr(start), repr(unit), flush=True)
            with suppress(ReachError):
                reader(start + unit * (LINE // len(unit)))


def try_tokens():
    for _, (prefix, *_), _ in TOKEN_FORMATS:
        print(prefix, flush=True)
        find_credentials(f"{prefix * (LINE // 4 // len(prefix))}~ {f'-{prefix}' * (LINE // 4 // len(prefix))}")


def evaluate(source):
    Expression(source, "x")("a" * LINE)


def must_refuse(attempt, source):
    print(source[:200], flush=True)
    try:
        attempt(source)
    except TemplateError as error:
        assert "MemoryError" not in str(error)
    else:
        raise AssertionError("it was not refused")


def try_runaways():
    limits.TIME_LIMIT = 0.5
    for source in TEMPLATES:
        must_refuse(render, source)
    for source in EXPRESSIONS:
        must_refuse(evaluate, source)


def try_one_after_another():
    """With no collection of garbage but the product's own, as when the command puts it off."""
    gc.disable()
    for _ in range(3):
        must_refuse(evaluate, "['a' * 30000000 for a in range(10**6)]")


GROUPS = {name: lambda readers=readers: try_lines(readers) for name, readers in LINES.items()}
GROUPS |= {"tokens": try_tokens, "runaways": try_runaways, "repeated": try_one_after_another}

if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))
    GROUPS[sys.argv[1]]()
