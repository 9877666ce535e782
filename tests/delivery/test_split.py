"""Properties of the splitter in each dialect, judged by that service's fake."""

import json
import re
from email.message import Message

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reach_ci.core.markup import code_block, code_span, escape_markdown
from reach_ci.delivery.channels import channel_of
from reach_ci.delivery.chat.dialect import PLAIN, utf8_bytes
from reach_ci.delivery.chat.split import LENGTH_LIMIT, PART_LIMIT, split
from reach_ci.delivery.target import Target
from reach_ci.formats.safe_markdown import inert_parser
from tests.delivery.support import LOOK_ALIKES
from tests.fakes import chat_markup
from tests.fakes.chat import SERVICES, Mattermost
from tests.fakes.server import Request

ATOMS = [
    *"*_~`\\[]()<>&#!@|-+=.:;\"' ",
    *("word", "1.", "**", "__", "```", "  ", "磁盘", "e\u0301", "👩‍👩‍👧", "&amp;", "&#64;", "&lt;", "<b>", "](x)"),
    *("@all", "all", "<!here>", "<@U1>", "<users/all>", '<at user_id="all">', "at ", "channel"),
]
URL = "https://example.com/a?b=1&c=2"

texts = st.lists(st.sampled_from(ATOMS), min_size=1, max_size=30).map("".join).map(str.strip).filter(bool)
# Pairs of Markdown and what it says.
inlines = st.one_of(
    texts.map(lambda text: (escape_markdown(text) + "x", text + "x")),
    texts.map(lambda text: (f"{code_span(text)}x", text + "x")),
    texts.map(lambda text: (f"x[{escape_markdown(text)}]({URL})", "x" + text)),
    st.tuples(texts, st.sampled_from(["*", "**"])).map(
        lambda pair: (f"x{pair[1]}x{escape_markdown(pair[0])}x{pair[1]}x", f"xx{pair[0]}xx")
    ),
    texts.map(lambda text: (f" **x{code_span(text)}x** ", f"x{text}x")),
)
lines = st.lists(inlines, min_size=1, max_size=4).map(lambda pairs: tuple(map("".join, zip(*pairs, strict=True))))
blocks = st.one_of(
    st.tuples(st.sampled_from(["", "## ", "> ", "- ", "- - - "]), lines).map(
        lambda pair: (pair[0] + pair[1][0].strip(), pair[1][1])
    ),
    st.lists(texts, min_size=1, max_size=5).map("\n".join).map(lambda text: (code_block(text), text)),
)


@pytest.fixture(params=SERVICES)
def service(request, serve):
    fake = serve(SERVICES[request.param]())
    target = Target(label="", kind=request.param, url=fake.hook)
    headers = Message()
    headers["Content-Type"] = "application/json"

    def deliver(markdown, limit=None):
        """Past the network and the rate limit, straight to the fake's checks."""
        fake.seen, fake.sources, fake.notified = [], [], []
        dialect = channel_of(target).dialect._replace(**({"limit": limit} if limit else {}))
        for part in split(markdown, dialect):
            assert dialect.measure(part) <= dialect.limit
            url, body = channel_of(target).request(part, target)
            fake.take(Request("POST", url, headers, json.dumps(body, ensure_ascii=False).encode()))
        return fake

    return deliver


def bare(text):
    """Without what a dialect may add or swap."""
    text = re.sub(r"(?m)^\(\d+/\d+\)$", "", text).replace(f"({URL})", "")
    return re.sub(r"[\s•]", "", text.translate(LOOK_ALIKES))


@settings(max_examples=60)
@given(st.lists(blocks, min_size=1, max_size=4), st.integers(160, 400))
def test_each_part_fits_and_parses_and_together_they_say_just_what_the_report_said(service, report, limit):
    fake = service("\n\n".join(source for source, _ in report), limit)
    assert bare(fake.text) == bare("".join(text for _, text in report))
    assert fake.notified == []
    assert {url for seen in fake.seen for _, url in seen.links} <= {URL}


@settings(max_examples=30)
@given(st.lists(st.sampled_from([*ATOMS, "\n", "\n\n", f"]({URL}&d=@all)", "\n|-|-|\n"]), max_size=60).map("".join))
def test_any_markdown_is_taken_and_notifies_nobody(service, markdown):
    assert service(f"Title\n\n{markdown}", 200).notified == []


@pytest.mark.parametrize("unit", ["disk full ", "磁盘已满", "👩‍👩‍👧", 'e\u0301"&<'], ids=ascii)
def test_the_real_limit_is_kept_and_no_cut_falls_inside_a_character(service, unit):
    text = unit * (20_000 // len(unit))
    fake = service(f"{escape_markdown(text)}\n\n{code_block(text)}")
    assert len(fake.seen) > 1
    assert bare(fake.text) == bare(text * 2)
    assert not re.search("(?m)^[\u0301\u200d]|\u200d$", fake.text)


@pytest.mark.parametrize(
    "markdown",
    [
        pytest.param("*a " * 1500 + "a* " * 1500, id="deep emphasis"),
        pytest.param("".join(f"{'  ' * depth}- a\n" for depth in range(60)), id="deep list"),
        pytest.param("- " * 60 + "END", id="deep list on one line"),
        pytest.param(">" * 200 + " END", id="deep quote"),
        pytest.param("[" * 30 + f"END]({URL}) END" + "]" * 30, id="deep brackets"),
        pytest.param("| a | b |\n|-|-|\n| 1 | &#10;**END** |\n\n| only |\n|-|", id="odd tables"),
        pytest.param("-\n-\n\n```\n```\n\n#\n\n[]()", id="empty things"),
    ],
)
def test_odd_markdown_loses_nothing(service, markdown):
    assert service(f"{markdown}\n\nEND").text.count("END") == markdown.count("END") + 1


@settings(max_examples=1000)
@given(
    st.lists(st.sampled_from([*ATOMS, "**a**", " **b c**", "`c`", "`d `", " ", "é", "\t", "\n"]), max_size=8).map(
        "".join
    )
)
def test_the_shortcuts_mean_what_the_parser_would_have_made_of_them(text):
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    assert inert_parser().render(text) == parser.disable("image").render(text)


def test_a_link_too_long_for_a_message_is_kept_as_text():
    url = "https://example.com/" + "a" * 600
    parts = split(f"[the label]({url})", PLAIN._replace(limit=160, measure=utf8_bytes))
    assert max(map(utf8_bytes, parts)) <= 160
    assert bare("\n".join(parts)) == f"thelabel({url})"


@pytest.mark.parametrize("markdown", ["&amp;#64;all", "&amp;**#64;all**", "&amp;commat;all", "[a](http://a/,@all)"])
def test_plain_text_notifies_nobody_where_it_is_read_as_markdown(markdown, serve):
    [part] = split(markdown, PLAIN)
    assert serve(Mattermost()).mentions(part, chat_markup.markdown(part), {}) == []


def test_the_last_of_too_many_messages_points_elsewhere():
    parts = split("word " * 5000, PLAIN._replace(limit=120), on_each="key", if_cut="See the history")
    assert len(parts) == PART_LIMIT
    assert parts[-1] == "See the history\n\nkey\n\n(100/100)"


def test_a_very_long_report_is_cut_between_lines_and_points_elsewhere():
    line = "word " * 200 + "end\n"
    *kept, last = split(f"```\n{line * 1000}```", PLAIN._replace(limit=20_000), if_cut="See the history")
    assert last.startswith("See the history")
    assert "".join(kept).count("word") == 200 * "".join(kept).count("end") == 200 * (LENGTH_LIMIT // len(line))


def test_a_report_that_is_mostly_markup_is_not_cut_short():
    assert split("first" + "\n" * 30_000 + "last", PLAIN._replace(limit=120)) == ["first\n\nlast"]


@pytest.mark.parametrize("unit", ["word ", "a **b** `c`\n", "- item\n", "&amp;"])
def test_the_work_grows_in_step_with_the_report(unit):
    def measured(size):
        total = 0

        def measure(text):
            nonlocal total
            total += len(text)
            return len(text)

        split(unit * size, PLAIN._replace(limit=500, measure=measure))
        return total

    assert measured(2000) < 5 * measured(500)
