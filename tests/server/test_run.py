from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.fakes.server import Response
from tests.server.support import GREET, stored_bytes
from tests.support import made_up, wait_until


def test_a_run_answers_as_the_command_does_and_is_in_the_history(plain):
    answer = plain.run(who="Ana", times="3")
    printed = plain.folder.reach("run", "--config", "greet.yaml", "--format", "json").json
    assert answer["outputs"] == {"said": "Hello Ana 3"}
    assert answer.keys() == printed.keys()
    assert plain.folder.reach("history", "show", answer["run_id"], "--format", "json").json["status"] == "ok"


@pytest.mark.parametrize("body", [b"", b"{}", b'\xef\xbb\xbf{"vars": {"who": null}}\r\n', b'{"recipe": "greet.yaml"}'])
def test_what_is_left_out_takes_its_default(plain, body):
    assert plain.post("/run", data=body).json()["outputs"] == {"said": "Hello world 1"}


def test_a_failed_run_answers_500_with_its_result(folder, start):
    folder.write({"no.yaml": "agents: {it: {type: shell, command: 'false'}}\nworkflow: {steps: [{tool: it}]}"})
    server = start("--config", "no.yaml")
    answer = server.post("/run")
    assert (answer.status_code, answer.json()["status"], answer.json()["steps"][0]["status"]) == (
        500,
        "failed",
        "failed",
    )
    assert "500" in server.get("/openapi.json").json()["paths"]["/run"]["post"]["responses"]


def test_a_value_stays_text(plain):
    text = "{{ word }} $(id) ${HOME}; 你好"
    assert plain.run(who=text)["outputs"]["said"] == f"Hello {text} 1"


def test_concurrent_runs_keep_their_own_vars(plain):
    with ThreadPoolExecutor(16) as threads:
        answers = list(threads.map(lambda number: plain.run(times=number), range(48)))
    assert [each["outputs"]["said"] for each in answers] == [f"Hello world {number}" for number in range(48)]


def test_a_packaged_recipe_takes_its_harmless_vars(plain):
    report = plain.run("disk-check", checks="space", warn=100, critical=100)["report"]
    assert report["data"]["mounts"]


@pytest.mark.parametrize("route", ["/run", "/tasks"])
@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b'{"vars": {"word": "Bye"}}', 422, "not settable: word"),
        (b'{"vars": {"has_model": true}}', 422, "not settable: has_model"),
        (b'{"vars": {"times": "many"}}', 422, '"times" must be of the type integer'),
        (b'{"vars": {"who": ["-n", "x"]}}', 422, '"who" must be of the type string'),
        (b'{"vars": {"who": ' + b"[" * 40 + b"]" * 40 + b"}}", 422, "nested past the limit"),
        (b'{"vars": ["who"]}', 422, "must be a JSON object"),
        (b'{"to": ["ops"]}', 422, 'only "recipe" and "vars"'),
        (b'{"allow": ["shell"]}', 422, 'only "recipe" and "vars"'),
        (b'{"recipe": "disk-check", "vars": {"paths": "."}}', 422, "not settable: paths"),
        (b'{"recipe": "disk-check", "vars": {"warn": "nan"}}', 422, "type number"),
        (b'{"recipe": "log-inspect", "vars": {"journal": "none.journal"}}', 422, "not settable: journal"),
        (b'{"recipe": "hn-digest", "vars": {"api_url": "none"}}', 422, "not settable: api_url"),
        (b'{"recipe": "mr-review"}', 404, "choose from greet, disk-check"),
        (b'{"recipe": "../work/greet.yaml"}', 404, "no such recipe"),
        (b"who=Ana", 400, "not JSON"),
        (b'{"vars": {"who": "\xff"}}', 400, "not JSON"),
        (b'{"vars": {"who": "\\ud800"}}', 400, "not JSON"),
        pytest.param(b"[" * 100_000, 400, "too deeply", id="deep"),
        pytest.param(b" " * (2**20 + 1), 413, "1,048,576 bytes", id="large"),
    ],
)
def test_a_bad_call_is_refused_with_the_reason(plain, route, body, status, words):
    answer = plain.post(route, data=body)
    assert answer.status_code == status
    assert words in answer.json()["detail"]


def test_more_secrets_than_can_be_masked_quickly_are_refused(folder, start):
    folder.write({"greet.yaml": GREET.replace("default: world", "type: object")})
    server = start("--config", "greet.yaml")
    assert server.run(who={"plain": list(range(900)), "password": [made_up() for _ in range(200)]})["status"] == "ok"
    for values in ({"who": {"password": [made_up() for _ in range(201)]}}, {"who": {}, "api_key": made_up(70_000)}):
        assert "secrets are past the limit" in server.post("/run", {"vars": values}).json()["detail"]


def test_a_body_of_unstated_length_is_limited_too(plain):
    assert plain.post("/run", data=(b" " * 65536 for _ in range(17))).status_code == 413


def test_no_secret_is_echoed_logged_or_kept(guarded):
    secret = made_up()
    assert guarded.run(api_key=secret)["outputs"]["said"] == "Hello world 1[REDACTED]"
    bodies = [{"vars": {"times": secret}}, {"vars": {"word": secret}}, {"vars": secret}, {"recipe": secret}, [secret]]
    bodies += [{secret: 1}, {"vars": {"api_key": [secret]}}, {"vars": {guarded.token: 1, secret: 1}}]
    answers = [guarded.post("/run", body) for body in bodies]
    answers += [guarded.get(path) for path in (f"/tasks/{secret}", f"/{secret}", f"/metrics/?token={secret}")]
    assert {answer.status_code for answer in answers} == {404, 422}
    assert guarded.token not in guarded.run(who=guarded.token)["outputs"]["said"]
    assert "GET /tasks/{id} 404" in guarded.log
    everything = guarded.log + "".join(answer.text + str(answer.headers) for answer in answers)
    for hidden in (secret, guarded.token):
        assert hidden not in everything
        assert hidden.encode() not in stored_bytes(guarded.folder)


def test_the_operator_sets_vars_and_destinations(folder, start, serve):
    hook = serve(lambda request: Response({}))
    folder.write({"greet.yaml": GREET + '    report: {title: "{{ said }}"}\n'})
    server = start("--config", "greet.yaml", "--var", "word=Hi", "--var", "times=2", "--to", f"webhook={hook.url}/in")
    assert server.run(who="Ana")["deliveries"][0]["status"] == "sent"
    assert b"Hi Ana 2" in hook.requests[0].body
    assert "not settable: times" in server.post("/run", {"vars": {"times": 3}}).text


def test_edits_to_a_recipe_count_at_once(folder, start):
    folder.write({"greet.yaml": GREET.replace("default: world, ", "")})
    server = start("--config", "greet.yaml")
    assert server.post("/run").json() == {"detail": 'the var "who" is required'}
    folder.write({"greet.yaml": GREET.replace("world, settable: true", "moon")})
    assert server.post("/run", {"vars": {"who": "Ana"}}).status_code == 422
    assert server.run()["outputs"] == {"said": "Hello moon 1"}
    folder.write({"greet.yaml": GREET.replace("tool: say", "tool: shout")})
    assert server.post("/tasks").status_code == 503
    assert 'there is no tool "shout"' in server.log


def test_past_the_limit_runs_get_429_while_health_answers(start, gate):
    server = start("--config", "gated.yaml", "--concurrency", 60)
    with ThreadPoolExecutor(60) as threads:
        runs = [threads.submit(server.run) for _ in range(60)]
        try:
            wait_until(lambda: gate.calls("/wait") == 60, 60)
            refused = server.post("/run")
            assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
            assert server.get("/health").json()["status"] == "ok"
            assert server.get("/tasks/none").status_code == 404
        finally:
            gate.open.set()
    assert {run.result()["status"] for run in runs} == {"ok"}
    assert server.run()["status"] == "ok"


def test_a_run_or_task_that_takes_too_long_fails(start, gate):
    server = start("--config", "gated.yaml", "--timeout", 0.5)
    for result in (server.run(), server.ended(server.submit())["result"]):
        assert result["status"] == "failed"
        assert "timed out after 0.5 s" in result["errors"][0]
