"""The extra `[mcp]`."""

import logging
from importlib.util import find_spec

from reach_ci.core.errors import UsageError


def ready_the_sdk() -> None:
    """Call this before importing it."""
    if not find_spec("mcp"):
        raise UsageError(
            "MCP needs the extra [mcp]; install reach-ci again with it, as in pip install '.[mcp]' in its source folder"
        )
    # The SDK logs what the other side sent, unmasked. Its sessions log as "client".
    for name in ("mcp", "client"):
        logger = logging.getLogger(name)
        logger.handlers = logger.handlers or [logging.NullHandler()]
