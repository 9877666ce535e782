"""What must stand out from a baseline that looks much like it, and what must not show at all."""

import pytest

from tests.support import made_up

TIME = "2027-01-02 09:00:00"
TRACE = f"""{TIME} ERROR Request failed
org.a.WrapperException: Processing failed
\tat a.B.c(B.java:1)
Caused by: %s
\t... 3 more"""


def inspect(folder, text):
    with (folder.path / "app.log").open("a") as log:
        log.write(f"{text}\n")
    return folder.reach(
        "recipe", "run", "log-inspect", "--format=json", "--var=paths=app.log", "--var=ignore=[none]x{9}"
    )


@pytest.mark.parametrize(
    ("line", "usual", "unusual"),
    [
        ('{"level":"info","msg":"backup finished","status":"%s"}', "ok", "failed"),
        ('{"event":"backup","status":"%s"}', "ok", "error"),
        ('msg="backup finished" status=%s', "ok", "failed"),
        (TRACE, "java.net.SocketTimeoutException: Read timed out", "java.lang.OutOfMemoryError: Java heap space"),
        (f'{TIME} ERROR query failed error="%s"', "context canceled", "disk full"),
        ("Jan  2 09:00:00 vm backup[1]: %s", "Copied all files", "No space left on device"),
    ],
)
def test_a_new_failure_in_a_known_line(folder, line, usual, unusual):
    inspect(folder, line % usual)
    [finding] = inspect(folder, f"{line % usual}\n{line % unusual}").findings
    assert finding["rule"] == "new-error"
    assert unusual in finding["title"]


def test_an_address_with_accents_is_a_value_too(folder):
    inspect(folder, f"{TIME} ERROR Mail to ana@example.com bounced")
    assert inspect(folder, f"{TIME} ERROR Mail to müller@example.com bounced").findings == []


def test_what_a_log_calls_a_password_is_masked_whatever_it_looks_like(folder):
    forms = ["odbc Uid=sa;Pwd=%s;", "bad password=%s", "broke, password: %s", "launch --password %s now"]
    forms += ["ran mysql -u root -p%s db", "session Cookie: id=%s", "POST /login?user=bob&password=%s"]
    secrets = [made_up(10, "ghijklmnopqrstuvwxyz") for _ in forms]
    outcome = inspect(
        folder, "\n".join(f"{TIME} ERROR {form % each}" for form, each in zip(forms, secrets, strict=True))
    )
    seen = outcome.everything + folder.reach("ci", "diagnose", "--log", "app.log").everything
    seen += (folder.home / ".agent-reach/store.db").read_bytes().decode(errors="replace")
    assert len(outcome.findings[0]["quote"].splitlines()) == len(forms)
    assert [secret for secret in secrets if secret in seen] == []
