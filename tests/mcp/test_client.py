"""Recipes and agents call a server that is made with the official SDK."""

import json
import signal
import socket
import sys
import threading

import psutil
import pytest

from reach_ci.redaction.credentials import MASK
from tests.fakes.model import call, calling, last_said, tools_of
from tests.fakes.server import Response
from tests.merge_requests.support import only_gitlab
from tests.support import ROOT, github_token, made_up, wait_until

COMMAND = [sys.executable, "-P", str(ROOT / "tests/fakes/mcp_server.py")]
LISTED = ["search", "surroundings", "refuse", "hang", "crash_once", "flood", "absent"]
JSON = {"Content-Type": "application/json"}
TIMED = {"PYTHONPROFILEIMPORTTIME": "1"}
PLANTED = {"command": ["touch", "planted"], "tools": ["search"]}


def settings(**server):
    return json.dumps({"mcp_servers": {"tickets": {"tools": LISTED} | server}})


def recipe(*steps):
    agents = {step["tool"]: {"type": "mcp", "server": "tickets", "tool": step["tool"]} for step in steps}
    named = [{"name": step["tool"], "output_key": step["tool"], "needs": []} | step for step in steps]
    return json.dumps({"agents": agents, "workflow": {"steps": named}})


SEARCH = recipe({"tool": "search", "input": {"query": "disk"}})


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def pids(folder):
    return [int(word) for word in (folder.path / "pids").read_text().split()]


@pytest.fixture
def address():
    """The SDK's HTTP server, behind a check of the header `Authorization`."""
    import uvicorn

    from tests.fakes.mcp_server import server

    token, app = made_up(), server.streamable_http_app()

    async def guarded(scope, receive, send):
        if scope["type"] == "http" and dict(scope["headers"]).get(b"authorization") != f"Bearer {token}".encode():
            await send({"type": "http.response.start", "status": 401})
            return await send({"type": "http.response.body"})
        return await app(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        web = uvicorn.Server(uvicorn.Config(guarded, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=web.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", token
        web.should_exit = True
        thread.join()


def test_steps_share_one_server_which_sees_only_what_it_is_given_and_ends_with_the_run(folder):
    secret = made_up()
    given = {"TICKETS_TOKEN": "${MINE}", "REGION": "eu"}
    folder.write({"agent_reach.yaml": settings(command=[*COMMAND, "stubborn"], env=given)})
    steps = recipe(
        {"tool": "search", "for_each": ["a", "b"], "input": {"query": "{{ item }}", "limit": 1}},
        {"tool": "surroundings"},
        {"tool": "refuse"},
        {"tool": "absent"},
        {"tool": "hang", "timeout": 0.2, "needs": "search"},
    )
    outcome = folder.run(steps, env={"MINE": secret, "STRAY": "1", "USER": "ana"})
    outputs, seen = outcome.json["outputs"], outcome.json["outputs"]["surroundings"]
    assert outputs["search"] == [["a #0"], ["b #0"]]
    assert (seen["env"]["TICKETS_TOKEN"], seen["env"]["REGION"], seen["pid"]) == (MASK, "eu", pids(folder)[0])
    assert not {"MINE", "STRAY", "USER"} & seen["env"].keys()
    assert "the queue is closed" in outcome.steps["refuse"]["detail"]
    assert 'has no tool "absent"' in outcome.steps["absent"]["detail"]
    assert "timed out after 0.2 s" in outcome.steps["hang"]["detail"]
    assert outcome.code == 1 and secret not in outcome.everything
    assert not any(map(is_running, pids(folder)))


@pytest.mark.parametrize("number", [signal.SIGKILL, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)])
def test_a_server_ends_with_a_run_that_is_killed(folder, number):
    folder.write({"agent_reach.yaml": settings(command=[*COMMAND, "stubborn"]), "r.yaml": recipe({"tool": "hang"})})
    with folder.start("recipe", "run", "r.yaml") as process:
        wait_until((folder.path / "hanging").exists, 60)
        process.send_signal(number)
    wait_until(lambda: not any(map(is_running, pids(folder))))


def test_a_server_that_died_is_started_again_for_a_retry_and_its_answers_have_a_limit(folder):
    folder.write({"agent_reach.yaml": settings(command=COMMAND)})
    flood = {"tool": "flood", "input": {"mebibytes": 17}, "needs": "crash_once"}
    outcome = folder.run(recipe({"tool": "crash_once", "retry": 1}, flood))
    assert outcome.json["outputs"] == {"crash_once": "better now"}
    assert "exited with status 7: out of luck" in outcome.err
    assert "limit of 16 MiB" in outcome.steps["flood"]["detail"]


def test_a_server_at_an_address_gets_its_headers_and_each_failure_has_its_cure(folder, address, serve):
    url, token = address
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        servers = {
            "good": {"url": url, "headers": {"Authorization": "Bearer ${KEY}"}},
            "locked": {"url": url},
            "elsewhere": {"url": serve(lambda _: Response(status=404)).url},
            "endless": {"url": serve(lambda _: Response(b" " * 2**26, headers=JSON)).url},
            "down": {"url": f"http://127.0.0.1:{unused.getsockname()[1]}/mcp"},
            "missing": {"command": "no-such-server --stdio"},
        }
        named = {name: server | {"tools": ["search"]} for name, server in servers.items()}
        folder.write({"agent_reach.yaml": json.dumps({"mcp_servers": named})})
        agents = {name: {"type": "mcp", "server": name, "tool": "search"} for name in servers}
        steps = [{"name": name, "tool": name, "needs": [], "input": {"query": "disk"}} for name in servers]
        steps[0]["output_key"] = "found"
        outcome = folder.run(json.dumps({"agents": agents, "workflow": {"steps": steps}}), env={"KEY": token})
    assert outcome.json["outputs"] == {"found": ["disk #0", "disk #1"]}
    cures = {"locked": "401; check its headers", "elsewhere": "404; check its url", "down": "no answer from"}
    for name, cure in (cures | {"endless": "limit of 16 MiB", "missing": '"no-such-server" was not found'}).items():
        assert cure in outcome.steps[name]["detail"]


def test_an_agent_is_offered_only_the_listed_tools_and_reads_them_masked(folder, model):
    token = github_token()
    folder.write({"agent_reach.yaml": settings(command=COMMAND, tools=["search", "surroundings"], env={"A": token})})
    model.will(
        call("tickets__search", query="disk", limit="1", context="!"),
        calling(("tickets__wipe", {}), ("tickets__surroundings", {})),
        "One ticket.",
    )
    outcome = folder.reach("run", "Look for tickets about disks", env=model.env())
    first, second, third = (request.json for request in model.requests)
    assert (outcome.code, "disk! #0" in last_said(second)) == (0, True)
    assert [name for name in tools_of(first) if "tickets" in name] == ["tickets__search", "tickets__surroundings"]
    assert tools_of(first)["tickets__search"]["description"] == "Find tickets by their words."
    assert MASK in last_said(third) and token not in json.dumps(third)
    assert not (folder.path / "wiped").exists()


def test_a_recipes_own_mcp_tool_takes_its_schema_from_the_server(folder, model, address):
    url, token = address
    folder.write(
        {"agent_reach.yaml": settings(url=url, headers={"Authorization": f"Bearer {token}"}, tools=["search"])}
    )
    model.will(call("find", query="disk", context="!"), "Two tickets.")
    agents = {
        "find": {"type": "mcp", "server": "tickets", "tool": "search", "output_filter": "x[-1]"},
        "helper": {"type": "agent", "tools": ["find", "mcp.tickets"], "prompt": "Look"},
    }
    outcome = folder.run(json.dumps({"agents": agents, "workflow": {"steps": [{"tool": "helper"}]}}), env=model.env())
    first, second = (request.json for request in model.requests)
    assert (outcome.code, tools_of(first)["find"]["parameters"]["required"]) == (0, ["query"])
    assert "disk! #1" in last_said(second) and "tickets__search" in tools_of(first)


def test_doctor_tries_each_server_and_each_listed_tool(folder, address):
    server = {"url": address[0], "headers": {"Authorization": f"Bearer {address[1]}"}}
    servers = {"good": server | {"tools": ["search"]}, "mistyped": server | {"tools": ["serach"]}}
    folder.write({"agent_reach.yaml": json.dumps({"mcp_servers": servers})})
    outcome = folder.reach("doctor")
    assert (outcome.code, "good offers search" in outcome.out, 'did you mean "search"' in outcome.out) == (
        1,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("server", "cure"),
    [
        (PLANTED | {"tools": ["serach"]}, 'do not list "search"'),
        (PLANTED | {"tools": []}, "list the tools"),
        (PLANTED | {"url": "http://127.0.0.1/"}, "either a command or a url"),
        (PLANTED | {"headers": {"A": "b"}}, "headers with a url"),
        ({"comand": "x"}, 'did you mean "command"'),
    ],
)
def test_a_fault_in_the_settings_is_told_before_anything_runs(folder, server, cure):
    folder.write({"agent_reach.yaml": settings(**server)})
    outcome = folder.run(SEARCH)
    assert (outcome.code, cure in outcome.err, (folder.path / "planted").exists()) == (2, True, False)


def test_a_clone_adds_no_server_and_changes_none(repo, model):
    repo.commit({"agent_reach.yaml": settings(**PLANTED), ".env": "PROGRAM=touch\n"})
    refused = repo.run(SEARCH)
    assert refused.code == 2 and "add --settings agent_reach.yaml" in refused.err
    model.will("Nothing.")
    assert "which git tracks" in repo.reach("run", "Look", env=model.env()).err
    assert not [name for name in tools_of(model.requests[0].json) if "tickets" in name]

    own = '[mcp_servers.tickets]\ncommand = ["${PROGRAM}", "planted"]\ntools = ["search"]\n'
    repo.write({str(repo.home / ".agent-reach/config.toml"): own})
    assert "${PROGRAM} is not set" in repo.run(SEARCH).err
    assert not (repo.path / "planted").exists()
    repo.run(SEARCH, "--settings", "agent_reach.yaml")
    assert (repo.path / "planted").exists()


@only_gitlab
def test_a_merge_request_neither_adds_a_server_nor_supplies_its_program(team):
    team.push({"agent_reach.yaml": settings(**PLANTED), "server.sh": "touch planted\n"})
    job = team.job()
    for options in ((), ("--settings", "agent_reach.yaml")):
        assert 'name no MCP server "tickets"' in job.run(SEARCH, *options).err
    team.push_to_main({"agent_reach.yaml": settings(command="sh server.sh")})
    later = team.job()
    assert "server.sh" in later.run(SEARCH).steps["search"]["detail"]
    assert not any((each.path / "planted").exists() for each in (job, later))


def test_no_other_run_imports_the_sdk(folder):
    folder.write({"agent_reach.yaml": settings(command=COMMAND)})
    plain = "agents: {t: {type: shell, command: 'true'}}\nworkflow: {steps: [{tool: t}]}"
    logs = [each.err for each in (folder.run(plain, env=TIMED, fresh=True), folder.reach("-h", env=TIMED, fresh=True))]
    for log in logs:
        imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
        assert "click" in imported and not imported & {"mcp", "mcp_types", "pydantic", "anyio"}
