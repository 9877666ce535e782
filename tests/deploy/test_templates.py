"""The deployment templates, as far as they can be tried with no container engine and no running systemd."""

import json
import re
import shlex
import shutil
import socket
import sys
import tempfile
import zipfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click
import pytest
import requests
import yaml

from reach_ci.cli.root import agent_reach
from tests.pipelines.support import execute, needs, succeed
from tests.support import COMMAND, ROOT, made_up, wait_until

TEMPLATES = ROOT / "ci-templates"
DOCKERFILE = (TEMPLATES / "Dockerfile").read_text()
UNIT = (TEMPLATES / "reach-ci@.service").read_text()
COMPOSE = yaml.safe_load((TEMPLATES / "compose.yaml").read_text())["services"]
CONFIG_MAP, _, *DEPLOYMENTS = yaml.safe_load_all((TEMPLATES / "kubernetes.yaml").read_text())
PODS = {each["spec"]["selector"]["matchLabels"]["role"]: each["spec"]["template"]["spec"] for each in DEPLOYMENTS}
ROLES = ("server", "scheduler", "worker")


def from_compose(role):
    """The arguments, the probes, and the seconds that it gets to stop."""
    service = COMPOSE[role]
    return service["command"], [service["healthcheck"]["test"][1:]], int(service["stop_grace_period"].rstrip("s"))


def from_kubernetes(role):
    [container] = PODS[role]["containers"]
    probes = [value for key, value in container.items() if key.endswith("Probe")]
    probes = [each["exec"]["command"] if "exec" in each else each["httpGet"]["path"] for each in probes]
    return container["args"], probes, PODS[role]["terminationGracePeriodSeconds"]


def options_of(arguments):
    """As the real command line reads them. It refuses what it does not have."""
    command, arguments = agent_reach, list(arguments)
    while isinstance(command, click.Group):
        _, command, arguments = command.resolve_command(click.Context(command), arguments)
    return command.make_context("agent-reach", arguments).params


@contextmanager
def running(folder, *arguments):
    """A command that goes on until it is stopped. Gives the process, and a function for what it has logged."""
    with tempfile.NamedTemporaryFile() as log, folder.start(*arguments, stdout=log, stderr=log) as process:
        try:
            yield process, Path(log.name).read_text
        finally:
            process.terminate()
            try:
                process.wait(45)
            finally:
                process.kill()


def test_every_command_exists_and_has_time_to_stop():
    for source in (from_compose, from_kubernetes):
        for arguments, _, seconds in map(source, ROLES):
            assert float(options_of(arguments)["grace"]) + 10 < seconds
    assert options_of(json.loads(re.search(r"(?m)^CMD (.*)", DOCKERFILE)[1]))["port"] == 8000
    commands = re.findall(r"COMMAND=([^`'\n]+)", UNIT + (ROOT / "docs/deploy.md").read_text())
    assert {command.split()[0] for command in commands} == {"serve", "schedule", "worker"}
    seconds = int(re.search(r"TimeoutStopSec=(\d+)", UNIT)[1])
    for command in commands:
        assert float(options_of(shlex.split(command))["grace"]) + 10 < seconds


@pytest.mark.parametrize("source", [from_compose, from_kubernetes])
@pytest.mark.slow
def test_the_commands_work_together_and_each_probe_tells_whether_its_own_is_up(source, folder, database_url, tmp_path):
    token = made_up(32)
    folder.env |= {"AGENT_REACH_DATABASE_URL": database_url, "AGENT_REACH_SERVER_TOKEN": token}
    often = "  - {name: often, recipe: hello.yaml, every: 1s}\n"
    hello = "agents: {say: {type: shell, command: echo}}\nworkflow: {steps: [{tool: say}]}"
    # The example's own schedule is read, but must not come due: it would call the real Hacker News.
    settings = re.sub(
        r'cron: "[^"]*"', "every: 24h, vars: {api_url: 'http://127.0.0.1:9/v0'}", CONFIG_MAP["data"]["agent_reach.yaml"]
    )
    folder.write({"agent_reach.yaml": settings + often, "hello.yaml": hello})
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])

    def here(words):
        """A container has its own network and /tmp."""
        return [w.replace("0.0.0.0", "127.0.0.1").replace("/tmp/", f"{tmp_path}/").replace("8000", port) for w in words]

    def get(path, **options):
        return requests.get(f"http://127.0.0.1:{port}{path}", timeout=30, proxies={"http": ""}, **options)

    def passes(probe):
        if isinstance(probe, list):
            return execute(folder, *here(probe)).code == 0
        try:
            return get(probe).ok
        except requests.ConnectionError:
            return False

    with ExitStack() as stack:
        processes = []
        for role in ROLES:
            arguments, probes, _ = source(role)
            assert probes and not any(map(passes, probes))
            process, logged = stack.enter_context(
                running(folder, *here(arguments), *["--port", port] * (role == "server"))
            )
            wait_until(
                lambda process=process, probes=probes: process.poll() is not None or all(map(passes, probes)), 60
            )
            assert process.poll() is None, logged()
            processes.append(process)
        bearer = {"Authorization": f"Bearer {token}"}
        wait_until(lambda: '">often</a>' in get("/runs?status=ok", headers=bearer).text, 60)
    assert [process.returncode for process in processes] == [0, 0, 0]


@pytest.mark.slow
def test_the_package_builds_from_what_the_image_is_sent(folder):
    for name in re.findall(r"(?m)^!(.+)", (TEMPLATES / "Dockerfile.dockerignore").read_text()):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder.path / name)
    succeed(folder, sys.executable, "-m", "build", "--wheel", "--no-isolation")
    with zipfile.ZipFile(next(folder.path.glob("dist/*.whl"))) as wheel:
        assert "reach_ci/server/dashboard/templates/style.css" in wheel.namelist()
        metadata = wheel.read(next(name for name in wheel.namelist() if name.endswith("/METADATA"))).decode()
    [extras] = re.findall(r'pip install [^"]*"reach-ci\[(.+)\] @ ', DOCKERFILE)
    assert all(f"Provides-Extra: {extra}\n" in metadata for extra in extras.split(","))


@needs("hadolint")
def test_hadolint_passes_and_the_user_is_not_root(folder):
    succeed(folder, "hadolint", TEMPLATES / "Dockerfile")
    # Kubernetes can only tell from a number that a user is not root.
    assert int(re.findall(r"(?m)^USER (\d+)", DOCKERFILE)[-1]) == PODS["server"]["securityContext"]["fsGroup"] > 0


@needs("docker-compose")
def test_compose_reads_its_file_and_starts_nothing_without_a_token(folder):
    password = made_up()
    variables = f"REACH_CI_SOURCE={ROOT}\nPOSTGRES_PASSWORD={password}\n"
    folder.write({"compose.yaml": (TEMPLATES / "compose.yaml").read_bytes(), ".env": variables})
    refusal = execute(folder, "docker-compose", "config")
    assert refusal.code and "AGENT_REACH_SERVER_TOKEN" in refusal.err
    folder.write({".env": f"{variables}AGENT_REACH_SERVER_TOKEN={made_up()}\n"})
    services = succeed(folder, "docker-compose", "config", "--format=json").json["services"]
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", ())] == ["127.0.0.1"]
    for role in ROLES:
        assert f":{password}@postgres/" in services[role]["environment"]["AGENT_REACH_DATABASE_URL"]
        assert (ROOT / services[role]["build"]["dockerfile"]).is_file()


@needs("kubernetes-validate")
def test_the_manifests_fit_the_schemas_of_kubernetes(folder):
    outcome = succeed(folder, "kubernetes-validate", "--strict", TEMPLATES / "kubernetes.yaml")
    assert outcome.out.count("passed for resource") == 5


@needs("systemd-analyze")
def test_systemd_finds_no_fault_in_the_unit(folder):
    folder.write({"reach-ci@.service": UNIT.replace("/opt/reach-ci/bin/agent-reach", COMMAND[0])})
    # An unknown key is only a warning.
    assert "reach-ci" not in succeed(folder, "systemd-analyze", "verify", "./reach-ci@.service").everything
