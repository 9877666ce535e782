"""Fetching over git's smart HTTP protocol, by way of `git http-backend`."""

import base64
import subprocess
from urllib.parse import urlsplit

from .forge_repository import GIT, GIT_ENV
from .server import Response


def basic_credentials(request):
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return None
    user, _, password = base64.b64decode(encoded).decode().partition(":")
    return user, password


def serve_git(repository, request, endpoint, hidden_ref=None):
    settings = ["uploadpack.allowAnySHA1InWant=true", "uploadpack.allowFilter=true", "http.receivepack=false"]
    if hidden_ref:
        settings.append(f"uploadpack.hideRefs={hidden_ref}")
    env = GIT_ENV | {
        "GIT_PROJECT_ROOT": str(repository.parent),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "PATH_INFO": f"/{repository.name}/{endpoint}",
        "QUERY_STRING": urlsplit(request.target).query,
        "REQUEST_METHOD": request.method,
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "CONTENT_LENGTH": str(len(request.body)),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
    }
    command = [GIT, *(part for setting in settings for part in ("-c", setting)), "http-backend"]
    output = subprocess.run(command, input=request.body, env=env, capture_output=True).stdout
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(body, int(headers.pop("Status", "200")[:3]), headers)
