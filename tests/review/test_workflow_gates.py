"""What keeps a stranger's code from running with a workflow's secrets."""

WORKFLOW = """\
on: pull_request_target
jobs:
  first: {runs-on: b, %s}
  second: {runs-on: b, needs: first, steps: [run: echo hi]}
  build:
    needs: [second]
    runs-on: b
    %s
    steps:
      - uses: actions/checkout@v4
        with: {ref: '${{ github.head_ref }}'}
      - run: make
"""
IDLE = "steps: [run: echo hi]"
OPEN = {
    "idle": (IDLE, ""),
    "greets": ("steps: [run: 'echo ${{ github.actor }}']", ""),
    "status": (f"if: success(), {IDLE}", ""),
    "regardless": (f"environment: outside, {IDLE}", "if: ${{ always() }}"),
}
GATED = {
    "approved": (f"environment: outside, {IDLE}", ""),
    "condition": (f"if: github.actor == 'ann', {IDLE}", ""),
    "result": (IDLE, "if: needs.second.outputs.trusted"),
    "fails": ("steps: [{if: github.actor != 'ann', run: exit 1}]", ""),
    "action": ("steps: [uses: a/check-user-permission@v1]", ""),
}


def test_only_a_real_gate_hides_an_untrusted_checkout(repo):
    repo.commit({f".github/workflows/{name}.yml": WORKFLOW % parts for name, parts in (OPEN | GATED).items()})
    found = {each["path"] for each in repo.review().findings if each["rule"] == "workflow/untrusted-checkout"}
    assert found == {f".github/workflows/{name}.yml" for name in OPEN}
