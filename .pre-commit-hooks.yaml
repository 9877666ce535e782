- id: reach-ci
  name: reach-ci review
  description: Review what is staged, with the checks and, if one is configured, a model.
  entry: agent-reach ci review --staged --quiet
  language: python
  stages: [pre-commit, pre-merge-commit]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: 3.2.0
