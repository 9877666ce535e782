import json
import re
import shlex
import shutil
import subprocess

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reach_ci.engine.recipe.load import load_recipe
from reach_ci.engine.steps.scripts.quoting import PLAIN, places
from reach_ci.engine.templates.outline import QUOTED

X, Q = "{{ x }}", "{{ x | quote }}"
HOSTILE = "a'b\"; touch m; $(touch m) `touch m`\ntouch m\nEND\ntouch m #\\"


def recipe(command, given=None, **keys):
    tool = {"type": "shell", "command": command} | keys
    step = {"tool": "it", "input": given or {}, "output_key": "out"}
    return json.dumps({"agents": {"it": tool}, "workflow": {"steps": [step]}})


@pytest.fixture
def faults(tmp_path):
    def of(*arguments, text=None, **keys):
        (tmp_path / "r.yaml").write_text(text or recipe(*arguments, **keys))
        return [fault.message for fault in load_recipe(tmp_path / "r.yaml").document.faults]

    return of


SHELLS = """
    sh -c | /bin/bash -ec | dash -c -- | zsh -lc | bash -ce | bash -c -x | bash -euo pipefail -c | bash --norc -c
    bash +x -O extglob -c | ksh93 -c | busybox sh -c | env -i A=b sh -c | /usr/bin/env bash -c | sudo -u git sh -c
    timeout -s KILL 5 sh -c | nohup nice -n 5 sh -c | xargs -n1 sh -c | docker exec -i node sh -c | su -c | su - app -lc
    docker run --entrypoint sh image -c | kubectl exec pod -- bash -c | runuser app --command | flock lock -c
    flock -n lock sh -c | find . -exec sh -c | my-wrapper --quiet sh -c | {{shell}} -c | bash {{flags}} -c | ssh host
    ssh -p 22 -i key host -t | sudo ssh {{host}} -- | sshpass -f file ssh host | watch -n 1 | parallel -j 2
"""
OTHERS = """
    python -c | python3.12 -Ic | .venv/bin/python -W ignore -c | uv run python -c | node -e | node -pe | node --eval
    node -r dotenv -p | deno eval | perl -e | perl -lane | perl -pi.bak -Mstrict -E | perl -e 1 -e | ruby -rjson -ne
    php -r | lua -e | Rscript -e | awk | gawk -F : -v a=b | mawk -- | timeout 5 awk | docker exec box awk | sed -n
    sed -i -e p -e | fish -c | pwsh -NoProfile -Command | env -S | flock lock python3 -c
"""


def commands(table):
    return [each.strip() for each in re.split(r"[|\n]", table) if each.strip()]


@pytest.mark.parametrize("start", commands(SHELLS) + commands(OTHERS))
def test_a_template_in_a_script_is_a_fault_wherever_the_words_are_written(faults, start):
    words = start.split()
    forms = [
        (f"{start} 'echo {X}'", {}),
        ([*words, X], {}),
        (start, {"args": [f"echo {X}"]}),
        (words[0], {"args": [*words[1:], f"echo {X}"]}),
        (start, {"args": X}),
    ]
    for form in forms:
        [fault] = faults(*form)
        assert "could become a command" in fault
        assert "args" in fault
    assert len(faults([*words, f"echo {Q}"])) == (start in commands(OTHERS))


@pytest.mark.parametrize(
    "command",
    commands("""
        sh | bash -e | bash -s one | sh - | python3 | python3 - one | node | perl -w | ruby | sudo bash | su app
        ssh host | ssh host bash -s | ssh host sudo python3 - | docker exec -i box sh | awk -f - | at now | xargs sh -c
        sudo -i | sudo -u app -s | sh -c 'cd app && python3 -'
        bash /dev/stdin | xargs -I{} sh -c 'echo {}' | xargs -I % bash -c 'echo %'
    """),
)
def test_a_script_on_standard_input_is_one_too(faults, command):
    [fault] = faults(command, {"stdin": f"echo {X}"})
    assert fault.startswith("workflow.steps[0].input.stdin: a value inside the script")


@pytest.mark.parametrize("word", [f"-c{X}", f"-Bc{X}"])
def test_a_script_may_share_a_word_with_its_option(faults, word):
    assert faults(["python3", word])
    assert faults(["node", f"--eval={X}"])
    assert faults(["su", f"--command=echo {X}"])


@pytest.mark.parametrize(
    "command",
    commands("""
        sh -c 'cat; echo "$1"' sh | sudo sh -c 'cat > "$1"' sh | sh -c 'eval "$1"' sh | sh job.sh | bash -e job.sh -c
        python3 tool.py -c | python3 -m tool -c | python3 -c 'print(1)' -c | node app.js -e | perl -ne print | grep -c
        awk '{print}' | awk -f prog.awk | awk -f prog.awk - | sed -e p | sed s/a/b/ | echo sh -c | grep -e python -c
        sudo journalctl -u ssh -n 5 --since | sudo apt-get install gawk | kubectl patch node -p | flock lock grep -c
        docker exec box cat | timeout 5 curl | xargs -I{} sh -c 'echo "$1"' sh {} | env A=b tee | git commit -m
        ssh host cat -- -l | curl -e | sudo -i tee | sudo {{tool}} -c
    """),
)
def test_values_may_be_arguments_variables_and_data(faults, command):
    value = Q if command.startswith("ssh") else X
    assert faults(command, {"args": [value], "env": {"X": X}, "stdin": X}) == []


@pytest.mark.parametrize(
    "command",
    [["awk", "-v", f"x={X}", "{print x}"], ["ssh", "-i", X, X, "uptime"], ["python3", X], ["su", X, "-c", "id"]],
)
def test_an_options_value_is_no_script(faults, command):
    assert faults(command) == []


@pytest.mark.parametrize(
    ("script", "place"),
    [
        ('echo "hi @"', "double quotes"),
        ("echo 'hi @'", "single quotes"),
        ('echo "a \\" @"', "double quotes"),
        ('echo "$(echo "@")"', "double quotes"),
        ('echo "$(case a in a) echo "@";; esac)"', "double quotes"),
        ("echo $'a\\' @'", "$'...'"),
        ("echo `echo @`", "backticks"),
        ("true # @", "comment"),
        ("true;#@", "comment"),
        ("cat <<END\n@\nEND", "here-document"),
        ("cat <<'END'\n END\n@\nEND", "here-document"),
        ("cat <<A <<-B\nA\n@\n\tB", "here-document"),
        ("cat <<END\na\\\nEND\n@\nEND", "here-document"),
        ("echo $((1 + (2) + @))", "arithmetic"),
        ("echo ${a:-@}", "${...}"),
        ("echo $ @ \\@", "right after"),
        ("echo ${{ x | quote }}", "right after"),
        ('echo {% if a %}"{% endif %}@', "double quotes"),
        ('{% for a in b %}@ "{% endfor %}', "double quotes"),
    ],
)
def test_quote_counts_only_outside_any_quotes(faults, script, place):
    [fault] = faults(["bash", "-c", script.replace("@", Q)])
    assert place in fault


def test_a_wrapped_shell_may_be_a_value(faults):
    assert faults(["timeout", "5", "{{ shell }}", "-ec", f"echo {X}"])


def test_quotes_go_on_from_word_to_word_of_a_remote_command(faults):
    [fault] = faults(["ssh", "host", "echo", Q, '"a'], {"args": [Q, '"']})
    assert fault.startswith("workflow.steps[0].input.args[0]: quote does not protect")


@pytest.mark.parametrize(
    "value",
    [
        "{{ x | quote | trim }}",
        "{{ x ~ x | quote }}",
        "{{ x if a else x | quote }}",
        "{{ x | int }}",
        "{{ x | map('quote') }}",
        "{{ x | map('quote') | join(x) }}",
        "{% filter upper %}{{ x | quote }}{% endfilter %}",
        "{% set y %}{{ x }}{% endset %}{{ y }}",
    ],
)
def test_quote_must_be_the_last_thing_done_to_the_whole_value(faults, value):
    assert "a value inside the script" in faults(["sh", "-c", f"echo {value}"])[0]


def test_a_script_with_countless_forms_is_refused_only_if_it_has_a_value(faults):
    script = "".join(f"{{% if a{number} %}} {number}{{% endif %}}" for number in range(40))
    assert faults(["sh", "-c", script]) == []
    assert "too many conditions" in faults(["sh", "-c", script + Q])[0]


def test_a_quoted_value_outside_quotes_arrives_whole(folder):
    script = (
        """# it's a comment\ncat <<END >/dev/null\n"\nEND\n"""
        """: "$(echo ")")" a#b ${#0} $((1 << 2)) '{% raw %}{{.Id}}{% endraw %}'\n"""
        "case a in a) (printf '%s|' pre@ {{ [x, x] | map('quote') | join(' ') }}"
        " {% for each in [x] %}{{ each | quote }} {% endfor %});; esac"
    )
    outcome = folder.run(recipe(["sh", "-c", script.replace("@", Q)]), "--var", f"x={HOSTILE}")
    assert outcome.outputs["out"] == "pre" + f"{HOSTILE}|" * 4


@pytest.mark.parametrize(
    "script", [f"printf %s {X}", f'printf %s "{Q}"', f"printf %s '{X}'", f'f() {{ printf %s "{X}"; }}; f']
)
def test_the_step_that_the_fault_shows_works(folder, faults, script):
    [fault] = faults(["sh", "-c", script])
    command, given = map(yaml.safe_load, re.search("write command: (.*) with input: (.*)", fault).groups())
    assert folder.run(recipe(command, given), "--var", f"x={HOSTILE}").outputs["out"] == HOSTILE


@pytest.mark.parametrize("start", ["sh -c", "env A=b bash -ec", "flock lock -c"])
def test_a_value_that_is_meant_as_the_script_has_a_form_of_its_own(folder, faults, start):
    [fault] = faults(start, {"args": [X]})
    command, given = map(yaml.safe_load, re.search("with command: (.*) and input: (.*)", fault).groups())
    assert folder.run(recipe(command, given), "--var", "x=echo a; echo b").outputs["out"] == "a\nb"


def test_for_a_remote_script_the_fault_shows_quote(faults):
    [fault] = faults(["ssh", "host", f'echo "hi {X}"'])
    command = yaml.safe_load(fault.partition("write command: ")[2])
    assert (command[2], faults(command)) == (f'echo "hi "{Q}""', [])


@pytest.mark.parametrize(
    "tool",
    [
        {"command": f"sh -c 'grep {X} app.log'", "parameters": {"x": "string"}},
        {"command": f"sh -c 'grep {X} app.log'"},
        {"command": "bash -c", "parameters": {"args": "array"}},
        {"command": "python3", "parameters": {"stdin": "string"}},
    ],
)
def test_a_model_writes_no_script_through_an_offered_tool(faults, tool):
    tools = {"it": {"type": "shell"} | tool, "ask": {"type": "agent", "prompt": "Look", "tools": ["it"]}}
    [fault] = faults(text=json.dumps({"agents": tools, "workflow": {"steps": [{"tool": "ask"}]}}))
    assert "could become a command" in fault


def test_an_output_cannot_become_a_command_even_through_a_fallback(folder):
    folder.write({"title.txt": "fix; touch m"})
    outcome = folder.run("""
        agents: {cat: {type: shell, command: cat title.txt}, no: {type: shell, command: "false", fallback: sh},
                 sh: {type: shell, command: sh -c}}
        workflow: {steps: [{tool: cat, output_key: first}, {tool: no, input: {args: ["echo {{ first }}"]}}]}
    """)
    assert outcome.code == 2
    assert """command: [sh, -c, 'echo "$1"', sh] with input: {args: ["{{ first }}"]}""" in outcome.err
    assert not (folder.path / "m").exists()


_PIECES = [*"'\"`\\#$()\n ;{}a", "echo ", "$(", "${a:-", "$((", "))", "$'", "cat <<END\n", "\nEND\n", "<<'END'", "\\\n"]


@pytest.mark.parametrize("shell", ["sh", "bash"])
@settings(max_examples=150, derandomize=True, deadline=None)
@example([], [])
@given(*[st.lists(st.sampled_from(_PIECES), max_size=5)] * 2)
def test_real_shells_run_nothing_of_a_value_in_a_plain_place(tmp_path_factory, shell, before, after):
    script = f"echo {''.join(before)}{QUOTED}{''.join(after)}"
    [(_, place)] = places(script)
    if place == PLAIN:
        folder = tmp_path_factory.mktemp("script")
        command = [shutil.which(shell), "-c", script.replace(QUOTED, shlex.quote(HOSTILE))]
        subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
        assert not (folder / "m").exists()
