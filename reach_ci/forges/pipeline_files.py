"""Write the files that add the review to a project's pipeline."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from reach_ci.core.errors import UsageError
from reach_ci.core.packaged import packaged
from reach_ci.git.repository import find_repository

GITLAB_FILE = ".gitlab/reach-ci.yml"
GITHUB_FILE = ".github/workflows/reach-ci.yml"

# The templates stand as valid examples, with these in place of the real source.
_EXAMPLE_SOURCE = "git+https://git.example/tools/reach-ci.git@main"
_EXAMPLE_ACTION = "your-org/reach-ci@main"

_MERGE_REQUEST_RULE = '    - if: $CI_PIPELINE_SOURCE == "merge_request_event"\n'
_GITLAB_WORKFLOW = f"""\
workflow:
  rules:
{_MERGE_REQUEST_RULE}\
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_PIPELINE_SOURCE == "push"
      when: never
    - when: always
"""
_GITLAB_NEXT = """\
Under Settings > CI/CD > Variables, add (masked, and not protected):
  GITLAB_TOKEN          an access token with the api scope and the Developer role
  AGENT_REACH_API_KEY   to use a model, with AGENT_REACH_MODEL=provider/name
"""
_GITHUB_NEXT = """\
To use a model, add under Settings > Secrets and variables > Actions:
  the variable AGENT_REACH_MODEL, as provider/name
  the secret AGENT_REACH_API_KEY
To have failed jobs explained, copy the job `diagnose` into their workflow and list them in its `needs`.
"""


def write_pipeline(forge: str, source: str, folder: Path) -> str:
    """Returns what to tell the user."""
    repository = find_repository(folder)
    root = repository.root if repository else folder
    return _write_github(root, source) if forge == "github" else _write_gitlab(root, source)


def _write_github(root: Path, source: str) -> str:
    if action := re.fullmatch(r"git\+https://github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?@([\w./-]+)", source):
        text = _template("github-action.yml").replace(_EXAMPLE_ACTION, f"{action[1]}@{action[2]}")
    else:
        text = _template("github-pip.yml").replace(_EXAMPLE_SOURCE, source)
    _create(root, GITHUB_FILE, text)
    return f"Wrote {GITHUB_FILE}.\n\n{_GITHUB_NEXT}"


def _write_gitlab(root: Path, source: str) -> str:
    _create(root, GITLAB_FILE, _template("gitlab.yml").replace(_EXAMPLE_SOURCE, source))
    include = f"include:\n  - local: {GITLAB_FILE}\n"
    main = root / ".gitlab-ci.yml"
    if not main.exists() and not main.is_symlink():
        _create(root, main.name, f"{include}\n{_GITLAB_WORKFLOW}")
        return f"Wrote {GITLAB_FILE} and {main.name}.\n\n{_GITLAB_NEXT}"
    pipeline = _top_level(main)
    listed = pipeline.get("stages")
    # GitLab refuses a job in an unlisted stage, and starts no pipeline for .pre and .post alone.
    stages = [each for each in listed if each not in (".pre", ".post")] if isinstance(listed, list) else []
    if stages and "test" not in stages and isinstance(stages[0], str):
        include += f"    inputs:\n      stage: {json.dumps(stages[0])}\n"
    if "workflow" in pipeline:
        workflow = f"workflow:\n  rules:\n{_MERGE_REQUEST_RULE}"
        notes = ["Put the rule among your workflow rules. If there are none, add `- when: always` after it."]
    else:
        workflow = _GITLAB_WORKFLOW
        notes = ["A branch with an open merge request then gets that pipeline only: check that your jobs run in it."]
    notes.append("If you have merge request pipelines already, leave the workflow lines out.")
    if "include" in pipeline:
        notes.append("Put the entry in the include that you have: a second include would replace it.")
    advice = "\n".join(notes)
    return f"Wrote {GITLAB_FILE}. Add this to {main.name}:\n\n{include}\n{workflow}\n{advice}\n\n{_GITLAB_NEXT}"


def _top_level(file: Path) -> dict[str, Any]:
    """Only advice depends on it, so a file that cannot be read counts as empty."""
    try:
        # The base loader builds no objects and passes over !reference. A spec header may come first.
        *_, pipeline = yaml.load_all(file.read_bytes(), yaml.BaseLoader)
    except (OSError, ValueError, RecursionError, yaml.YAMLError):
        return {}
    return pipeline if isinstance(pipeline, dict) else {}


def _template(name: str) -> str:
    return (packaged("ci-templates") / name).read_text(encoding="utf-8")


def _create(root: Path, name: str, text: str) -> None:
    path = root / name
    if path.exists() or path.is_symlink():
        raise UsageError(f"{name} exists already and was left alone; delete it to have it written again")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"cannot write {name} ({error.strerror}); check the folder {path.parent}") from None
