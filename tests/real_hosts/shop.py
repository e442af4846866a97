"""The project that the agents work on, and what Forelore knows about it."""

import json
from typing import NamedTuple

from tests.histories import grow
from tests.support import Repo


class File(NamedTuple):
    path: str
    partner: str
    note: str

    @property
    def warning(self):
        """How Forelore names the partner. A host may list the bare name by itself."""
        return f"- {self.partner}: "


PRICE = File("price.py", "schema.sql", "Amounts are whole cents, never floats.")
CART = File("cart.py", "basket.html", "A basket holds ninety items at most.")
TAX = File("tax.py", "rates.csv", "Books are exempt from duty in Ireland.")
SHIPPING = File("shipping.py", "zones.json", "Parcels to islands take the slow ferry.")
COUPON = File("coupon.py", "codes.txt", "Vouchers expire at midnight in Lisbon.")
INVOICE = File("billing/invoice.py", "letter.tex", "Receipt numbers must leave no gaps.")
FILES = (PRICE, CART, TAX, SHIPPING, COUPON, INVOICE)

# These fill the brief, so whatever else reaches the model has come another way.
PINNED = [f"Team {n} owns queue q{n * 7}." for n in range(9)]
BRIEF = "owns queue"
FACT = "The staging database is wiped every Friday night."
QUESTION = "When is the staging database wiped?"


def furnish(desk):
    grow(Repo(desk.project), *(f"{file.path} {file.partner}" for file in FILES * 12))
    memories = [
        {"content": FACT},
        *({"content": file.note, "files": [file.path]} for file in FILES),
        *({"content": text, "pinned": True} for text in PINNED),
    ]
    desk.forelore("init")
    desk.forelore("remember-many", stdin=json.dumps(memories))
