"""The routes for programs."""

import re
import time
from typing import Annotated

from fastapi import APIRouter, Header, Path, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from reach_ci.server import answers, event_stream, exposition
from reach_ci.server.access import read_body
from reach_ci.server.answers import RequestRefused, as_json
from reach_ci.server.lifecycle import ServerLifecycle
from reach_ci.server.openapi import CALL, FAILED_RUN, responses
from reach_ci.server.serve_options import BODY_LIMIT, STREAM_LIMIT

TaskId = Annotated[str, Path(alias="id", description="The task_id from POST /tasks")]
LastEventId = Annotated[str, Header(alias="Last-Event-ID", description="Go on after the event with this id")]


def router(service: ServerLifecycle) -> APIRouter:
    routes = APIRouter()
    options = service.options
    streams: set[Response] = set()

    class EventStream(StreamingResponse):
        media_type = "text/event-stream"

        async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
            if len(streams) >= STREAM_LIMIT:
                raise RequestRefused(429, f"{STREAM_LIMIT} streams are open, which is the limit; poll the task instead")
            streams.add(self)
            try:
                await super().__call__(scope, receive, send)
            finally:
                streams.remove(self)

    ran = responses(200, answers.RunAnswer, 400, 404, 413, 422, 429, 503) | FAILED_RUN

    @routes.post("/run", responses=ran, openapi_extra=CALL)
    async def run(request: Request) -> Response:
        """Run a recipe and wait for its result."""
        answer = await service.run(await read_body(request, BODY_LIMIT))
        return as_json(answer, 200 if answer.status == "ok" else 500)

    accepted = responses(202, answers.Accepted, 400, 404, 413, 422, 429, 503)

    @routes.post("/tasks", status_code=202, responses=accepted, openapi_extra=CALL)
    async def queue_a_task(request: Request) -> Response:
        """Queue a run. Once accepted, it survives a restart of the server."""
        task_id = await run_in_threadpool(service.submit, await read_body(request, BODY_LIMIT))
        return as_json(answers.Accepted(task_id), 202, {"Location": f"/tasks/{task_id}"})

    @routes.get("/tasks/{id}", responses=responses(200, answers.TaskAnswer, 404, 503))
    def read_a_task(task_id: TaskId) -> Response:
        """A task's status and, once it has ended, its result."""
        return as_json(service.queued_run(task_id))

    streamed = responses(200, EventStream.media_type, 404, 429, 503)

    @routes.get("/tasks/{id}/events", response_class=Response, responses=streamed)
    async def follow_a_task(task_id: TaskId, last: LastEventId = "") -> Response:
        """Server-sent events from the task's start: status, log and step, and last of all end, with the task."""
        await run_in_threadpool(service.find, task_id)
        after = int(last) if re.fullmatch("[0-9]{1,9}", last) else 0
        return EventStream(event_stream.stream(service, task_id, after), headers={"X-Accel-Buffering": "no"})

    @routes.head(options.health_check_path, include_in_schema=False)
    @routes.get(options.health_check_path, responses=responses(200, answers.Health), openapi_extra={"security": [{}]})
    async def health() -> Response:
        """Whether the server answers. It needs no token, and waits neither for the store nor for a run."""
        return as_json(answers.Health("ok", max(0, int(time.time() - options.started))))

    shown = options.enable_metrics

    @routes.get(
        "/metrics", response_class=Response, responses=responses(200, "text/plain", 503), include_in_schema=shown
    )
    def metrics() -> Response:
        """Counters and gauges for Prometheus."""
        if not options.enable_metrics:
            raise RequestRefused(404, "metrics are off; start the server with --enable-metrics")
        return Response(exposition.render(service.store), media_type=exposition.CONTENT_TYPE)

    return routes
