"""The workflow that `ci init github` writes."""

import re
from pathlib import Path

from reach_ci.forges.pipeline_files import create, template

PIPELINE_FILE = ".github/workflows/reach-ci.yml"

_EXAMPLE_ACTION = "your-org/reach-ci@main"
_NEXT = """\
To use a model, add under Settings > Secrets and variables > Actions:
  the variable AGENT_REACH_MODEL, as provider/name
  the secret AGENT_REACH_API_KEY
To have failed jobs explained, copy the job `diagnose` into their workflow and list them in its `needs`.
"""


def write_pipeline(root: Path, source: str) -> str:
    if action := re.fullmatch(r"git\+https://github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?@([\w./-]+)", source):
        text = template("github-action.yml", source).replace(_EXAMPLE_ACTION, f"{action[1]}@{action[2]}")
    else:
        text = template("github-pip.yml", source)
    create(root, PIPELINE_FILE, text)
    return f"Wrote {PIPELINE_FILE}.\n\n{_NEXT}"
