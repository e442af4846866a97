"""What a server loads before it is asked for: for a team's load, or for one person's dashboard."""

import functools
import threading
import time

from forelore.context import Context
from forelore.recall.retrieval import recall
from forelore.search import index
from forelore.search.mirror import serve_many
from forelore.web.config import Config

BROWSER_SECONDS = 4.0
FIRST_SCREEN_SECONDS = 1.0


def start(ctx: Context, config: Config, visited: threading.Event) -> None:
    """`visited` is set when a browser asks for the page."""
    if config.is_personal:
        work = functools.partial(_after_the_first_screen, visited)
        ctx.once(functools.partial(index.keep_warm, work=work))
    else:
        serve_many(ctx)
        ctx.once(index.keep_warm)


def _after_the_first_screen(visited: threading.Event, ctx: Context) -> None:
    """Loading holds the interpreter, and that screen needs neither the model nor the index."""
    if visited.wait(BROWSER_SECONDS):
        time.sleep(FIRST_SCREEN_SECONDS)
    index.warm(ctx, _ask)


def _ask(ctx: Context) -> None:
    """As the dashboard does, across all workspaces, so that its first answer loads nothing."""
    recall(ctx, "What was decided?", record_receipt=False)
