"""Where a pipeline's job gets reach-ci from."""

import json
import re
from importlib.metadata import distributions
from urllib.parse import unquote

from reach_ci.core.errors import UsageError

# Neither form allows what YAML, a forge or pip would interpret: quotes, $, a query, or a bare package name.
_URL = r"[a-z+]+://(?:[\w.-]+@)?(?:[\w.-]*|\[[\da-fA-F:]+\])(?::\d+)?/[\w@:/.+~%#=-]+"
_PATH = r"(?=\.|[^ ]*/)(?![-~])[\w@/.+~%=, -]+"


def install_source(given: str | None) -> tuple[str, list[str]]:
    """What to hand to pip, without credentials, and any warnings about it."""
    full = _for_pip(given.strip() if given else _own_source())
    # Over SSH the user's name is part of the address. Elsewhere it may itself be a token.
    source = re.sub(r"(ssh://[^/:@]*):[^/]*@", r"\1@", full) if "ssh://" in full else re.sub(r"://[^/]*@", "://", full)
    if not re.fullmatch(f"{_URL}|{_PATH}", source):
        raise UsageError("--source must be a git URL or a path, with no query; reach-ci is not on PyPI")
    warnings = []
    if source != full:
        warnings.append("The credentials were left out of the source; give the job its own access to it")
    if "://" not in source or "file://" in source:
        is_absolute = source.startswith("/") or "://" in source
        risk = "which a runner may lack" if is_absolute else "so the job would install and run the change's own copy"
        cure = "put a git URL in its place in the file, or delete the file and pass --source"
        warnings.append(f"The source {source} is a local path, {risk}; {cure}")
    elif source.startswith("git+") and not re.search(r"@[\da-f]{40,64}(?:#|$)", source):
        risk = "whoever can move that branch or tag then runs code in jobs that hold your token"
        warnings.append(f"The source is not pinned to a commit: {risk}; end the URL with @ and a full commit hash")
    return source, warnings


def _for_pip(source: str) -> str:
    """Pip takes an address as copied from a forge for an archive or a path."""
    source = re.sub(r"^([\w.-]+@[\w.-]+):/?", r"ssh://\1/", source)
    is_archive = re.search(r"\.(?:whl|zip|tgz|tar\.\w+)(?:#.*)?$", source)
    return f"git+{source}" if re.match(r"(?:https?|ssh)://", source) and not is_archive else source


def _own_source() -> str:
    record = next((copy.read_text("direct_url.json") for copy in distributions(name="reach-ci")), None)
    if not record:
        raise UsageError("pip did not record where this copy came from; pass --source with reach-ci's git URL")
    origin = json.loads(record)
    url: str = origin["url"].partition("?")[0]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if folder := origin.get("subdirectory"):
        return f"{url}#subdirectory={folder}"
    return unquote(url.removeprefix("file://")) if url.startswith("file://") else url
