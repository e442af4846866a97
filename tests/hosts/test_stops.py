"""The stop is right or silent while branches move, others write and turns break off."""

import json
import subprocess

import pytest

from forelore.context import Context
from forelore.records import AGENT
from tests.hosts.conftest import stock
from tests.hosts.sessions import NOTE, Session
from tests.hosts.test_turns import ROUND, edited
from tests.support import Repo

EDIT = "echo x >> price.py"
COMMIT = f"{EDIT} && git commit -qam Raise"
BOTH = f"echo x >> schema.sql && {COMMIT}"


@pytest.fixture(autouse=True)
def warm(home, monkeypatch):
    with Context(caller=AGENT) as ctx:
        monkeypatch.setattr(Session, "server", ctx)
        yield


def run(repo, command):
    subprocess.run(["bash", "-ec", command], cwd=repo.root, check=True, capture_output=True)


def working(repo, name="one", **options):
    agent = Session(repo.root, name, **options)
    agent.start()
    agent.prompt()
    return agent


@pytest.fixture
def mate(shop, tmp_path):
    """A teammate's clone of the repository that `shop` pushes to."""
    shop.git("clone", "--bare", ".", tmp_path / "up.git")
    run(shop, f"git remote add origin {tmp_path}/up.git; git fetch; git branch -u origin/main")
    shop.git("clone", tmp_path / "up.git", tmp_path / "mate")
    return Repo(tmp_path / "mate")


@pytest.fixture
def note(service, shop):
    shop.commit({"money.py": ROUND.format(0.5) + "\n" * 9})
    return service.remember("It rounds up.", symbols=["round_price"], repo_root=str(shop.root))[
        "id"
    ]


@pytest.mark.parametrize(
    "command",
    [
        f"git pull -q && {EDIT}",
        f"{COMMIT} && git pull -q --rebase && git push -q",
        f"{COMMIT} && git pull -q --no-rebase --no-edit && git push -q",
        f"git checkout -qb f && {COMMIT} && git fetch -q && git rebase -q origin/main",
    ],
)
def test_a_teammates_change_to_the_partner_is_not_ours(service, shop, mate, command):
    run(mate, "echo y >> schema.sql; git commit -qam Theirs; git push")
    agent = working(shop)
    agent.shell(command)
    assert "schema.sql" in agent.stop() and edited(service) == ["price.py"]


def test_what_main_has_gained_since_an_old_branch_is_not_ours(shop):
    shop.git("checkout", "-qb", "old", "HEAD~4")
    agent = working(shop)
    agent.shell(f"git checkout -q main && {EDIT}")
    assert "schema.sql" in agent.stop()


@pytest.mark.parametrize(
    "first",
    [f"{BOTH} && git push", f"git checkout -qb f && {BOTH} && git checkout main && git merge f"],
)
def test_a_finished_task_does_not_complete_the_next(shop, mate, first):
    agent = working(shop)
    agent.shell(first)
    assert agent.stop() + agent.prompt() == ""
    agent.shell(f"git checkout -qb next && {EDIT}")
    assert "schema.sql" in agent.stop()


def test_doing_what_the_stop_asked_for_ends_the_matter(shop, mate):
    agent = working(shop)
    agent.shell(f"{COMMIT} && git push")
    assert "schema.sql" in agent.stop()
    agent.prompt()
    agent.edit("schema.sql")
    assert agent.stop() == ""


@pytest.mark.parametrize("command", ["git pull; {}", "{}; git commit -am A; git pull --no-rebase"])
def test_a_note_that_a_teammate_made_stale_is_not_blamed_on_us(shop, note, mate, command):
    run(mate, "sed -i s/0.5/0.0/ money.py; git commit -qam Theirs; git push")
    agent = working(shop)
    agent.shell(command.format("echo x=1 >> money.py"))
    assert "0.0" in (shop.root / "money.py").read_text() and agent.stop() == ""


def test_a_stale_note_is_raised_to_the_session_that_made_it_so(shop, note):
    agent = working(shop)
    agent.shell("git checkout -qb f; sed -i s/0.5/0.0/ money.py; git commit -qam Floor")
    assert note in agent.stop()
    later = working(shop, "two")
    later.edit("money.py")
    assert later.stop() == ""


@pytest.mark.parametrize("own", [[], ["other1.py"]])
def test_an_edit_in_the_users_editor_is_not_the_turns(service, shop, own):
    agent = working(shop)
    agent.read("other2.py")
    agent.shell("cat other3.py; find . -name '*.sql' | sort; git -C tests status")
    for path in own:
        agent.edit(path)
    run(shop, EDIT)
    assert agent.stop() == "" and edited(service) == own


def test_another_windows_edit_is_that_windows(service, shop):
    one, two = working(shop), working(shop, "two")
    two.edit("price.py")
    assert one.shell("echo x >> other1.py") + one.stop() == ""
    assert edited(service) == ["other1.py"] and "schema.sql" in two.stop()


@pytest.mark.parametrize("unseen", ["shell", "server"])
def test_what_hooks_cannot_see_may_have_written(cli, shop, home, tmp_path, unseen):
    cli("connect", "claude", "--yes")
    agent, transcript = Session(shop.root), tmp_path / "transcript.jsonl"
    call = json.dumps({"type": "tool_use", "name": "mcp__editor__replace"})
    transcript.write_text(call)
    agent.prompt(transcript_path=str(transcript))
    run(shop, EDIT)
    assert agent.stop(transcript_path=str(transcript)) == ""
    if unseen == "shell":
        settings = home.parent / ".claude/settings.json"
        settings.write_text(settings.read_text().replace("|Bash|PowerShell", ""))
    else:
        transcript.write_text(call * 2)
    assert "schema.sql" in agent.stop(transcript_path=str(transcript))


@pytest.mark.parametrize(
    ("begin", "end"),
    [
        ("merge theirs", "commit --no-edit"),
        ("cherry-pick theirs", "commit --no-edit"),
        ("rebase theirs", "rebase --continue"),
        ("merge --squash theirs", "status"),
    ],
)
@pytest.mark.parametrize("at_once", [True, False])
def test_of_a_conflict_only_what_was_resolved_counts(service, shop, begin, end, at_once):
    run(shop, f"git checkout -b theirs; echo a > other1.py; {COMMIT}")
    run(shop, "git checkout -b ours main; echo b > other1.py; git commit -am Ours")
    agent = working(shop)
    assert agent.shell(f"git {begin}") == ""
    if not at_once:
        assert agent.stop() + agent.prompt() == "" and edited(service) == []
    agent.edit("other1.py", "c\n")
    agent.shell(f"git add -A; GIT_EDITOR=true git {end}")
    assert agent.stop() == "" and edited(service) == ["other1.py"]


def test_a_merge_that_one_command_resolves_and_commits(service, shop):
    run(shop, f"git checkout -b theirs; echo a > other1.py; {COMMIT}")
    run(shop, "git checkout -b ours main; echo b > other1.py; git commit -am Ours")
    agent = working(shop)
    agent.shell("git merge theirs; echo c > other1.py; git commit -am Merge")
    assert agent.stop() == "" and edited(service) == ["other1.py"]


@pytest.mark.parametrize("whose", ["user", "agent"])
def test_stashed_edits_stay_their_authors(service, shop, whose):
    run(shop, f"{EDIT}; echo x > draft.txt" if whose == "user" else "true")
    agent = working(shop)
    agent.shell(EDIT if whose == "agent" else "true")
    agent.shell("git stash -u")
    assert agent.stop() + agent.prompt() == ""
    agent.shell("git stash pop")
    assert bool(agent.stop()) == (whose == "agent")
    assert edited(service) == ["price.py"] * (whose == "agent")


def test_an_old_stash_does_not_explain_the_removal_of_a_younger_file(service, shop):
    run(shop, f"{EDIT}; git stash")
    shop.touch("young.py")
    agent = working(shop)
    agent.shell("rm young.py")
    assert agent.stop() == "" and edited(service) == ["young.py"]


@pytest.mark.parametrize("back", ["same session", "next session"])
def test_work_on_a_branch_that_was_left_is_judged_there(service, shop, back):
    agent = working(shop)
    agent.shell(f"git checkout -qb f && {COMMIT} && git checkout -q main")
    assert agent.stop() == "" and edited(service) == ["price.py"]
    assert "schema.sql" not in Session(shop.root, "two").start() + agent.prompt()
    told = agent.shell("git checkout f") if back == "same session" else run(shop, "git checkout f")
    assert "schema.sql" in (told or Session(shop.root, "three").start())
    assert "schema.sql" not in Session(shop.root, "four").start()


@pytest.mark.parametrize("meanwhile", ["true", "git commit -am Mine"])
def test_scripts_do_not_use_up_what_a_person_has_to_hear(shop, meanwhile):
    script = working(shop, attended=False)
    script.edit("price.py")
    script.stop()
    run(shop, meanwhile)
    heard = [Session(shop.root, f"run{n}", attended=False).start() for n in range(4)]
    heard += [Session(shop.root, f"person{n}").start() for n in range(2)]
    assert ["schema.sql" in text for text in heard] == [True, True, False, False, True, False]


def test_a_scripts_commit_waits_for_its_branch(shop):
    shop.git("checkout", "-qb", "feat")
    script = working(shop, attended=False)
    script.shell(COMMIT)
    script.stop()
    shop.git("checkout", "main")
    assert "schema.sql" not in Session(shop.root, "two").start()
    shop.git("checkout", "feat")
    assert "schema.sql" in Session(shop.root, "three").start()


def test_work_in_a_worktree_is_told_where_its_session_began(shop, tmp_path):
    script = working(shop, attended=False)
    script.shell(f"git worktree add -q {tmp_path}/x; git worktree add -q {tmp_path}/y")
    script.cwd = tmp_path / "x"
    script.shell(EDIT)
    script.stop()
    assert "schema.sql" not in Session(tmp_path / "y", "beside").start()
    told = Session(shop.root, "two").start()
    assert "schema.sql" in told and "x:\n" in told


@pytest.mark.parametrize("command", [EDIT, f"{COMMIT} && git push"])
def test_an_interrupted_turn_is_judged_at_the_next_stop(shop, mate, command):
    agent = working(shop)
    agent.shell(command)
    agent.prompt("no, wait")
    assert "schema.sql" in agent.stop()


def test_white_space_asks_for_no_partner(shop):
    agent = working(shop)
    agent.shell("sed -i 's/ /\\t/' price.py other*.py")
    assert agent.stop() == ""


def test_a_commits_message_cannot_become_untrue(cli, service, shop):
    why = "Fix the rounding of refunds\n\n" + "Floats lost a cent, because sums were halved. " * 4
    shop.touch("other1.py", message=why)
    cli("learn", "--yes", cwd=shop.root)
    agent = working(shop)
    assert "Floats lost" in agent.read("other1.py", agent_id="other")
    agent.shell("git rm other1.py")
    assert agent.stop() == ""


@pytest.mark.parametrize(
    "command",
    [
        "cat other1.py other2.py other3.py price.py",
        "timeout -s KILL 5 cat price.py",
        "git show HEAD:price.py",
        "git -C tests --no-pager show HEAD~1:price.py",
    ],
)
def test_reads_that_bring_notes(service, shop, command):
    agent = working(shop)
    service.remember(NOTE, files=["price.py"], repo_root=str(shop.root))
    assert NOTE in agent.shell(command)


def test_a_commit_does_not_hide_the_partner_that_it_left_out(shop):
    assert "12 of 12" in working(shop).shell(COMMIT)


@pytest.mark.parametrize("anchor", [{"files": ["new.py"]}, {"symbols": ["money.py::round_price"]}])
def test_a_note_on_another_worktrees_code_is_not_stale(service, shop, tmp_path, anchor):
    shop.commit({"money.py": ROUND.format(0.5)})
    shop.git("worktree", "add", tmp_path / "x")
    other = Repo(tmp_path / "x")
    other.write({"new.py": "x = 1\n", "money.py": ROUND.format(0.1)})
    service.remember("It is the seed.", **anchor, repo_root=str(other.root))
    kept = service.remember(NOTE, files=["price.py"], repo_root=str(shop.root))
    shop.write({"price.py": None})
    for _ in range(2):
        found = service.stale(repo_root=str(shop.root))["notes"]
        assert [note["memory"]["id"] for note in found] == [kept["id"]]
        other.commit()
    shop.git("worktree", "remove", tmp_path / "x")
    assert service.stale(repo_root=str(shop.root))["count"] == 2


@pytest.mark.parametrize("staged", [False, True])
def test_check_counts_the_branchs_earlier_commits(service, shop, staged):
    run(shop, f"git checkout -b f; echo x >> schema.sql; git commit -am A; {EDIT}; git add -A")
    found = service.check(repo_root=str(shop.root), staged=staged)
    assert found["changed"] == ["price.py"]
    assert "schema.sql" not in [file["path"] for file in found["files"]]


@pytest.mark.parametrize("layout", ["siblings", "bare"])
def test_check_above_checkouts_checks_each_that_has_a_change(cli, shop, tmp_path, layout):
    top = tmp_path / "top"
    if layout == "siblings":
        stock(Repo(top / "web"))
        Repo(top / "api").touch("a.py")
    else:
        shop.git("clone", "--bare", ".", top / ".bare")
        (top / ".git").write_text("gitdir: ./.bare\n")
        for name in ("main", "web"):
            Repo(top).git("worktree", "add", name)
    assert cli("check", cwd=top).output == "Nothing has changed.\n"
    run(Repo(top / "web"), EDIT)
    told = cli("check", cwd=top).output
    assert told.startswith("In web:") and "schema.sql" in told
    (found,) = json.loads(cli("check", "--json", cwd=top).output)
    assert found["changed"] == ["price.py"]
