def test_a_sound_pipeline_passes_and_nothing_is_posted(team):
    team.model.will({"ok": True})
    outcome = team.job().reach("doctor")
    assert (outcome.code, team.forge.comments, team.forge.threads) == (0, [], [])
    assert "openai/scripted answers in JSON" in outcome.out
    assert f"belongs to {team.forge.bot}, and may comment" in outcome.out


def test_each_fault_comes_with_its_cure(team):
    env = team.model.env() | {"AGENT_REACH_API_KEY": "wrong-key-1", team.token_name: team.forge.read_only_token}
    outcome = team.repo.reach("doctor", "--mr", team.forge.web_url, env=env)
    assert outcome.code == 1
    assert "Set AGENT_REACH_API_KEY" in outcome.out
    assert ("api scope" if team.is_gitlab else "pull-requests: write") in outcome.out
    assert "wrong-key-1" not in outcome.out


def test_having_nothing_is_no_fault_but_broken_settings_are(folder):
    assert folder.reach("doctor").code == 0
    assert "add --mr URL" in folder.reach("doctor", env={"GITLAB_TOKEN": "for-an-unknown-server"}).out
    folder.write({"agent_reach.yaml": "reveiw: {}\n"})
    outcome = folder.reach("doctor")
    assert outcome.code == 2
    assert 'agent_reach.yaml:1: reveiw: unknown key; did you mean "review"?' in outcome.out
