import random

import pytest

from forelore.git.checkout import open_checkout
from forelore.impact.lines import LineHistory
from forelore.impact.radius import open_radius
from forelore.impact.reversals import decision_of, reversals
from tests.support import Repo

HEAD = (
    "import math\n\ndef total(items, discount):\n    subtotal = sum(item.price for item in items)\n"
)
GUARD = "    if discount.expires_at < clock.now():\n        raise Expired(discount)\n"
FLOOR = "    return math.floor(subtotal * discount.factor)\n"
ROUND = "    return round_half_even(subtotal * discount.factor, 2)\n"
TAX = "\ndef tax(amount, country):\n    rate = RATES[country.code]\n"
CACHED = "    rate = cached_rates.setdefault(country.code, rate)\n"
END = "    return amount * rate\n"
NOW = HEAD + GUARD + ROUND + TAX + END


@pytest.fixture
def said(service, repo):
    for text, message in [
        (HEAD + FLOOR + TAX + END, "Add prices"),
        (HEAD + ROUND + TAX + END, "Fix rounding of totals"),
        (NOW, "fix: refuse expired discounts"),
        (HEAD + GUARD + ROUND + TAX + CACHED + END, "Cache rates"),
        (NOW, 'Revert "Cache rates"'),
    ]:
        repo.commit({"price.py": text}, message)

    def said(after, before=None, others=(), path="price.py", root=repo.root):
        checkout = open_checkout(root)
        with open_radius(service._ctx, checkout, checkout.head, 5) as radius:
            history = LineHistory(radius.predictor, path)
            found = reversals(history, after.encode(), before and before.encode(), others)
        return [f"{one.description} {one.subject}" for one in found]

    return said


def test_edits_that_go_back_on_a_commit(said, repo):
    unrounded = ["puts back code that was fixed in Fix rounding of totals"]
    assert said(NOW.replace(ROUND, FLOOR)) == unrounded
    assert said(NOW.replace(GUARD, "")) == [
        "takes out a fix that was made in fix: refuse expired discounts"
    ]
    cached = NOW.replace(END, CACHED + END)
    assert said(cached) == ['puts back code that was reverted in Revert "Cache rates"']
    assert said(cached + "x = 1\n", before=cached) == []

    wrapped = "    return math.floor(  # whole cents\n        subtotal*discount.factor,\n    )\n"
    moved = TAX + END + HEAD + GUARD + wrapped
    assert said("\ufeff" + moved.replace("\n", "\r\n")) == unrounded
    repo.git("mv", "price.py", "cost.py")
    repo.commit()
    assert said(moved, path="cost.py") == unrounded


def test_other_edits_are_not_reversals(said, repo):
    assert said(NOW.replace("expires_at <", "expires_at <=")) == []
    assert said(NOW.replace("discount", "voucher")) == []
    assert said(TAX + END) == []
    assert said(NOW + f"# {FLOOR}# {CACHED}") == []
    assert said(NOW.replace(GUARD, ""), others=[f"def check(discount):\n{GUARD}".encode()]) == []
    dice = random.Random(1)
    for _ in range(10):
        pieces = [HEAD + GUARD + ROUND, TAX + END]
        dice.shuffle(pieces)
        laid_out = "".join(
            c + dice.choice(["", "\n  ", " "]) * (c in "(,") for c in "".join(pieces)
        )
        assert said(laid_out) == []
    repo.git("revert", "--no-commit", "HEAD")
    assert said(NOW.replace(END, CACHED + END)) == []


def test_a_trivial_fix_proves_nothing(said, tmp_path):
    other = Repo(tmp_path / "other")
    other.commit({"price.py": HEAD + "    return 0\n"})
    other.commit({"price.py": "import os\n" + HEAD + "    return 1\n"}, "Fix the result")
    assert said(HEAD + "    return 0\n", root=other.root) == []


@pytest.mark.parametrize(
    ("subject", "kind"),
    [
        ("fix(css): keep dynamic imports apart", "fix"),
        ("Avoid a deadlock on reload", "fix"),
        ("chore: revert #10196 until the next major", "revert"),
        ('Revert "Revert "Cache rates""', None),
        ("Fix typo", None),
        ("fix tests on Windows", None),
        ("fix(deps): update all dependencies", None),
        ("Add a reverting iterator", None),
    ],
)
def test_what_counts_as_a_decision(subject, kind):
    assert decision_of(subject) == kind
