"""Precedents, and co-change that knows the task and the symbol."""

import pytest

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
    "prompt", ["What does SESSION_COOKIE_PARTITIONED do?", "Add a dark theme to the blog", "go on"]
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
