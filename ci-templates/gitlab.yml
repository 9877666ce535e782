# Reviews each merge request with reach-ci, and says why a job failed. Include it from .gitlab-ci.yml.
# CI/CD variables: GITLAB_TOKEN (api scope) to comment; AGENT_REACH_MODEL and AGENT_REACH_API_KEY for a model.
spec:
  inputs:
    source:
      description: What pip installs, as a git URL or a path. reach-ci is not on PyPI.
      default: "git+https://git.example/tools/reach-ci.git@main"
    stage:
      description: One of the pipeline's stages. The job waits for no other but lint_job, whichever it is.
      default: test
    image:
      description: Any image with Python 3.11 or later, and git.
      default: python:3.13
    fail_on:
      description: The least severe finding that blocks the merge.
      options: [info, minor, major, critical, never]
      default: critical
    effort:
      description: quick, normal or deep. By default review.effort of the settings.
      default: ""
    linters:
      description: Also install and run shellcheck, hadolint, zizmor and squawk.
      type: boolean
      default: false
    lint_report:
      description: Other linters' reports to show on changed lines, one to a line. They are artifacts of lint_job.
      default: ""
    lint_job:
      description: The job that makes those reports. If the pipeline has it, the review waits for it.
      default: reach-ci-lint
    warn_on:
      description: Exit codes that show as a warning. 1 is a failed or incomplete review, as in a model outage.
      type: array
      default: [1]
    describe:
      description: Also fill a marked part of the merge request's description.
      type: boolean
      default: false
    diagnose:
      description: When a job fails, read its log and say why.
      type: boolean
      default: true
---
reach-ci-review:
  stage: $[[ inputs.stage ]]
  image: $[[ inputs.image ]]
  needs:
    - job: $[[ inputs.lint_job ]]
      optional: true
  interruptible: true
  # A default before_script would run the change's code.
  inherit:
    default: [tags]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always # A linter's job fails just when it has something to report.
  # Two reviews of one merge request at once would each post the same comments.
  resource_group: reach-ci-$CI_MERGE_REQUEST_IID
  variables:
    REACH_CI_SOURCE: "$[[ inputs.source ]]"
    REACH_CI_FAIL_ON: "$[[ inputs.fail_on ]]"
    REACH_CI_EFFORT: "effort=$[[ inputs.effort ]]"
    REACH_CI_DESCRIBE: "describe=$[[ inputs.describe ]]"
    REACH_CI_LINTERS: "linters=$[[ inputs.linters ]]"
    REACH_CI_LINT_REPORT: "$[[ inputs.lint_report ]]"
    GIT_SUBMODULE_STRATEGY: none
  cache: &cache
    key: reach-ci
    paths: [.reach-ci-cache/]
    when: always
  script:
    # The checkout is the author's: keep its modules out, and drop a cache or report that it brought.
    - rm -rf gl-code-quality-report.json
    - |
      if [ "$REACH_CI_LINTERS" = linters=true ]; then
        case "$REACH_CI_SOURCE" in
          *://*) REACH_CI_SOURCE="reach-ci[linters] @ ${REACH_CI_SOURCE#* @ }" ;;
          *) REACH_CI_SOURCE="${REACH_CI_SOURCE}[linters]" ;;
        esac
      fi
    - &install |
      command -v git > /dev/null || { echo "git was not found; run this job in an image that has it" >&2; exit 2; }
      unset PYTHONPATH
      if [ -n "$(git ls-files .reach-ci-cache 2>&1)" ]; then rm -rf .reach-ci-cache; fi
      tools="$(mktemp -d)"
      # uv is quicker than pip, but would pass over pip's mirror. -I and --no-config keep the checkout's files out.
      with_uv() {
        ! python3 -I -m pip config list | grep -F .index-url= > /dev/null &&
          python3 -I -m pip install --quiet --disable-pip-version-check --root-user-action=ignore --no-compile \
            --only-binary=uv --target "$tools/uv" --cache-dir .reach-ci-cache uv &&
          python3 -I -m venv --without-pip "$tools" &&
          "$tools/uv/bin/uv" pip install --quiet --no-config --cache-dir .reach-ci-cache/uv --python "$tools" "$REACH_CI_SOURCE" &&
          "$tools/uv/bin/uv" cache prune --quiet --no-config --cache-dir .reach-ci-cache/uv --ci
      }
      with_pip() {
        python3 -I -m venv --clear "$tools" &&
          "$tools/bin/pip" install --quiet --disable-pip-version-check --no-compile --cache-dir .reach-ci-cache "$REACH_CI_SOURCE"
      }
      # Not 1, which would only warn: no check has run.
      with_uv || with_pip || exit 2
    - |
      status=0
      set --
      while IFS= read -r report; do
        if [ -n "$report" ]; then set -- "$@" "--lint-report=$report"; fi
      done << REPORTS
      $REACH_CI_LINT_REPORT
      REPORTS
      if [ "$REACH_CI_DESCRIBE" = describe=true ]; then "$tools/bin/agent-reach" ci describe || status=$?; fi
      "$tools/bin/agent-reach" ci review --fail-on "$REACH_CI_FAIL_ON" --var "$REACH_CI_EFFORT" "$@" || status=$?
      # An incomplete review exits with 1 and only warns. What it did find must still block.
      if [ "$status" = 1 ] && "$tools/bin/python" -I -c '
      import json, sys
      order = ["info", "minor", "major", "critical", "never"]
      found = [item for item in json.load(open("gl-code-quality-report.json")) if item["check_name"] != "incomplete"]
      sys.exit(all(order.index(item["severity"]) < order.index(sys.argv[1]) for item in found))
      ' "$REACH_CI_FAIL_ON" 2> /dev/null; then status=3; fi
      exit "$status"
  allow_failure:
    exit_codes: $[[ inputs.warn_on ]]
  artifacts:
    when: always
    paths: [gl-code-quality-report.json]
    reports:
      codequality: gl-code-quality-report.json

# Runs last. When a merge request's pipeline passes, it takes back its comment on an earlier failure.
reach-ci-diagnose:
  stage: .post
  image: $[[ inputs.image ]]
  dependencies: []
  interruptible: true
  inherit:
    default: [tags]
  rules:
    - if: $REACH_CI_DIAGNOSE == "diagnose=true" && $CI_PIPELINE_SOURCE == "merge_request_event" && $GITLAB_TOKEN
      when: always
    - if: $REACH_CI_DIAGNOSE == "diagnose=true" && ($CI_PIPELINE_SOURCE == "merge_request_event" || $CI_COMMIT_BRANCH)
      when: on_failure
  resource_group: reach-ci-diagnose-$CI_COMMIT_REF_SLUG
  variables:
    REACH_CI_SOURCE: "$[[ inputs.source ]]"
    REACH_CI_DIAGNOSE: "diagnose=$[[ inputs.diagnose ]]"
    GIT_SUBMODULE_STRATEGY: none
  cache: *cache
  script:
    - *install
    - |
      "$tools/bin/agent-reach" ci diagnose
  allow_failure: true
