"""The charts of disk use."""

import json
import re
import time

from hypothesis import given
from hypothesis import strategies as st

from reach_ci.alerts.keeping import raise_alert
from reach_ci.core.alert_records import Alert
from reach_ci.core.records import Report
from reach_ci.server.dashboard import chart
from reach_ci.store import history
from reach_ci.store.jobs import Job
from tests.server.dashboard.support import DAY, DISK_CHECK, HOUR, add_run, grow_root


def line(page, kind):
    found = re.search(rf'class="{kind}" points="([^"]*)"', page.html)
    return found and [tuple(map(float, point.split(","))) for point in found[1].split()]


def add_disk(store, job, host, hours, mounts):
    add_run(store, job=job, host=host, report=Report(title="Disks", data={"mounts": mounts}))
    samples = [[int(time.time()) - each * HOUR, 500] for each in range(hours, 0, -1)]
    history.save_checkpoint(store, job, "/any name", json.dumps({"/data": samples}, separators=(",", ":")))


def test_the_chart_has_the_samples_and_the_forecast_of_the_alert(site, folder):
    assert "No disk has been measured" in site.get("/disks").text
    folder.reach(*DISK_CHECK)
    page = site.get("/disks")
    assert "Too early to forecast" in page.text and not line(page, "forecast")

    outcome = grow_root(site, days_left=4)
    assert outcome.findings[0]["title"] == "/ will be full in 4 days"
    page, [root] = site.get("/disks"), outcome.json["report"]["data"]["mounts"]
    assert f"/ major {root['percent']}%" in page.text and "Full in 4 days" in page.text
    measured, forecast = line(page, "measured"), line(page, "forecast")
    assert len(measured) > 160 and forecast == [measured[-1], (100, 0)]
    assert abs(100 - measured[-1][1] - root["percent"]) <= 1
    assert abs(measured[-1][0] - 100 * 160 / (160 + 96)) < 2


def test_each_host_has_its_own_charts_and_a_disk_only_one(site):
    half = [{"mount": "/data", "percent": 50, "used": 500, "free": 500}]
    with site.store() as store:
        add_disk(store, "weekly", "db-1", 100, half)
        add_disk(store, "by hand", "db-1", 1, half)
        add_disk(store, "own recipe", "web-1", 30, "not a list of mounts")
        history.save_checkpoint(store, "weekly", "/other", '{"/tmp":[["a user\'s own"]]}')
    assert site.get("/disks").html.count('class="chart"') == 2
    page = site.get("/disks", host="db-1")
    assert page.html.count('class="chart"') == 1 and 101 <= len(line(page, "measured")) <= 103
    assert "500 bytes Its size is not in the latest report" in site.get("/disks", host="web-1").text


def test_the_latest_figures_show_with_the_worst_alert_of_any_job(site, folder):
    with site.store() as store:
        add_disk(store, "stale", "db-1", 100, [{"mount": "/data", "percent": 50, "used": 500, "free": 500}])
    site.age(HOUR / 2)
    with site.store() as store:
        add_disk(store, "fresh", "db-1", 1, [{"mount": "/data", "percent": 5, "used": 50, "free": 950}])
        for job, rule, path, severity, title in (
            ("stale", "space", "/data", "major", "/data is 50% full"),
            ("fresh", "inodes", "/data", "critical", "/data has used 100% of its inodes"),
            ("fresh", "unresponsive", "/nfs", "critical", "/nfs does not answer"),
        ):
            alert = Alert(source="/changes", key=rule, rule=rule, path=path, severity=severity, title=title)
            raise_alert(store, Job(job, job, host="db-1"), alert)
    text = site.get("/disks").text
    assert "/data critical 5%" in text and "100% of its inodes job fresh" in text and "50% full job stale" in text
    assert "/nfs does not answer" in text


def test_a_forecast_is_counted_from_now(site, monkeypatch):
    with site.store() as store:
        add_disk(
            store,
            "job",
            "db-1",
            50,
            [{"mount": "/data", "percent": 50, "used": 500, "free": 500, "days_until_full": 1}],
        )
    now = time.time()
    for hours, outlook in ((4, "Full in 20 hours"), (30, "Full by now")):
        monkeypatch.setattr(time, "time", lambda hours=hours: now + hours * HOUR)
        assert outlook in site.get("/disks").text


@given(
    samples=st.dictionaries(st.integers(0, 7 * DAY), st.integers(0, 2**50), min_size=1),
    size=st.none() | st.integers(0, 2**50),
    seconds_left=st.none() | st.floats(0, 90 * DAY),
)
def test_a_chart_stays_in_its_frame(samples, size, seconds_left):
    drawn = chart.draw([(1_800_000_000 + moment, used) for moment, used in sorted(samples.items())], size, seconds_left)
    assert all(0 <= value <= 100 for point in (*drawn.line, drawn.forecast or ()) for value in point)
    assert 2 <= len(drawn.times) <= 5
