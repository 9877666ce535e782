"""What the providers refuse. Each function yields reasons. `issued` has the fake's answers by each call's id."""

import hashlib
import json
import re


def _uncached(value):
    if isinstance(value, dict):
        return {key: _uncached(each) for key, each in value.items() if key != "cache_control"}
    return [_uncached(each) for each in value] if isinstance(value, list) else value


def signatures(body):
    """What Claude binds a thinking block to, for a reply after each message: all before it, and the set of tools."""
    tools = sorted(body.get("tools", ()), key=lambda tool: tool["name"])
    digest, signed = hashlib.sha256(), []
    for part in _uncached([[body.get("system"), tools], *body["messages"]]):
        digest.update(json.dumps(part, sort_keys=True).encode())
        signed.append(digest.hexdigest()[:16])
    return signed[1:]


def _bound(body):
    for signature, message in zip(signatures(body), body["messages"][1:], strict=False):
        blocks = [] if isinstance(message["content"], str) else message["content"]
        if any(block["type"] == "thinking" and block["signature"] != signature for block in blocks):
            yield "Invalid `signature` in `thinking` block: it is bound to a different conversation"


def _choice(body, allowed):
    if "tool_choice" in body and ("tools" not in body or body["tool_choice"] not in allowed):
        yield "tool_choice needs tools, and cannot force one"


def _openai_hints(body):
    yield from _choice(body, ("auto", "none"))
    if "cache_control" in body or body.get("prompt_cache_options", {}).get("mode") not in (
        None,
        "implicit",
        "explicit",
    ):
        yield "that is not how this API caches"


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


def unsupported(path, body):
    """What single models and routes refuse, as status, message and fields. A client can learn these only by asking."""
    name, is_chat = body.get("model", ""), path.endswith("/completions")
    if "/deployments/" in path and not is_chat:
        yield 404, "Resource not found", {}
    if "gpt-4" in name and "prompt_cache_options" in body:
        yield 400, "Unknown parameter: 'prompt_cache_options'", {}
    if name.endswith(("-pro", "-cyber")) and name.startswith("gpt-") and is_chat:
        yield 404, "This model is only supported in v1/responses", {}
    if name.startswith(("gpt-5.6", "gpt-6")) and is_chat and "tools" in body:
        yield 400, "Function tools with reasoning_effort are not supported", {"param": "reasoning_effort"}
    if name.startswith("deepseek") and body.get("response_format", {}).get("type") == "json_schema":
        yield 400, "This response_format type is unavailable now", {}


def chat(body, headers, issued):
    said = [each for each in body["messages"] if each["role"] == "assistant"]
    if (
        body["model"].startswith("deepseek")
        and "tools" in body
        and not all("reasoning_content" in each for each in said)
    ):
        yield "with tools, every assistant message needs its reasoning_content"
    yield from _openai_hints(body)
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
    if "tool_choice" in body or "prompt_cache_options" in body:
        yield "that is the form of chat completions"
    if "stream" not in body:
        yield "this would stream"


def anthropic(body, headers, issued):
    yield from _tools(body, "input_schema")
    yield from _bound(body)
    yield from _choice(body, ({"type": "auto"}, {"type": "none"}))
    if not headers.get("anthropic-workspace-id", "absent") or "prompt_cache_options" in body:
        yield "an empty workspace, or a field of another API"
    roles = [message["role"] for message in body["messages"]]
    if "max_tokens" not in body or roles != ["user", "assistant"] * (len(roles) // 2) + ["user"]:
        yield "max_tokens is required, system is a top-level key, and the user has the first and the last turn"
    if "temperature" in body and headers["anthropic-version"] != "2023-06-01":
        yield "temperature is not supported"
    schema = body.get("output_config", {}).get("format", {}).get("schema")
    if any(part.get("additionalProperties") is not False for part in _objects(schema)):
        yield "objects need additionalProperties: false"
    if re.search(r'"(minimum|maximum|minLength|maxLength|nullable)": [^{]', json.dumps(schema)):
        yield "bounds and non-standard keywords are not supported"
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
        given = issued[waiting[0]]["content"] if waiting else []
        sealed = [[block for block in each if block["type"] != "text"] for each in (blocks, given)]
        if waiting and ("tools" not in body or sealed[0] != sealed[1]):
            yield "tool_use needs tools, and its thinking block unchanged"


def responses(body, headers, issued):
    yield from _openai_hints(body)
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
    sealed = [item for item in items if item.get("type") != "message"]
    for call_id in calls:
        output = [item for item in issued[call_id]["output"] if item["type"] != "message"]
        if not any(sealed[at : at + len(output)] == output for at in range(len(sealed))):
            yield "a function_call was provided without its required reasoning item"


RULES = {"completions": chat, "messages": anthropic, "responses": responses, "chat": ollama}
