"""What the providers refuse. Each function yields reasons. `issued` has the fake's answers by each call's id."""

import json
import re


def _objects(schema):
    if isinstance(schema, dict):
        yield from [schema] if schema.get("type") == "object" else []
        for value in schema.values():
            yield from _objects(value)


def _strict(wanted):
    for part in _objects(wanted.get("schema") or wanted.get("parameters")) if wanted.get("strict") else ():
        if part.get("additionalProperties") is not False or set(part.get("required", ())) != set(part["properties"]):
            yield "strict objects must be closed and require every property"


def _tools(body, schema_key):
    tools = [tool.get("function", tool) for tool in body.get("tools", ())]
    if body.get("tools") == [] or len({tool["name"] for tool in tools}) < len(tools):
        yield "tools must not be empty, and their names must differ"
    for tool in tools:
        if not re.fullmatch(r"[\w-]{1,64}", tool["name"]) or tool[schema_key].get("type") != "object":
            yield f"the tool {tool['name']} has a wrong name, or takes no object"
        yield from _strict(tool)


def _answered(messages, key, calls_of):
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            if message.get(key) not in waiting or not isinstance(message["content"], str):
                yield "a tool message must answer a call just before it, in text"
                return
            waiting.remove(message[key])
        elif waiting:
            yield "every tool call needs its result straight after"
        else:
            waiting = calls_of(message)
    if waiting or messages[-1]["role"] not in ("user", "tool"):
        yield "the last message must be the user's, or the last result"


def chat(body, headers, issued):
    yield from _tools(body, "parameters")
    yield from _answered(
        body["messages"], "tool_call_id", lambda each: [call["id"] for call in each.get("tool_calls", ())]
    )
    for message in (each for each in body["messages"] if "tool_calls" in each):
        given = issued[message["tool_calls"][0]["id"]]["choices"][0]["message"] if message["tool_calls"] else {}
        if message != given | ({"content": message["content"]} if "[REDACTED]" in str(message["content"]) else {}):
            yield "reasoning_content and thought signatures must be sent back"
    wanted = body.get("response_format", {})
    if wanted.get("type") == "json_object" and "json" not in json.dumps(body["messages"]).lower():
        yield "the messages must mention JSON"
    yield from _strict(wanted.get("json_schema", {}))


def ollama(body, headers, issued):
    yield from _tools(body, "parameters")
    yield from _answered(
        body["messages"], "tool_name", lambda each: [call["function"]["name"] for call in each.get("tool_calls", ())]
    )
    if "stream" not in body:
        yield "this would stream"


def anthropic(body, headers, issued):
    yield from _tools(body, "input_schema")
    roles = [message["role"] for message in body["messages"]]
    if "max_tokens" not in body or roles != ["user", "assistant"] * (len(roles) // 2) + ["user"]:
        yield "max_tokens is required, system is a top-level key, and the user has the first and the last turn"
    if "temperature" in body and headers["anthropic-version"] != "2023-06-01":
        yield "temperature is not supported"
    schema = body.get("output_config", {}).get("format", {}).get("schema")
    if any(part.get("additionalProperties") is not False for part in _objects(schema)):
        yield "objects need additionalProperties: false"
    if '"minimum"' in json.dumps(schema):
        yield "bounds are not supported"
    waiting = []
    for content in (message["content"] for message in body["messages"]):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            yield "text blocks must not be empty"
        results = [
            block.get("tool_use_id") for block in blocks[: max(len(waiting), 1)] if block["type"] == "tool_result"
        ]
        if sorted(results) != sorted(waiting):
            yield "each tool_use needs its tool_result first in the next message"
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        given = [each for each in issued[waiting[0]]["content"] if each.get("text") != ""] if waiting else None
        if waiting and ("tools" not in body or blocks != given):
            yield "tool_use needs tools, and its thinking block unchanged"


def responses(body, headers, issued):
    yield from _tools(body, "parameters")
    yield from _strict(body.get("text", {}).get("format", {}))
    if {"messages", "max_tokens", "response_format"} & body.keys() or any(
        "function" in each for each in body.get("tools", ())
    ):
        yield "that is the form of chat completions"
    items = body["input"]
    calls = [item["call_id"] for item in items if item.get("type") == "function_call"]
    if sorted(calls) != sorted(item["call_id"] for item in items if item.get("type") == "function_call_output"):
        yield "every function_call needs its function_call_output"
    for output in (issued[call_id]["output"] for call_id in calls):
        if not any(items[at : at + len(output)] == output for at in range(len(items))):
            yield "a function_call was provided without its required reasoning item"


RULES = {"completions": chat, "messages": anthropic, "responses": responses, "chat": ollama}
