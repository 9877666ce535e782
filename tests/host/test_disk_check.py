import json
import os
import re
import subprocess
import time

import pytest

from tests.fakes.model import error
from tests.store.support import as_vars, edit_checkpoint, with_own_mounts

CALM = {"checks": "space", "warn": 101, "critical": 101, "scan_seconds": 0}

# Python loads this at start-up. Like a dead file server, it never answers a call on the mount.
HANG = """
    import os, time

    def stuck(call):
        def wrapped(path, *arguments, **options):
            if str(path) == os.environ["HUNG"] or str(path).startswith(os.environ["HUNG"] + "/"):
                time.sleep(600)
            return call(path, *arguments, **options)
        return wrapped

    os.stat, os.lstat, os.statvfs = map(stuck, (os.stat, os.lstat, os.statvfs))
"""


def check(folder, *arguments, env=None, **values):
    arguments = ("--format", "json", *arguments, *as_vars(CALM | values))
    return folder.reach("recipe", "run", "disk-check", *arguments, env=env)


def mounts_of(result):
    return {mount["mount"]: mount for mount in result["report"]["data"]["mounts"]}


def test_a_healthy_machine_is_silent_and_its_figures_are_dfs(folder, inbox):
    calm = CALM | {"checks": "space,inodes,memory,load", "memory_warn": 101, "load_warn": 1000}
    outcome = folder.reach("recipe", "run", "disk-check", "--quiet", *inbox.to(), *as_vars(calm))
    assert (outcome.code, outcome.everything, inbox.requests) == (0, "", [])

    def df():
        return int(subprocess.check_output(["df", "-P", "/"]).split()[-2].rstrip(b"%"))

    before, mounts, after = df(), mounts_of(check(folder).json), df()
    assert mounts["/"]["percent"] in (before, after)
    assert not [point for point in mounts if point.startswith(("/proc", "/sys", "/dev"))]


def test_pseudo_file_systems_and_second_mounts_are_left_out(folder):
    script = """
        mkdir memory data bound; touch file; mount -t tmpfs none memory; mount --bind data bound; mount --bind file file
        reach recipe run disk-check --format json --var scan_seconds=0"""
    mounts = mounts_of(json.loads(with_own_mounts(folder, script)))
    assert "/" in mounts
    assert not [point for point in mounts if point.startswith(str(folder.path))]


def test_a_full_mount_is_measured_as_df_does_and_explained(folder):
    script = """
        mkdir 'my disk'; mount -t tmpfs -o size=10m,nr_inodes=200 none 'my disk'; cd 'my disk'
        mkdir -p var/log/app var/spool home twin
        head -c 8500000 /dev/zero > var/log/app/big; ln var/log/app/big var/log/app/link
        head -c 99999 /dev/zero > home/a
        (cd var/spool; touch $(seq 185)); mount --bind var/log twin
        df --output=pcent,ipcent . | tail -1
        reach recipe run disk-check --format json --var paths=. --var checks=space,inodes"""
    df, printed = with_own_mounts(folder, script).split("\n", 1)
    result, point = json.loads(printed), f"{folder.path}/my disk"
    [mount] = mounts_of(result).values()
    assert [mount["mount"], f"{mount['percent']}%", f"{mount['inode_percent']}%"] == [point, *df.split()]
    assert [(each["rule"], each["severity"]) for each in result["report"]["findings"]] == [("inodes", "critical")]
    assert f"Most files under `{point}`:\n- 185 files `{point}/var/spool`" in result["report"]["markdown"]
    printed = with_own_mounts(folder, script.replace("mkdir 'my disk';", "") + " --var warn=80").split("\n", 1)[1]
    text = json.loads(printed)["report"]["markdown"]
    assert re.search(rf"Largest under `{point}`:\n- 8\.1 MiB `{point}/var/log/app`", text)
    assert "twin" not in text


@pytest.mark.parametrize("named", ["/dev", "link"])
def test_a_hung_mount_is_a_finding_that_hides_and_clears_nothing(folder, inbox, named):
    folder.write({"shim/sitecustomize.py": HANG})
    (folder.path / "link").symlink_to("/dev")
    values = {"paths": f"/,{named}", "warn": 0, "mount_seconds": 0.5}
    check(folder, *inbox.to(), **values | {"mount_seconds": 5})
    hung = check(folder, *inbox.to(), env={"PYTHONPATH": str(folder.path / "shim"), "HUNG": "/dev"}, **values)
    assert hung.code == 0
    assert {(each["rule"], each["path"]) for each in hung.findings} == {("space", "/"), ("unresponsive", "/dev")}
    check(folder, *inbox.to(), **values | {"mount_seconds": 5})
    news = [re.findall("(?m)^- (?:New|Worse|Cleared): .*", each["report"]["markdown"]) for each in inbox.taken[1:]]
    assert news == [["- New: /dev does not answer"], ["- Cleared: /dev does not answer"]]


def test_a_wrong_path_fails_the_run_and_hides_no_other(folder):
    (folder.path / "loop").symlink_to("loop")
    outcome = check(folder, paths="/,missing,loop", warn=0)
    assert outcome.code == 1
    assert "missing: No such file" in outcome.err and "loop: Too many levels" in outcome.err
    assert [each["rule"] for each in outcome.findings] == ["space"]
    assert 'did you mean "space"' in check(folder, checks="spaec").err


def test_a_folder_whose_name_is_not_unicode_can_be_listed(folder):
    folder.write({os.fsdecode(b"data/caf\xe9/big"): b"x" * 100_000})
    outcome = check(folder, paths="data", warn=0, scan_seconds=0.5)
    assert "data/caf\\xe9" in outcome.json["report"]["markdown"]


def test_memory_and_load_have_thresholds(folder):
    outcome = check(folder, checks="memory,load", memory_warn=0, load_warn=0)
    assert {"memory", "load"} <= {each["rule"] for each in outcome.findings}


def test_stored_samples_give_a_forecast(folder):
    root, now = mounts_of(check(folder, paths="/").json)["/"], int(time.time())
    samples = [[now - hours * 3600, root["used"] - root["free"] * hours // 96] for hours in range(160, 0, -1)]
    edit_checkpoint(folder, "/measure", lambda _: {"/": samples})
    outcome = check(folder, paths="/")
    assert [(each["title"], each["severity"]) for each in outcome.findings] == [("/ will be full in 4 days", "major")]
    assert check(folder, paths="/", forecast_days=0).findings == []


def test_the_model_is_asked_only_when_there_is_something_to_send(folder, inbox, model):
    model.will("Rotate the logs.", error(400, "No."))
    for limits in ({}, {"warn": 0}, {"warn": 0}, {"critical": 0}, {}):
        assert check(folder, *inbox.to(), env=model.env(), paths="/", **limits).code == 0
    assert len(model.requests) == 2 and "% full" in model.prompts[0]
    advised, unadvised, cleared = (message["report"]["markdown"] for message in inbox.taken)
    assert "Rotate the logs." in advised and "The model failed" in unadvised and "model" not in cleared
