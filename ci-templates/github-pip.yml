# Reviews each pull request with reach-ci, installed from a git URL. It is not on PyPI.
name: Review

on:
  pull_request:
    # The last three can end what review.skip spared: a draft, a label, a title.
    types: [opened, synchronize, reopened, ready_for_review, unlabeled, edited]
  # This has your secrets even for a fork's pull request. Add no step that checks out or runs the change.
  issue_comment: {types: [created]} # zizmor: ignore[dangerous-triggers]
  pull_request_review_comment: {types: [created]}

permissions: {}

jobs:
  review:
    # A comment's run has another name, so that it never stands in for the required check.
    name: ${{ github.event.comment && 'reach-ci answers' || 'reach-ci' }}
    if: >-
      !github.event.comment || (
        github.event.comment.user.type != 'Bot' && (github.event.pull_request || github.event.issue.pull_request) && (
          github.event.comment.in_reply_to_id ||
          contains(github.event.comment.body, '@reach-ci') || contains(github.event.comment.body, '@github-actions')))
    # Two reviews of one pull request at once would each post the same comments.
    concurrency:
      group: reach-ci-${{ github.event.pull_request.number || github.event.issue.number }}
      cancel-in-progress: false
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read # With write, the threads of fixed findings are resolved too, not only marked.
      pull-requests: write # To comment.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install reach-ci
        env:
          REACH_CI_SOURCE: "git+https://git.example/tools/reach-ci.git@main"
          PYTHONPATH: ""
        run: |
          command -v git > /dev/null || { echo "git was not found; run this job in an image that has it" >&2; exit 2; }
          tools="$RUNNER_TEMP/reach-ci"
          # uv is quicker than pip, but would pass over pip's mirror. -I and --no-config keep the checkout's files out.
          with_uv() {
            ! python3 -I -m pip config list | grep -F .index-url= > /dev/null &&
              python3 -I -m pip install --quiet --disable-pip-version-check --root-user-action=ignore --no-compile \
                --only-binary=uv --target "$tools/uv" uv &&
              python3 -I -m venv --without-pip "$tools" &&
              "$tools/uv/bin/uv" pip install --quiet --no-config --no-cache --python "$tools" "$REACH_CI_SOURCE"
          }
          with_pip() {
            python3 -I -m venv --clear "$tools" &&
              "$tools/bin/pip" install --quiet --disable-pip-version-check --no-compile "$REACH_CI_SOURCE"
          }
          with_uv || with_pip
      - name: Review
        env:
          FAIL_ON: ${{ github.event.comment && 'never' || 'critical' }}
          GITHUB_TOKEN: ${{ github.token }}
          AGENT_REACH_MODEL: ${{ vars.AGENT_REACH_MODEL }}
          AGENT_REACH_BASE_URL: ${{ vars.AGENT_REACH_BASE_URL }}
          AGENT_REACH_API_KEY: ${{ secrets.AGENT_REACH_API_KEY }}
        run: |
          "$RUNNER_TEMP/reach-ci/bin/agent-reach" ci review --fail-on "$FAIL_ON"

  # GitHub shows a job only the jobs of its own workflow. Add yours here, or copy this job to where they are.
  diagnose:
    name: reach-ci diagnose
    needs: [review] # List every job whose failure is to be explained.
    # When a pull request's jobs pass, it takes back its comment on an earlier failure.
    if: ${{ !github.event.comment && (failure() || (!cancelled() && github.event.pull_request)) }}
    concurrency:
      group: reach-ci-diagnose-${{ github.workflow }}-${{ github.ref }}
      cancel-in-progress: false
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      actions: read # To read the logs.
      contents: read
      pull-requests: write # To comment.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install reach-ci
        env:
          REACH_CI_SOURCE: "git+https://git.example/tools/reach-ci.git@main"
          PYTHONPATH: ""
        run: |
          command -v git > /dev/null || { echo "git was not found; run this job in an image that has it" >&2; exit 2; }
          tools="$RUNNER_TEMP/reach-ci"
          # uv is quicker than pip, but would pass over pip's mirror. -I and --no-config keep the checkout's files out.
          with_uv() {
            ! python3 -I -m pip config list | grep -F .index-url= > /dev/null &&
              python3 -I -m pip install --quiet --disable-pip-version-check --root-user-action=ignore --no-compile \
                --only-binary=uv --target "$tools/uv" uv &&
              python3 -I -m venv --without-pip "$tools" &&
              "$tools/uv/bin/uv" pip install --quiet --no-config --no-cache --python "$tools" "$REACH_CI_SOURCE"
          }
          with_pip() {
            python3 -I -m venv --clear "$tools" &&
              "$tools/bin/pip" install --quiet --disable-pip-version-check --no-compile "$REACH_CI_SOURCE"
          }
          with_uv || with_pip
      - name: Diagnose
        env:
          GITHUB_TOKEN: ${{ github.token }}
          AGENT_REACH_MODEL: ${{ vars.AGENT_REACH_MODEL }}
          AGENT_REACH_BASE_URL: ${{ vars.AGENT_REACH_BASE_URL }}
          AGENT_REACH_API_KEY: ${{ secrets.AGENT_REACH_API_KEY }}
        run: |
          "$RUNNER_TEMP/reach-ci/bin/agent-reach" ci diagnose
