import re
import subprocess
import sys
from pathlib import Path

import pytest


def test_the_description_has_the_routes_and_only_the_settable_vars(guarded):
    document = guarded.get("/openapi.json").json()
    assert set(document["paths"]) == {"/run", "/tasks", "/tasks/{id}", "/tasks/{id}/events", "/healthz", "/metrics"}
    [call] = document["components"]["schemas"]["Call"]["anyOf"]
    assert set(call["properties"]["vars"]["properties"]) == {"who", "times", "api_key"}


def test_the_page_shows_it_as_text_and_loads_nothing(plain):
    page = plain.get("/docs")
    assert "Greet &lt;b&gt;someone" in page.text
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "<script" not in page.text
    assert all(re.match("#|/(?!/)|data:", each) for each in re.findall('(?:href|src)="([^"]*)', page.text))
    assert set(re.findall('href="#([^"]*)', page.text)) <= set(re.findall('id="([^"]*)', page.text))


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_undescribed_answer(guarded, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{guarded.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {guarded.token}", "--checks", f"{checks},ignored_auth"]
    command += ["--max-examples", "25", "--seed", "1", "--suppress-health-check", "all", "--no-color"]
    done = subprocess.run(command, cwd=tmp_path, env=guarded.folder.env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Tested: 6" in done.stdout
