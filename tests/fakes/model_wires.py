"""Each provider's form of an answer, whole and as a stream. `calls` are triples of id, name and arguments."""

import json


def _pieces(text):
    return [text[at : at + 7] for at in range(0, len(text), 7)]


def _json_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _sent(event, *, named=False):
    return (f"event: {event['type']}\n" if named else "").encode() + f"data: {json.dumps(event)}\n\n".encode()


def chat(text, calls, stop, read, written):
    message = {"role": "assistant", "content": text or (None if calls else text), "refusal": None}
    if stop == "refused":
        message |= {"content": None, "refusal": text}
    if calls:  # DeepSeek wants its reasoning back, and Gemini its signature.
        message["reasoning_content"] = "I should call a tool."
        message["tool_calls"] = [
            {
                "id": call_id,
                "type": "function",
                "function": {"name": name, "arguments": _json_text(arguments)},
                "extra_content": {"google": {"thought_signature": f"sig-{call_id}"}},
            }
            for call_id, name, arguments in calls
        ]
    reason = "length" if stop == "cut" else "tool_calls" if calls else "stop"
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
            "prompt_tokens_details": {"cached_tokens": read // 2},
        },
    }


def chat_stream(whole):
    [choice] = whole["choices"]
    message = choice["message"]
    deltas = [{"role": "assistant", "content": None, "refusal": None}]
    deltas += [{key: piece} for key in ("reasoning_content", "content") for piece in _pieces(message.get(key) or "")]
    for index, call in enumerate(message.get("tool_calls", ())):
        deltas.append({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]})
        for piece in _pieces(call["function"]["arguments"]):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    frame = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    yield b": keep-alive\n\n"
    for delta in deltas:
        yield _sent(frame | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]})
    yield _sent(frame | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]})
    yield _sent(frame | {"choices": [], "usage": whole["usage"]}) + b"data: [DONE]\n\n"


def anthropic(text, calls, stop, read, written):
    uses = [{"type": "tool_use", "id": call_id, "name": name, "input": given} for call_id, name, given in calls]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": text}, *uses],
        "stop_reason": {"done": "tool_use" if calls else "end_turn", "cut": "max_tokens", "refused": "refusal"}[stop],
        "usage": {"input_tokens": read - read // 2, "cache_read_input_tokens": read // 2, "output_tokens": written},
    }


def anthropic_stream(whole):
    opening = whole | {"content": [], "stop_reason": None, "usage": whole["usage"] | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": opening}, {"type": "ping"}]
    for index, block in enumerate(whole["content"]):
        texts = [key for key in ("thinking", "signature", "text") if key in block]
        deltas = [{"type": f"{key}_delta", key: piece} for key in texts for piece in _pieces(block[key])]
        empty = block | dict.fromkeys(texts, "")
        if block["type"] == "tool_use":
            empty["input"] = {}
            deltas = [
                {"type": "input_json_delta", "partial_json": each} for each in _pieces(json.dumps(block["input"]))
            ]
        events.append({"type": "content_block_start", "index": index, "content_block": empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    usage = {"input_tokens": None, "output_tokens": whole["usage"]["output_tokens"]}
    events += [{"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": usage}]
    return (_sent(event, named=True) for event in [*events, {"type": "message_stop"}])


def responses(text, calls, stop, read, written):
    part = (
        {"type": "refusal", "refusal": text}
        if stop == "refused"
        else {"type": "output_text", "text": text, "annotations": []}
    )
    said = [{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}] * bool(
        text
    )
    made = [
        {
            "type": "function_call",
            "id": f"fc_{call_id}",
            "call_id": call_id,
            "name": name,
            "arguments": _json_text(given),
        }
        for call_id, name, given in calls
    ]
    details = {
        "input_tokens_details": {"cached_tokens": read // 2, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        "status": "incomplete" if stop == "cut" else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if stop == "cut" else None,
        "error": None,
        "output": [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}, *said, *made],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {"input_tokens": read, "output_tokens": written, "total_tokens": read + written, **details},
    }


def responses_stream(whole):
    text = "".join(part.get("text", "") for item in whole["output"] for part in item.get("content", ()))
    events = [{"type": "response.created", "response": whole | {"status": "in_progress", "output": []}}]
    events += [{"type": "response.output_text.delta", "delta": piece} for piece in _pieces(text)]
    return (_sent(event, named=True) for event in [*events, {"type": f"response.{whole['status']}", "response": whole}])


def ollama(text, calls, stop, read, written):
    made = {"tool_calls": [{"id": each, "function": {"name": name, "arguments": given}} for each, name, given in calls]}
    return {
        "model": "scripted",
        "message": {"role": "assistant", "content": text} | (made if calls else {}),
        "done": True,
        "done_reason": "length" if stop == "cut" else "stop",
        "prompt_eval_count": read,
        "eval_count": written,
    }


def ollama_stream(whole):
    message = whole["message"]
    messages = [{"role": "assistant", "content": piece} for piece in _pieces(message["content"])] + [
        message | {"content": ""}
    ]
    lines = [{"message": each, "done": False} for each in messages] + [
        whole | {"message": {"role": "assistant", "content": ""}}
    ]
    return (json.dumps(line).encode() + b"\n" for line in lines)


# By the last part of the request's path.
WIRES = {
    "completions": (chat, chat_stream),
    "messages": (anthropic, anthropic_stream),
    "responses": (responses, responses_stream),
    "chat": (ollama, ollama_stream),
}
