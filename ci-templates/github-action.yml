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
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read # With write, the threads of fixed findings are resolved too, not only marked.
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: your-org/reach-ci@main
        with:
          model: ${{ vars.AGENT_REACH_MODEL }}
          api-key: ${{ secrets.AGENT_REACH_API_KEY }}
