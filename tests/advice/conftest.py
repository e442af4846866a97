import pytest

from tests.histories import grow, script

CART = """def total(prices):
    subtotal = sum(price.cents for price in prices)
    return {total}


def shipping_fee(weight):
    grams = round(weight * 1000)
    return {fee}
"""


def cart(total="subtotal", fee="grams // 100"):
    return {"cart.py": CART.format(total=total, fee=fee)}


@pytest.fixture
def store(built):
    """A project with some history, in which cart.py has been left alone for a year."""
    return built(_stock)


def _stock(repo):
    tests = (
        "from cart import shipping_fee, total\n\n\n"
        + "".join(f"def test_total_of_{n}():\n    assert total([]) == 0\n\n\n" for n in "abcd")
        + "def test_shipping_fee_is_by_weight():\n    assert shipping_fee(1) == 10\n"
    )
    grow(repo, *(f"other{n % 7}.py" for n in range(20)))
    script(
        repo, ("Add the cart", cart() | {"tests/test_cart.py": tests, "pytest.ini": "[pytest]\n"})
    )
    script(repo, ("Tune the logger", {"other1.py": "level = 1\n"}), step=365 * 86_400)


@pytest.fixture(autouse=True)
def _checked(nothing_said_can_be_remembered):
    pass
