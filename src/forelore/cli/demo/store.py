"""The store of `forelore demo --dashboard`: three weeks of agents' work, replayed."""

import random
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from forelore.admin import workspaces
from forelore.cli.demo import projects
from forelore.context import Context
from forelore.memory import consolidation, edits
from forelore.memory.writes import remember
from forelore.recall.retrieval import recall
from forelore.records import AGENT
from forelore.sessions import handoffs

_QUESTIONS = (
    "Why do the month's totals differ from the Stripe payouts?",
    "What must I know about Stripe payment retries?",
    "Who is told during a checkout outage, and when?",
)


def fill(ctx: Context, folder: Path) -> list[Path]:
    """Returns the project's checkout, and a folder of documents to import."""
    root, handbook = folder / "shop", folder / "handbook"
    projects.build_shop(root, handbook)
    story = tomllib.loads(Path(__file__).with_name("story.toml").read_text(encoding="utf-8"))
    chance = random.Random(3)
    titled: dict[str, str] = {}
    for day in range(21, -1, -1):
        for session in story["sessions"]:
            if int(session["days_ago"]) == day:
                with _days_ago(session["days_ago"]):
                    titled |= _replay(ctx, str(root), session)
        with _days_ago(day):
            for _ in range(chance.randint(1, 4) if titled else 0):
                question = chance.choice(_QUESTIONS)
                recall(ctx, question, repo="shop", token_budget=150, response_mode="compact")
    cents, cap = titled["Money is integer cents"], titled["Discount cap"]
    edits.link(ctx, cap, cents, relation="depends_on", reason="The cap is applied to cents.")
    consolidation.file_proposals(ctx)
    workspaces.create_workspace(ctx, "personal", description="Notes that stay out of the shop")
    projects.outgrow_notes(root)
    return [root, handbook]


def _replay(ctx: Context, root: str, session: dict[str, Any]) -> dict[str, str]:
    """Returns the ids of its notes, by title."""
    agent = ctx.acting_as(AGENT._replace(name=session["agent"]))
    started = handoffs.start_session(
        agent, repo_root=root, agent=session["agent"], goal=session["goal"]
    )
    place = {"repo_root": root, "session_id": started["session_id"], "scope": "repo"}
    ids = {
        note.get("title", ""): remember(agent, **place | note)["id"] for note in session["notes"]
    }
    handoff = {
        key: session[key] for key in ("summary", "outcome", "open_threads") if key in session
    }
    handoffs.end_session(agent, started["session_id"], **handoff)
    return ids


@contextmanager
def _days_ago(days: float) -> Iterator[None]:
    """No operation lets its caller say when it ran, so the clock itself is turned back."""
    now, back = time.time_ns, int(days * 86_400 * 10**9)
    with mock.patch.multiple(time, time_ns=lambda: now() - back, time=lambda: (now() - back) / 1e9):
        yield
