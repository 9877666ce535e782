"""What the model is shown before it asks, and where its findings land."""

import base64
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_ci.git.diff import FileDiff, Hunk
from reach_ci.review import outline
from reach_ci.review.machine_made import legible
from tests.fakes.model import claim, findings, tools_of
from tests.support import github_token

LANGUAGES = {
    "py": (
        "class Shop:\n    def other(self):\n        elsewhere()\n\n    @cached\n    def total(self):\n",
        "        ",
        "",
    ),
    "go": ("func other() {\n\telsewhere()\n}\n\nfunc (s *Shop) total() {\n", "\t", "}\n"),
    "ts": ("function other() {\n  elsewhere()\n}\nexport const total = () => {\n", "  ", "}\n"),
    "c": (
        "void other(void)\n{\n  elsewhere();\n}\n\nint total(void)\n{\n"
        "#if A\n  if(a) {\n#else\n  if(b) {\n#endif\n  }\n",
        "  ",
        "}\n",
    ),
    "pl": ("sub other {\n  elsewhere();\n}\nsub total {\n", "  ", "}\n"),
}


def steps(indent, count, edited=None):
    return "".join(f"{indent}step_{n}({'1' * (n == edited)});\n" for n in range(count))


@pytest.mark.parametrize("suffix", LANGUAGES)
def test_a_changed_function_is_shown_whole_and_its_neighbour_is_not(repo, model, suffix):
    top, indent, end = LANGUAGES[suffix]
    for edited in (None, 30):
        repo.commit({f"shop.{suffix}": top + steps(indent, 60, edited) + end})
    repo.review(env=model.env())
    [prompt] = model.prompts
    assert len(set(re.findall(r"step_\d+", prompt))) == 60
    assert re.search(r"@@ lines 1-\d not shown\n.*\n?.*total", prompt) and "elsewhere" not in prompt


def test_every_grammar_has_the_kinds_that_are_asked_of_it():
    for suffixes in (outline.syntax._SUFFIXES[grammar] for grammar in outline._KINDS):
        assert outline.Outline(f"a.{suffixes.split()[0]}", "").definitions == []


def test_a_very_long_function_keeps_its_signature_and_marks_its_gaps(repo, model):
    for edited in (None, 1000):
        repo.commit({"shop.py": "def total():\n" + steps("    ", 2000, edited)})
    repo.review(env=model.env())
    assert "1 def total():" in model.prompts[0]
    assert re.findall("@@ lines (.*) not shown", model.prompts[0]) == ["5-993", "1011-2001"]


@pytest.fixture
def shop(repo, model):
    files = {
        "shop/cart.py": "def total(cart):\n" + steps("    ", 12) + "    return cart.amount\n",
        "shop/money.py": f"# Rounds down.\ndef to_cents(amount):\n    return int(amount, '{github_token()}')\n",
        "bank/money.py": "def to_cents(amount):\n    return 'another package'\n",
        "shop/mail.py": "def receipt(cart):\n    send(cart.is_paid)\n    print(total(cart) + ' euros')\n",
    }
    repo.commit(files)
    edit = "cart.is_paid = None\n    return to_cents(cart.amount)"
    repo.commit({"shop/cart.py": files["shop/cart.py"].replace("return cart.amount", edit)})
    repo.env |= model.env()
    return repo


def test_new_callees_and_other_users_come_unasked(shop, model):
    shop.review()
    [prompt] = model.prompts
    assert "shop/money.py:\n1 # Rounds down.\n2 def to_cents(amount):\n3     return int(amount, '[REDACTED]')" in prompt
    assert "shop/mail.py:2: send(cart.is_paid)" in prompt and "shop/mail.py:3: print(total(cart)" in prompt
    assert "another package" not in prompt


def test_quick_effort_is_the_diff_alone(shop, model):
    shop.review("--effort", "quick")
    assert tools_of(model.requests[0].json) == {}
    assert not any(text in model.prompts[0] for text in ("step_0", "Rounds down", "look it up"))
    shop.write({"quick.yaml": "review: {effort: quick}"})
    shop.review("--base", "HEAD~1", "--settings", "quick.yaml")
    assert model.prompts[1] == model.prompts[0]
    assert "use quick, normal or deep" in shop.reach("ci", "review", "--var", "effort=hard").err


@pytest.mark.parametrize(
    ("path", "line", "quote", "place", "told"),
    [
        ("shop/cart.py", 15, "return to_cents( cart.amount );", ("shop/cart.py", 15), ""),
        ("cart.py", 15, "return to_cents(amount)", ("shop/cart.py", 15), ""),
        ("shop/cart.py", 15, None, ("shop/cart.py", 15), ""),
        ("shop/cart.py", 2, "step_0();", ("shop/cart.py", 14), "`shop/cart.py:2`"),
        ("shop/mail.py", 2, "send(cart.is_paid)", ("shop/cart.py", 14), "`shop/mail.py:2`"),
        ("shop/cart.py", 15, "launch(missiles)", ("shop/cart.py", None), ""),
        ("nowhere.py", 1, "launch(missiles)", (None, None), ""),
    ],
)
def test_no_finding_is_lost_for_its_quote(shop, model, path, line, quote, place, told):
    model.will(findings(claim(quote, path=path, line=line, replacement="pass")))
    [finding] = [each for each in shop.review().findings if each["rule"] == "model"]
    assert ((finding["path"], finding["line"]), finding["suggestion"]) == (place, None)
    assert told in finding["body"]


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ('See {"a": 1}. So: {"findings": [{"quote": "is_paid = None", "title": "Bad"}]}\nNot {"findings": []}.', 3),
        ('Not {"findings": []} but {"findings": [{"quote": "is_paid = None", "title": "Bad"', 1),
    ],
)
def test_json_is_read_among_text_but_no_example_stands_in_for_it(shop, model, answer, code):
    model.will(answer)
    assert shop.review("--fail-on", "minor").code == code


def test_what_no_person_wrote_stays_away_from_the_model(repo, model):
    noise = random.Random(1).randbytes(60_000)
    files = {
        "logo.js": f"const size = 12;\nconst logo = 'data:image/png;base64,{base64.b64encode(noise).decode()}';\n",
        "bundle.js": "var a=b(c);" * 9000,
        "font.c": "char font[] = {\n" + "0x00, 0x1f, 0x20, 0x00, 0x1f, 0x20, 0x7e, 0x00,\n" * 2000 + "};\n",
        "clip.ts": noise,
        "map.json": f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a1' * 32}\nsize 900\n",
    }
    repo.commit({"map.json": "{}"})
    repo.commit(files)
    outcome = repo.review(env=model.env())
    [prompt] = model.prompts
    assert len(prompt) < 4000 and "const size = 12;" in prompt and "2002+};" in prompt
    assert prompt.count("machine-made") == 3
    assert [outcome.files[name]["reason"] for name in ("clip.ts", "map.json")] == ["binary", "Git LFS pointer"]
    assert outcome.findings == []


@given(
    st.lists(st.tuples(st.sampled_from("+- "), st.sampled_from(["code()", "1, 2, 3, 4, 5, 6,"]), st.integers(1, 60)))
)
def test_leaving_data_out_keeps_every_other_line_with_its_number(runs):
    rows = [sign + text for sign, text, count in runs for _ in range(count)]
    file = FileDiff(path="a.c", old_path="a.c", disk_path=b"", hunks=[Hunk(5, 9, rows)])
    assert {line for line in file.lines() if line.text == "code()"} <= set(legible(file).lines()) <= set(file.lines())


@pytest.mark.parametrize(
    ("suffix", "before", "after", "told"),
    [
        ("py", "def pay(a):\n    pass\n", "def pay(a, b):\n    pass\n", "has a new signature"),
        ("py", "def pay(a):\n    pass\n", "x = 1\n", "is no longer defined here"),
        (
            "py",
            "def pay(\n" + "    a,\n" * 6 + "):\n    pass\n",
            "def pay(\n" + "    a,\n" * 6 + "    b,\n):\n    pass\n",
            "has a new signature",
        ),
        ("py", "def pay(a):\n    pass\n", "def pay(\n    a,\n):\n    return a\n", None),
        ("go", "func (s *Shop) pay(a int) {\n}\n", "func (s *Shop) pay(a string) {\n}\n", "has a new signature"),
        ("ts", "export const pay = (a) => a;\n", "export const pay = (a, b) => a;\n", "has a new signature"),
        ("java", "  public static int pay(int a) {\n}\n", "  public static int pay() {\n}\n", "has a new signature"),
        ("c", "static int *pay(int a)\n{\n}\n", "static int *pay(long a)\n{\n}\n", "has a new signature"),
    ],
)
def test_the_first_pass_is_told_where_an_altered_function_is_still_used(repo, model, suffix, before, after, told):
    repo.commit(
        {
            f"shop.{suffix}": before,
            f"far/cart.{suffix}": f"\n  pay('{github_token()}');\nrepay(1)\n",
            "notes.md": "pay(1)",
        }
    )
    repo.commit({f"shop.{suffix}": after})
    repo.review(env=model.env())
    note = f"`pay` in shop.{suffix} {told}, and is still used at:\n  far/cart.{suffix}:2: pay('[REDACTED]');\n\n"
    assert note in model.prompts[0] if told else "still used" not in model.prompts[0]


def test_namesakes_prose_and_moved_functions_are_not_uses(repo, model):
    own = "def pay(a):\n    pass\n\npay(1)\n"
    moved = "def ship(a):\n    pass\n\n\n\n\n\n\nship(1)\n"
    repo.commit(
        {
            "shop.py": "def pay(a):\n    pass\n",
            "bank.py": own,
            "a.py": "'We pay here.'\nshop.pay(2)\n",
            "post.py": moved,
        }
    )
    repo.commit(
        {"shop.py": "x = 1\n", "post.py": moved.replace("def ship(a):\n    pass", "from b import ship").encode()}
    )
    repo.review(env=model.env())
    assert "still used at:\n  a.py:2: shop.pay(2)\n\n" in model.prompts[0] and "`ship`" not in model.prompts[0]
