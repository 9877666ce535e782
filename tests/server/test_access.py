import asyncio
import os
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urljoin, urlsplit

import pytest
from fastapi import Request, Response
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from reach_ci.redaction.redactor import Redactor
from reach_ci.server.access import Guard
from reach_ci.server.answers import RequestRefused
from reach_ci.server.doorkeeper import Doorkeeper
from reach_ci.server.sessions import COOKIE, SESSION_SECONDS, Credentials
from reach_ci.server.sign_in import local_path
from reach_ci.server.throttle import HELD_LIMIT, PAUSE_SECONDS, Throttle
from tests.server.support import TOKEN_VARIABLE
from tests.support import made_up

NO_TOKEN = {"Authorization": None}
PAGES = ("/", "/runs", "/docs", "/openapi.json", "/metrics")


def sign_in(server, headers=None, **fields):
    return server.post("/sign-in", data={"token": server.token} | fields, headers=NO_TOKEN | (headers or {}))


def with_session(session):
    return NO_TOKEN | {"Cookie": f"{COOKIE}={session}"}


@pytest.mark.parametrize("host", ["localhost:1", "LOCALHOST", "127.0.0.1", "[::1]:8000"])
def test_loopback_names_are_served(plain, host):
    assert plain.get("/health", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "127.0.0.1.other.example", "a@localhost"])
def test_a_foreign_host_is_refused(plain, host):
    for answer in (plain.post("/run", headers={"Host": host}), plain.get("/", headers={"Host": host})):
        assert (answer.status_code, "Host" in answer.text) == (403, True)


def test_only_the_servers_own_origin_is_served(plain):
    foreign = ("https://other.example", f"http://other.example:{plain.port}", "null", "http://localhost:1", "")
    for origin in foreign:
        assert plain.post("/run", headers={"Origin": origin}).status_code == 403
    for origin in (plain.url, f"http://localhost:{plain.port}"):
        assert plain.post("/run", headers={"Origin": origin}).status_code == 200


def test_a_proxys_name_is_served_once_allowed(guarded):
    answer = sign_in(guarded, {"Host": "reach.example", "Origin": "https://reach.example"})
    assert (answer.status_code, "Secure" in answer.headers["Set-Cookie"]) == (303, True)
    assert guarded.get("/", headers={"Host": "other.example"}).status_code == 403


def test_the_token_guards_everything_but_health(guarded):
    calls = [("GET", path) for path in (*PAGES, "/tasks/a", "/tasks/a/events", "/health", "/none", "/healthz/")]
    wrong = (None, "Bearer", f"Bearer {guarded.token[:-1]}", f"Basic {guarded.token}", "Bearer é")
    calls += [("POST", "/run"), ("POST", "/tasks")]
    with ThreadPoolExecutor(HELD_LIMIT) as threads:
        asked = [threads.submit(guarded.request, *call, {"Authorization": each}) for call in calls for each in wrong]
        for answer in (each.result() for each in asked):
            assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert guarded.get(f"/?token={guarded.token}", headers=NO_TOKEN).status_code == 401
    assert [guarded.get(path).status_code for path in PAGES] == [200] * len(PAGES)
    health = guarded.get("/healthz", headers=NO_TOKEN).json()
    assert (health["status"], type(health["uptime"])) == ("ok", int)


def test_a_browser_signs_in_and_can_then_only_read(guarded):
    page = guarded.get("/runs?status=ok", headers=NO_TOKEN | {"Accept": "text/html"})
    assert page.status_code == 401
    assert 'value="/runs?status=ok"' in page.text
    answer = sign_in(guarded, next="/runs?status=ok")
    assert (answer.status_code, answer.headers["Location"]) == (303, "/runs?status=ok")
    cookie = answer.headers["Set-Cookie"]
    assert ("HttpOnly" in cookie, "SameSite=lax" in cookie, guarded.token in cookie) == (True, True, False)
    session = answer.cookies[COOKIE]
    assert guarded.get("/runs", headers=with_session(session)).status_code == 200
    assert [guarded.post(path, headers=with_session(session)).status_code for path in ("/run", "/tasks")] == [401] * 2
    assert guarded.post("/run", headers={"Authorization": f"Bearer {session}"}).status_code == 401
    assert "Max-Age=0" in guarded.post("/sign-out", headers=with_session(session)).headers["Set-Cookie"]


def test_a_wrong_token_or_another_sites_form_does_not_sign_in(guarded):
    guess = made_up()
    answers = [sign_in(guarded, token=guess), sign_in(guarded, {"Origin": "https://other.example"})]
    assert [(each.status_code, "Set-Cookie" in each.headers) for each in answers] == [(401, False), (403, False)]
    assert guess not in answers[0].text + guarded.log


def test_a_session_ends_with_its_time_or_its_token(guarded):
    ours, now = Credentials(guarded.token), time.time()
    expired = ours.new_cookie(now - SESSION_SECONDS - 1)
    prolonged = f"{int(now) + 60}.{expired.partition('.')[2]}"
    sessions = (ours.new_cookie(now), expired, prolonged, Credentials(made_up()).new_cookie(now), guarded.token)
    assert [guarded.get("/docs", headers=with_session(each)).status_code for each in sessions] == [200] + [401] * 4


def test_signing_out_ends_that_session_alone_and_on_every_server(start):
    token = made_up()
    first, second = start(token=token), start(token=token)
    ended, kept = (with_session(sign_in(first).cookies[COOKIE]) for _ in range(2))
    assert second.get("/", headers=ended).status_code == 200
    assert [first.post("/sign-out", headers=ended).status_code for _ in range(2)] == [303, 303]
    for server in (first, second):
        assert [server.get("/", headers=each).status_code for each in (ended, kept)] == [401, 200]


def test_a_token_in_dotenv_follows_the_file_and_never_leaves_the_server_open(folder, start):
    old, new = made_up(), made_up()
    server = start()

    def statuses(*tokens):
        return [server.get("/", headers={"Authorization": f"Bearer {each}"}).status_code for each in tokens]

    folder.write({".env": f"{TOKEN_VARIABLE}={old}"})
    session = with_session(sign_in(server, token=old).cookies[COOKIE])
    assert (statuses("", old), "Sign out" in server.get("/", headers=session).text) == ([401, 200], True)
    folder.write({".env": f"{TOKEN_VARIABLE}={new}"})
    assert (statuses(old, new), server.get("/", headers=session).status_code) == ([401, 200], 401)
    for text, why in ((f"{TOKEN_VARIABLE}=short", "short enough to be guessed"), ("", "no longer set")):
        folder.write({".env": text})
        assert (statuses("", "short", new), server.get("/health").status_code) == ([503] * 3, 200)
        assert server.log.count(why) == 1
    folder.write({".env": f"{TOKEN_VARIABLE}={new}"})
    assert statuses(new) == [200]


def test_a_wrong_token_waits_for_its_answer(guarded):
    for answer in (guarded.get("/", headers={"Authorization": "Bearer no"}), sign_in(guarded, token="no")):
        assert (answer.status_code, answer.elapsed.total_seconds() >= PAUSE_SECONDS) == (401, True)


def test_an_address_that_guesses_in_parallel_is_not_heard_meanwhile():
    token = made_up()
    credentials, throttle = Credentials(token), Throttle(pause=0.01)

    async def attempt(given, address="192.0.2.1"):
        try:
            return await throttle.is_token(
                given.encode(), credentials, Request({"type": "http", "client": (address, 1)})
            )
        except RequestRefused as refusal:
            return refusal.status

    async def attempts():
        guesses = [attempt("no") for _ in range(HELD_LIMIT - 1)]
        meanwhile = [attempt(token), attempt("no"), attempt("no"), attempt(token), attempt(token, "192.0.2.2")]
        return [*(await asyncio.gather(*guesses, *meanwhile))[-5:], await attempt(token)]

    assert asyncio.run(attempts()) == [True, False, 429, 429, True, True]


@given(st.text("/\\\t\n @:.?#a", max_size=8))
def test_signing_in_never_leads_to_another_site(text):
    as_browsers_read_it = local_path(text).replace("\\", "/").replace("\t", "").replace("\n", "")
    assert urlsplit(urljoin("http://localhost/", as_browsers_read_it)).netloc == "localhost"
    assert not as_browsers_read_it.startswith("//")


def test_signing_in_works_in_a_browser(guarded):
    sync_api = pytest.importorskip("playwright.sync_api")
    if not os.path.exists("/usr/bin/chromium"):
        pytest.skip("needs chromium")
    with sync_api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path="/usr/bin/chromium").new_page()
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{guarded.url}/docs")
        page.fill("[name=token]", guarded.token)
        page.press("[name=token]", "Enter")
        page.wait_for_selector("text=POST /run")
        assert page.evaluate("document.cookie") == ""
        assert all(url.startswith((guarded.url, "data:")) for url in asked)


def test_beyond_loopback_any_host_is_served_but_only_with_the_token():
    """The guard alone, since no test listens on such an address."""
    token = made_up()
    options = SimpleNamespace(is_loopback=False, allow_host=(), health_check_path="/health")
    credentials = Credentials(token)
    doorkeeper = Doorkeeper(SimpleNamespace(current=lambda: credentials), open_store=None)
    client = TestClient(Guard(Response(), options, doorkeeper, Redactor(), ()), base_url="http://reach.example")
    bearer = {"Authorization": f"Bearer {token}"}
    assert [client.get(path).status_code for path in ("/health", "/")] == [200, 401]
    origins = ("http://reach.example", "http://other.example")
    assert [client.post("/run", headers=bearer | {"Origin": each}).status_code for each in origins] == [200, 403]
