"""Every session leaves a handoff, and it belongs to a line of work."""

import time

import pytest

from forelore import NotFoundError, ValidationError
from tests.hosts.sessions import Session, tools
from tests.sync.devices import Device

ASKED = "Port the VAT rounding to the new ledger module."
ENDED = "The ledger now rounds half up. test_vat_rounding still fails; next, port the helper."


def work(folder, name="one", asked=ASKED, ended=ENDED, path="vat.py"):
    agent = Session(folder, name, attended=False)
    agent.start()
    agent.turn(asked, ended, path)
    return agent


def brief(folder, name="next"):
    return Session(folder, name).start()


def written(service, folder, summary, *threads):
    tools(service, folder)("session", action="end", summary=summary, open_threads=list(threads))


def test_a_stop_leaves_what_was_asked_where_it_ended_what_is_open_and_the_files(root):
    agent = Session(root, attended=False)
    agent.prompt(ASKED)
    agent.shell("sed -i s/20/21/ vat.py")
    agent.stop(last_assistant_message=ENDED)
    assert brief(root).splitlines()[2:-1] == [
        brief(root, "third").splitlines()[2].partition(": ")[0]
        + ': "The ledger now rounds half up."',
        f'  Asked: "{ASKED}"',
        '  Open: "test_vat_rounding still fails"',
        '  Open: "next, port the helper."',
        '  Edited: "vat.py"',
    ]
    assert "claude, on main)" in brief(root, "fourth")


def test_a_host_that_is_killed_before_any_stop_leaves_one_too(root):
    agent = Session(root)
    agent.prompt(ASKED)
    agent.edit("vat.py")
    assert ASKED in (said := brief(root))
    assert 'Edited: "vat.py"' in said


def test_a_passing_question_displaces_nothing(root):
    work(root)
    Session(root, "two").turn(
        "Can the port be changed?", "It is 8700. Others are not supported yet."
    )
    assert ASKED in (said := brief(root))
    assert "8700" not in said


def test_a_written_handoff_comes_first_and_a_later_session_follows(root, service):
    agent = Session(root, "one")
    agent.start()
    agent.prompt(ASKED)
    agent.edit("vat.py")
    written(service, root, "VAT is half ported.", "Port the helper")
    agent.stop(last_assistant_message=ENDED)
    first = brief(root)
    assert ': "VAT is half ported."' in first
    assert "since" not in first
    assert first.count("Open:") == 1

    work(root, "two", "Raise the retry budget to seven attempts.", "It is seven now.", "retry.py")
    said = brief(root, "last")
    assert said.index("VAT is half ported") < said.index('Asked since: "Raise the retry budget')
    assert 'Edited since: "retry.py"' in said


def test_the_hosts_summary_says_where_the_work_stands(root):
    summary = (
        "1. Primary Request:\n Port VAT.\n7. Pending Tasks:\n - Migrate the invoices\n\n"
        "8. Current Work:\n Halfway through the ledger."
    )
    work(root).said("PostCompact", compact_summary=summary)
    assert 'compaction: "Halfway through the ledger."' in (said := brief(root))
    assert 'Open: "Migrate the invoices"' in said


def test_a_session_is_not_briefed_on_itself_after_a_compaction(root):
    work(root, "older", "Bump eslint to nine.", "Bumped eslint.", "retry.py")
    said = work(root).start("compact")
    assert (ASKED in said, "eslint" in said, "port the helper" in said) == (False, False, True)


@pytest.mark.parametrize("by_agent", [False, True])
def test_a_hotfix_in_another_worktree_takes_nothing_from_a_feature(root, repo, service, by_agent):
    repo.git("switch", "-c", "feature")
    repo.git("worktree", "add", "-b", "hotfix", tree := root.with_name("hotfix"), "main")
    if by_agent:
        written(service, root, ASKED, "Port the helper")
        written(service, tree, "Raised the retry budget.")
    else:
        work(root)
        work(tree, "two", "Raised the retry budget.", "Done.", "retry.py")
    own, _, others = brief(root).partition("Other recent work: ")
    assert (ASKED in own, "retry" in own) == (True, False)
    assert others.startswith("hotfix (")
    assert "the helper" not in brief(tree, "other")
    assert ASKED in tools(service, root)("session")
    listed = service.list_sessions(repo_root=root)["sessions"]
    assert {one["branch"] for one in listed} == {"feature", "hotfix"}


def test_one_session_that_switches_branches_leaves_a_handoff_on_each(root, repo):
    repo.git("switch", "-c", "feature")
    agent = work(root)
    repo.git("commit", "-am", "Half of VAT")
    repo.git("switch", "main")
    agent.turn("Now raise the retry budget to seven.", "It is seven.", "retry.py")
    assert "the helper" not in brief(root)
    repo.git("switch", "feature")
    repo.git("branch", "-m", "feature", "renamed")
    own = brief(root, "last").partition("Other recent work")[0]
    assert (ASKED in own, "the helper" in own, "seven" in own) == (True, True, False)


def test_each_package_of_a_monorepo_has_its_own(root, repo, service, cli):
    repo.commit({f"packages/{name}/{f}": "{}" for name in "ab" for f in ("package.json", "x.js")})
    work(root / "packages/a", path="x.js")
    work(root, "two", "Speed up the bundler in b, please.", "It is faster.", "packages/b/x.js")
    own, _, others = brief(root / "packages/a").partition("Other recent work: ")
    assert (ASKED in own, "bundler" in own, "main in packages/b" in others) == (True, False, True)
    assert ASKED in cli("brief", cwd=root / "packages/a").output
    assert "It is faster." in tools(service, root / "packages/b")("session")


def test_threads_stay_through_later_handoffs_until_they_are_closed(root, service, cli):
    written(service, root, "First.", "Document the flag", "Rotate the staging key")
    work(root)
    written(service, root, "Second.")
    assert brief(root).count("Open:") == 4
    assert '"Rotate the staging key"' in service.recall("staging key", repo_root=root)["context"]
    assert len(service.recall("what is still open?", repo_root=root)["from_sessions"]) >= 4

    with pytest.raises(ValidationError, match="Several"):
        service.close_thread("the", repo_root=root)
    with pytest.raises(NotFoundError):
        service.close_thread("no such thing", repo_root=root)
    assert "Closed: Document the flag" in cli("session", "close", "the FLAG", cwd=root).output
    tools(service, root)("session", action="end", summary="Third.", closed_threads=["the helper"])
    work(root, "two", "Fix that rounding test now.", "test_vat_rounding passes now.")
    assert [line for line in brief(root, "last").splitlines() if "Open:" in line] == [
        '  Open: "Rotate the staging key"'
    ]


@pytest.mark.parametrize("how", ["--ff-only", "--no-ff", "--squash", "deleted", "unmerged"])
def test_a_merge_closes_a_branchs_threads(root, repo, service, how):
    repo.git("switch", "-c", "feature")
    written(service, root, "Half.", "Tell the helper's owner")
    work(root)
    repo.git("commit", "-am", "VAT")
    repo.git("switch", "main")
    if how == "deleted":
        repo.git("branch", "-D", "feature")
    elif how != "unmerged":
        repo.git("merge", how, "--no-edit", "feature")
    repo.git("commit", "--allow-empty", "-m", "More")
    found = service.recall("the helper", repo_root=root)["from_sessions"]
    threads = [one for one in found if one["kind"] == "thread"]
    assert (len(threads), "feature" in brief(root)) == (
        (2, True) if how == "unmerged" else (0, False)
    )


def test_a_branch_with_nothing_committed_is_not_taken_for_merged(root, repo):
    repo.git("worktree", "add", "-b", "feature", tree := root.with_name("feature"))
    work(tree)
    repo.touch("other.py")
    assert "port the helper" in brief(tree)


def test_the_list_shows_branches_and_what_was_captured(root, cli):
    work(root)
    said = cli("session", "list", cwd=root).output
    for part in ("claude main", f"Asked: {ASKED}", "Open: next, port the helper.", "vat.py"):
        assert part in said


def test_threads_that_two_devices_close_are_closed_on_both(tmp_path, monkeypatch):
    one, two = (Device(tmp_path / name, monkeypatch) for name in "ab")
    session = one.start_session(workspace="acme")["session_id"]
    one.end_session(session, open_threads=["Docs", "Tests", "Release"])
    key = one.sync_init(str(one.folder), workspace="acme")["key"]
    one.deliver(two)
    two.sync_join(str(two.folder), key)
    one.close_thread("Docs", workspace="acme")
    two.close_thread("Tests", workspace="acme")
    for device, other in ((one, two), (two, one), (one, two)):
        device.sync()
        device.deliver(other)
    for device in (one, two):
        assert device.start_session(workspace="acme")["bootstrap"]["open_threads"] == ["Release"]
        device.close()


def test_it_ends_where_the_work_did_and_says_if_a_turn_was_broken_off(root):
    agent = work(root, ended="You're absolutely right! The ledger rounds up. Want me to commit?")
    agent.turn("thanks, that's all for today", "You're welcome! Have a good evening.")
    agent.turn("From now on, never add snapshot tests.", "Understood.")
    assert ': "The ledger rounds up."' in (said := brief(root))
    assert "no answer" not in said
    agent.prompt("Also port the invoices.")
    assert "Its last turn has no answer." in brief(root, "last")


def test_work_that_is_put_on_a_new_branch_takes_its_handoff_along(root, repo):
    agent = work(root)
    agent.prompt("Put this on a branch.")
    soon = f"export GIT_COMMITTER_DATE='{int(time.time()) + 5} +0000'"
    agent.shell(f"{soon}; git switch -qc vat && git commit -qam VAT")
    agent.stop(last_assistant_message="It is committed.")
    assert "port the helper" in brief(root)
    repo.git("switch", "main")
    assert "port the helper" not in brief(root, "last")


def test_a_squashed_branch_stays_closed_and_its_name_can_be_used_again(root, repo, monkeypatch):
    repo.git("switch", "-c", "fix")
    work(root)
    repo.git("commit", "-am", "VAT")
    repo.git("switch", "main")
    repo.git("merge", "--squash", "fix")
    repo.git("commit", "-m", "VAT, squashed")
    repo.commit({"vat.py": "RATE = 0\n"})
    assert "fix" not in brief(root)
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + 60} +0000")
    repo.git("branch", "-D", "fix")
    repo.git("switch", "-c", "fix")
    assert "VAT" not in brief(root, "last")


def test_a_thread_from_after_a_merge_stays_open(root, repo, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) - 60} +0000")
        repo.git("worktree", "add", "-b", "fix", tree := root.with_name("fix"))
        repo.git("-C", tree, "commit", "--allow-empty", "-m", "First part")
        repo.git("merge", "fix")
    work(tree)
    repo.touch("other.py")
    assert "port the helper" in brief(tree)


def test_closing_a_thread_leaves_its_twin_on_another_branch(root, repo, service):
    repo.git("worktree", "add", "-b", "twin", tree := root.with_name("twin"))
    for folder in (root, tree):
        work(folder, folder.name)
    service.close_thread("port the helper", repo_root=tree)
    assert ("the helper" in brief(root), "the helper" in brief(tree, "last")) == (True, False)
