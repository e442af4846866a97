import pytest

from forelore.impact.reversals import decision_of


@pytest.mark.parametrize(
    ("subject", "decision"),
    [
        ('Revert "Cache the prices"', "revert"),
        ("fix(css): revert the loader change", "revert"),
        ("Roll back to v2 of the client", "revert"),
        ("Undo the previous commit", "revert"),
        ('Revert "Revert "Cache the prices""', None),
        ("feat(editor): revert to saved version on escape", None),
        ("Undo stack: keep the last fifty steps", None),
        ("Rollback transactions on timeout", None),
        ("Fixed a crash on empty carts", "fix"),
        ("cart: fixed rounding", "fix"),
        ("Use fixed-width columns in the report", None),
        ("Use a fixed seed", None),
        ("Fixtures for the cart", None),
    ],
)
def test_a_subject_tells_a_fix_from_a_revert_and_from_other_work(subject, decision):
    assert decision_of(subject) == decision
