"""What counts as text in a change."""

import lzma

from tests.support import github_token, made_up


def test_a_nul_hides_no_secret_and_packed_data_is_not_text(repo):
    line = f"token = {github_token()}\n"
    hiding = {"run.sh": f"#\0\n{line}", "settings": f"#\0\n{line}", "wide.ps1": line.encode("utf-16-le")}
    repo.commit({**hiding, "data.lzma": lzma.compress(made_up(3000).encode(), lzma.FORMAT_ALONE)})
    outcome = repo.review()
    assert {each["path"] for each in outcome.findings if each["rule"].startswith("secret/")} == set(hiding)
    assert "binary" in str(outcome.files["data.lzma"])
