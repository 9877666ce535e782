import json
import string
from base64 import b64encode
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Struct

from reach_ci.core.markup import escape_markdown
from reach_ci.redaction.credentials import MASK
from reach_ci.redaction.redactor import Redactor
from tests.redaction.test_credentials import password, private_key, tokens
from tests.support import made_up


def knowing(*secrets):
    redactor = Redactor()
    redactor.add(list(secrets))
    return redactor


@pytest.mark.parametrize(
    "spell",
    [
        str,
        quote,
        quote_plus,
        escape_markdown,
        lambda text: quote(text, safe=""),
        lambda text: json.dumps(text)[1:-1],
        lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
        lambda text: repr(text)[1:-1],
        lambda text: b64encode(text.encode()).decode(),
    ],
)
def test_a_declared_value_is_masked_in_its_encodings(spell):
    secret = 'blue "horse"/é*\'&+\\!'
    assert knowing(secret).text(f"got {spell(secret)} back") == f"got {MASK} back"


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_password_is_masked_inside_basic_credentials(user):
    secret = password(24)
    encoded = b64encode(f"{user}:{secret}".encode()).decode()
    assert len(knowing(secret).text(encoded).replace(MASK, "")) <= 12


def test_short_and_common_values_do_not_eat_words():
    assert knowing("cat", "ab", "RED").text(f"cat concatenate ab {MASK}") == f"{MASK} concatenate ab {MASK}"
    redactor = Redactor()
    for value in ("postgres", "ollama", "true", "blue-horse"):
        redactor.add_unless_common(value)
    assert redactor.text("postgres ollama true blue-horse") == f"postgres ollama true {MASK}"


def test_overlapping_values_leave_nothing_over():
    assert knowing("abcdefg", "defghij").text("<abcdefghij>") == f"<{MASK}>"


def test_values_under_secret_names():
    redactor = Redactor()
    mail = {"gmail_app_password": "blue horse", "user": "ann"}
    redactor.add_named({"mail": [mail], "api_key": 86753091, "max_tokens": 40960, "Authorization": "Bearer opensesame"})
    assert redactor.text("ann, blue horse, 86753091, 40960, opensesame") == f"ann, {MASK}, {MASK}, 40960, {MASK}"


def test_data_is_copied_with_its_text_masked():
    class Record(Struct):
        parts: dict

    record = Record({"api_key": "never declared", "max_tokens": 40960, "blue horse": ["a blue horse", 86753091, None]})
    expected = Record({"api_key": MASK, "max_tokens": 40960, MASK: [f"a {MASK}", MASK, None]})
    assert knowing("blue horse", 86753091).data(record) == expected
    assert record.parts["api_key"] == "never declared"


def test_a_key_keeps_its_markers_and_its_lines():
    first, *body, last = private_key().split("\n")
    assert Redactor().text("\n".join([first, *body, last])).split("\n") == [first, *[MASK] * len(body), last]


TOKENS = list(tokens().values())
PIECES = [private_key(), password(), "password=", "token: ", "https://ann:", "@shop.io", '"', "'", "İ", "\ud800", MASK]
SECRETS = st.text(string.ascii_letters + string.digits + "!é\n", min_size=8, max_size=30).map(str.strip)
TEXTS = st.lists(
    st.tuples(st.sampled_from(TOKENS) | st.sampled_from(PIECES) | st.text(max_size=8), st.sampled_from(" \n,")),
    max_size=12,
).map(lambda pairs: "".join(piece + gap for piece, gap in pairs))


@given(TEXTS, SECRETS, TEXTS)
def test_masking_is_complete_keeps_lines_and_needs_doing_once(before, secret, after):
    redactor, text = knowing(secret), f"{before}{secret} {after}"
    once = redactor.text(text)
    assert not any(token in once for token in TOKENS)
    assert len(secret) < 6 or secret in MASK or secret not in once
    assert once.count("\n") == text.count("\n")
    assert redactor.text(once) == once


@given(st.text(string.ascii_lowercase + " \n().=:"))
def test_text_without_secrets_is_unchanged(text):
    assert Redactor().text(text) == text


@given(st.lists(st.text("ab1 -", min_size=3, max_size=9), max_size=6), st.text("ab1 -\n", max_size=60))
def test_a_secret_is_masked_alike_as_one_of_few_or_of_many(secrets, text):
    few, many = Redactor(), Redactor()
    many.add([f"other#{number}" for number in range(250)])
    for redactor in (few, many):
        redactor.add(secrets)
    assert many.text(text) == few.text(text)


def test_each_of_many_secrets_is_masked():
    redactor = Redactor()
    secrets = [made_up(10) for _ in range(5000)]
    for secret in secrets:
        redactor.add(secret)
    assert set(redactor.text(" ".join(secrets)).split()) == {MASK}


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("GET /?next=%2Flogin%3Fpassword%3D§ failed", "Blue4horse"),
        ("GET /?next=%2Fa%3Fb%3Dc%26token%3D§ failed", "bluehorse"),
        ("postgres://app:§@db/shop", "bl@ue/horse"),
        ("mysql+pymysql://app:§@db:3306/shop?user=a@b", "blue/horse"),
        ("redis://:§@one,redis://two:6379/a@b", "blue#horse"),
        ("git+https://app:§@git.example/shop.git@main", "Blue4horse"),
    ],
)
def test_a_password_in_an_address_is_masked_however_it_is_escaped(form, secret):
    assert Redactor().text(form.replace("§", secret)) == form.replace("§", MASK)


@pytest.mark.parametrize("layers", [0, 1, 2])
@pytest.mark.parametrize("form", ['password="§"', '{"password":"§"}', '{"password": "§"}', 'api_key="§"'])
def test_a_passphrase_is_masked_however_deep_in_json_it_stands(form, layers):
    text = form
    for _ in range(layers):
        text = json.dumps({"log": text}, ensure_ascii=False)
    assert Redactor().text(text.replace("§", "blue horse")) == text.replace("§", MASK)
