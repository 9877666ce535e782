"""Which step failed, in a log from GitLab's runner."""

import re
from collections.abc import Sequence

from reach_ci.forges.ci_log import CiStep, MarkedLine

_SCRIPT = 'Executing "step_script"'
_STAGES = re.compile(r'Preparing the "|Preparing environment|Getting source from Git|Downloading artifacts$')
_AFTERWARDS = re.compile(
    r"Running after[_ ]script|Uploading artifacts for failed|Saving cache for failed"
    r"|Cleaning up (?:project dir|file based)"
)


def failed_steps(lines: Sequence[MarkedLine]) -> list[CiStep]:
    """The last command before the runner began to tidy up."""
    verdict = next((index for index, line in enumerate(lines) if line.text.startswith("ERROR: Job failed")), None)
    script = next((index for index, line in enumerate(lines) if line.text.startswith(_SCRIPT)), None)
    if verdict is None and script is None:
        return []
    last = len(lines) if verdict is None else verdict
    before = range(script or 0, last)
    end = next((index for index in before if _AFTERWARDS.match(lines[index].text)), last)
    earlier = range(end - 1, (script or 0) - 1, -1)
    titles = (
        [index for index in earlier if lines[index].tag == "script"]
        or [index for index in earlier if lines[index].text.startswith("$ ")]  # The log has lost its colours.
        or [index for index in earlier if index == script or _STAGES.match(lines[index].text)]
    )
    return [CiStep(titles[0], titles[0] + 1, end) if titles else CiStep(None, 0, end)]
