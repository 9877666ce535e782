"""`type: http`: make one request."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.text import suggest
from reach_ci.core.values import to_json, to_text
from reach_ci.engine.recipe.action import check_keys
from reach_ci.engine.recipe.plan import Action
from reach_ci.engine.recipe.schema import HttpTool
from reach_ci.engine.recipe.site import Site
from reach_ci.engine.steps.arguments import mapping, text_mapping
from reach_ci.engine.templates.protocol import Piece, Scope, UrlEncoded
from reach_ci.engine.templates.template import has_template

_INPUT: dict[str, type] = {"body": object, "params": dict, "headers": dict}
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


class HttpAction(Action):
    default_timeout: float = 30

    def __init__(self, tool: HttpTool, site: Site) -> None:
        site.at("url").require(tool.url, "https://example.com/")
        if tool.url and not tool.url.lower().startswith(("http://", "https://", "{")):
            site.at("url").fault("must start with http:// or https://")
        if not has_template(tool.method) and tool.method.upper() not in _METHODS:
            site.at("method").fault(f'"{tool.method}" is unknown; {suggest(tool.method, _METHODS)}')
        for key in ("url", "params", "headers"):
            if variable := re.search(r"\$\{(\w++)\}", to_text(getattr(tool, key))):
                cure = f"declare {variable[1].lower()} under vars, and write {{{{ {variable[1].lower()} }}}}"
                site.at(key).warn(f'"{variable[0]}" is sent as it stands; {cure}')
        self._url = site.at("url").template(tool.url) or tool.url
        params = site.at("params").as_typed(tool.params)
        self._request = site.compile({"method": tool.method, "params": params, "headers": tool.headers})
        self._used = {found.name for found in site.references}

    def check_input(self, given: dict[str, Any], site: Site) -> dict[str, Any]:
        check_keys(given, _INPUT, self._used, site)
        return {key: site.at(key).as_typed(value) if _INPUT.get(key) is dict else value for key, value in given.items()}

    def run(self, arguments: dict[str, Any], scope: Scope, context: Context) -> Any:
        from reach_ci.core import http

        request = self._request.render(scope)
        context.redactor.add_named(request)
        url = self._url if isinstance(self._url, str) else build_url(self._url.pieces(scope))
        params = {
            name: [to_text(item) for item in value] if isinstance(value, list) else to_text(value)
            for name, value in (request["params"] | mapping(arguments, "params")).items()
            if value is not None
        }
        headers = text_mapping(request, "headers") | text_mapping(arguments, "headers")
        body = _encode(arguments.get("body"), headers)
        method = to_text(request["method"]).upper()
        answer = http.send(method, url, context.deadline, headers=headers, params=params, data=body)
        if answer.status >= 400:
            raise ToolError(
                f"{method} {http.host_of(url)} answered {answer.status}: {answer.text.strip() or 'an empty body'}",
                retryable=http.is_temporary(answer.status),
                retry_after=http.retry_after(answer.headers),
            )
        return _decode(answer.text, answer.headers.get("Content-Type", ""))


def build_url(pieces: Iterable[Piece]) -> str:
    """Escape each value for the part of the URL that it lands in. A leading value is the URL's base."""
    url = ""
    for text, is_value in pieces:
        if not is_value or not url:
            url += text
        elif isinstance(text, UrlEncoded) and ".." not in text.split("/"):
            url += text.replace("/", "%2F")
        elif "?" in url or "#" in url:
            url += quote(text, safe="", errors="replace")
        elif url.count("/") < 3 and not text.startswith("/"):
            url += quote(text, safe=":", errors="replace")
        elif ".." in text.split("/"):
            raise ToolError('a value in the URL holds "..", which would leave the path; pass it under params')
        else:
            url += quote(text, safe="/", errors="replace")
    return url.strip()


def _encode(body: Any, headers: dict[str, str]) -> Any:
    if body is None or isinstance(body, str):
        return body and body.encode(errors="replace")
    content_type = next((value for name, value in headers.items() if name.lower() == "content-type"), None)
    if content_type is None:
        headers["Content-Type"] = "application/json"
    elif "x-www-form-urlencoded" in content_type and isinstance(body, dict):
        return {name: to_text(value) for name, value in body.items()}
    return to_json(body)


def _decode(text: str, content_type: str) -> Any:
    media_type = content_type.partition(";")[0].strip().lower()
    declared = media_type.endswith(("/json", "+json"))
    if text.strip() and (declared or text.lstrip()[0] in "{["):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            if declared:
                raise ToolError(f"the answer is marked as JSON but is not: {error}", retryable=True) from None
    return text
