# Reviews each pull request on Gitea or Forgejo with reach-ci, installed from a git URL. It is not on PyPI.
name: Review

on:
  pull_request:
    # The last three can end what review.skip spared. A draft is a title here, and any change of labels may be `labeled`.
    types: [opened, synchronize, reopened, labeled, unlabeled, edited]
  issue_comment: {types: [created]}

# Two reviews of one pull request at once would each post the same comments.
concurrency:
  group: reach-ci-${{ github.event.pull_request.number || github.event.issue.number }}

jobs:
  review:
    name: reach-ci
    if: >-
      !github.event.comment ||
      (github.event.issue.pull_request && !startsWith(github.event.comment.body, '<!-- reach-ci:'))
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install reach-ci
        env:
          REACH_CI_SOURCE: "git+https://git.example/tools/reach-ci.git@main"
          PYTHONPATH: ""
        run: |
          # -I keeps the checkout's files out.
          python3 -I -m venv --clear "$RUNNER_TEMP/reach-ci"
          "$RUNNER_TEMP/reach-ci/bin/pip" install --quiet --disable-pip-version-check --no-compile "$REACH_CI_SOURCE"
      - name: Review
        env:
          FAIL_ON: ${{ github.event.comment && 'never' || 'critical' }}
          # To post under a bot's own name, keep its token in the secret REACH_CI_TOKEN.
          GITEA_TOKEN: ${{ secrets.REACH_CI_TOKEN || github.token }}
          AGENT_REACH_MODEL: ${{ vars.AGENT_REACH_MODEL }}
          AGENT_REACH_BASE_URL: ${{ vars.AGENT_REACH_BASE_URL }}
          AGENT_REACH_API_KEY: ${{ secrets.AGENT_REACH_API_KEY }}
        run: |
          "$RUNNER_TEMP/reach-ci/bin/agent-reach" ci review --fail-on "$FAIL_ON"
