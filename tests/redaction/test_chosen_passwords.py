"""Passwords that people make up, which only their place gives away."""

import pytest

from reach_ci.redaction.credentials import MASK, find_credentials
from reach_ci.redaction.redactor import Redactor
from tests.redaction.test_shapes import severities, shown

CHOSEN = ["-".join(["Maple", "Lantern73"]), "Sprint" + "2031!", "9".join(["otter", "pond"])]
ONLY_MASKED = [
    ("a.sh", "aws configure set aws_secret_access_key §"),
    ("a.sh", "npm config set //registry.test/:_authToken '§'"),
    ("a.conf", "masterauth §"),
    ("a.conf", "snmp-server community § RO"),
    ("a.conf", "  stats auth admin:§"),
    ("a.py", 'os.environ.setdefault("API_KEY", "§")'),
    ("A.java", 'System.setProperty("shop.apiKey", "§");'),
    ("a.py", 'PASSWORD = (\n    "§"\n)'),
    ("a.py", 'API_KEY: str = \\\n    "§"'),
    ("a.js", "const password =\n  '§';"),
    ("a.py", 'PASSWORDS = [\n    "§",\n    "§",\n]'),
    ("a.yml", "db:\n  password:\n    §\n  port: 1"),
    ("a.yml", "passwords:\n  - short\n  - §  # old\n  - '§'"),
    ("a.yml", "pass: &shared §"),
    ("a.yml", "password: !!str §"),
    ("a.xml", "<password><![CDATA[§]]></password>"),
    ("a.xml", "<password>\n  §\n</password>"),
    ("a.py", 'Fernet(b"§")'),
    ("a.js", "jwt.sign(claims, '§')"),
    ("a.md", "The admin password is `§`."),
    ("a.md", "The password was set to §"),
]


@pytest.mark.parametrize(("path", "form"), [*ONLY_MASKED, ("a.sh", "ssh-keygen -t ed25519 -N § -f deploy")])
def test_a_chosen_password_is_masked(path, form):
    for value in CHOSEN:
        for line_end in ("\n", "\r\n"):
            text = (form + "\n").replace("\n", line_end)
            assert value not in shown(path, text.replace("§", value))
            assert Redactor().text(text.replace("§", value)).count(MASK) >= form.count("§")


def test_where_there_is_doubt_it_is_not_reported():
    assert [form for path, form in ONLY_MASKED if severities(path, form.replace("§", CHOSEN[0]))] == []


@pytest.mark.parametrize(
    "text",
    [
        "ssh-keygen -t ed25519 -N '' -f deploy",
        'ssh-keygen -N "" -C "ci"',
        'run(["ssh-keygen", "-N", "", "-f", path])',
        'run(["ssh-keygen", "-N", passphrase, "-f", path])',
        'ssh-keygen -N "$PHRASE" -f deploy',
        "The password is base64-encoded",
        "The token is `X509Certificate`.",
        "Unexpected token Shop-Item42",
        "secrets:\n  - db-login-2\n  - shop_cert1",
        "password:\n  minLength8: true",
        "if password:\n    check_v2_rules",
        "private_key Ed25519PrivateKey",
        'createHmac("HmacSHA256", key)',
        'createCipheriv("aes-256-gcm", key, iv)',
        "PASS integration2.spec",
    ],
)
def test_ordinary_text_in_those_places_stays_whole(text):
    assert find_credentials(text + "\n") == []
