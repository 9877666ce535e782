"""The finder. Every credential here is put together at run time."""

import string
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_ci.redaction.credentials import find_credentials
from reach_ci.redaction.secret_names import SECRET_STEMS, is_secret_name
from reach_ci.redaction.token_formats import TOKEN_FORMATS
from reach_ci.redaction.values import is_placeholder, looks_random
from tests.support import made_up

ALNUM = string.ascii_letters + string.digits


def url_safe(length):
    return made_up(length - 1, ALNUM + "-_") + made_up(1)


def base64(length):
    return made_up(length, ALNUM + "+/")


def hexadecimal(length):
    return made_up(length, "0123456789abcdef")


def capitals(length):
    return made_up(length, string.ascii_uppercase + "234567")


def digits(length):
    return made_up(length, "123456789")


def password(length=20):
    """Random, and sure to look it."""
    return "".join(made_up(2, "bcdfgBCDFG") + digits(1) for _ in range(length))[:length]


def private_key(kind="RSA ", rows=6):
    label = f"{kind}PRIVATE KEY" + (" BLOCK" if kind == "PGP " else "")
    body = [base64(64) for _ in range(rows)]
    return "\n".join([f"-----BEGIN {label}-----", *body, base64(22) + "==", f"-----END {label}-----"])


def tokens():
    """One of each format, in the shape that its issuer gives it."""
    return {
        "AWS access key": "AKIA" + capitals(16),
        "Amazon Bedrock key": "ABSK" + base64(127) + "=",
        "Alibaba Cloud access key": "LTAI" + made_up(20),
        "Azure storage key": "AccountKey=" + base64(86) + "==",
        "Google API key": "AIza" + url_safe(35),
        "Google OAuth client secret": "GOCSPX-" + url_safe(28),
        "Google OAuth access token": "ya29.c." + url_safe(900),
        "DigitalOcean token": "dop_v1_" + hexadecimal(64),
        "GitHub token": "ghs_" + made_up(36),
        "GitHub fine-grained token": f"github_pat_{made_up(22)}_{made_up(59)}",
        "GitLab token": f"glpat-{url_safe(40)}.01.{hexadecimal(9)}",
        "Atlassian API token": f"ATATT3{url_safe(177)}={capitals(8)}",
        "npm token": "npm_" + made_up(36),
        "PyPI token": "pypi-AgE" + url_safe(170),
        "RubyGems key": "rubygems_" + hexadecimal(48),
        "Docker Hub token": "dckr_pat_" + url_safe(27),
        "Anthropic API key": f"sk-ant-api03-{url_safe(93)}AA",
        "OpenRouter API key": "sk-or-v1-" + hexadecimal(64),
        "OpenAI API key": "sk-proj-" + url_safe(156),
        "OpenAI or DeepSeek API key": "sk-" + made_up(48),
        "Hugging Face token": "hf_" + made_up(34, string.ascii_letters),
        "Groq API key": "gsk_" + made_up(52),
        "xAI API key": "xai-" + made_up(80),
        "Perplexity API key": "pplx-" + made_up(48),
        "Slack token": f"xoxb-{digits(12)}-{digits(13)}-{made_up(24)}",
        "Slack webhook": f"hooks.slack.com/services/T{capitals(10)}/B{capitals(10)}/{made_up(24)}",
        "Discord webhook": f"discord.com/api/webhooks/{digits(19)}/{url_safe(68)}",
        "Stripe live key": "sk_live_" + made_up(99),
        "Stripe webhook secret": "whsec_" + made_up(32),
        "Square token": "sq0csp-" + url_safe(43),
        "Shopify token": "shpat_" + hexadecimal(32),
        "SendGrid API key": f"SG.{url_safe(22)}.{url_safe(43)}",
        "Brevo API key": f"xkeysib-{hexadecimal(64)}-{made_up(16)}",
        "Twilio API key": "SK" + hexadecimal(32),
        "Vault token": "hvs." + url_safe(95),
        "Doppler token": "dp.st.prd." + made_up(43),
        "1Password service account token": "ops_eyJ" + made_up(700),
        "Artifactory key": "AKCp" + made_up(69),
        "Pulumi token": "pul-" + hexadecimal(40),
        "Databricks token": "dapi" + hexadecimal(32),
        "Grafana token": f"glsa_{made_up(32)}_{hexadecimal(8)}",
        "Grafana Cloud token": "glc_eyJ" + base64(120) + "=",
        "New Relic key": "NRAK-" + capitals(27),
        "Sentry token": "sntryu_" + hexadecimal(64),
        "Postman API key": f"PMAK-{hexadecimal(24)}-{hexadecimal(34)}",
        "Linear API key": "lin_api_" + made_up(40),
        "PlanetScale token": "pscale_pw_" + url_safe(43),
        "Tailscale key": f"tskey-auth-{made_up(17)}-{made_up(33)}",
        "age secret key": "AGE-SECRET-KEY-1" + capitals(58),
        "JSON Web Token": f"eyJ{url_safe(33)}.eyJ{url_safe(200)}.{url_safe(43)}",
        "Telegram bot token": f"{digits(10)}:AA{url_safe(33)}",
    }


def found(text, path=""):
    return [(each.kind, text[each.start : each.end]) for each in find_credentials(text, path)]


def test_every_format_has_a_sample():
    assert set(tokens()) == {format.name for format in TOKEN_FORMATS} | {"Telegram bot token"}


@pytest.mark.parametrize(
    "setting",
    [
        "§",
        'client = Client("§")',
        "token = '§'",
        '{"key":"§","n":1}',
        "auth:\r\n  token: §\r\n",
        "https://api.shop.io/v1?access=§&page=2",
        "next=%2Fv1%3Fk%3D§",
        "curl -H 'Authorization: Bearer §'",
        "ENV SERVICE_TOKEN §",
        "    environment:\n      - SERVICE_TOKEN=§\n",
        r'"first line\n§\n"',
        "\x1b[1;31m§\x1b[0m",
        "İİ 密钥是§。",
    ],
)
def test_tokens_are_found_whole_wherever_they_stand(setting):
    for name, token in tokens().items():
        text = setting.replace("§", token)
        assert [(each.name, text[each.start : each.end]) for each in find_credentials(text)] == [(name, token)]


def test_near_misses_are_not_tokens():
    for text in ("ghp_" + made_up(35), "task-" + made_up(48), "AKIA" + capitals(17), base64(9) + "xAIza" + made_up(35)):
        assert found(text) == []


@pytest.mark.parametrize(
    "setting",
    [
        'password = "§"',
        "api_key: str = '§'",
        "const apiKey: string = `§`;",
        'const API_KEY: &str = "§";',
        'var authToken string = "§"',
        'secret := "§"',
        "SECRET_KEY = b'§'",
        "'password' => '§',",
        'config["client_secret"] = "§"',
        'os.environ.get("API_KEY", "§")',
        'if token == "§":',
        '{"gmail_app_password": "§"}',
        r"{\"password\": \"§\"}",
        "      POSTGRES_PASSWORD: §\r\n",
        "      - POSTGRES_PASSWORD=§",
        "- name: DB_PASSWORD\n  value: §",
        "ENV DB_PASSWORD §",
        "ENV A=1 DB_PASSWORD=§ B=2",
        "aws_secret_access_key = §",
        "mysql --password §",
        "<password>§</password>",
        '"Server=db;Password=§;Pooling=true"',
        "//packages.shop.io/:_authToken=§",
        "GET /v1?key=1&api_key=§&page=2",
        "X-Api-Key: §",
        "Authorization: Basic §",
    ],
)
def test_assigned_secrets(setting):
    for value in (
        password(),
        "/Q" + password(18) + "+" + password(19),
        password(3000)[: 150 if "<" in setting else None],
    ):
        assert found(setting.replace("§", value)) == [("assignment", value)]


@pytest.mark.parametrize(
    "code",
    [
        "token = self.oauth2_token",
        "token = make_token(user1)",
        "cancelToken: defaultToConfig2,",
        "exports.CancelToken = CancelToken$1;",
        'headers = {"X-Token": imdsv2_session_token}',
        "password: Base64String;",
        "token = 0x1234abcd",
        'BOT_TOKEN = r"[0-9]{8}:[A-Za-z0-9_-]{33}"',
        'ACCESS_TOKEN = "oauth2_access_token"',
        "private_key: Ed25519PrivateKey",
        "password = request.form['password1']",
        "settings(SECRET_KEY=None, API_TOKEN=api_token)",
        'token: "https://shop.io/oauth2/token"',
        'TOKEN_URL_V2 = "login.shop.io/oauth2"',
        "max_tokens = 100000000",
        'tokenizer = "cl100k_base"',
        'password_field = "password1"',
        'fields = ["api_key", "oauth2_token"]',
        'message = {"password": "Use at least 8 characters"}',
        "PASSWORD=${DB_PASSWORD:-}",
        "TOKEN=$(cat /run/secret1)",
        "token: ${{ secrets.DEPLOY_TOKEN_2 }}",
        "GOOGLE_CREDENTIALS=/etc/keys/account1.json",
        "FORCE_CLI_CREDENTIAL=true",
        'f"postgres://{user}:{password}@{host}"',
        "https://ci:${JOB_TOKEN}@shop.io",
        "http://shop.io:8080?email=ann@shop.io",
        "ssh://git@shop.io:22/shop.git",
        "the token 0a1b2c3d4e5f6a7b was read",
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert [each for each in found(code, path="a.py") if each[0] != "variable"] == []


def test_passwords_that_people_chose():
    for setting, value in (
        ('db_password = "§"', "bluehorse"),
        ("PASSWORD=§ run", "horse"),
        ("db_pwd: §", "Bl4ck&wh1te"),
    ):
        assert found(setting.replace("§", value)) == [("assignment", value)]


def test_passwords_in_urls():
    for value in (password(), "p@" + password(), "Pa$$word", "%40abcs"):
        for url in ("postgres://shop:§@db.shop.io:5432/shop", "redis://:§@cache", "'amqp://a:§@[::1]'"):
            assert found(url.replace("§", value)) == [("url", value)]


def test_env_files_need_no_random_value():
    key = password()
    lines = ["DB_PASSWORD=correct horse # why", "export SECRET='a b'", f"MAPS_KEY={key}", "db.password = plain"]
    lines += ["TOKEN=", "API_KEY= # fill in", "SORT_KEY=name", "TOKEN_TTL=3600000", "PASSWORD=$OTHER"]
    values = [("env", value) for value in ("correct horse", "a b", key, "plain")]
    assert found("\r\n".join(lines), path="application.properties") == values


@pytest.mark.parametrize("kind", ["", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED ", "PGP "])
def test_private_keys(kind):
    key = private_key(kind)
    rows = key.split("\n")
    for joint in ("\n", "\r\n", "\n    ", "\\n", '\\n" +\n  "', " "):
        [(what, value)] = found(f'"private_key": "{joint.join(rows)}"')
        assert what == "private-key"
        assert all(row in value for row in rows[1:-1])
    for part in (rows[:4], rows[3:]):
        assert rows[3] in found("\n".join(part))[0][1]
    encoded = b64encode(key.encode()).decode()
    assert found(f"client-key-data: {encoded}") == [("private-key", encoded)]


def test_code_that_handles_keys_holds_none():
    first, *_, last = private_key().split("\n")
    name = "parseUnencryptedPrivateKeyFromPemEncodedString"
    assert found(f'if line == "{first}": {name}("{hexadecimal(64)}")\nelif line == "{last}": pass') == []
    assert found(f'blob = "{base64(80)}"\n' + "step()\n" * 40 + f'end = "{last}"') == []
    certificate = private_key("").replace("PRIVATE KEY", "CERTIFICATE")
    assert found(certificate + b64encode(certificate.encode()).decode()) == []


def test_names():
    secret = "gmail_app_password api_key apiKey X-Api-Key GITHUB_TOKEN DB_PASS PGPASSWORD client_secret webhook_url"
    plain = "max_tokens token_budget password_file sort_key bypass first_pass tokenizer PWD author TOKEN_EXPIRE_MINUTES"
    assert [name for name in f"{secret} {plain}".split() if is_secret_name(name)] == secret.split()


def test_random_values_are_told_from_names_and_placeholders():
    for alphabet, length in ((ALNUM, 24), (ALNUM + "+/", 40), ("0123456789abcdef", 32)):
        values = [made_up(length, alphabet) for _ in range(500)]
        assert sum(looks_random(value) and not is_placeholder(value) for value in values) >= 470
    assert not any(map(looks_random, ["Ed25519PrivateKey", "oauth2_access_token", "application/x-pkcs12"]))
    assert all(map(is_placeholder, ["changeme", "your-key-here", "ghp_" + "x" * 36, "my_password1", "YOUR_TOKEN"]))
    assert not is_placeholder(password() + "yOuR" + password())


@given(st.sampled_from([*SECRET_STEMS, "", "AKIA", "mysql"]), st.text(string.ascii_letters + string.digits, min_size=8))
def test_a_word_alone_is_judged_as_it_is_on_a_line(start, rest):
    word = start + rest
    assert find_credentials(word) == find_credentials(f"{word}\n")
