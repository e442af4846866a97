"""What counts as a turn's work, and what the stop makes of it."""

import subprocess
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from forelore.git import drift
from forelore.git.checkout import find_checkout
from forelore.sessions.shell import Command
from tests.hosts.sessions import NOTE, Session
from tests.support import Repo

ROUND = "def round_price(value):\n    return int(value + {})\n"


@pytest.fixture
def agent(service, shop):
    session = Session(shop.root)
    session.start()
    return session


def edited(service):
    return [path for session in service.list_sessions()["sessions"] for path in session["files"]]


@pytest.mark.parametrize(
    ("line", "read", "only_reads"),
    [
        ("sed -n '1,80p' price.py && cat \"schema.sql\" | head", "price.py schema.sql", True),
        ("cd tests && cat test_price.py 2>/dev/null", "tests/test_price.py", True),
        ("(cd tests; ls); nl -ba price.py 2>&1", "price.py", True),
        ("bash -lc 'head -5 < price.py'", "price.py", True),
        ("LC_ALL=C /bin/cat pri*.py", "price.py", True),
        ("grep -n total price.py\ngit blame schema.sql", "price.py schema.sql", True),
        ("rg total price.py schema.sql", "", True),
        ("pytest price.py", "", False),
        ("sed -Ei s/a/b/ price.py", "price.py", False),
        ("cat schema.sql > price.py", "schema.sql", False),
        ("cat > new.py <<'END'\ncat price.py\nit's\nEND\ntail schema.sql", "schema.sql", False),
        ("cat price.py $(make)", "price.py", False),
        ("cat price.py; echo 'open", "price.py", False),
    ],
)
def test_what_a_command_reads(shop, line, read, only_reads):
    command = Command(line, shop.root)
    assert [path.relative_to(shop.root).as_posix() for path in command.read] == read.split()
    assert command.only_reads == only_reads


@pytest.mark.parametrize(
    "command",
    [
        "sed -i 's/#/##/' price.py",
        "python3 -c \"open('pri' + 'ce.py', 'a').write('x')\"",
        "echo x >> price.py; false",
        "echo x >> price.py && git commit -qam Raise",
        "git checkout -qb raise && echo x >> price.py && git commit -qam Raise",
        "echo x >> price.py && git commit -qam Raise && git commit -q --amend -m Again",
    ],
)
def test_an_edit_through_the_shell_counts_as_any_other(service, shop, agent, command):
    service.remember(NOTE, files=["price.py"], repo_root=str(shop.root))
    agent.prompt()
    told = agent.shell(command)
    assert NOTE in told and "schema.sql" in told
    assert "schema.sql" in agent.stop() and edited(service) == ["price.py"]


def test_a_read_through_the_shell_counts_where_the_folder_moves_with_it(service, shop, agent):
    service.remember(NOTE, files=["price.py"], repo_root=str(shop.root))
    call = {"tool_name": "Bash", "tool_input": {"command": "cat price.py && cd tests"}}
    assert NOTE in agent.said("PostToolUse", **call, cwd=str(shop.root / "tests"))


@pytest.mark.parametrize(
    "command",
    ["true", "touch price.py", "git stash -q && git stash pop -q", "git commit -qam Theirs"],
)
def test_the_users_own_earlier_edits_do_not_count(service, shop, agent, command):
    shop.write({"price.py": "# the user's\n", "draft.txt": "mine"})
    agent.prompt()
    assert agent.shell(command) + agent.stop() == "" and edited(service) == []
    agent.prompt()
    agent.shell("echo x >> price.py")
    assert "schema.sql" in agent.stop() and edited(service) == ["price.py"]


@pytest.mark.parametrize(
    "command", ["checkout", "merge", "merge --squash", "rebase", "cherry-pick"]
)
def test_other_peoples_commits_do_not_count(service, shop, agent, command):
    shop.git("checkout", "-qb", "theirs")
    shop.touch("price.py")
    shop.git("checkout", "-q", "main")
    agent.prompt()
    assert agent.shell(f"git {command} theirs") + agent.stop() == "" and edited(service) == []


@pytest.mark.parametrize(
    "undoing", ["git checkout price.py", "git commit -qam A && git checkout HEAD~ -- price.py"]
)
def test_an_edit_that_is_taken_back_is_no_edit(agent, undoing):
    agent.prompt()
    agent.edit("price.py")
    agent.shell(undoing)
    assert agent.stop() == ""


@pytest.mark.parametrize("by", ["shell", "user", "branch", "commit on main"])
def test_a_partner_that_has_changed_is_not_missing(shop, agent, by):
    if by == "branch":
        shop.git("checkout", "-qb", "feature")
        shop.touch("schema.sql")
        agent = Session(shop.root, "later")
    elif by == "user":
        shop.write({"schema.sql": "-- mine\n"})
    agent.prompt()
    if by in ("shell", "commit on main"):
        agent.shell("echo x >> schema.sql" + " && git commit -qam A" * (by != "shell"))
    agent.edit("price.py")
    assert agent.stop() == ""


def test_a_branchs_own_commits_are_no_evidence(shop):
    shop.git("checkout", "-qb", "feature")
    for _ in range(5):
        shop.touch("price.py")
    agent = Session(shop.root)
    agent.prompt()
    agent.edit("price.py")
    assert "12 of 12" in agent.stop()


def test_a_note_that_the_edit_has_outgrown_is_raised_once(service, shop, agent):
    shop.commit({"money.py": ROUND.format(0.5)})
    note = service.remember("It rounds half up.", symbols=["round_price"], repo_root=str(shop.root))
    agent.prompt()
    agent.edit("money.py", f"# A comment.\n{ROUND.format(0.5)}")
    assert agent.stop() == ""
    agent.prompt()
    agent.shell("sed -i s/0.5/0.0/ money.py")
    assert note["id"] in agent.stop()
    assert agent.prompt() + agent.edit("money.py") + agent.stop() == ""


@pytest.mark.parametrize("next_one", ["prompt", "session"])
def test_a_script_gets_its_answer_and_the_verdict_is_kept(shop, next_one):
    script = Session(shop.root, attended=False)
    script.prompt()
    script.edit("price.py")
    assert script.reply("Stop") is None
    later = script.prompt() if next_one == "prompt" else Session(shop.root, "two").start()
    assert "Left open" in later and "schema.sql" in later
    again = script.prompt() if next_one == "prompt" else Session(shop.root, "three").start()
    assert "schema.sql" not in again


def test_a_kept_verdict_is_dropped_once_the_change_is_whole(shop, tmp_path):
    script = Session(shop.root, attended=False)
    script.edit("price.py")
    script.stop()
    assert "schema.sql" not in Session(Repo(tmp_path / "blog").root, "elsewhere").start()
    shop.write({"schema.sql": "-- done by hand\n"})
    assert "Left open" not in Session(shop.root, "two").start()


@pytest.mark.parametrize("stop", [{"stop_hook_active": True}, {"delivered": False}])
def test_what_a_stop_cannot_say_comes_with_the_next_prompt(agent, stop):
    agent.prompt()
    agent.edit("price.py")
    assert bool(agent.stop(**stop)) == ("delivered" in stop)
    assert "schema.sql" in agent.prompt() and agent.prompt() == ""


def test_a_formatters_sweep_brings_no_notes_but_counts(service, agent):
    agent.prompt()
    assert agent.shell("sed -i 's/#/##/' *.py") + agent.shell("make --version") == ""
    assert "schema.sql" in agent.stop() and len(edited(service)) == 13


def test_no_program_that_the_repository_names_is_run(shop, agent, tmp_path):
    shop.commit({".gitattributes": "*.py filter=a=b\n"})
    shop.git("config", "filter.a=b.clean", f"touch {tmp_path}/ran; cat")
    shop.git("config", "filter.a=b.required", "true")
    agent.prompt()
    agent.shell("touch other1.py; echo x >> price.py")
    assert "schema.sql" in agent.stop() and not (tmp_path / "ran").exists()


STEPS = st.lists(
    st.sampled_from(
        [
            *(f"echo {text} > {name}" for text in "12" for name in "abc"),
            *(f"rm -f {name}" for name in "ac"),
            *("touch b", "git add -A", "git add -A; git commit -qm x", "git checkout -q ."),
        ]
    ),
    max_size=4,
)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(STEPS, STEPS)
def test_drift_is_exactly_the_files_whose_content_differs(tmp_path_factory, earlier, later):
    repo = Repo(tmp_path_factory.mktemp("drift"))
    repo.commit({"a": "1\n", "b": "1\n"})

    def after(steps):
        subprocess.run("; ".join(["true", *steps]), shell=True, cwd=repo.root, capture_output=True)
        return {path.name: path.read_text() for path in repo.root.glob("?")}

    before, moment = after(earlier), time.time()
    tree = drift.view(find_checkout(repo.root), moment)
    time.sleep(0.011)
    now = after(later)
    found = set(drift.changed(find_checkout(repo.root), tree, moment).paths)
    assert found == {name for name in "abc" if before.get(name) != now.get(name)}
