import re

import pytest
from markdown_it import MarkdownIt

from tests.fakes.hacker_news import FakeHackerNews
from tests.fakes.model import error
from tests.store.support import DOWN, as_vars


@pytest.fixture
def news(serve):
    return serve(FakeHackerNews())


@pytest.fixture
def digest(folder, news, inbox):
    def run(*arguments, env=None, **values):
        values = as_vars({"api_url": news.api_url, "count": 3} | values)
        return folder.reach("recipe", "run", "hn-digest", "--quiet", *inbox.to(), *arguments, *values, env=env)

    return run


def ranks(message):
    return [(story["rank"], story["id"]) for story in message["report"]["data"]["stories"]]


def test_stories_have_their_rank_figures_and_both_links(digest, inbox, news):
    news.items[102] |= {"score": 1, "descendants": 1}
    assert digest().code == 0
    text = inbox.taken[0]["report"]["markdown"]
    assert "**#1** [Story 101](<https://example.com/101>)" in text
    assert "101 points, [7 comments](https://news.ycombinator.com/item?id=101)" in text
    assert "1 point, [1 comment](" in text
    assert ranks(inbox.taken[0]) == [(1, 101), (2, 102), (3, 103)]
    assert len(news.requests) == 4


def test_null_dead_and_job_items_give_up_their_place(digest, inbox, news):
    news.items |= {101: None, 106: {"id": 106}}
    for number, change in {102: {"dead": True}, 104: {"type": "job"}, 105: {"deleted": True}}.items():
        news.items[number] |= change
    assert [digest().code for _ in range(2)] == [0, 0]
    assert [ranks(message) for message in inbox.taken] == [[(3, 103), (7, 107), (8, 108)]]


def test_odd_titles_and_links_stay_what_they_are(digest, inbox, news):
    titles = {
        "AT&amp;T&#x27;s <i>new</i> [plan] *now*": "AT&T's new [plan] *now*",
        "Why Vec<T> grows when a<b": "Why Vec<T> grows when a<b",
        "The <script> tag &amp; the <!-- mark": "The <script> tag & the <!-- mark",
        "&lt;i&gt; 中文": "<i> 中文",
    }
    for number, (title, url) in enumerate(
        zip(titles, (None, "", "javascript:x", "https://e.com/a b>(c)"), strict=True), 101
    ):
        news.items[number] = {"id": number, "title": title} | ({} if url is None else {"url": url})
    digest(count=4)
    report = inbox.taken[0]["report"]
    assert [story["title"] for story in report["data"]["stories"]] == list(titles.values())
    page = MarkdownIt().render(report["markdown"])
    discussions = [f"https://news.ycombinator.com/item?id={number}" for number in (101, 102, 103)]
    assert re.findall('</strong> <a href="(.*?)"', page) == [*discussions, "https://e.com/a%20b%3E(c)"]
    assert set(re.findall(r"<(\w+)", page)) <= {"p", "strong", "a", "br"}


def test_only_new_stories_are_sent_and_the_model_is_asked_only_for_those(digest, inbox, news, model):
    model.will({"summaries": [{"id": 102, "summary": "评论者认为\n还不错。"}]})
    digest(env=model.env(), language="Chinese")
    assert "in Chinese" in model.prompts[0] and "You have not seen the linked article" in model.prompts[0]
    assert re.search(r"On 102\. It.{1,6}s ok", model.prompts[0])
    assert re.search(
        r"(?s)Story 102.*评论者认为 还不错。.*Story 103.*not read the articles", inbox.taken[0]["report"]["markdown"]
    )
    assert digest(env=model.env()).everything == ""
    assert (len(model.requests), len(inbox.taken)) == (1, 1)
    news.top.insert(1, news.top.pop())
    assert "No model took part" not in digest(env=model.env()).out
    assert ranks(inbox.taken[1]) == [(2, 140)]
    assert "Story 101" not in model.prompts[1]
    assert "not read the articles" not in inbox.taken[1]["report"]["markdown"]  # Its answer was about another story.
    digest(always="true")
    assert len(ranks(inbox.taken[2])) == 3


def test_a_failing_model_leaves_the_plain_list(digest, inbox, model):
    model.will(error(400, "No."))
    assert digest(env=model.env()).code == 0
    assert re.search("(?s)Story 103.*The model failed", inbox.taken[0]["report"]["markdown"])


def test_a_story_that_cannot_be_fetched_fails_the_run_and_comes_later(digest, inbox, news):
    story, news.items[102] = news.items[102], DOWN
    outcome = digest()
    assert outcome.code == 1 and "503 for item/102" in outcome.err
    news.items[102] = story
    assert digest().code == 0
    assert [ranks(message) for message in inbox.taken] == [[(1, 101), (3, 103), (4, 104)], [(2, 102)]]
    assert inbox.titles[0].endswith("(incomplete)")


def test_a_comment_that_cannot_be_fetched_does_not_matter(digest, news, model):
    news.items[1010] = DOWN
    model.will({"summaries": []})
    assert digest(env=model.env()).code == 0


def test_a_wrong_address_is_told_once(digest, inbox, news):
    assert [digest(api_url=news.url).code for _ in range(2)] == [1, 1]
    assert [title.partition(" on ")[0] for title in inbox.titles] == ["hn-digest failed"]
