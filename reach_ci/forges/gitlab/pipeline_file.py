"""The files that `ci init gitlab` writes."""

import json
from pathlib import Path
from typing import Any

import yaml

from reach_ci.forges.pipeline_files import create, template

PIPELINE_FILE = ".gitlab/reach-ci.yml"

_MERGE_REQUEST_RULE = '    - if: $CI_PIPELINE_SOURCE == "merge_request_event"\n'
_WORKFLOW = f"""\
workflow:
  rules:
{_MERGE_REQUEST_RULE}\
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_PIPELINE_SOURCE == "push"
      when: never
    - when: always
"""
_NEXT = """\
Under Settings > CI/CD > Variables, add (masked, and not protected):
  GITLAB_TOKEN          an access token with the api scope and the Developer role
  AGENT_REACH_API_KEY   to use a model, with AGENT_REACH_MODEL=provider/name
"""


def write_pipeline(root: Path, source: str) -> str:
    create(root, PIPELINE_FILE, template("gitlab.yml", source))
    include = f"include:\n  - local: {PIPELINE_FILE}\n"
    main = root / ".gitlab-ci.yml"
    if not main.exists() and not main.is_symlink():
        create(root, main.name, f"{include}\n{_WORKFLOW}")
        return f"Wrote {PIPELINE_FILE} and {main.name}.\n\n{_NEXT}"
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
        workflow = _WORKFLOW
        notes = ["A branch with an open merge request then gets that pipeline only: check that your jobs run in it."]
    notes.append("If you have merge request pipelines already, leave the workflow lines out.")
    if "include" in pipeline:
        notes.append("Put the entry in the include that you have: a second include would replace it.")
    advice = "\n".join(notes)
    return f"Wrote {PIPELINE_FILE}. Add this to {main.name}:\n\n{include}\n{workflow}\n{advice}\n\n{_NEXT}"


def _top_level(file: Path) -> dict[str, Any]:
    """Only advice depends on it, so a file that cannot be read counts as empty."""
    try:
        # The base loader builds no objects and passes over !reference. A spec header may come first.
        *_, pipeline = yaml.load_all(file.read_bytes(), yaml.BaseLoader)
    except (OSError, ValueError, RecursionError, yaml.YAMLError):
        return {}
    return pipeline if isinstance(pipeline, dict) else {}
