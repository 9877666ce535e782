# Reviews each pull request with the reach-ci action.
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
      # A commit's hash after the @ is safer than a branch or a tag, which can move.
      - uses: your-org/reach-ci@main
        with:
          model: ${{ vars.AGENT_REACH_MODEL }}
          base-url: ${{ vars.AGENT_REACH_BASE_URL }}
          api-key: ${{ secrets.AGENT_REACH_API_KEY }}

  # GitHub shows a job only the jobs of its own workflow. Add yours here, or copy this job to where they are.
  diagnose:
    name: reach-ci diagnose
    needs: [review] # List every job whose failure is to be explained.
    # When a pull request's jobs pass, it takes back its comment on an earlier failure.
    if: failure() || (!cancelled() && github.event.pull_request)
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
      - uses: your-org/reach-ci@main
        with:
          recipe: diagnose
          model: ${{ vars.AGENT_REACH_MODEL }}
          base-url: ${{ vars.AGENT_REACH_BASE_URL }}
          api-key: ${{ secrets.AGENT_REACH_API_KEY }}
