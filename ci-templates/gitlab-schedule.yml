# Runs a recipe in scheduled pipelines. Include it from .gitlab-ci.yml, and add a schedule under Build > Pipeline schedules.
# Set the masked CI/CD variable REPORT_TO to a destination, such as slack=https://hooks.slack.com/services/...
spec:
  inputs:
    recipe:
      description: A packaged recipe's name, or a file in the repository.
      default: hn-digest
    source:
      description: What pip installs, as a git URL or a path. reach-ci is not on PyPI.
      default: "git+https://git.example/tools/reach-ci.git@main"
    stage:
      default: test
    image:
      description: Any image with Python 3.11 or later, and git.
      default: python:3.13
---
reach-ci-scheduled:
  stage: $[[ inputs.stage ]]
  image: $[[ inputs.image ]]
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  # Two runs at once would each start from the same cached state.
  resource_group: reach-ci-scheduled
  variables:
    REACH_CI_SOURCE: "$[[ inputs.source ]]"
    REACH_CI_RECIPE: "$[[ inputs.recipe ]]"
    AGENT_REACH_HOME: .reach-ci-state
  # A fresh runner would forget what was sent. After a failure, the cache holds what is still to send.
  cache:
    key: reach-ci-state
    paths: [.reach-ci-state/]
    when: always
  script:
    - |
      command -v git > /dev/null || { echo "git was not found; run this job in an image that has it" >&2; exit 2; }
      tools="$(mktemp -d)"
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
    - |
      "$tools/bin/agent-reach" recipe run "$REACH_CI_RECIPE" --to "${REPORT_TO:?set it to a destination}"
