"""Tool calls written as text: for models that have no others, and for turns that another model began."""

import json
import re
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import structs

from reach_ci.llm.schemas import unfenced, without_thoughts
from reach_ci.llm.wire import Prompt, Reply, ToolCall, Turn

# Most open models were trained on these tags.
_INSTRUCTIONS = """You can call these tools:
{tools}

To call one, write the following and stop. The result comes in the next message.
<tool_call>{{"name": "TOOL", "arguments": {{"NAME": "VALUE"}}}}</tool_call>
When you have the answer, give it with no tool call."""


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _as_text(turn: Turn) -> Turn:
    if isinstance(turn, Reply):
        written = "<tool_call>" in turn.text
        calls = [_json({"name": call.name, "arguments": _parsed(call.arguments)}) for call in turn.calls if not written]
        return Reply("\n".join(filter(None, [turn.text, *(f"<tool_call>{call}</tool_call>" for call in calls)])))
    if isinstance(turn, str):
        return turn
    # A result must not be able to close its own tag.
    texts = (re.sub(r"<(?=/?tool_(?:result|call))", "&lt;", each.text) for each in turn)
    pairs = zip(turn, texts, strict=True)
    return "\n".join(f"<tool_result name={_json(each.call.name)}>\n{text}\n</tool_result>" for each, text in pairs)


def for_origin(prompt: Prompt, origin: str) -> Prompt:
    """Providers sign their own tool calls and refuse unsigned ones, so those of any other go as text."""
    turns, is_foreign = [], False
    for turn in prompt.turns:
        is_foreign = turn.origin != origin if isinstance(turn, Reply) else is_foreign
        turns.append(_as_text(turn) if is_foreign else turn)
    return structs.replace(prompt, turns=turns)


def without_tools(prompt: Prompt) -> Prompt:
    instructions = _INSTRUCTIONS.format(tools="\n".join(map(_json, prompt.tools)))
    system = f"{prompt.system}\n\n{instructions}".strip()
    return structs.replace(prompt, system=system, turns=[_as_text(turn) for turn in prompt.turns], tools=())


def with_calls(reply: Reply, names: Collection[str]) -> Reply:
    """Read the calls out of a reply's text."""
    # Some models go on to make up the result.
    text = without_thoughts(reply.text).partition("<tool_result")[0].strip()
    blocks = [block.partition("</tool_call>")[0] for block in text.split("<tool_call>")[1:]]
    calls = [_call(block, f"call_{index}") for index, block in enumerate(blocks)]
    if not blocks and (bare := _call(text, "call_0")).name in names:
        calls, text = [bare], ""
    return structs.replace(reply, text=text if calls else reply.text, calls=calls, whole=None)


def _parsed(value: Any) -> Any:
    try:
        return json.loads(unfenced(value), strict=False) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def _call(block: str, call_id: str) -> ToolCall:
    """A block that cannot be read is a call with no name, which the model then hears about."""
    data = _parsed(block.strip())
    if not isinstance(data, dict):
        return ToolCall(call_id, "", block)
    name = data.pop("tool", None) or data.pop("name", "")
    arguments = next((data[key] for key in ("arguments", "parameters", "args", "input") if key in data), data)
    return ToolCall(call_id, str(name), arguments)
