"""A file of two functions, and a note on one of them."""

CENTS = "The bank rejects an amount that is not in whole cents."
PATH = ".forelore/notes/cents.md"
NOTE = {PATH: f"---\nfiles: pay.py\nsymbols: charge\n---\n{CENTS}\n"}

_CODE = """def charge(card, amount):
    payment = card.authorise({charged})
    return payment.capture()


def refund(payment):
    return payment.{undo}()
"""


def pay(charged="amount", undo="reverse", path="pay.py"):
    return {path: _CODE.format(charged=charged, undo=undo)}
