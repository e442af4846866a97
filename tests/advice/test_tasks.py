"""Precedents, and co-change that knows the task and the symbol."""

import pytest

from forelore.git.log import Commit
from forelore.impact.history.likeness import Likeness
from forelore.impact.history.timeline import Timeline
from tests.advice.conftest import cart
from tests.histories import grow, script, shared
from tests.hosts.sessions import Session

OPTION = ["app.py", "sessions.py", "docs/config.rst", "tests/test_basic.py", "CHANGES.rst"]
TASK = "Please add a SESSION_COOKIE_PRIORITY option"


@pytest.fixture
def precedent(store):
    grow(
        store,
        *(names for n in range(20) for names in (f"app.py view{n % 4}.py", "CHANGES.rst cli.py")),
    )
    files = dict.fromkeys(OPTION, "SESSION_COOKIE_PARTITIONED = False\n")
    (made,) = script(store, ("add SESSION_COOKIE_PARTITIONED config", files))
    grow(store, *(f"app.py view{n % 4}.py" for n in range(20)))
    return made


def test_a_task_is_given_the_commit_most_like_it_with_its_files(store, precedent):
    store.git("mv", "sessions.py", "cookies.py")
    store.commit({"CHANGES.rst": None, ".foreloreignore": "docs/\n"})
    agent = Session(store.root)
    told = agent.prompt(TASK)
    assert f"- {precedent[:8]} " in told
    changed = told.partition("Changed: ")[2].partition("\n")[0].split(", ")
    assert set(changed) == {"app.py", "cookies.py", "tests/test_basic.py"}
    assert agent.prompt(TASK) == ""


@pytest.mark.parametrize(
    "prompt",
    [
        "What does SESSION_COOKIE_PARTITIONED do?",
        "Walk me through the SESSION_COOKIE_PARTITIONED config. Don't change anything.",
        "ok, can you show me where the SESSION_COOKIE_PARTITIONED config is read",
        "Add a dark theme to the blog",
        "go on",
    ],
)
def test_a_question_or_another_task_has_no_precedent(store, precedent, prompt):
    assert "Earlier commits" not in Session(store.root).prompt(prompt)


def test_impact_takes_a_task(cli, service, store, precedent):
    def chance(**more):
        files = service.impact(["app.py"], repo_root=str(store.root), limit=50, **more)["files"]
        return next(file["probability"] for file in files if file["path"] == "sessions.py")

    assert chance(task=TASK) > 3 * max(chance(), chance(task="Fix a crash in the router"))
    output = cli("impact", "app.py", "--task", TASK, cwd=store.root).output
    assert f"Earlier commits like this task\n  {precedent[:8]} " in output


def test_a_symbol_has_its_own_partners_and_commits(service, store):
    steps = []
    for n in range(1, 6):
        total, fee = f"subtotal + surcharge({n})", f"grams // 100 + postage({n - 1})"
        steps.append((f"Surcharge {n}", cart(total, fee) | {"invoice.sql": f"-- {n}"}))
        fee = f"grams // 100 + postage({n})"
        steps.append((f"Postage {n}", cart(total, fee) | {"carriers.yml": f"rate: {n}"}))
    script(store, ("Postage", cart(fee="grams // 100 + postage(0)")), *steps)
    root = str(store.root)
    assert {"invoice.sql", "carriers.yml"} <= shared(
        service.impact(["cart.py"], repo_root=root)
    ).keys()
    found = service.impact(["cart.py"], repo_root=root, symbol="total")
    assert found["files"][0]["path"] == "invoice.sql" and "carriers.yml" not in shared(found)
    assert found["files"][0]["reason"] == "together in 5 of 6 commits, counting only those to total"
    assert [one["subject"] for one in found["commits"]] == [f"Surcharge {n}" for n in (5, 4, 3)]


def test_a_file_that_uses_what_an_edit_removed_is_named(store):
    script(store, ("Add the quote", {"quote.py": "from cart import shipping_fee\n"}))
    text = (store.root / "cart.py").read_text().replace("shipping_fee", "delivery_fee")
    told = Session(store.root).edit("cart.py", text)
    line = next(line for line in told.split("\n") if line.startswith("- quote.py"))
    assert line.endswith("still uses shipping_fee, which the edit removed")
    store.git("restore", ".")
    text = (store.root / "cart.py").read_text().replace("round(weight", "int(weight")
    told = Session(store.root, "two").edit("cart.py", text)
    assert "removed" not in told and "declaration" not in told


def test_a_count_that_is_cut_does_not_pass_for_the_whole(service, repo):
    grow(repo, *["a.py b.py"] * 230)
    found = service.impact(["a.py"], repo_root=str(repo.root), wait=60)
    assert found["asked"][0]["commits"] == 230
    assert found["files"][0]["reason"] == "together in 200 of its last 200 commits"


def test_a_task_to_bring_back_what_was_dropped_hears_why(cli, store):
    why = "It served stale prices after a currency change, because nothing expired them."
    script(store, (f"Drop the Redis cache\n\n{why}", {"other2.py": "CACHE = None\n"}))
    cli("learn", "--yes", cwd=store.root)
    assert why in Session(store.root).prompt("Put a Redis cache in front of the prices")
    assert Session(store.root, "two").prompt("Show the prices in a larger font") == ""


def test_a_question_that_ends_in_a_request_has_one(store, precedent):
    told = Session(store.root).prompt("Why is there no SESSION_COOKIE_PRIORITY? Please add it.")
    assert precedent[:8] in told


@pytest.mark.parametrize("name", ["LOG_FILE_{}", "--log-file-{}", "logFile{}"])
def test_a_name_of_the_same_family_is_liker_than_the_same_words(name):
    timeline = Timeline()
    for subject in (f"Add {name.format('Mode')}", "Add a log file"):
        timeline.add(Commit(subject, 0, subject, [("M", "log.py", "")]))
    assert Likeness(timeline, f"Add {name.format('Size')}").best[0].commit == 0


@pytest.mark.parametrize("subject", ['Revert "{}"', "fix: revert #41", "revert: {}"])
def test_work_that_was_reverted_is_a_warning_and_no_precedent(service, store, subject):
    tried, why = "Stream uploads through a pipe (#41)", "Large files hung the worker for good."
    steps = [{"upload.py": f"x = {n}\n", "worker.py": f"x = {n}\n"} for n in range(4)]
    _, first, revert = script(
        store,
        ("Accept files", steps[0]),
        (tried, steps[1]),
        (f"{subject.format(tried)}\n\n{why}", steps[0]),
    )
    task = "Stream the uploads through a pipe"
    told = Session(store.root).prompt(task)
    assert f"Tried before, and reverted:\n- {revert[:8]} " in told and why in told
    assert first[:8] not in told
    found = service.impact(["upload.py"], repo_root=str(store.root), task=task)
    assert ([one["commit"] for one in found["reverts"]], found["precedents"]) == ([revert[:12]], [])
    if "{}" in subject:
        script(store, ("Stream uploads through a pipe again", steps[2]))
        assert "Tried before" not in Session(store.root, "two").prompt(task)


def test_impact_needs_only_a_task_or_a_symbol(cli, store, precedent):
    assert precedent[:8] in cli("impact", "--task", TASK, cwd=store.root).output
    assert "test_cart.py" in cli("impact", "--symbol", "shipping_fee", cwd=store.root).output


def test_an_ignored_file_has_no_history_to_tell(service, store, precedent):
    script(store, ("Fix the takeover price", {"sessions.py": "price = 9\n"}))
    store.write({".foreloreignore": "sessions.py\n"})
    found = service.impact(["sessions.py"], repo_root=str(store.root))
    assert (found["files"], found["commits"]) == ([], [])
    assert found["warnings"] == ["sessions.py: left out by .foreloreignore."]
    assert Session(store.root).edit("sessions.py", "price = 10\n") == ""


def test_a_precedent_with_its_reasons_is_named_once_and_without_its_steps(cli, store):
    why = "Exports of invoices timed out, because every invoice row was loaded into memory."
    step = "* refactor(export): call the writer directly instead of going through the old helper"
    files = {"export.py": "x = 1\n", "worker.py": "x = 1\n"}
    (made,) = script(store, (f"Stream invoice exports\n\n{why}\n\n{step}", files))
    cli("learn", "--yes", cwd=store.root)
    told = Session(store.root).prompt("Stream invoice exports: each row is loaded into memory")
    assert told.count(made[:8]) == 1 and f'"{why}"\n  Changed: ' in told
