"""A scripted model behind three wire formats. It refuses what the providers refuse."""

import json
import threading
import time
from dataclasses import dataclass

from tests.fakes.server import Response, Server
from tests.support import made_up

NO_FINDINGS = {"analysis": "", "findings": []}


@dataclass
class Reply:
    """`content` is text, or data to send as JSON. `stop` is done, cut or refused."""

    content: object
    stop: str = "done"
    delay: float = 0
    input_tokens: int | None = None


def error(status, message, headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


def claim(quote, **fields):
    defaults = {"path": "", "line": 1, "scenario": "It fails.", "title": "Wrong result", "severity": "major"}
    return defaults | {"quote": quote, "replacement": None} | fields


def findings(*claims):
    return {"analysis": "", "findings": list(claims)}


def prompt_of(body):
    return "\n".join([body.get("system", ""), *(message["content"] for message in body["messages"])])


class FakeModel(Server):
    def __init__(self):
        super().__init__()
        self.key = "key-" + made_up()
        self.violations = []
        self._script = [NO_FINDINGS]
        self._lock = threading.Lock()

    def will(self, *script):
        """Answers in order, the last for ever. Each is a Response, a Reply, its content, or a function of the body."""
        self._script = list(script)

    def env(self, provider="openai", name="scripted"):
        url = self.url + ("/v1" if provider == "openai" else "")
        return {"AGENT_REACH_MODEL": f"{provider}/{name}", "AGENT_REACH_BASE_URL": url, "AGENT_REACH_API_KEY": self.key}

    @property
    def prompts(self):
        return [prompt_of(request.json) for request in self.requests]

    def handle(self, request):
        wire = {"completions": _chat, "messages": _anthropic, "chat": _ollama}[request.path.rpartition("/")[2]]
        headers = request.headers
        given = headers.get("x-api-key") or headers.get("api-key") or headers.get("Authorization", "")
        if given.removeprefix("Bearer ") != self.key and wire is not _ollama:
            return error(401, f"Incorrect API key provided: {given}", code="invalid_api_key")
        if problem := _violation(wire, request):
            self.violations.append(problem)
            return error(400, problem)
        with self._lock:
            step = self._script.pop(0) if len(self._script) > 1 else self._script[0]
        step = step(request.json) if callable(step) else step
        if isinstance(step, Response):
            return step
        reply = step if isinstance(step, Reply) else Reply(step)
        time.sleep(reply.delay)
        text = reply.content if isinstance(reply.content, str) else json.dumps(reply.content)
        return Response(wire(text, reply.stop, reply.input_tokens or len(prompt_of(request.json)) // 4, 20))


def _objects(schema):
    if isinstance(schema, dict):
        yield from [schema] if schema.get("type") == "object" else []
        for value in schema.values():
            yield from _objects(value)


def _violation(wire, request):
    body = request.json
    if body["messages"][-1]["role"] != "user":
        return "the last message must be the user's"
    if wire is _ollama:
        return None if body.get("stream") is False else "this would stream"
    if wire is _anthropic:
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        if "max_tokens" not in body or any(message["role"] == "system" for message in body["messages"]):
            return "max_tokens is required, and system is a top-level key"
        if "temperature" in body and request.headers["anthropic-version"] != "2023-06-01":
            return "temperature is not supported"
        if any(part.get("additionalProperties") is not False for part in _objects(schema)):
            return "objects need additionalProperties: false"
        return "bounds are not supported" if '"minimum"' in json.dumps(schema) else None
    wanted = body.get("response_format", {})
    if wanted.get("type") == "json_object" and "json" not in prompt_of(body).lower():
        return "the messages must mention JSON"
    for part in _objects(wanted["json_schema"]["schema"]) if wanted.get("json_schema", {}).get("strict") else ():
        if part.get("additionalProperties") is not False or set(part.get("required", ())) != set(part["properties"]):
            return "strict objects must be closed and require every property"
    return None


def _chat(text, stop, read, written):
    message = {"role": "assistant", "content": text, "refusal": None}
    if stop == "refused":
        message |= {"content": None, "refusal": text}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if stop == "cut" else "stop"}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }


def _anthropic(text, stop, read, written):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": text}],
        "stop_reason": {"done": "end_turn", "cut": "max_tokens", "refused": "refusal"}[stop],
        "usage": {"input_tokens": read - read // 2, "cache_read_input_tokens": read // 2, "output_tokens": written},
    }


def _ollama(text, stop, read, written):
    return {
        "model": "scripted",
        "message": {"role": "assistant", "content": text},
        "done": True,
        "done_reason": "length" if stop == "cut" else "stop",
        "prompt_eval_count": read,
        "eval_count": written,
    }
