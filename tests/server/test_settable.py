import pytest

from reach_ci.engine.recipe.load import load_recipe
from reach_ci.engine.recipe.settable import settable_vars
from tests.support import ROOT

ECHO = "{type: shell, command: echo}"
BOTH = '{args: ["{{ a }}", "{{ b }}", "{{ today_date }}"]}'


def settable(tmp_path, tool, given="{}", declared="{}", step="", supplied=()):
    file = tmp_path / "recipe.yaml"
    file.write_text(
        f"vars: {declared}\nagents: {{it: {tool}}}\nworkflow: {{steps: [{{tool: it, input: {given}, {step}}}]}}"
    )
    recipe = load_recipe(file)
    assert recipe.document.faults == []
    return settable_vars(recipe, supplied)


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ("{}", {"a", "b"}),
        ("{a: {default: Lisbon}}", {"a", "b"}),
        ("{a: {settable: true}, b: x}", {"a"}),
        ("{a: {settable: false}, b: x}", {"b"}),
        ("{a: {type: paths}}", {"b"}),
        ("{a: {type: paths, settable: true}}", {"a"}),
    ],
)
def test_marks_count_and_without_any_the_vars_in_use_do(tmp_path, declared, expected):
    assert settable(tmp_path, ECHO, BOTH, declared) == expected


def test_a_caller_may_bring_a_secret_but_not_replace_the_operators(tmp_path):
    arguments = (tmp_path, ECHO, '{args: ["{{ a }}", "{{ api_key }}", "{{ b }}"]}', "{a: {secret: true}}")
    assert settable(*arguments) == {"a", "api_key", "b"}
    assert settable(*arguments, supplied=["a", "api_key", "b"]) == {"b"}


@pytest.mark.parametrize(
    ("tool", "given", "step"),
    [
        ('{type: http, url: "{{ a }}/{{ b }}"}', "{}", ""),
        ("{type: http, url: \"https://{{ a | default('x/y') }}.example?q={{ b }}\"}", "{}", ""),
        ('{type: http, url: "https://api.example{{ a }}", params: {q: "{{ b }}"}}', "{}", ""),
        ('{type: http, url: "{{ base }}/{{ path }}"}', '{base: "{{ a }}", path: "{{ b }}"}', ""),
        ('{type: http, url: "{{ item }}/{{ b }}"}', "{}", 'for_each: "{{ a }}"'),
        ('{type: shell, command: "{{ a }} {{ b }}"}', "{}", ""),
        ("{type: shell, command: \"sh -c 'echo {{ a }} {{ b | quote }}'\"}", "{}", ""),
        ("{type: shell, command: /bin/bash -ec}", '{args: ["echo {{ a }} $1", "-", "{{ b }}"]}', ""),
        ("{type: shell, command: [python3]}", '{args: [-c, "print({{ a | quote }})", "{{ b }}"]}', ""),
        ("{type: shell, command: python3}", '{args: "{{ a }}", stdin: ""}', 'when: "{{ b }}"'),
        ("{type: shell, command: sh}", '{stdin: "echo {{ a }}", env: {B: "{{ b }}"}}', ""),
        ("{type: shell, command: grep -c}", '{args: ["{{ b }}"], cwd: "{{ a }}"}', ""),
        ("{type: builtin, name: hn.top}", '{api_url: "{{ a }}", count: "{{ b }}"}', ""),
        ('{type: agent, tools: [get]}, get: {type: http, url: "{{ a }}/x"}', '{prompt: "{{ a }} {{ b }}"}', ""),
        ("{type: recipe, recipe: disk-check}", '{paths: "{{ a }}", warn: "{{ b }}"}', ""),
    ],
)
def test_an_unmarked_var_never_chooses_a_host_a_program_or_a_place(tmp_path, tool, given, step):
    assert settable(tmp_path, tool, given, step=step) == {"b"}


@pytest.mark.parametrize("file", sorted(ROOT.glob("recipes/*.yaml")), ids=lambda file: file.stem)
def test_no_packaged_recipe_lets_a_caller_name_a_path_or_url(file):
    places = {"paths", "disk_paths", "journal", "log", "diff", "lint_reports", "api_url", "ignore"}
    assert settable_vars(load_recipe(file)).isdisjoint(places)


def test_with_no_vars_a_caller_may_give_a_script_one_word(folder, start):
    recipe = """
        agents: {it: {type: shell, command: 'sh -c "echo {{ word }}%s"'}}
        workflow: {steps: [{name: a, tool: it}]}
    """
    folder.write({"open.yaml": recipe % "", "keyed.yaml": recipe % " {{ api_key }}", ".env": "API_KEY=abc123xyz"})
    server = start("--config", "open.yaml")
    assert server.run(word=1.5)["outputs"] == {"a": "1.5"}
    assert {server.post("/run", {"vars": {"word": text}}).status_code for text in ("a; id", "$(id)", "a b", "a\n")} == {
        422
    }
    assert 'nothing supplies "word"' in folder.reach("serve", "--port", 0, "--config", "keyed.yaml").err
