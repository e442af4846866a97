"""The demo's throwaway projects.

In the small one, a Python module writes a report and a shell job cuts its columns by position.
Neither names the other, so only their history shows that they belong together. The dashboard gets
a shop around them, with half a year of history.
"""

import random
import time
from collections.abc import Iterator
from pathlib import Path

from forelore import git

WRITER = "reports/daily.py"
JOB = "jobs/nightly_billing.sh"

Commit = tuple[str, dict[str, str]]
"""A subject, and the new text of each changed file."""

_NEW_COLUMNS = (
    "region",
    "currency",
    "channel",
    "coupon",
    "tax",
    "shipping",
    "discount",
    "carrier",
    "warehouse",
    "gift_wrap",
)
_OTHER_WORK = (
    ("Add the {} page", ("shop/pages.py", "tests/test_pages.py")),
    ("Explain {} in the handbook", ("docs/handbook.md",)),
    ("Show {} in the cart", ("shop/cart.py",)),
)
_TESTS = """\
from reports.daily import COLUMNS, row


def test_amount_is_the_last_column():
    assert COLUMNS[-1] == "amount"


def test_missing_values_are_written_as_empty():
    assert row({}) == "," * (len(COLUMNS) - 1)
"""


_CODE = {
    "shop/money.py": """\
def to_cents(amount):
    return round(amount * 100)


def format_price(cents, currency):
    return f"{cents / 100:.2f} {currency}"
""",
    "shop/pricing.py": """\
from shop.money import to_cents


def apply_discount(cents, percent):
    return cents - cents * min(percent, 40) // 100


def order_total(lines, percent=0):
    return apply_discount(sum(to_cents(line.price) for line in lines), percent)
""",
    "shop/checkout.py": """\
from payments.gateway import charge_card
from shop.pricing import order_total
from shop.stock import reserve_stock


def place_order(cart, card):
    reserve_stock(cart.lines)
    return charge_card(card, order_total(cart.lines), key=cart.id)
""",
    "shop/stock.py": """\
def reserve_stock(lines, minutes=15):
    for line in sorted(lines, key=lambda line: line.sku):
        line.hold(minutes)
""",
    "payments/gateway.py": """\
def charge_card(card, cents, key):
    for attempt in range(3):
        reply = card.charge(cents, idempotency_key=key)
        if reply.ok:
            return reply
    raise TimeoutError(key)
""",
    "payments/webhooks.py": """\
from payments.refunds import issue_refund


def handle_event(event, seen):
    if event.id not in seen and event.type == "dispute":
        issue_refund(event.order, event.cents)
""",
    "payments/refunds.py": """\
from shop.money import format_price


def issue_refund(order, cents):
    return order.credit(format_price(min(cents, order.paid), order.currency))
""",
    "api/orders.py": """\
from shop.checkout import place_order


def create_order(request):
    return place_order(request.cart, request.card)


def list_orders(orders, page):
    return orders[page * 50 : (page + 1) * 50]
""",
    "tests/test_pricing.py": """\
from shop.pricing import apply_discount, order_total


def test_a_discount_is_capped_at_forty_percent():
    assert apply_discount(1000, 90) == 600


def test_an_empty_order_costs_nothing():
    assert order_total([]) == 0
""",
    "tests/test_gateway.py": """\
from payments.gateway import charge_card


def test_a_retry_reuses_the_idempotency_key(flaky_card):
    charge_card(flaky_card, 500, key="a")
    assert set(flaky_card.keys) == {"a"}
""",
    "web/client.ts": 'export function fetchOrders() {\n  return fetch("/orders");\n}\n',
    "web/orders.ts": 'import { fetchOrders } from "./client";\n\n'
    "export function showOrders() {\n  return fetchOrders();\n}\n",
    "api/openapi.yaml": "openapi: 3.1.0\n",
    "deploy/alerts.yaml": "alerts: []\n",
    "db/schema.sql": "CREATE TABLE holds (sku TEXT, expires_at TIMESTAMP);\n",
}
# A kind of work, and how often each file takes part in it.
_WORK = {
    "Return {} from the orders API": {
        "api/orders.py": 1.0,
        "api/openapi.yaml": 0.9,
        "web/client.ts": 0.7,
        "web/orders.ts": 0.35,
    },
    "Price {} correctly": {
        "shop/pricing.py": 1.0,
        "tests/test_pricing.py": 0.8,
        "shop/checkout.py": 0.3,
        "shop/money.py": 0.2,
    },
    "Retry payments for {}": {
        "payments/gateway.py": 1.0,
        "deploy/alerts.yaml": 0.65,
        "tests/test_gateway.py": 0.7,
        "payments/webhooks.py": 0.3,
    },
    "Hold stock for {}": {"shop/stock.py": 1.0, "db/schema.sql": 0.6, "shop/checkout.py": 0.4},
    "Refund {}": {"payments/refunds.py": 1.0, "payments/webhooks.py": 0.55},
}
_TOPICS = ("gift cards", "bundles", "pre-orders", "subscriptions", "split shipments", "vouchers")
_COMMENT = {"ts": "//", "sql": "--"}
_HANDBOOK = {
    "Releases.md": "# Releases\n\nA release is cut from main every Tuesday.\n\n"
    "## Rolling back\n\nRedeploy the previous tag, then tell [[On call]].\n",
    "On call.md": "# On call\n\nThe rota changes on Monday at 09:00 UTC.\n",
    "Returns.md": "# Returns\n\nCustomers may return unopened goods within 30 days.\n",
}


def build_report(root: Path) -> None:
    _write_history(root, list(_commits()), hours_apart=72)


def add_column(root: Path, name: str) -> None:
    """Make the mistake: change the report and leave the job alone."""
    (root / WRITER).write_text(_report((*_NEW_COLUMNS, name))[WRITER], encoding="utf-8")


def build_shop(root: Path, handbook: Path) -> None:
    work, reports = list(_work()), list(_commits())
    for position, commit in enumerate(reports):
        work.insert(1 + position * 4, commit)
    _write_history(root, work, hours_apart=22)
    handbook.mkdir()
    for name, text in _HANDBOOK.items():
        (handbook / name).write_text(text, encoding="utf-8")


def outgrow_notes(root: Path) -> None:
    for name, old, new in (
        ("shop/pricing.py", "min(percent, 40)", "min(percent, 60)"),
        ("api/orders.py", "page * 50 : (page + 1) * 50", "(page - 1) * 50 : page * 50"),
    ):
        path = root / name
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def _write_history(root: Path, history: list[Commit], hours_apart: int) -> None:
    root.mkdir()
    git.run(root, "init", "--quiet", "--template=")
    git.run(root, "symbolic-ref", "HEAD", "refs/heads/main")
    stream = ""
    for age, (subject, files) in zip(range(len(history), 0, -1), history, strict=True):
        moment = int(time.time()) - age * hours_apart * 3600
        stream += f"commit refs/heads/main\ncommitter Demo <demo@example.invalid> {moment} +0000\n"
        stream += _data(subject)
        stream += "".join(f"M 644 inline {path}\n{_data(text)}" for path, text in files.items())
    git.run(root, "fast-import", "--quiet", stdin=stream.encode())
    git.run(root, "read-tree", "--reset", "-u", "HEAD")


def _commits() -> Iterator[Commit]:
    yield "Bill from a daily report", _report(())
    yield "Test the report", {"tests/test_daily.py": _TESTS}
    others: dict[str, str] = {}
    for count, column in enumerate(_NEW_COLUMNS, 1):
        yield f"Add {column} to the report", _report(_NEW_COLUMNS[:count])
        for subject, paths in _OTHER_WORK:
            others |= {path: f"{others.get(path, '')}# {column}\n" for path in paths}
            yield subject.format(column), {path: others[path] for path in paths}


def _report(added: tuple[str, ...]) -> dict[str, str]:
    columns = ["order", "customer", *added, "amount"]
    return {
        WRITER: f"COLUMNS = {columns}\n\n\ndef row(order):\n"
        '    return ",".join(str(order.get(column, "")) for column in COLUMNS)\n',
        JOB: f"#!/bin/sh\ncut -d, -f2,{len(columns)} /var/spool/orders.csv | send-invoices\n",
    }


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"


def _work() -> Iterator[Commit]:
    chance, files = random.Random(7), dict(_CODE)
    yield "Start the shop", dict(files)
    for _ in range(150):
        subject, shares = chance.choice(list(_WORK.items()))
        subject = subject.format(chance.choice(_TOPICS))
        changed = [path for path, share in shares.items() if chance.random() < share]
        for path in changed:
            files[path] += f"{_COMMENT.get(path.rpartition('.')[2], '#')} {subject}\n"
        yield subject, {path: files[path] for path in changed}
