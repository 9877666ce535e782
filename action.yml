name: reach-ci
description: Review a pull request, or run any other reach-ci recipe
branding:
  icon: check-circle
  color: green

inputs:
  recipe:
    description: review, describe, diagnose, or the name or file of a recipe. Your own recipes are read from the checkout
    default: review
  vars:
    description: The recipe's vars, one NAME=VALUE to a line
    default: ""
  to:
    description: Destinations, one to a line. review, describe and diagnose post on the pull request without this
    default: ""
  model:
    description: provider/name, as in openai/gpt-6-luna. Without one, a review runs the checks only
    default: ""
  api-key:
    description: The model's key
    default: ""
  base-url:
    description: The model's address, if it is not the provider's own
    default: ""
  github-token:
    description: "A token with pull-requests: write, and for diagnose actions: read"
    default: ${{ github.token }}
  fail-on:
    description: info, minor, major, critical or never. By default critical for review, and never otherwise
    default: ""
  effort:
    description: quick, normal or deep, for review. By default review.effort of the settings
    default: ""
  lint-report:
    description: Other linters' reports for review to show on changed lines, one to a line
    default: ""
  linters:
    description: true to also install shellcheck, hadolint, zizmor and squawk, which review then runs
    default: "false"
  settings:
    description: A settings file to use instead of agent_reach.yaml
    default: ""
  python:
    description: The Python to install into, 3.11 or later
    default: python3

outputs:
  status:
    description: ok if the run was complete and delivered, else failed
    value: ${{ steps.run.outputs.status }}
  findings:
    description: The number of findings
    value: ${{ steps.run.outputs.findings }}
  report:
    description: The path of the result as JSON
    value: ${{ steps.run.outputs.report }}

runs:
  using: composite
  steps:
    - name: Install reach-ci
      shell: bash
      env:
        REACH_CI_PYTHON: ${{ inputs.python }}
        REACH_CI_LINTERS: ${{ inputs.linters }}
        # A build would find the checkout's modules through it.
        PYTHONPATH: ""
      run: |
        tools="$RUNNER_TEMP/reach-ci" package="$GITHUB_ACTION_PATH" program=agent-reach
        if [ "$REACH_CI_LINTERS" = true ]; then package="${package}[linters]" program=zizmor; fi
        # uv is quicker than pip, but would pass over pip's mirror. -I and --no-config keep the checkout's files out.
        with_uv() {
          ! "$REACH_CI_PYTHON" -I -m pip config list | grep -F .index-url= > /dev/null &&
            "$REACH_CI_PYTHON" -I -m pip install --quiet --disable-pip-version-check --root-user-action=ignore --no-compile \
              --only-binary=uv --target "$tools/uv" uv &&
            "$REACH_CI_PYTHON" -I -m venv --without-pip "$tools" &&
            "$tools/uv/bin/uv" pip install --quiet --no-config --no-cache --python "$tools" "$package"
        }
        with_pip() {
          "$REACH_CI_PYTHON" -I -m venv --clear "$tools" &&
            "$tools/bin/pip" install --quiet --disable-pip-version-check --no-compile "$package"
        }
        [ -x "$tools/bin/$program" ] || with_uv || with_pip

    - name: Run reach-ci
      id: run
      shell: bash
      env:
        REACH_CI_RECIPE: ${{ inputs.recipe }}
        REACH_CI_VARS: ${{ inputs.vars }}
        REACH_CI_TO: ${{ inputs.to }}
        REACH_CI_FAIL_ON: ${{ inputs.fail-on }}
        REACH_CI_EFFORT: ${{ inputs.effort }}
        REACH_CI_LINT_REPORT: ${{ inputs.lint-report }}
        REACH_CI_SETTINGS: ${{ inputs.settings }}
        # An empty input must not hide a variable that the workflow set.
        AGENT_REACH_MODEL: ${{ inputs.model || env.AGENT_REACH_MODEL }}
        AGENT_REACH_API_KEY: ${{ inputs.api-key || env.AGENT_REACH_API_KEY }}
        AGENT_REACH_BASE_URL: ${{ inputs.base-url || env.AGENT_REACH_BASE_URL }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        PYTHONPATH: ""
      run: |
        case "$REACH_CI_RECIPE" in
          review | mr-review) arguments=(ci review) ;;
          describe | mr-describe) arguments=(ci describe) ;;
          diagnose | ci-diagnose) arguments=(ci diagnose) ;;
          *) arguments=(run "--config=$REACH_CI_RECIPE") ;;
        esac
        add() {
          while IFS= read -r line; do
            if [ -n "$line" ]; then arguments+=("$1=$line"); fi
          done <<< "$2"
        }
        add --var "$REACH_CI_VARS"
        add --to "$REACH_CI_TO"
        add --fail-on "$REACH_CI_FAIL_ON"
        add --effort "$REACH_CI_EFFORT"
        add --lint-report "$REACH_CI_LINT_REPORT"
        add --settings "$REACH_CI_SETTINGS"

        report="$(mktemp -d "$RUNNER_TEMP/reach-ci-report.XXXXXX")/report.json"
        code=0
        "$RUNNER_TEMP/reach-ci/bin/agent-reach" "${arguments[@]}" --save "json=$report" || code=$?

        "$RUNNER_TEMP/reach-ci/bin/python" -I - "$report" >> "$GITHUB_OUTPUT" <<'PYTHON'
        import json, pathlib, sys

        file = pathlib.Path(sys.argv[1])
        result = json.loads(file.read_bytes()) if file.exists() else {}
        print(f"status={result.get('status', 'failed')}")
        print(f"findings={len((result.get('report') or {}).get('findings', []))}")
        print(f"report={file if result else ''}")
        PYTHON
        exit "$code"
