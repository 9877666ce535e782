"""Read the tool calls that a model wrote in its text, in the spellings of the common open models.

A call that cannot be read, or may only be an example, gets no name. The model then hears how to make it.
"""

import ast
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

from reach_ci.llm.marks import marks_in
from reach_ci.llm.wire import ToolCall

Written = tuple[str, Any]

_BAR = "[|\uff5c]"  # DeepSeek's is the full-width one.
_TAG = rf"(?:\w{{1,12}}:|{_BAR}DSML{_BAR})?"
_MARK = re.compile(
    rf"<{_TAG}(?:tool_?calls?|tool_use|tool_code|function_?calls?|tools)>"
    rf"|<{_TAG}(?:function=|(?:function|invoke) name=)"
    rf"|<{_BAR}(?:python_tag|python_start|tool.calls?(?:.section)?(?:.begin|.start)?|START_ACTION){_BAR}?>"
    r"|\[TOOL_(?:CALLS|REQUEST)\]|\bto=(?=functions\.)|\bfunctools(?=\[\s*\{)|(?P<closing></tool_call>)",
    re.IGNORECASE,
)
_ANY_TAG = r"<[^<>]{1,60}>"
_NAME = re.compile(rf"""(?:functions?\.|call:|function{_ANY_TAG}|<(?:tool_)?name>)?["']?([\w-]{{1,64}})["']?""")
_PARAMETER = re.compile(
    rf"""<{_TAG}param(?:eter)?(?:=| name=)["']?([\w-]+)[^<>]*>|<arg_key>([\w-]+)</arg_key>\s*<arg_value>"""
)
_PARAMETER_END = rf"</{_TAG}(?:param|parameter|arg_value)>"
_NAME_KEYS = ("tool", "tool_name", "name", "function", "action")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "tool_input", "action_input")
_DECODER = json.JSONDecoder(strict=False)
_MOST_BLOCKS = 1000
_LONGEST_EXPRESSION = 100_000


def written_calls(text: str, names: Collection[str]) -> list[ToolCall]:
    """`names` are those of the tools on offer. With no calls, the text is an answer."""
    whole = re.fullmatch(r"(?s)```\w*\s(.*)```", text)
    text = whole[1].strip() if whole and "```" not in whole[1] else text
    found = _unmarked(text, names) or _marked(text) or [("", text)] * _ends_in_a_call(text, names)
    return [ToolCall(f"call_{index}", *each) for index, each in enumerate(found)]


def _marked(text: str) -> list[Written]:
    marks = list(islice(marks_in(text, _MARK), _MOST_BLOCKS))
    if not marks:
        return []
    # With only the closing tag, the call is what stands before it.
    blocks = [text[: marks[0].start()]] if marks[0]["closing"] else []
    blocks += [
        text[mark.end() : then and then.start()]
        for mark, then in pairwise([*marks, None])
        if mark and not mark["closing"]
    ]
    filled = [block.strip() for block in blocks if re.sub(_ANY_TAG, "", block).strip()]
    return [call for block in filled for call in _from_data(block) or _from_code(block) or [_from_tags(block)]] or [
        ("", text)
    ]


def _unmarked(text: str, names: Collection[str]) -> list[Written]:
    """A text that is nothing but calls. An answer in JSON may well have a `name` too."""
    values, rest = _leading_json(text)
    if values and not rest and all(_is_a_call(each, names) for each in values):
        return _from_data(text)
    calls = _from_code(text, is_all=True)
    return calls if any(name in names for name, _ in calls) else []


def _ends_in_a_call(text: str, names: Collection[str]) -> bool:
    """After some words of its own, as in "I will read it:"."""
    if (action := re.search(r"(?m)^Action: *([\w-]+)\s+Action Input:", text)) and action[1] in names:
        return True
    if (tag := re.search(r"</([\w-]+)>\Z|<([\w-]+) [^<>]*/>\Z", text[-2000:])) and (tag[1] or tag[2]) in names:
        return True
    _, fence, block = text.removesuffix("```").rpartition("```")
    if fence and text.endswith("```"):
        code = block.partition("\n")[2].strip()
        return bool(_unmarked(code, names) or any(name in names for name, _ in _marked(code)))
    starts = islice(re.finditer(r"(?m)(?:^|(?<=[:.] ))(?=\[?\s{0,9}\{|\[\w+\()|^(?=\w+\(.*\)\Z)", text), 20)
    is_json = text.startswith(("{", "[")) and not _leading_json(text)[1]
    known = "|".join(names)
    is_broken = re.match(rf"""\[?\s*\{{\s*["'](?:name|tool)["']:\s*["'](?:{known})["'],\s*["'](?:arg|param)""", text)
    return not is_json and bool(is_broken or any(_unmarked(text[start.start() :], names) for start in starts))


def _leading_json(text: str) -> tuple[list[Any], str]:
    """The objects that a text starts with, out of their list or envelope, and what follows them."""
    values: list[Any] = []
    with suppress(ValueError, RecursionError):
        while text.startswith(("{", "[")) and len(values) < _MOST_BLOCKS:
            value, end = _DECODER.raw_decode(text)
            if isinstance(value, dict):
                value = value.get("tool_calls") or value.get("tool_call") or value.get("function_call") or value
            values += value if isinstance(value, list) else [value]
            text = text[end:].lstrip(" \r\n\t;,")
    return values, text


def _is_a_call(value: Any, names: Collection[str]) -> bool:
    if not isinstance(value, dict):
        return False
    data = value["function"] if isinstance(value.get("function"), dict) else value
    if data.keys() == {"name", "arguments"}:
        return True
    others = data.keys() - {*_NAME_KEYS, *_ARGUMENT_KEYS, "id", "type", "tool_call_id", "thought"}
    has_the_form = not others and not data.keys().isdisjoint(("name", *_ARGUMENT_KEYS))
    return _call(data)[0] in names and ("tool" in data or has_the_form)


def _call(data: Any) -> Written:
    if not isinstance(data, dict):
        return "", data
    data = dict(data["function"] if isinstance(data.get("function"), dict) else data)
    name = next((data.pop(key) for key in _NAME_KEYS if key in data), "")
    return str(name), next((data[key] for key in _ARGUMENT_KEYS if key in data), data)


def _from_data(block: str) -> list[Written]:
    return [_call(value) for value in _leading_json(re.sub(r"^```\w*\s*", "", block))[0]]


def _from_code(block: str, *, is_all: bool = False) -> list[Written]:
    """As in `[read_file(path="a.py")]`. It is only parsed, never run."""
    code = block if is_all else re.sub(rf"(?:{_ANY_TAG}\s*){{1,3}}$", "", block[:_LONGEST_EXPRESSION])
    if len(code) < _LONGEST_EXPRESSION and re.match(r"\[?\s*[\w.]+\(", code):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return [each for line in ast.parse(code).body for each in _invocations(getattr(line, "value", None))]
    return []


def _invocations(node: Any) -> Iterator[Written]:
    if isinstance(node, ast.List):
        yield from (each for item in node.elts for each in _invocations(item))
    elif not isinstance(node, ast.Call):
        raise ValueError("it is no call")
    elif (name := ast.unparse(node.func).rpartition(".")[2]) == "print" and node.args:
        yield from _invocations(node.args[0])
    elif node.args:
        yield name, ast.unparse(node)  # Its arguments have no names, which the model is then told.
    else:
        yield name, {str(each.arg): ast.literal_eval(each.value) for each in node.keywords}


def _from_tags(block: str) -> Written:
    """A name, and then its arguments as tags or as JSON."""
    if not (name := _NAME.match(block)):
        return "", block
    rest = block[name.end() :]
    if parameters := list(_PARAMETER.finditer(rest)):
        texts = (
            (each[1] or each[2], rest[each.end() : then and then.start()])
            for each, then in pairwise([*parameters, None])
            if each
        )
        ends = {key: re.split(_PARAMETER_END, text, maxsplit=1) for key, text in texts}
        if all(len(parts) > 1 for parts in ends.values()):
            return name[1], {key: parts[0].removeprefix("\n").removesuffix("\n") for key, parts in ends.items()}
    elif "{" in rest:
        with suppress(ValueError, RecursionError):
            return name[1], _DECODER.raw_decode(rest, rest.index("{"))[0]
    elif not re.sub(_ANY_TAG, "", rest).strip("> \n"):
        return name[1], {}
    return "", block
