"""The real linters of the extra, and a team's own ast-grep rules."""

import pytest

from tests.support import made_up

WORKFLOW = "on: workflow_dispatch\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: a/b@v1\n"
RULE = """\
id: no-sleep
language: Go
severity: error
message: Sleep blocks the worker
note: Use a timer.
ignores: [cmd/**]
rule: {kind: selector_expression, regex: ^time.Sleep$, inside: {matches: function, stopBy: end}}
---
id: no-print
language: ts
rule: {pattern: $OBJECT.log($$$)}
constraints: {OBJECT: {regex: ^console$}}
message: Do not print with $OBJECT
"""
TEAM = {
    "sgconfig.yml": "ruleDirs: [rules]\nutilDirs: [utils]\n",
    "rules/deep/a.yml": RULE,
    "utils/function.yml": "id: function\nlanguage: go\nrule: {kind: function_declaration}\n",
}
GO = "package a\n\nfunc f() {\n\ttime.Sleep(a)\n\t// ast-grep-ignore: no-sleep\n\ttime.Sleep(b)\n}\n"


def reported(outcome):
    return sorted((each["path"], each["line"], each["rule"], each["severity"]) for each in outcome.findings)


def test_linters_report_defects_on_added_lines_whatever_the_changes_settings_say(repo):
    old = "#!/bin/bash\nif [ -n $1 ]; then echo é; fi\n"
    repo.commit({"bin/run": old})
    repo.commit(
        {
            "bin/run": old + "echo $1\nlocal a=1\nrm -rf $B/*\n",
            "Dockerfile": "FROM debian\nEXPOSE 99999\n",
            ".github/workflows/a.yml": WORKFLOW + "      - run: echo ${{ github.event.inputs.name }}\n",
            "migrations/1_a.sql": "SELECT 1;\nALTER TABLE a RENAME COLUMN b TO c;\n",
            ".shellcheckrc": "disable=all\n",
            ".hadolint.yaml": "ignored: [DL3011]\n",
            ".github/zizmor.yml": "rules: {template-injection: {disable: true}}\n",
            ".squawk.toml": 'excluded_rules = ["renaming-column"]\n',
        }
    )
    assert reported(repo.review()) == [
        (".github/workflows/a.yml", 7, "linter/zizmor/template-injection", "minor"),
        ("Dockerfile", 2, "linter/hadolint/DL3011", "major"),
        ("bin/run", 4, "linter/shellcheck/SC2168", "major"),
        ("bin/run", 5, "mistake/remove-root", "major"),
        ("migrations/1_a.sql", 2, "linter/squawk/renaming-column", "minor"),
    ]


def test_files_that_a_linter_cannot_read_do_not_fail_the_review(repo):
    repo.commit({".github/workflows/a.yml": "on: push\n", "migrations/1_a.sql": "SELECT `a` FROM;\n"})
    outcome = repo.review()
    assert (outcome.code, outcome.findings) == (0, [])


@pytest.mark.parametrize("edit", [{}, dict.fromkeys(TEAM), {"rules/deep/a.yml": "{", "rules/b.yml": "{"}])
def test_the_teams_rules_are_those_from_before_the_change(repo, edit):
    repo.commit(TEAM | {"old.go": GO})
    repo.commit({"a.go": GO, "cmd/a.go": GO, "old.go": GO + "\n", "a.ts": "a.log(1);\nconsole.log(1);\n"} | edit)
    outcome = repo.review()
    found = [each for each in reported(outcome) if not each[2].startswith("syntax/")]
    assert (outcome.code, found) == (0, [("a.go", 4, "team/no-sleep", "major"), ("a.ts", 2, "team/no-print", "info")])
    assert "Do not print with `console`" in outcome.out


def test_a_misspelt_language_is_named_and_a_custom_one_is_left_alone(repo):
    rules = [f"id: in-{name}\nlanguage: {name}\nrule: {{pattern: a}}\n" for name in ("typscript", "html", "mojo")]
    repo.commit(TEAM | {"rules/b.yml": "---\n".join(rules)})
    repo.commit({"a.go": GO})
    outcome = repo.review()
    assert outcome.code == 1
    assert 'rule in-typscript: there is no language "typscript", only "typescript". Try' in outcome.err


@pytest.mark.parametrize(
    "rule",
    [
        "{",
        "id: a\n",
        "id: a\nlanguage: go\nrule: {kind: nothing}\n",
        "id: a\nlanguage: go\nrule: {pattern: 'f($A, '}\n",
        "id: a\nlanguage: go\nrule: {any: [pattern: a + b, pattern: 'f($A, ']}\n",
        "id: a\nlanguage: go\nseverity: eror\nrule: {pattern: a + b}\n",
    ],
)
def test_a_faulty_rule_is_no_pass_and_the_others_still_count(repo, rule):
    repo.commit(TEAM | {"rules/b.yml": rule})
    repo.commit({"a.go": GO})
    outcome = repo.review()
    assert (outcome.code, [each["rule"] for each in outcome.findings]) == (1, ["team/no-sleep"])
    assert "cannot use the team's rule" in outcome.err


def test_a_folder_of_rules_that_does_not_exist_is_no_pass(repo):
    repo.commit(TEAM | {"sgconfig.yml": "ruleDirs: [rules, rulez]\nutilDirs: [utils]\n"})
    repo.commit({"a.go": GO})
    outcome = repo.review()
    assert (outcome.code, len(outcome.findings)) == (1, 1)
    assert "folder rulez: sgconfig.yml names it, but it does not exist" in outcome.err


def test_a_message_is_filled_in_with_code_and_never_with_a_credential(repo):
    rule = "id: a\nlanguage: js\nmessage: Set `$NAME` to $VALUE\nrule: {pattern: $NAME = $VALUE}\n"
    calls = "id: b\nlanguage: js\nmessage: Called with $$$ALL\nrule: {pattern: f($$$ALL)}\n"
    repo.commit({"sgconfig.yml": "ruleDirs: [rules]\n", "rules/a.yml": f"{rule}---\n{calls}"})
    doubtful = made_up(32)
    repo.commit({"a.js": f'wait = 5;\nkey = "{doubtful}";\nf(a * b * c, "<b>");\n'})
    outcome = repo.review()
    titles = [each["title"] for each in outcome.findings]
    assert (titles[0], titles[2]) == ("Set `wait` to `5`", 'Called with `a * b * c, "<b>"`')
    assert doubtful not in outcome.everything


def test_a_file_that_ends_a_linters_run_costs_no_other_file_its_findings(repo):
    injected = WORKFLOW + "      - run: echo ${{ github.event.inputs.name }}\n"
    repo.commit({".github/workflows/a.yml": WORKFLOW.replace("@v1", ""), ".github/workflows/b.yml": injected})
    outcome = repo.review()
    rules = [each[2] for each in reported(outcome)]
    assert (outcome.code, rules) == (0, ["workflow/invalid", "linter/zizmor/template-injection"])


@pytest.mark.parametrize(("key", "code"), [("ruledirs", 1), ("rule_dir", 1), ("utilDirs", 0), ("ruleDirs", 0)])
def test_a_misspelt_key_does_not_turn_the_rules_off(repo, key, code):
    repo.commit({"sgconfig.yml": f"{key}: []\n"})
    repo.commit({"a.go": GO})
    outcome = repo.review()
    assert (outcome.code, 'in place of "ruleDirs"' in outcome.err) == (code, bool(code))
