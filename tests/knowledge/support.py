import time

from forelore.git.checkout import open_checkout
from forelore.knowledge import index

WHY = "Drop the Redis cache\n\nIt served stale prices after a currency change, so we lost orders."


def view(service, root, seconds=60):
    root = getattr(root, "root", root) if hasattr(root, "git") else root
    return index.view(service._ctx, open_checkout(root, need_git=False), seconds=seconds)


def served(service, root, seconds=60):
    """The checkout's passages, by their text."""
    found = view(service, root, seconds)
    return {passage.text: passage for passage in found.passages(sorted(found.numbers))}


def on_disk(home, text):
    return [p.name for p in home.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def comes_true(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()
