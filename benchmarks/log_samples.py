"""Large logs for the benchmark. Each generator yields lines for ever, from a seed."""

import argparse
import inspect
import itertools
import json
import random
import re
import string
import time

_MESSAGES = (
    (30, "INFO", "request {id} served in {n} ms for {ip}"),
    (14, "INFO", "user {user} logged in from {host}"),
    (10, "DEBUG", "cache lookup for {path} took {n} us"),
    (8, "INFO", "{user} uploaded {path} to bucket {word}"),
    (8, "INFO", "GET {path} finished with status={status} bytes={n}"),
    (6, "INFO", "job {n} on queue {word} picked up by worker {n}"),
    (6, "INFO", "order {id} paid by {user} amount={n}.{n}"),
    (5, "DEBUG", "heartbeat from {host} seq={n}"),
    (4, "INFO", "moved {word} from {word} into {word} without any conflict"),
    (3, "INFO", "session closed for {user} after {n} s"),
    (2, "WARN", "slow query on table {word} took {n} ms"),
    (2, "WARN", "retrying connection to {host}:{n} (attempt {n})"),
    (1, "ERROR", "payment {id} declined by gateway {word}"),
    (1, "ERROR", "cannot open {path}: permission denied"),
)
TRUE_GROUPS = len(_MESSAGES)


def _events(seed, *, random_words):
    rng = random.Random(seed)

    def made_up():
        return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 10)))

    pool = [made_up() for _ in range(12)]
    word = made_up if random_words else lambda: rng.choice(pool)
    values = {
        "id": lambda: f"{rng.getrandbits(64):016x}",
        "n": lambda: str(rng.randrange(5000)),
        "ip": lambda: f"10.{rng.randrange(256)}.{rng.randrange(256)}.{rng.randrange(256)}",
        "status": lambda: rng.choice(["200"] * 17 + ["304", "404", "500"]),
        "user": word,
        "word": word,
        "host": lambda: f"{word()}.example.net",
        "path": lambda: f"/srv/{word()}/{word()}/{rng.randrange(9999)}",
    }
    weighted = [(level, text) for weight, level, text in _MESSAGES for _ in range(weight)]
    for number in itertools.count():
        level, text = rng.choice(weighted)
        yield time.gmtime(1_700_000_000 + number // 20), level, re.sub(r"{(\w+)}", lambda name: values[name[1]](), text)


def application(seed=1, *, random_words=False):
    for number, (moment, level, text) in enumerate(_events(seed, random_words=random_words)):
        yield f"{time.strftime('%Y-%m-%d %H:%M:%S', moment)},{number % 1000:03} {level} [worker-{number % 8}] {text}\n"


def json_lines(seed=2):
    for moment, level, text in _events(seed, random_words=False):
        yield json.dumps({"time": time.strftime("%Y-%m-%dT%H:%M:%SZ", moment), "level": level, "msg": text}) + "\n"


def access(seed=3):
    rng = random.Random(seed)
    pages = ["/", "/login", "/api/orders/%d", "/api/users/%d/cart", "/static/app.%d.js", "/search?page=%d"]
    agents = ["curl/8.5.0", "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"]
    for number in itertools.count():
        stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(1_700_000_000 + number // 20))
        page = rng.choice(pages).replace("%d", str(rng.randrange(99_999)))
        request = f"{rng.choice(['GET'] * 5 + ['POST'])} {page} HTTP/1.1"
        answer = f"{rng.choice([200] * 30 + [302, 404, 500])} {rng.randrange(90_000)}"
        client = f"10.0.{rng.randrange(256)}.{rng.randrange(256)}"
        yield f'{client} - - [{stamp}] "{request}" {answer} "-" "{rng.choice(agents)}"\n'


def repeated(files, seed=4):
    """Real logs over and over, with fresh hashes and long numbers each time. Years and status codes stay."""
    rng = random.Random(seed)
    text = "".join(file.read_bytes().decode(errors="replace").rstrip("\n") + "\n" for file in files)
    pieces = re.split(r"(\b(?=[a-f]*\d)[0-9a-f]{7,}\b|(?<!\d)(?!20\d\d\D)\d{4,})", text)
    while True:
        pieces[1::2] = [
            "".join(rng.choices(string.digits if old.isdigit() else "0123456789abcdef", k=len(old)))
            for old in pieces[1::2]
        ]
        yield from (f"{line}\n" for line in "".join(pieces).split("\n")[:-1])


def unrepeated(seed=6):
    """Ordinary words at random, so that no line is like another and the table of templates fills up."""
    rng, words = random.Random(seed), sorted(set(re.findall("[a-z]{2,}", inspect.getsource(argparse))))
    while True:
        yield " ".join(rng.choices(words, k=rng.randint(6, 14))) + "\n"


def job(seed=5):
    """A build and its tests, as GitHub's runner logs them. One test in 5,000 fails."""
    rng = random.Random(seed)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(3000)]
    usual = (
        "\x1b[1m\x1b[32m   Compiling\x1b[0m {} v1.{n}.0",
        "tests/{}/test_{}.py::test_{} \x1b[32mPASSED\x1b[0m [ {n}%]",
        "warning: unused variable `{}` in src/{}/{}.rs:{n}",
        "cc -O2 -Iinclude -c src/{}/{}.c -o build/{}.o",
    )
    failure = "FAILED tests/{}/test_{}.py::test_{} - AssertionError: expected {n}"
    for number in itertools.count():
        text = rng.choice(usual) if number % 5000 else failure
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(1_700_000_000 + number // 200))
        yield f"{stamp}.{rng.randrange(10**7):07}Z {text.format(*rng.choices(words, k=3), n=rng.randrange(99))}\n"
