# Runs a recipe on a schedule. Set the secret REPORT_TO to a destination, such as slack=https://hooks.slack.com/services/...
name: Digest

on:
  schedule:
    - cron: "17 7 * * *" # Runs on the hour are the likeliest to be late or dropped.
  workflow_dispatch:

permissions: {}

# Two runs at once would each start from the same cached state.
concurrency:
  group: reach-ci-scheduled

jobs:
  digest:
    name: reach-ci
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      AGENT_REACH_HOME: .reach-ci-state
    steps:
      # A fresh runner would forget what was sent. A cache cannot be overwritten, so each run saves a new one.
      # GitHub deletes a cache that is unused for 7 days: runs further apart forget what was sent, and what was queued.
      - uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: .reach-ci-state
          key: reach-ci-state-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: reach-ci-state-
      - uses: your-org/reach-ci@main
        with:
          recipe: hn-digest
          to: ${{ secrets.REPORT_TO }}
          model: ${{ vars.AGENT_REACH_MODEL }}
          api-key: ${{ secrets.AGENT_REACH_API_KEY }}
      # After a failure too, since the state then holds what is still to send.
      - if: always()
        uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: .reach-ci-state
          key: reach-ci-state-${{ github.run_id }}-${{ github.run_attempt }}
