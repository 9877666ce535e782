"""What a server says of one of its tools."""

from typing import Any

from msgspec import Struct


class RemoteTool(Struct, frozen=True):
    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool
