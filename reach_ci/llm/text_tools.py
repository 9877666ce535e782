"""Tool calls written as text: for models that have no others, and for turns that another model began."""

import json
import re
from collections.abc import Callable, Collection
from typing import Any

import msgspec
from msgspec import structs

from reach_ci.llm.marks import marks_in
from reach_ci.llm.schemas import unfenced
from reach_ci.llm.wire import Prompt, Reply, Turn
from reach_ci.llm.written_calls import written_calls

# Most open models were trained on these tags.
_INSTRUCTIONS = """You can call these tools:
{tools}

To call one, write the following and stop. The result comes in the next message.
<tool_call>{{"name": "TOOL", "arguments": {{"NAME": "VALUE"}}}}</tool_call>
When you have the answer, give it with no tool call."""
_RESULT = re.compile("<tool_res(?:ult|ponse)")


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _as_text(turn: Turn) -> Turn:
    if isinstance(turn, Reply):
        written = turn.in_text and turn.text
        calls = [_json({"name": call.name, "arguments": _parsed(call.arguments)}) for call in turn.calls if not written]
        return Reply("\n".join(filter(None, [turn.text, *(f"<tool_call>{call}</tool_call>" for call in calls)])))
    if isinstance(turn, str):
        return turn
    return "\n".join(tagged_result(each.call.name, each.text) for each in turn)


def tagged_result(name: str, text: str) -> str:
    """A result must not be able to close its own tag."""
    return f"<tool_result name={_json(name)}>\n{re.sub(r'<(?=/?tool_(?:result|call))', '&lt;', text)}\n</tool_result>"


def _rewritten(prompt: Prompt, is_native: Callable[[Reply], bool]) -> Prompt:
    turns: list[Turn] = []
    takes_results = False
    for turn in prompt.turns:
        if isinstance(turn, Reply):
            turns.append(turn if is_native(turn) else _as_text(turn))
            takes_results = is_native(turn) and not turn.in_text
        elif isinstance(turn, str) and turns and isinstance(turns[-1], str):
            turns[-1] += f"\n\n{turn}"  # Many chat templates demand that the roles alternate.
        else:
            turns.append(turn if takes_results else _as_text(turn))
    return structs.replace(prompt, turns=turns)


def for_origin(prompt: Prompt, origin: str) -> Prompt:
    """Providers sign their own tool calls and refuse unsigned ones, so those of any other go as text."""
    return _rewritten(prompt, lambda reply: reply.origin == origin)


def without_tools(prompt: Prompt) -> Prompt:
    turns = _rewritten(prompt, lambda _: False).turns
    return structs.replace(prompt, turns=turns, tools=())


def with_tools_as_text(prompt: Prompt) -> Prompt:
    instructions = _INSTRUCTIONS.format(tools="\n".join(map(_json, prompt.tools)))
    return structs.replace(without_tools(prompt), system=f"{prompt.system}\n\n{instructions}".strip())


def with_calls(reply: Reply, names: Collection[str]) -> Reply:
    """Read the calls out of a reply's text."""
    # Some models go on to make up the result.
    made_up = next(marks_in(reply.text, _RESULT), None)
    text = reply.text[: made_up and made_up.start()].strip()
    calls = written_calls(text, names)
    return structs.replace(reply.reworded(text), calls=calls, in_text=True) if calls else reply


def _parsed(value: Any) -> Any:
    try:
        return json.loads(unfenced(value), strict=False) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value
