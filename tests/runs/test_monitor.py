from tests.fakes.server import Response
from tests.store.support import gauge
from tests.support import made_up


def test_a_monitor_hears_of_the_start_the_success_and_the_failure(folder, serve):
    monitor, key = serve(lambda _: Response(b"OK")), made_up(30) + "7"
    ping, env = ("--ping", "${PING}"), {"PING": f"{monitor.url}/{key}?create=1"}
    assert gauge(folder, *ping, env=env).everything == ""
    assert gauge(folder, *ping, env=env, first="echo broken >&2; false").code == 1
    assert gauge(folder, *ping, "--to", "nobody", env=env).code == 2
    gauge(folder, *ping, "--dry-run", env=env)
    endings = [request.path.removeprefix(f"/{key}") for request in monitor.requests]
    assert endings == ["/start", "", "/start", "/fail", "/start", "/fail"]
    start, success, again, failure = monitor.requests[:4]
    assert start.query == success.query != again.query
    assert start.query["create"] == "1"
    assert b"broken" in failure.body


def test_a_monitor_that_refuses_is_reported_and_fails_no_run(folder, serve):
    key = made_up(30) + "7"
    monitor = serve(lambda _: Response(f"OK (not found) {'.' * 70} {key}".encode()))
    outcome = gauge(folder, "--ping", f"{monitor.url}/{key}")
    assert (outcome.code, outcome.err.count("The monitor was not told")) == (0, 1)
    assert key[:8] not in outcome.err


def test_a_ping_url_with_an_unset_name_is_refused(folder, serve):
    monitor = serve(lambda _: Response(b"OK"))
    outcome = gauge(folder, "--ping", monitor.url + "/${CHECK}")
    assert (outcome.code, monitor.requests) == (2, [])
    assert "${CHECK} is not set" in outcome.err


def test_a_name_in_the_ping_url_is_looked_up_in_dotenv_even_if_the_recipe_is_broken(folder, serve):
    monitor = serve(lambda _: Response(b"OK"))
    folder.write({"jobs/.env": f"CHECK={monitor.url}/check\n", "jobs/broken.yaml": "workflow: 1\n"})
    assert folder.reach("recipe", "run", "jobs/broken.yaml", "--ping", "${CHECK}").code == 2
    assert [request.path for request in monitor.requests] == ["/check/start", "/check/fail"]
