"""A small project that the tests of the graph and of anchors share."""

PAGINATE = '''\
def paginate(items, page, size=20):
    """Return one page of items. Pages count from 1."""
    start = (page - 1) * size
    if start >= len(items):
        raise IndexError("no such page")
    return items[start : start + size]
'''
COUNT = """\
def count_pages(items, size=20):
    return -(-len(items) // size)
"""
PAGER = f"{PAGINATE}\n\n{COUNT}"
SHOP = {
    "shop/__init__.py": "",
    "shop/pager.py": PAGER,
    "shop/catalog.py": '''\
from .pager import paginate


class Catalog:
    """The products on sale."""

    def __init__(self, products):
        self.products = products

    def listing(self, page):
        return paginate(self.products, page)
''',
    "shop/views.py": """\
from shop.catalog import Catalog


def product_page(request):
    catalog = Catalog(request.products)
    return catalog.listing(request.page)
""",
    "shop/tax.py": "def vat(cents):\n    return cents * 19 // 100\n",
    "tests/test_pager.py": """\
from shop import pager


def test_first_page():
    assert pager.paginate([1], 1) == [1]
""",
    "README.md": "# Shop\n",
}
