from tests.support import made_up

RECIPE = """\
vars: {%s}
agents:
  say: {type: shell, command: echo}
workflow:
  steps:
    - {tool: say, output_key: said, input: {args: ["%s"]}}
"""


def test_the_order_is_argument_then_dotenv_then_environment_then_default(folder):
    folder.write({".env": "a=exact\nA=upper\nB=dotenv\nC=dotenv\n"})
    recipe = RECIPE % ("a: {}, b: {}, c: {}, d: {}, e: {default: default}", "{{ a }} {{ b }} {{ c }} {{ d }} {{ e }}")
    outcome = folder.run(recipe, "--var", "b=argument", env={"C": "environment", "D": "environment"})
    assert outcome.outputs["said"] == "exact argument dotenv environment default"


def test_an_undeclared_var_never_reads_the_environment(folder):
    outcome = folder.run(RECIPE % ("", "{{ city }}"), env={"CITY": "Porto"})
    assert outcome.code == 2
    assert "declare it under vars" in outcome.err


def test_a_var_with_a_template_default_needs_no_value(folder):
    assert folder.run(RECIPE % ("", "{{ city.name | default('n/a') }}")).outputs["said"] == "n/a"


def test_vars_take_the_declared_type_or_the_defaults(folder):
    recipe = RECIPE % (
        "n: {default: 1}, loud: {type: boolean}, hosts: {type: list}, pin: {}",
        "{{ [n + 1, loud, hosts, pin] }}",
    )
    outcome = folder.run(recipe, "--var=n=4", "--var=loud=No", "--var=hosts=a, b", "--var=pin=0042")
    assert outcome.outputs["said"] == '[5, false, ["a", "b"], "0042"]'


def test_a_value_of_the_wrong_type_is_refused(folder):
    outcome = folder.run(RECIPE % ("n: {type: integer}", "{{ n }}"), "--var", "n=many")
    assert outcome.code == 2
    assert 'recipe.yaml:1: vars.n: "many" is no integer' in outcome.err


def test_a_misspelt_var_is_refused(folder):
    outcome = folder.run(RECIPE % ("city: Lisbon", "{{ city }}"), "--var", "cty=Porto")
    assert outcome.code == 2
    assert 'did you mean "city"' in outcome.err


def test_values_are_never_rendered_again(folder):
    assert folder.run(RECIPE % ("", "{{ x }}"), "--var", "x={{ 7 * 7 }}").outputs["said"] == "{{ 7 * 7 }}"


def test_dotenv_as_people_write_it(folder):
    folder.write({".env": "\ufeff# note\r\nexport A=\"x y\"\r\n\r\nB=${A}!\r\nC='${A}'\r\nnot a line\r\n".encode()})
    outcome = folder.run(RECIPE % ("", "{{ a }}|{{ b }}|{{ c }}"))
    assert outcome.outputs["said"] == "x y|x y!|${A}"
    assert ".env:6: skipped" in outcome.err


def test_secrets_reach_the_tool_and_nothing_else(folder):
    declared, named, nested = made_up(), made_up(), made_up()
    folder.write({".env": f"GMAIL_APP_PASSWORD={named}\n"})
    outcome = folder.run(
        f"""\
        vars:
          phrase: {{secret: true}}
        agents:
          sh: {{type: shell, command: sh -c}}
        workflow:
          steps:
            - tool: sh
              input:
                args: ['echo $0 $1 $API_KEY | tee seen', "{{{{ phrase }}}}", "{{{{ gmail_app_password }}}}"]
                env: {{API_KEY: {nested}}}
              output_key: said
            - {{tool: sh, input: {{args: ['cat seen >&2; exit 1']}}}}
        """,
        *("--var", f"phrase={declared}", "--log-level", "DEBUG"),
    )
    assert (folder.path / "seen").read_text().split() == [declared, named, nested]
    assert outcome.json["outputs"]["said"] == "[REDACTED] [REDACTED] [REDACTED]"
    assert "step step1 with input" in outcome.err
    assert not any(secret in outcome.everything for secret in (declared, named, nested))


def test_ordinary_names_and_versions_keep_their_defaults(folder):
    recipe = RECIPE % ("path: /var/log, language: de, v: 3.10", "{{ path }} {{ language }} {{ v }}")
    assert folder.run(recipe, env={"LANGUAGE": "en_GB"}).outputs["said"] == "/var/log de 3.10"


def test_text_reaches_a_program_as_utf8_in_any_locale(folder):
    folder.write({".env": "WHO=José\n"})
    env = {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert folder.run(RECIPE % ("", "{{ who }}"), env=env).outputs["said"] == "José"


def test_a_number_keeps_its_last_zero_in_text_and_still_counts(folder):
    folder.write({"inner.yaml": RECIPE % ("v: {type: string}, w: 1.5", "{{ v }} {{ w }}")})
    recipe = """
        vars: {listed: [3.9, 3.10], given: 3.9, as_json: []}
        agents:
          say: {type: shell, command: "echo {{ v }}"}
          inner: {type: recipe, recipe: inner.yaml}
        workflow:
          steps:
            - {tool: say, for_each: [{v: 3.9}, {v: 3.10}], input: {v: "py{{ item.v }}"}, output_key: a}
            - {tool: say, for_each: "{{ listed + as_json }}", input: {v: "{{ item ~ '=' ~ item * 2 }}"}, output_key: b}
            - {tool: say, input: {v: 1.20, args: ["{{ given }}", "{{ listed | join('+') }}"]}, output_key: c}
            - {tool: inner, input: {v: 3.10, w: 2.50}, output_key: d}
        report: {data: {said: "{{ [a, b, c, d] }}", listed: "{{ listed }}"}}
    """
    data = folder.run(recipe, "--var", "given=3.10", "--var", "as_json=[1.50]").json["report"]["data"]
    assert data["said"] == [["py3.9", "py3.10"], ["3.9=7.8", "3.10=6.2", "1.50=3.0"], "1.20 3.10 3.9+3.10", "3.10 2.50"]
    assert data["listed"] == [3.9, 3.1]


def test_bounds_hold_and_a_default_never_clashes(folder):
    recipe = RECIPE % ("low: {default: 5, min: 0, not_above: high}, high: {default: 9, max: 20}", "{{ low }}")

    def run(values):
        return folder.run(recipe, *(f"--var={each}" for each in values.split()))

    assert [run(values).code for values in ("low=15", "high=1", "low=0 high=20", "low=nan")] == [0, 0, 0, 2]
    assert '"21" must be a number of at most 20' in run("high=21").err
    assert '7 is above "high", which is 6' in run("low=7 high=6").err
    assert 'there is no var "hi"' in folder.run(recipe.replace("not_above: high", "not_above: hi")).err
