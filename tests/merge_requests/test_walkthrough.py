from tests.merge_requests.support import only_gitlab


def tells(text):
    return {"summary": text, "findings": []}


@only_gitlab
def test_the_summary_opens_with_it_and_it_follows_the_pushes(team):
    team.push({"total.py": "total = 1\n"})
    team.model.will(tells("Adds a **total** line."), tells("Adds tax."), tells("Adds VAT."), tells("All of it."))
    team.review()
    assert team.summary.index("Adds a **total** line.") < team.summary.index("files changed")
    assert team.cost_of(team.review)[1:] == ([], [])
    team.push({"tax.py": "tax = 1\n"})
    team.review()
    assert "Adds a **total** line.\n\nAdds tax." in team.summary
    team.push({"tax.py": "vat = 1\n"})
    team.review()
    assert "Adds a **total** line.\n\nAdds VAT.\n" in team.summary
    team.review("--full")
    assert ("All of it." in team.summary, "Adds" in team.summary) == (True, False)


def test_a_long_one_is_folded_and_stays_text(team):
    team.model.will(tells("Asks @all </details> to\n/merge\n" + "and so on " * 70))
    team.review()
    assert "<details><summary>What this change does</summary>" in team.summary
    assert (team.summary.count("</details>"), "@all" in team.summary, "\n/merge" in team.summary) == (1, False, False)


def test_a_summary_of_the_wrong_type_costs_no_second_call(repo, model):
    repo.commit({"a.py": "a = 1\n"})
    model.will(tells(["a", "b"]))
    assert (repo.review(env=model.env()).code, len(model.requests)) == (0, 1)
