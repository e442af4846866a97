import json

import pytest

from forelore.errors import ForeloreError, ScopeError
from tests.support import Repo, as_owner

TAX = "def tax(amount):\n    return amount * RATE_OF_VALUE_ADDED_TAX\n"
TOTAL = """\
def total(items):
    subtotal = sum(item.price * item.quantity for item in items)
    return {}(subtotal * current_discount_factor(items), DIGITS)
"""


@pytest.fixture
def shop(repo, monkeypatch):
    def commit(day, text, message):
        monkeypatch.setenv("GIT_AUTHOR_DATE", f"2024-01-{day:02}T12:00:00Z")
        return repo.commit({"old.py": text}, message)

    commit(1, f"{TAX}\n\n{TOTAL.format('floor')}", "Add prices")
    commit(2, f"{TAX}\n\n{TOTAL.format('ceil')}", "Round up")
    commit(3, f"{TAX}\n\n{TOTAL.format('round')}", "Fix rounding\n\nInvoices were a cent off.")
    spaced = TOTAL.format("round").replace(", DIGITS)", ",\n        DIGITS,\n    )")
    commit(4, f"{TAX}\n\n{spaced}", "Reformat")
    repo.git("mv", "old.py", "price.py")
    repo.commit(message="Rename")
    return repo


def subjects(result):
    return [(one["subject"], bool(one["lines"])) for one in result["commits"]]


ROUNDING = [("Fix rounding", True), ("Round up", False), ("Add prices", False)]


def test_lines_are_followed_through_layout_renames_and_uncommitted_edits(service, shop):
    found = service.why_code("price.py:7", repo_root=str(shop.root))
    assert subjects(found) == ROUNDING
    assert (found["symbols"], found["changes"], found["fixes"]) == (["total"], 3, 1)
    assert found["commits"][0]["reason"] == "Invoices were a cent off."

    shop.git("mv", "price.py", "cost.py")
    text = "import math\n\n" + (shop.root / "cost.py").read_text()
    (shop.root / "cost.py").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    for target in ("cost.py:9", "cost.py:9:4", "cost.py#L9-L9"):
        assert subjects(service.why_code(target, repo_root=str(shop.root))) == ROUNDING
    new = service.why_code("cost.py:1", repo_root=str(shop.root))
    assert (new["commits"], new["uncommitted"]) == ([], 1)


def test_a_move_and_a_listed_commit_explain_nothing(service, shop):
    total = (shop.root / "price.py").read_text().removeprefix(TAX)
    shop.commit({"price.py": total, "taxes.py": TAX}, "Split")
    sweep = shop.commit({"price.py": total.replace("subtotal", "sub_total")}, "Sweep")
    shop.commit({".git-blame-ignore-revs": sweep})
    assert subjects(service.why_code("tax", repo_root=str(shop.root))) == [("Add prices", True)]
    found = service.why_code("total", repo_root=str(shop.root))
    assert subjects(found) == [*ROUNDING[:2], ("Add prices", True)]


def test_notes_and_decisions_are_those_on_that_code(service, shop):
    record = (
        "# Rounding\n\nStatus: accepted\n\nWe round in `price.py`, since the tax office does.\n"
    )
    shop.commit({"docs/adr/0001-rounding.md": record})
    root = str(shop.root)
    service.remember("Totals are in cents.", repo_root=root, symbols=["price.py::total"])
    service.remember("The rate is set by law.", repo_root=root, symbols=["price.py::tax"])
    found = service.why_code("price.py:6", repo_root=root)
    assert [note["content"] for note in found["notes"]] == ["Totals are in cents."]
    assert ["0001-rounding.md" in one["citation"] for one in found["decisions"]] == [True]


def test_each_refusal_names_its_cause(service, shop, tmp_path):
    shop.commit({"other.py": TAX, "secret.py": "a = 1\n", ".foreloreignore": "secret.py\n"})
    shop.write({"new.py": "a = 1\n"})
    for target, cause in {
        "price.py:99": "has 9 lines",
        "price.py:5-2": "no range",
        "price.py": "Name lines or a symbol",
        "new.py:1": "not been committed",
        "tax": "other.py::tax, price.py::tax",
        "price.py::none": "No symbol",
        "secret.py:1": ".foreloreignore",
        "../outside.py:1": "outside the repository",
    }.items():
        with pytest.raises(ForeloreError, match=cause):
            service.why_code(target, repo_root=str(shop.root))
    shop.git("clone", "--quiet", "--depth=1", shop.root.as_uri(), tmp_path / "cut")
    with pytest.raises(ForeloreError, match="unshallow"):
        service.why_code("price.py:7", repo_root=str(Repo(tmp_path / "cut").root))
    with pytest.raises(ScopeError):
        as_owner(service, (tmp_path / "cut",)).why_code("price.py:7", repo_root=str(shop.root))


def test_the_command_takes_code_as_well_as_questions(cli, shop):
    shop.commit({"lib/cart.rb": "class Cart\n  def sum\n    1\n  end\nend\n"}, "Add a cart")
    cli("remember", "The total excludes shipping.", cwd=shop.root)
    said = cli("why", "../price.py:7", cwd=shop.root / "lib").stdout
    assert "2024-01-03  Fix rounding  (fix, wrote 1 line)\n    Invoices were a cent off." in said
    assert "Add a cart" in cli("why", "lib/cart.rb::Cart#sum", cwd=shop.root).stdout
    both = json.loads(cli("why", "total", "--json", cwd=shop.root).stdout)
    assert both["answer"][0]["content"] == "The total excludes shipping."
    assert both["code"]["symbols"] == ["total"]
    for question in ("localhost:8080", "shipping", "why is the total low"):
        assert "code" not in json.loads(cli("why", question, "--json", cwd=shop.root).stdout)
