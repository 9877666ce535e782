import re

from hypothesis import given, settings
from hypothesis import strategies as st

from reach_ci.core.model_markdown import harmless_markdown
from reach_ci.forges import marker
from reach_ci.merge_requests.inert import inert
from tests.fakes.forge_text import MARKDOWN, mentioned, split_quick_actions

PIECES = ["@all", "\\", "&#64;", "&commat;", "all", "/close", "![a](http://a.example)", "<img src=a>", "<div>", "<!--"]
PIECES += [
    "```",
    "````",
    "~~~",
    "`",
    "\n",
    "\n\n",
    "\r",
    " ",
    "    ",
    "- ",
    "> ",
    "|",
    "-|-",
    "*",
    "_",
    "a",
    "<!-- reach-ci:",
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@settings(max_examples=1500)
@given(TEXT)
def test_inert_markdown_does_nothing(text):
    safe = inert(text)
    assert (mentioned(safe), split_quick_actions(safe)[1]) == ([], [])
    assert not any(tag in MARKDOWN.render(safe) for tag in ("<img", "<div", "<!--"))
    assert marker.START not in safe


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*PIECES, "**", "1. ", "# ", "[a](b)", "```suggestion\n"]), max_size=14).map("".join))
def test_a_models_markdown_gives_only_emphasis_lists_and_code(text):
    tags = set(re.findall(r"<([^/][^>]*)>", MARKDOWN.render(harmless_markdown(text))))
    assert {re.sub(r' start="\d+"', "", tag) for tag in tags} <= {
        "p",
        "br /",
        "hr /",
        "em",
        "strong",
        "ul",
        "ol",
        "li",
        "pre",
        "code",
    }


def test_a_models_lists_and_fences_render_and_its_talk_of_code_stays():
    text = "- *One*\n\n  ```py\n  a < b\n  ```\n- __init__ and a*b*c"
    assert harmless_markdown(text) == "- *One*\n\n  ```\n  a < b\n  ```\n- \\_\\_init\\_\\_ and a\\*b\\*c"


def test_fenced_code_stays_exact():
    code = "- a\n\n  ```\n  @property\n  x = List<T>()![0]\n  ```"
    assert inert(code) == code


@given(TEXT, TEXT)
def test_the_authors_text_survives_around_our_part(before, after):
    ours = f"{marker.write('r', marker.DescriptionState(digest='d'))}\ntext\n{marker.DESCRIPTION_END}"
    assert marker.split_description("r", before + ours + after) == (before, ours, after)
    orphan = ours.removesuffix(marker.DESCRIPTION_END)
    assert marker.split_description("r", orphan + before + ours)[:2] == (orphan + before, ours)
