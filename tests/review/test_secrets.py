"""Which credentials the review reports, how severely, and that it never repeats them."""

import json

from tests.redaction.test_credentials import base64, hexadecimal, password, private_key, tokens
from tests.support import github_token, made_up


def reported(outcome):
    return sorted((each["path"], each["line"], each["rule"], each["severity"]) for each in outcome.findings)


def url(secret, host="db.shop.io"):
    return f"postgres://shop:{secret}@{host}/shop\n"


def test_every_token_format_is_reported_and_hidden(repo):
    samples = tokens()
    repo.commit({"keys.js": "".join(f'use("{token}");\r\n' for token in samples.values()).encode()})
    outcome = repo.review()
    by_line = {finding["line"]: finding["title"] for finding in outcome.findings}
    assert by_line == {line: f"{name} in the change" for line, name in enumerate(samples, 1)}
    assert outcome.code == 3
    assert not any(token[-12:] in outcome.everything for token in samples.values())


def test_leaks_in_the_places_where_they_happen(repo):
    key, secret, chosen = private_key(), password(), "Winter" + "2031!"
    cases = {
        "deploy/id_rsa": (key, 1, "private-key", "critical"),
        "account.json": (json.dumps({"type": "x", "private_key": key + "\n"}, indent=1), 3, "private-key", "critical"),
        "tests/server.key": (key, 1, "private-key", "minor"),
        "examples/server.key": (key, 1, "private-key", "minor"),
        "settings.cfg": (url(secret), 1, "url", "critical"),
        "plain.cfg": (url("bluehorse"), 1, "url", "critical"),
        ".env": ("DEBUG=1\r\nDB_PASSWORD=" + "bluehorse\r\n", 2, "env", "critical"),
        "prod.env": (f"MAPS_KEY={secret}", 1, "env", "critical"),
        "application.properties": (f"spring.datasource.password={chosen}", 1, "env", "critical"),
        ".env.example": (f"API_KEY={secret}", 1, "env", "minor"),
        "Dockerfile": (f"FROM scratch\nENV API_TOKEN {secret}", 2, "assignment", "major"),
        "compose.yaml": (f"environment:\n  POSTGRES_PASSWORD: {chosen}", 2, "assignment", "major"),
        "aws/credentials": (f"aws_secret_access_key = {secret}/{password(19)}", 1, "assignment", "major"),
        "client.py": (f'API_KEY: str = "{secret}"', 1, "assignment", "major"),
        "old.py": (f'# API_KEY = "{secret}"', 1, "assignment", "minor"),
        "login.py": (f'password = "{chosen}"', 1, "assignment", "minor"),
        "README.md": (f"Use {github_token()}", 1, "token", "critical"),
        "package-lock.json": (f'"https://{github_token()}@shop.io/a.git"', 1, "token", "critical"),
    }
    repo.commit({path: case[0].encode() for path, case in cases.items()})
    outcome = repo.review()
    expected = [(path, line, f"secret/{kind}", severity) for path, (_, line, kind, severity) in cases.items()]
    assert reported(outcome) == sorted(expected)
    assert not any(value in outcome.everything for value in (secret, chosen, "bluehorse", key.split("\n")[2]))


def test_placeholders_and_samples_stay_quiet(repo):
    first, *_, last = private_key().split("\n")
    placeholders = [
        "ghp_" + "x" * 36,
        "AKIA" + "IOSFODNN7EXAMPLE",
        "glpat-" + "goes-in-this-very-place",
        "sk-" + "0" * 48,
    ]
    env = ["DB_PASSWORD=changeme", "API_KEY=your-key-here", "TOKEN=<token>", "SECRET=${SECRET}", "PASSWORD=postgres"]
    env += ["PASSWORD_STRENGTH=medium", f"NEXT_PUBLIC_API_KEY={password()}", f"DB_PASSWORD=encrypted:{password()}"]
    repo.commit(
        {
            "tokens.sh": "\n".join(placeholders),
            ".env": "\n".join(env),
            ".env.example": "DB_PASSWORD=" + "bluehorse",
            "urls.cfg": url("password") + url("shop") + url("bluehorse", "db") + url("bluehorse", "db.example.com"),
            "key.yaml": f"key: |\n  {first}\n  ...\n  {last}\n",
            "messages_de.properties": "password=Passwort\n",
            "tests/test_login.py": f'TOKEN = "{password()}"\nJWT = "{tokens()["JSON Web Token"]}"\n',
            "Shop.Tests/Login.cs": f'var password = "{password()}";',
            "oauth.py": f'"""The answer looks like this:\n\n    access_token={password()}\n"""\n',
            "mail.c": f"// See message://{password(40)}@mail.gmail.com\n",
            "shop.1": f"secret_key = {password()}",
            "users.yaml": f'password: "$2b$12${password(53)}"\nchecksum: {hexadecimal(64)}\n',
        }
    )
    assert repo.review().findings == []


def test_only_added_lines_count_and_markers_silence(repo):
    kept, removed = github_token(), github_token()
    repo.commit({"a.sh": f"use {kept}\nuse {removed}\n"})
    marks = ["reach-ci: ignore", "reach-ci: ignore[secret]", "gitleaks:allow", "reach-ci: ignore[debugger]"]
    repo.commit({"a.sh": f"use {kept}\n" + "".join(f"use {github_token()} # {mark}\n" for mark in marks)})
    outcome = repo.review()
    assert reported(outcome) == [("a.sh", 5, "secret/token", "critical")]


def test_a_line_that_only_moves_is_not_reported_again(repo):
    line = f"use {github_token()}"
    repo.commit({"a.txt": f"{line}\nend\n"})
    repo.commit({"a.txt": f"begin\r\n  {line}\r\nend\r\n".encode()})
    assert repo.review().findings == []


def test_the_model_sees_code_and_public_data_but_no_secrets(repo, model):
    rows, token, secret = private_key(rows=20).split("\n"), github_token(), password()
    repo.commit({"server.pem": "\n".join(rows), "a.sh": f"use {token}\n"})
    rows[10] = base64(64)
    public = ["-----BEGIN CERTIFICATE-----", *(made_up(64) for _ in range(4))]
    readable = ["token = oauth2_token", *(hexadecimal(64) for _ in range(4)), *public]
    repo.commit({"server.pem": "\n".join(rows), "a.sh": "\n".join([url(secret), f"echo {secret}", *readable])})
    model.will({"findings": []})
    repo.review(env=model.env())
    prompt = "".join(model.prompts)
    assert all(line in prompt for line in readable)
    assert not any(value in prompt for value in (token, secret, *rows[7:14]))
