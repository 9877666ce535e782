"""Each place where a credential stands, and what only looks like one."""

import random
from base64 import b64encode

import pytest

from benchmarks.leaks import as_added, outcome, read_forms, scanned
from reach_ci.redaction.credentials import MASK
from reach_ci.redaction.redactor import Redactor
from reach_ci.redaction.secret_files import holdings_of, is_secret_file
from reach_ci.review.checks.secrets import leaks
from reach_ci.review.masked_hunks import masked
from tests.redaction.test_credentials import hexadecimal, password, private_key


def encoded(text):
    return b64encode(text.encode()).decode()


def shown(path, text):
    redactor = Redactor()
    return redactor.text(masked(scanned(as_added(path, text)), redactor).text())


def severities(path, text):
    return [leak.severity for leak in leaks(scanned(as_added(path, text)))]


def test_no_form_of_the_benchmark_reaches_a_model():
    forms, draw = [*read_forms("tuning"), *read_forms("held-out")], random.Random(0)
    outcomes = {form.name: outcome(form, draw) for form in forms}
    assert len(outcomes) > 100
    assert [name for name, (to_model, _, _) in outcomes.items() if to_model] == []
    assert sum(is_reported for _, _, is_reported in outcomes.values()) >= 100


@pytest.mark.parametrize(
    ("path", "form"),
    [
        (".pgpass", "db:5432:shop:app:§"),
        ("a.tfvars", 'db_pw = "§"'),
        ("secrets.yaml", "stripe: §"),
        (".env.prod", "MAILGUN=§"),
        ("ci/.netrc", "machine git.shop.io login ci password §"),
        ("db.go", 'const source = "app:§@tcp(db:3306)/shop"'),
        ("db.cfg", "url jdbc:oracle:thin:app/§@db"),
        ("Db.cs", 'Open("Server=db;Uid=app;Pwd=§;");'),
        ("clone.sh", "git clone https://§@git.test/a.git"),
        ("users.sql", "CREATE USER app IDENTIFIED BY '§';"),
        ("roles.sql", "CREATE ROLE app LOGIN PASSWORD '§';"),
        ("a.sh", "mysql -uapp -p§"),
        ("a.sh", "sshpass -p § ssh db"),
        ("a.sh", "docker login -u ci -p §"),
        ("a.sh", "redis-cli -a § ping"),
        ("a.sh", "keytool -list -storepass §"),
        ("a.sh", "openssl pkcs12 -passin pass:§"),
        ("a.sh", "newtool -u ci -p §"),
        ("a.js", 'connect(process.env.DB_PASSWORD || "§")'),
        ("Web.config", '<add key="SmtpPassword" value="§" />'),
        ("a.py", 'smtp.login("app", "§")'),
        ("Web.config", '<add value="§" key="SmtpPassword" />'),
        ("a.json", '{"kind":"Secret","data":{"a":"§"}}'),
        ("redis.conf", "requirepass §"),
        ("main.tf", 'variable "db_password" {\n  type    = string\n  default = "§"\n}'),
        ("a.yaml", "db:\n  password: ab3;§\n"),
        ("a.yaml", "db:\r\n  password: >-\r\n    §\r\n  host: db\r\n"),
    ],
)
def test_a_random_value_is_masked_and_reported(path, form):
    value = password()
    text = form.replace("§", value)
    assert value[-8:] not in shown(path, text)
    assert shown(path, text).count("\n") == text.rstrip().count("\n")
    assert severities(path, text) in (["major"], ["critical"])
    if path != "secrets.yaml":
        assert value[-8:] not in Redactor().text(text)


@pytest.mark.parametrize(
    "form",
    [
        "mysql -p§ shop",
        "sshpass -p '§' ssh db",
        'ftp.login("app", "§")',
        "ALTER USER app IDENTIFIED BY '§';",
        "<password>§</password>",
        "- name: DB_PASSWORD\n  value: §",
        "password = §",
        "password: |\n  §",
        "app:§@tcp(db)/shop",
    ],
)
def test_even_a_plain_word_is_masked_where_only_a_password_can_stand(form):
    assert Redactor().text(form.replace("§", "bluehorse")) == form.replace("§", MASK)


def test_a_random_word_that_nothing_names_is_masked_but_not_reported():
    value = "Q" + password(23)
    for form in ("newtool --upload §", "library.start('mail', '§')", "https://shop.io/hook?code=§", "密码\uff1a§"):
        text = form.replace("§", value)
        assert shown("a.sh", text) == Redactor().text(text) == form.replace("§", MASK)
        assert severities("a.sh", text) == []
    assert shown("a.yaml", f"stripe: {value}\nfolder_id: {value}") == f"stripe: {MASK}\nfolder_id: {value}"
    assert Redactor().text(f"request {value} done") == f"request {value} done"


def test_what_base64_hides():
    value = password()
    docker = '{"auths":{"r":{"auth":"§"}}}'.replace("§", encoded(f"ci:{value}"))
    account = encoded('{"type": "account", "private_key": "' + private_key().replace("\n", "\\n") + '"}')
    manifest = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: mail\ndata:\n  a: §"
    inside = [encoded(text) for text in (value, f"postgres://u:{value}@db/x", docker)]
    cases = [("mail.yaml", manifest.replace("§", blob), blob) for blob in inside]
    cases += [("config.json", docker, encoded(f"ci:{value}")), ("values.yaml", f"account: {account}", account)]
    for path, text, blob in cases:
        assert shown(path, text) == Redactor().text(text) == text.replace(blob, MASK)
        assert severities(path, text) in (["major"], ["critical"])
    # A hunk may not show what kind of manifest it is in.
    assert shown("mail.yaml", f"  a: {encoded(value)}") == f"  a: {MASK}"
    greeting = f"banner: {encoded('Welcome to the staging cluster')}"
    assert shown("a.yaml", greeting) == greeting


def test_a_file_of_secrets_keeps_only_its_layout():
    text = "# The shop\n[mail]\nuser = ann\n# pin=1234\ntls = true\nurl = ${URL}\nblue horse"
    kept = f"# The shop\n[mail]\nuser = {MASK}\n# pin={MASK}\ntls = true\nurl = ${{URL}}\n{MASK}"
    assert shown("credentials.ini", text) == kept
    assert severities("credentials.ini", text) == []


def test_one_table_says_what_a_file_holds():
    expected = {
        ".env.prod": "secrets",
        "a.tfvars": "secrets",
        "application.properties": "settings",
        ".npmrc": "settings",
    }
    assert {path: holdings_of(path) for path in expected} == expected
    assert all(map(is_secret_file, expected))
    assert not any(holdings_of(path) or is_secret_file(path) for path in ("secrets/store.py", "keys.js", "values.yaml"))


@pytest.mark.parametrize("path", [".env", "application.properties", "deploy.yaml", "secrets.yaml"])
def test_pointers_hashes_and_encrypted_values_are_not_reported(path):
    harmless = [
        *(
            "%kernel.project_dir%/config/keys/signing2.pem",
            "keys/signing2.pem",
            r"C:\keys\signing2.pfx",
            "prod-db-password2",
        ),
        *("vault:kv/data/shop2#password", "op://shop2/db/password", "projects/81234/secrets/db/versions/3"),
        *("{{resolve:ssm-secure:db2}}", "@Microsoft.KeyVault(SecretName=db2)", "file:/run/secrets/db2"),
        *(
            start + password(40)
            for start in ("{cipher}", "{SSHA}", "$2b$12$", "$6$", "AQICAH", "U2FsdGVkX1", "sha256:")
        ),
        *(f"ENC({password(40)})", f"ENC[AES256_GCM,data:{password(40)}]", encoded("changeme123")),
    ]
    tie = ": " if path.endswith(".yaml") else "="
    assert [value for value in harmless if severities(path, f"DB_PASSWORD{tie}{value}")] == []
    assert severities(path, f"DB_PASSWORD{tie}{password()}") in (["major"], ["critical"])


def test_an_encrypted_key_does_not_block():
    assert severities("deploy/id_rsa", private_key("ENCRYPTED ")) == ["minor"]


@pytest.mark.parametrize(
    "text",
    [
        "mysql -u app -p shop",
        "mkdir -p build/x86_64-linux-gnu2",
        "docker run -p 8080:8080 shop",
        "def login(user: str, password: str) -> None:",
        "connect(user=user, password=new_password)",
        "smtp.password: must be set",
        "uses: docker/login-action@§",
        "auth failed request_id=§",
        "Cache restored from key: node-cache-Linux-§",
        "image: shop:v2@sha256:§",
        "sha256:§",
        "token_id: §",
        "git@github.com:shop/shop.git",
    ],
)
def test_what_only_stands_near_a_telling_word_stays_whole(text):
    text = text.replace("§", hexadecimal(40))
    assert Redactor().text(text) == text


def test_a_word_is_a_variable_in_source_and_a_password_elsewhere():
    line = "connect(user=ann, password=horse)"
    assert shown("db.py", line) == line
    assert shown("db.log", line) == Redactor().text(line) == f"connect(user=ann, password={MASK})"


@pytest.mark.parametrize(
    "form",
    [
        "service,user,password\nwarehouse,etl,§\nmail,,§\n",
        'Name;"API key";Owner\r\n"a;b";"§";Ann\r\n',
        "Export:\nid\tclient_secret\n1\t§",
        "+----+\n| user | password |\n+------+---+\n| app  | §  |\n+---+\n",
        " usename | passwd \n---------+-------\n app     | §\n(1 row)\n",
    ],
)
def test_a_column_of_secrets_is_masked_and_its_neighbours_stay(form):
    assert Redactor().text(form.replace("§", password())) == form.replace("§", MASK)


@pytest.mark.parametrize(
    "text",
    [
        "id,token_count\n1,2024x1\n",
        "| Name | Password |\n|---|---|\n| mail | required |\n",
        "user,password\n\na,b2c3d4e5",
    ],
)
def test_a_table_of_other_things_stays(text):
    assert Redactor().text(text) == text


@pytest.mark.parametrize(
    "line", ["--- PASS: ExampleV2Api (0.01s)", "PASS: test-a1.sh", "PASS: t/a2b3-x.sh", "PASS: TestV2"]
)
def test_a_test_that_passed_is_no_password(line):
    assert Redactor().text(f"{line}\nPASS: {password()}\n") == f"{line}\nPASS: {MASK}\n"
