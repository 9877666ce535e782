# Reviews each pull request with reach-ci, installed from a git URL. It is not on PyPI.
name: Review

on:
  pull_request:

permissions: {}

# Two reviews of one pull request at once would each post the same comments.
concurrency:
  group: reach-ci-${{ github.event.pull_request.number }}

jobs:
  review:
    name: reach-ci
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
        # -I keeps the checkout's modules out.
        run: |
          python3 -I -m venv "$RUNNER_TEMP/reach-ci"
          "$RUNNER_TEMP/reach-ci/bin/pip" install --quiet --disable-pip-version-check --no-compile "$REACH_CI_SOURCE"
      - name: Review
        env:
          GITHUB_TOKEN: ${{ github.token }}
          AGENT_REACH_MODEL: ${{ vars.AGENT_REACH_MODEL }}
          AGENT_REACH_BASE_URL: ${{ vars.AGENT_REACH_BASE_URL }}
          AGENT_REACH_API_KEY: ${{ secrets.AGENT_REACH_API_KEY }}
        run: |
          "$RUNNER_TEMP/reach-ci/bin/agent-reach" ci review

  # GitHub shows a job only the jobs of its own workflow. Add yours here, or copy this job to where they are.
  diagnose:
    name: reach-ci diagnose
    needs: [review] # List every job whose failure is to be explained.
    if: failure()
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
        # -I keeps the checkout's modules out.
        run: |
          python3 -I -m venv "$RUNNER_TEMP/reach-ci"
          "$RUNNER_TEMP/reach-ci/bin/pip" install --quiet --disable-pip-version-check --no-compile "$REACH_CI_SOURCE"
      - name: Diagnose
        env:
          GITHUB_TOKEN: ${{ github.token }}
          AGENT_REACH_MODEL: ${{ vars.AGENT_REACH_MODEL }}
          AGENT_REACH_BASE_URL: ${{ vars.AGENT_REACH_BASE_URL }}
          AGENT_REACH_API_KEY: ${{ secrets.AGENT_REACH_API_KEY }}
        run: |
          "$RUNNER_TEMP/reach-ci/bin/agent-reach" ci diagnose
