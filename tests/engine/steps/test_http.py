import gzip
import itertools
import ssl
import time

import pytest
import trustme

from reach_ci.core.http import HttpAnswer
from tests.fakes.server import Response, Server
from tests.support import made_up

RECIPE = "agents:\n  t: {type: http, %s}\nworkflow:\n  steps:\n    - {name: s, tool: t, output_key: out, %s}\n"


def test_values_are_escaped_for_their_part_of_the_url(folder, serve):
    server = serve(lambda _: Response({"items": [1]}))
    recipe = RECIPE % (
        'url: "{{ api }}/v1/{{ region }}?a={{ q }}", params: {b: "{{ q }}"}',
        "input: {region: 'eu/w ?#'}",
    )
    outcome = folder.run(recipe, "--var", f"api={server.url}", "--var", "q=x&y=/z")
    assert outcome.outputs["out"] == {"items": [1]}
    assert server.requests[0].path == "/v1/eu/w%20%3F%23"
    assert server.requests[0].query == {"a": "x&y=/z", "b": "x&y=/z"}


def test_a_value_cannot_climb_out_of_the_path(folder, serve):
    server = serve(lambda _: Response({}))
    outcome = folder.run(RECIPE % (f'url: "{server.url}/users/{{{{ who | trim }}}}"', ""), "--var", "who=../admin")
    assert (outcome.code, server.requests) == (1, [])


def test_a_mapping_is_sent_as_json(folder, serve):
    server = serve(lambda _: Response("déjà".encode(), headers={"Content-Type": "text/plain"}))
    outcome = folder.run(RECIPE % (f'url: "{server.url}", method: post', 'input: {body: {n: "{{ 1 + 1 }}"}}'))
    assert outcome.outputs["out"] == "déjà"
    assert server.requests[0].json == {"n": 2}
    assert server.requests[0].headers["Content-Type"] == "application/json"


def test_retry_obeys_retry_after(folder, serve):
    times = []

    def handle(_):
        times.append(time.monotonic())
        return Response({}, 429, {"Retry-After": 1}) if len(times) == 1 else Response({})

    assert folder.run(RECIPE % (f'url: "{serve(handle).url}", retry: 1', "")).steps["s"]["attempts"] == 2
    assert times[1] - times[0] >= 1


def test_a_client_error_is_not_retried_and_shows_no_secret(folder, serve):
    key = made_up()
    server = serve(lambda request: Response({"error": f"bad {request.headers['X-Api-Key']}"}, 404))
    outcome = folder.run(RECIPE % (f'url: "{server.url}/hook/unlisted", headers: {{X-Api-Key: {key}}}', "retry: 3"))
    assert (outcome.code, len(server.requests)) == (1, 1)
    assert "answered 404" in outcome.err
    assert key not in outcome.everything
    assert "unlisted" not in outcome.everything


def test_headers_do_not_follow_a_redirect_to_another_host(folder, serve):
    other = serve(lambda _: Response({}))
    server = serve(lambda _: Response(status=302, headers={"Location": other.url}))
    assert folder.run(RECIPE % (f'url: "{server.url}", headers: {{X-Team: blue}}', "")).code == 0
    assert (server.requests[0].headers["X-Team"], other.requests[0].headers["X-Team"]) == ("blue", None)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (lambda: Response(stream=(time.sleep(0.1) or b" " for _ in itertools.repeat(0, 200))), "timed out after 1 s"),
        (lambda: Response(gzip.compress(bytes(40_000_000)), headers={"Content-Encoding": "gzip"}), "limit of 16 MiB"),
        (lambda: Response(b"{oops", headers={"Content-Type": "application/json"}), "marked as JSON"),
    ],
)
def test_a_bad_answer_fails_clearly(folder, serve, response, message):
    answer = response()
    outcome = folder.run(RECIPE % (f'url: "{serve(lambda _: answer).url}"', "timeout: 1"))
    assert outcome.code == 1
    assert message in outcome.err


def test_half_a_character_in_an_answer_is_spelt_out(folder, serve):
    server = serve(lambda _: Response({"text": "a\ud800"}))
    outcome = folder.run(RECIPE % (f'url: "{server.url}"', ""), "--log-level", "DEBUG")
    assert outcome.outputs["out"] == {"text": "a\\ud800"}


def test_a_certificate_is_verified_against_the_trusted_roots(folder, serve, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    url = serve(Server(lambda _: Response({}), tls)).url
    trusting = {"REQUESTS_CA_BUNDLE": str(tmp_path / "ca.pem")}
    assert "set REQUESTS_CA_BUNDLE" in folder.run(RECIPE % (f'url: "{url}"', "")).err
    assert folder.run(RECIPE % (f'url: "{url}"', ""), env=trusting).code == 0
    plain = serve(lambda _: Response({})).url.replace("http:", "https:")
    assert "speaks https" in folder.run(RECIPE % (f'url: "{plain}"', "")).err
    assert "TLS to" in folder.run(RECIPE % (f'url: "{url.replace("127.0.0.1", "localhost")}"', ""), env=trusting).err


def test_an_answer_nested_too_deeply_fails_its_step_and_not_the_run(folder, serve):
    server = serve(lambda _: Response(b"[" * 600 + b"]" * 600))
    recipe = f"agents: {{get: {{type: http, url: '{server.url}'}}}}\nworkflow: {{steps: [{{tool: get}}]}}"
    assert "100 levels" in folder.run(recipe).steps["step1"]["detail"]


def test_what_urlencode_gave_is_not_escaped_again(folder, serve):
    server = serve(lambda _: Response({}))
    url = server.url + "/projects/{{ p | urlencode }}/{{ file }}?q={{ p | urlencode }}&r={{ file }}"
    folder.run(RECIPE % (f'url: "{url}"', "input: {p: 'shop/my billing', file: 'a%20b'}"))
    assert server.requests[0].path == "/projects/shop%2Fmy%20billing/a%2520b"
    assert server.requests[0].query == {"q": "shop/my billing", "r": "a%20b"}


@pytest.mark.parametrize(
    ("content_type", "text", "encoding"),
    [
        ("text/html", '<html><head><meta charset="gbk"></head>磁盘已满', "gbk"),
        ("text/html", '<meta http-equiv="Content-Type" content="text/html; charset=windows-1251">Диск', "cp1251"),
        ("application/rss+xml", '<?xml version="1.0" encoding="ISO-8859-1"?><t>déjà</t>', "latin-1"),
        ("text/html; charset=utf-8", '<meta charset="gbk">déjà', "utf-8"),
        ("text/plain", '<meta charset="gbk">déjà', "utf-8"),
    ],
)
def test_a_page_may_name_its_encoding_in_its_body(content_type, text, encoding):
    assert HttpAnswer(200, {"Content-Type": content_type}, text.encode(encoding)).text == text
