"""A scripted model behind four wire formats. It refuses what the providers refuse."""

import json
import threading
import time
from dataclasses import dataclass
from itertools import count

from tests.fakes.model_rules import RULES, signatures, unsupported
from tests.fakes.model_wires import WIRES
from tests.fakes.server import Response, Server
from tests.support import made_up

NO_FINDINGS = {"summary": "", "findings": []}
STANDS = {"reason": "It holds.", "verdict": "stands"}


@dataclass
class Reply:
    """`content` is text, or data to send as JSON. `stop` is done, cut or refused. `calls` are names and arguments."""

    content: object
    stop: str = "done"
    delay: float = 0
    input_tokens: int | None = None
    calls: tuple = ()


def calling(*calls, text=""):
    return Reply(text, calls=calls)


def call(name, /, **arguments):
    return calling((name, arguments))


def error(status, message, headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


def claim(quote, **fields):
    defaults = {"path": "", "line": 1, "scenario": "It fails.", "title": "Wrong result", "severity": "major"}
    return defaults | {"quote": quote, "replacement": None} | fields


def findings(*claims):
    return {"summary": "", "findings": list(claims)}


def _texts(value):
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    if isinstance(value, dict):
        return _texts([value.get(key) for key in ("content", "text", "output")])
    return [value] if isinstance(value, str) else []


def prompt_of(body):
    return "\n".join([body.get("system", ""), *_texts(body.get("messages") or body["input"])])


def last_said(body):
    """The text of the request's last message, which in a loop is the last call's result."""
    return "\n".join(_texts((body.get("messages") or body["input"])[-1]))


def tools_of(body):
    return {tool.get("function", tool)["name"]: tool.get("function", tool) for tool in body.get("tools", ())}


class FakeModel(Server):
    """The requests of a review's second pass have their own script, and go to `checks` instead of `requests`."""

    def __init__(self):
        super().__init__()
        self.key = "key-" + made_up()
        self.violations = []
        self.checks = []
        self._script = [NO_FINDINGS]
        self._verdicts = [STANDS]
        self._issued = {}
        self._ids = count(1)
        self._lock = threading.Lock()

    def will(self, *script):
        """Answers in order, the last for ever. Each is a Response, a Reply, its content, or a function of the body."""
        self._script = list(script)

    def will_judge(self, *script):
        self._verdicts = list(script)

    def env(self, provider="openai", name="scripted"):
        url = self.url + ("/v1" if provider == "openai" else "")
        return {"AGENT_REACH_MODEL": f"{provider}/{name}", "AGENT_REACH_BASE_URL": url, "AGENT_REACH_API_KEY": self.key}

    @property
    def prompts(self):
        return [prompt_of(request.json) for request in self.requests]

    @property
    def heard(self):
        return [last_said(request.json) for request in self.requests]

    def handle(self, request):
        route, body, headers = request.path.rpartition("/")[2], request.json, request.headers
        given = headers.get("x-api-key") or headers.get("api-key") or headers.get("Authorization", "")
        if given.removeprefix("Bearer ") != self.key and route != "chat":
            return error(401, f"Incorrect API key provided: {given}", code="invalid_api_key")
        for status, message, fields in unsupported(request.path, body):
            return error(status, message, **fields)
        if problem := next(RULES[route](body, headers, self._issued), None):
            self.violations.append(problem)
            return error(400, problem)
        with self._lock:
            script = self._script
            if '"verdict": "refuted|stands"' in prompt_of(body):
                script = self._verdicts
                self.requests.remove(request)
                self.checks.append(request)
            step = script.pop(0) if len(script) > 1 else script[0]
        step = step(body) if callable(step) else step
        return step if isinstance(step, Response) else self.answer(route, body, step)

    def answer(self, route, body, step):
        reply = step if isinstance(step, Reply) else Reply(step)
        time.sleep(reply.delay)
        text = reply.content if isinstance(reply.content, str) else json.dumps(reply.content)
        calls = [(f"call_{next(self._ids)}", *each) for each in reply.calls]
        if "tools" not in body:
            written = (json.dumps({"name": name, "arguments": arguments}) for _, name, arguments in calls)
            text, calls = text + "".join(f"\n<tool_call>{each}</tool_call>" for each in written), []
        whole, as_stream = WIRES[route]
        answer = whole(text, calls, reply.stop, reply.input_tokens or len(prompt_of(body)) // 4, 20)
        if route == "messages":
            answer["content"][0]["signature"] = signatures(body)[-1]
        self._issued |= {call_id: answer for call_id, _, _ in calls}
        if body.get("stream"):
            return Response(stream=as_stream(answer), headers={"Content-Type": "text/event-stream"})
        return Response(answer)
