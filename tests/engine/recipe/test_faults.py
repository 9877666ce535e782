"""A recipe is checked before anything runs."""

import pytest

HEAD = "agents:\n  say: {type: shell, command: echo}\nworkflow:\n  steps:\n"


def test_every_fault_is_reported_with_its_line_and_nothing_runs(folder):
    outcome = folder.run("""\
        version: 0.2
        agents:
          say: {type: shell, command: echo}
          mark: {type: shell, command: touch ran}
        workflow:
          steps:
            - {name: first, tool: mark}
            - name: second
              tool: sya
              retyr: 2
            - name: third
              tool: say
              input:
                args: hello
            - {name: fourth, tool: say, needs: [fifth]}
            - {name: fifth, tool: say, input: {args: ["{{ city }}"]}}
        """)
    faults = [line for line in outcome.err.splitlines() if line.startswith("recipe.yaml:")]
    assert outcome.code == 2
    assert [fault.split(":")[1] for fault in faults] == ["9", "10", "14", "15", "16"]
    for fault, cure in zip(
        faults, ['mean "say"', 'mean "retry"', "must be a list", "cycle", "--var city="], strict=True
    ):
        assert cure in fault
    assert not (folder.path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "line", "cure"),
    [
        (HEAD + "    - tool: say\n      input:\n        stdin: {{ x }}\n", 7, "must be quoted"),
        (HEAD + "    - tool: say\n      input:\n        stdin: {{ x }} y\n", 7, "must be quoted"),
        (HEAD + "    - tool: say\n      preprocess: lambda x: x\n", 6, "quote the lambda"),
        (HEAD + "    - tool: say\n      retry: 1\n      retry: 2\n", 7, "already on line 6"),
        (HEAD + "    - tool: say\n\tretry: 1\n", 6, "not tabs"),
        (HEAD + "    - {tool: say, retry: -1}\n", 5, ">= 0"),
        (HEAD + "    - {tool: say, timeout: soon}\n", 5, "must be a number"),
        (HEAD + "    - {tool: say, when: 1 > 2}\n", 5, "inside braces"),
        (HEAD + '    - {tool: say, when: "{{ 1 }} > 2"}\n', 5, "inside braces"),
        (HEAD + '    - {tool: say, input: {args: ["{{ 1 | uper }}"]}}\n', 5, 'mean "upper"'),
        (HEAD + '    - {tool: say, input: {args: ["{{ a"]}}\n', 5, "cannot be read"),
        (HEAD + "    - {tool: say, input: {arg: [a]}}\n", 5, 'mean "args"'),
        (HEAD + '    - {tool: say, preprocess: "open(x)"}\n', 5, "not available"),
        (HEAD + "    - {tool: say, fallback: sai}\n", 5, 'mean "say"'),
        (HEAD + "    - {tool: say, needs: [nobody]}\n", 5, "no step"),
        (HEAD + "    - {name: a, tool: say}\n    - {name: a, tool: say}\n", 6, "already used on line 5"),
        (HEAD + '    - {name: a, tool: say}\n    - {tool: say, input: {args: ["{{ a }}"]}}\n', 6, "output_key"),
        (HEAD + "    - just text\n", 5, "mapping"),
        ('version: "0.3"\nsteps: []\n', 1, 'version: "0.2"'),
        ("", 1, "recipe new"),
        ("agents:\n  x: {type: shel}\nworkflow: {steps: [{tool: x}]}\n", 2, 'mean "shell"'),
        ("agents:\n  x: {type: shell}\nworkflow: {steps: [{tool: x}]}\n", 2, "is missing"),
        ("agents:\n  x: {type: shell, command: ls | wc}\nworkflow: {steps: [{tool: x}]}\n", 2, "no shell"),
        ("agents:\n  x: {type: python, module: nope, function: f}\nworkflow: {steps: [{tool: x}]}\n", 2, "python-path"),
        ("agents:\n  x: {type: builtin, name: review.chnge}\nworkflow: {steps: [{tool: x}]}\n", 2, "review.change"),
        ("agents:\n  x: {type: recipe, recipe: recipe.yaml}\nworkflow: {steps: [{tool: x}]}\n", 2, "cycle"),
        ("a: " + "[" * 100_000, 1, "limit of 50 levels"),
        (b"description: caf\xe9\n", 1, "save the file as UTF-8"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_one_slip_is_one_fault_that_names_the_cure(folder, text, line, cure):
    folder.write({"recipe.yaml": text})
    outcome = folder.reach("recipe", "validate", "recipe.yaml")
    [fault] = outcome.err.splitlines()
    assert outcome.code == 2
    assert fault.startswith(f"recipe.yaml:{line}: ")
    assert cure in fault


def test_an_alias_bomb_is_refused(folder):
    levels = "".join(f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]\n" for n in range(1, 12))
    outcome = folder.run("l0: &l0 [x]\n" + levels)
    assert outcome.code == 2
    assert "limit of 200,000 values" in outcome.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(folder, encoding):
    text = HEAD + "    - {tool: say, output_key: said, input: {args: [café]}}\n"
    assert folder.run(text.replace("\n", "\r\n").encode(encoding)).outputs == {"said": "café"}


def test_values_keep_the_spelling_that_they_were_typed_in(folder):
    text = HEAD + "    - {tool: say, output_key: said, input: {args: [on, no, 12:30, 0755, 1.10, 2027-01-02, True]}}\n"
    assert folder.run(text).outputs == {"said": "on no 12:30 0755 1.10 2027-01-02 True"}


def test_anchors_and_merges_work(folder):
    outcome = folder.run(HEAD + "    - &a {tool: say, input: {args: [hi]}}\n    - {<<: *a, output_key: again}\n")
    assert outcome.outputs == {"again": "hi"}


def test_what_would_have_no_effect_is_warned_of(folder):
    outcome = folder.run(HEAD.replace("echo", "echo $HOME") + "    - {tool: say, input: {text: hi}}\n")
    assert outcome.code == 0
    assert 'recipe.yaml:2: agents.say.command: no shell is involved, so "$HOME"' in outcome.err
    assert "recipe.yaml:5: workflow.steps[0].input.text: has no effect" in outcome.err
