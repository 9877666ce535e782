"""The real server, in Chromium."""

import shutil
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from reach_ci.core.records import SEVERITIES, Finding, Receipt, Report, StepResult, Trace, TraceEntry, Usage
from reach_ci.store import command_logs, outbox, schedules
from tests.pipelines.support import needs
from tests.server.dashboard.support import Site, add_run, grow_root, nightly, ran
from tests.server.support import Running
from tests.support import Folder, made_up, wait_until

pytestmark = [pytest.mark.slow, needs("chromium")]

TOKEN = made_up(32)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Markup, a word too long for any screen, a character that turns text around, and half of a surrogate pair.
AWKWARD = (
    "\"'></title><marquee id=planted>x</marquee><script>document.title='ran'</script> " + "w" * 90 + "\u202e\ud800"
)
MARKDOWN = f"""{AWKWARD}

![picture](/picture.png) [script](javascript:void(0)) [fine](/disks) **bold**

| {" | ".join(["heading"] * 20)} |
|{"--:|" * 20}
| {" | ".join(["1"] * 20)} |

```
{"code" * 100}
```
"""

# The lowest contrast between any text and what is behind it, as WCAG defines it. A canvas reads every colour syntax.
LOWEST_CONTRAST = """() => {
  const pen = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const lightness = (...layers) => {
    for (const colour of layers) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data]
      .map(v => v / 255).map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = e => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : ["white"];
  return Math.min(...[...document.body.querySelectorAll("*")]
    .filter(e => [...e.childNodes].some(node => node.nodeType === Node.TEXT_NODE && node.data.trim()))
    .map(e => lightness(getComputedStyle(e)[e.tagName === "text" ? "fill" : "color"]) / lightness(...behind(e)))
    .map(ratio => Math.max(ratio, 1 / ratio)));
}"""


def add_awkward_run(store):
    texts = dict.fromkeys(("rule", "title", "body", "path", "quote", "suggestion"), AWKWARD)
    findings = [Finding(severity=severity, **texts) for severity in SEVERITIES]
    entries = [
        TraceEntry(iteration=1, kind=kind, text=AWKWARD, tool=AWKWARD, arguments={AWKWARD: AWKWARD})
        for kind in ("model", "call", "note")
    ]
    run_id = add_run(
        store,
        AWKWARD,
        job="job",
        host=AWKWARD,
        status="failed",
        errors=[AWKWARD],
        steps=[StepResult(AWKWARD, status, 2, 0.1, AWKWARD) for status in ("ok", "recovered", "failed", "skipped")],
        report=Report(title=AWKWARD, body=MARKDOWN, footer=AWKWARD, findings=findings),
        deliveries=[Receipt("mr", "failed", AWKWARD)],
        traces=[Trace(request_id="r", task=AWKWARD, status="loop", iterations=1, usage=Usage(), entries=entries)],
    )
    outbox.add(store, run_id, "job", AWKWARD, "address", AWKWARD, "", outbox.Contents(["part"]))
    outbox.note_failure(store, outbox.waiting(store)[0], AWKWARD, was_refused=False)
    command_logs.put(store, run_id, 1, command_logs.CommandLog(AWKWARD, AWKWARD, 1))
    schedules.register(store, [schedules.ScheduleEntry("id", *[AWKWARD] * 4, 60, time.time() - 3600)], time.time())
    return run_id


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The server's address, and the id of a run in which every text is awkward."""
    place = tmp_path_factory.mktemp("browser")
    site = Site(Folder(place / "work", place / "home"))
    grow_root(site, days_left=4)
    with site.store() as store:
        run_id = add_awkward_run(store)
    with Running(site.folder, token=TOKEN) as server:
        yield server.url, run_id


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture
def page(browser, served):
    with browser.new_context(base_url=served[0]) as context:
        yield context.new_page()


def sign_in(page, token=TOKEN):
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type(token)
    press_enter(page)


def press_enter(page):
    with page.expect_navigation():
        page.keyboard.press("Enter")


def tab_to(page, target):
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            assert target.evaluate("element => getComputedStyle(element).outlineStyle") == "solid"
            return
    pytest.fail(f"the keyboard does not reach {target}")


def test_a_link_leads_through_the_sign_in_and_signing_out_ends_it(page):
    assert page.goto("/runs?status=failed").status == 401
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not the server's token")
    sign_in(page)
    expect(page.get_by_label("Status")).to_have_value("failed")
    assert TOKEN not in page.url + page.content()
    with page.expect_navigation():
        page.get_by_role("button", name="Sign out").click()
    assert page.goto("/").status == 401


def test_the_keyboard_alone_goes_from_the_overview_to_a_trace(page):
    page.goto("/")
    sign_in(page)
    tab_to(page, page.get_by_role("link", name="Runs", exact=True))
    press_enter(page)
    tab_to(page, page.get_by_role("link", name="Skip to the content"))
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Search")).to_be_focused()
    tab_to(page, page.get_by_label("Status"))
    page.keyboard.type("f")
    tab_to(page, page.get_by_role("button", name="Filter"))
    press_enter(page)
    expect(page.locator("tbody tr")).to_have_count(1)
    tab_to(page, page.locator("tbody a"))
    press_enter(page)
    result = page.locator(".trace details pre").last
    expect(result).to_be_hidden()
    tab_to(page, page.locator(".trace summary"))
    page.keyboard.press("Enter")
    expect(result).to_be_visible()


@pytest.mark.parametrize(("width", "scheme"), [(320, "light"), (390, "dark"), (780, "light"), (1280, "dark")])
def test_every_page_fits_is_legible_keeps_text_as_text_and_loads_nothing(page, served, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    requested, complaints = [], []
    page.on("request", lambda request: requested.append(request.resource_type))
    page.on("console", lambda message: "Content Security Policy" in message.text and complaints.append(message.text))
    for address in (
        "/sign-in",
        "/",
        "/runs",
        "/runs?job=job",
        f"/runs/{served[1]}",
        "/nope",
        "/disks",
        "/runs/<marquee id=planted>",
    ):
        assert "default-src 'none'" in page.goto(address).headers["content-security-policy"]
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5, address
        red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
        assert (int(red) < 128) == (scheme == "dark")
        assert page.locator("#planted, script, img, [style], a[href^=javascript]").count() == 0, address
        assert "\u202e" not in page.content()
        if address == "/sign-in":
            sign_in(page)
    assert set(requested) == {"document"} and complaints == []


def test_a_failed_schedule_is_dealt_with_on_a_phone(browser, folder):
    nightly(folder)
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
    with Running(folder, token=TOKEN) as server, browser.new_context(base_url=server.url, **phone) as context:
        page = context.new_page()

        def tap(button, notice):
            with page.expect_navigation():
                page.get_by_role("button", name=button).first.tap()
            expect(page.get_by_role("status")).to_contain_text(notice)
            assert page.evaluate("document.documentElement.scrollWidth") <= 390

        page.goto("/")
        sign_in(page)
        tap("Acknowledge", "Acknowledged")
        page.get_by_label("Snooze for").select_option("1 day")
        tap("Snooze", "is snoozed until")
        tap("End the snooze", "no longer snoozed")
        folder.write({"dump.sql": "rows"})
        tap("Resume", "Resumed")
        wait_until(lambda: page.goto("/") and "Nothing needs attention" in page.title())
        tap("Run now", "Started nightly")
        wait_until(lambda: page.reload() and "nightly: ok" in page.title())
        assert ran(folder) == ["prepare", "upload"] * 2
        page.locator("#job a").tap()
        expect(page.get_by_role("button", name="Forget the job")).to_be_hidden()
        page.get_by_text("Forget…").tap()
        tap("Forget the job", "Forgot nightly")


def test_a_reports_markdown_is_rendered_and_its_html_shown(page, served):
    page.goto(f"/runs/{served[1]}")
    sign_in(page)
    expect(page.locator("#report strong")).to_have_text("bold")
    expect(page.locator("#report td").first).to_have_css("text-align", "right")
    expect(page.locator("#report .prose").first).to_contain_text("<script>document.title='ran'</script>")
