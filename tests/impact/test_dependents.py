import pytest

from forelore import NotFoundError
from forelore.git.checkout import open_checkout
from forelore.impact.dependents import open_links
from tests.code.shop import SHOP


def test_links_need_no_index(service, repo):
    repo.commit(SHOP)
    with open_links(service._ctx, open_checkout(repo.root)) as links:
        assert links.linked("shop/pager.py", "shop/catalog.py") is True
        assert links.linked("shop/pager.py", "shop/tax.py") is False
        assert links.linked("shop/pager.py", "README.md") is None
        assert links.dependents("shop/pager.py") == ["shop/catalog.py", "tests/test_pager.py"]
        callers = links.symbol("shop/pager.py", "paginate")["callers"]
        assert [caller["symbol"] for caller in callers] == ["Catalog.listing", "test_first_page"]
        with pytest.raises(NotFoundError):
            links.symbol("shop/pager.py", "vat")
    repo.write({"shop/tax.py": "from . import pager\n"})
    with open_links(service._ctx, open_checkout(repo.root)) as links:
        assert links.linked("shop/pager.py", "shop/tax.py") is True
        assert "shop/tax.py" in links.dependents("shop/pager.py")


def test_each_request_gets_further_within_its_budget(service, repo):
    repo.commit(SHOP)
    answers = []
    for _ in range(8):
        with open_links(service._ctx, open_checkout(repo.root), budget=1) as links:
            answers.append((len(links.dependents("shop/pager.py")), links.truncated))
    assert (answers[0], answers[-1]) == ((0, True), (2, False))


def test_a_named_symbol_is_found_even_with_the_budget_spent(service, repo):
    repo.commit(SHOP)
    with open_links(service._ctx, open_checkout(repo.root), budget=0) as links:
        found = links.symbol("shop/pager.py", "paginate")
    assert (found["line"], found["truncated"]) == (1, True)
