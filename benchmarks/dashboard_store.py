"""The store that the dashboard is timed on: a year of work in a real repository.

Its plain memories, with their audit entries and receipts, are loaded in bulk. Whatever awaits a
decision is made through the operations, as agents would make it.
"""

import random
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from unittest import mock

from benchmarks.dashboard_sessions import captured_sessions
from forelore import MemoryService, ValidationError
from forelore.access import receipts
from forelore.context import Context
from forelore.memory import drafts
from forelore.models.counters import count_tokens
from forelore.records import AGENT
from forelore.search import index
from forelore.settings import Settings
from forelore.store import memories, repos, workspaces
from forelore.text import new_id

REPO = "project"
YEAR = 365 * 86_400
TOPICS = ("latency", "retries", "caching", "billing", "rollout", "quota", "backfill", "alerts")
AGENTS = ("claude-code", "codex", "gemini-cli")
CODE = ("*.py", "*.ts", "*.go", "*.rs", "*.rb")
WORKSPACES = {"default": 90, "clients": 9, "personal": 1}
"""With the share of the memories that each has."""
_SERVICES = 2_000
_EMBEDDED = 1_000
"""The other memories borrow these vectors, which costs a search the same."""
_NOTED_COMMITS_AGO = 100


def build(folder: Path, count: int, repository: Path) -> None:
    """Adds what `folder` lacks, so a part that is added here also reaches a store that was kept.

    The history is learned each time, since a new version of its cache starts empty.
    """
    root = folder / REPO
    if not root.exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["git", "clone", "--quiet", repository, root], check=True)
    settings = Settings({"HOME": str(folder / "home"), "DB": str(folder / "home" / "forelore.db")})
    with MemoryService(Context(settings)) as service:
        for part in PARTS:
            if not (done := folder / f"{part.__name__}.done").exists():
                start = time.process_time()
                part(service, root, count)
                done.touch()
                print(f"  built {part.__name__} in {time.process_time() - start:.0f} s", flush=True)
        # As after `forelore connect` and `forelore learn`.
        service.learn(repo_root=root)
        service.index_repo(repo_root=root)


def plain_memories(service: MemoryService, root: Path, count: int) -> None:
    """After every second one, something is recalled."""
    ctx, chance = service._ctx, random.Random(2)
    with ago(YEAR + 60):
        service.remember("This project is kept in git.", repo_root=root)
    template = drafts.check(ctx, {"content": "text", "scope": "repo"}).values
    repo_id = repos.named(ctx.db, REPO).id
    homes = [workspaces.ensure(ctx.db, name).id for name in WORKSPACES]
    lent = [index.prepare(ctx, "", text, []) for text in islice(_texts(count), _EMBEDDED)]
    texts = enumerate(_texts(count))
    while batch := list(islice(texts, 5_000)):
        with ctx.db.write():
            for at, text in batch:
                agent = ctx.acting_as(AGENT._replace(name=chance.choice(AGENTS)))
                (home,) = chance.choices(homes, list(WORKSPACES.values()))
                with ago(YEAR * (1 - at / count)) as now:
                    row = template | dict.fromkeys(
                        ("valid_from", "ingested_at", "last_access"), now
                    )
                    row |= {"id": new_id("mem"), "workspace_id": home, "repo_id": repo_id}
                    row |= {"content": text, "content_key": drafts.content_key(text), "clocks": {}}
                    row |= {"tokens": count_tokens(text), "author": agent.caller.name}
                    seq = memories.insert(ctx.db, row | {"access_count": 0})
                    own = index.prepare(ctx, "", text, [], embed=False)
                    index.add(ctx, seq, lent[at % len(lent)]._replace(passages=own.passages))
                    receipts.record(agent, "remember", home, repo_id=repo_id, targets=[row["id"]])
                    if at % 2:
                        _deliver(agent, home, repo_id, row["id"], chance.randint(80, 900))


def handoffs(service: MemoryService, root: Path, count: int) -> None:
    total = max(count // 100, 3)
    for at in range(total):
        topic, agent = TOPICS[at % len(TOPICS)], AGENTS[at % len(AGENTS)]
        with ago(YEAR * (1 - at / total)):
            started = service.start_session(
                repo=REPO, agent=agent, goal=f"Look into {topic}, round {at}", force_new=True
            )
            service.end_session(
                started["session_id"],
                summary=f"Changed the {topic} of svc-{at}.",
                open_threads=[f"Watch svc-{at} for a day."] * (at % 5 == 0),
            )


def notes_on_code(service: MemoryService, root: Path, count: int) -> None:
    code = _git(root, "ls-files", *CODE).splitlines()
    random.Random(3).shuffle(code)
    for at, path in enumerate(code[: max(count // 200, 5)]):
        text = f"{Path(path).stem} must keep the {TOPICS[at % len(TOPICS)]} order of case {at}."
        service.remember(text, repo_root=root, files=[path])


def stale_notes(service: MemoryService, root: Path, count: int) -> None:
    """They are written some commits back, on functions in the files that have changed since."""
    branch = _git(root, "branch", "--show-current") or _git(root, "rev-parse", "HEAD")
    earlier = _git(root, "rev-list", "--first-parent", f"-{_NOTED_COMMITS_AGO}", "HEAD").split()[-1]
    diff = _git(root, "diff", "--unified=0", "--diff-filter=M", earlier, "--", *CODE)
    symbols, path = {}, ""
    for file, name in re.findall(
        r"^\+\+\+ b/(.*)|^@@.*\b(?:function|def|fn|func) (\w+)", diff, re.M
    ):
        path = file or path
        symbols |= {f"{path}::{name}": name} if name else {}
    _git(root, "checkout", "--quiet", earlier)
    for at, (symbol, name) in enumerate(islice(symbols.items(), max(count // 2_000, 2))):
        with suppress(ValidationError):  # It may be the name of several.
            service.remember(f"{name} depends on step {at}.", repo_root=root, symbols=[symbol])
    _git(root, "checkout", "--quiet", branch)


def inbox(service: MemoryService, root: Path, count: int) -> None:
    for at in range(max(count // 500, 2)):
        for engine in ("MySQL", "Postgres 16"):
            service.remember(f"The ledger{at} database runs {engine}.", repo=REPO)
        service.remember(f"A forum says to shard table{at} by month.", repo=REPO, source="web")
    for at in range(max(count // 2_000, 1)):
        for night in ("Monday", "Tuesday", "Friday"):
            text = f"On {night} job{at} stalled while vacuum{at} locked queue{at} for batch{at}."
            service.remember(text, repo=REPO, mtype="episodic")
    service.file_proposals()


def imported_folder(service: MemoryService, root: Path, count: int) -> None:
    (handbook := root.parent / "handbook").mkdir(exist_ok=True)
    for at in range(max(count // 500, 2)):
        sections = (f"## {topic}\n\nTeam {at} answers for {topic} on call." for topic in TOPICS)
        (handbook / f"team-{at}.md").write_text("\n\n".join(sections), encoding="utf-8")
    service.import_document_tree(handbook, confirmed=True)


PARTS = (
    plain_memories,
    handoffs,
    notes_on_code,
    stale_notes,
    inbox,
    imported_folder,
    captured_sessions,
)


@contextmanager
def ago(seconds: float) -> Iterator[float]:
    """No operation lets its caller say when it ran, so the clock itself is turned back."""
    now, back = time.time_ns, int(seconds * 10**9)
    with mock.patch.multiple(time, time_ns=lambda: now() - back, time=lambda: (now() - back) / 1e9):
        yield time.time()


def _texts(count: int) -> Iterator[str]:
    """Each names ten services, most of them from one of forty groups."""
    chance = random.Random(1)
    for number in range(count):
        group = chance.randrange(40) * 50
        named = [group + one for one in chance.sample(range(50), 10)]
        if chance.random() < 0.2:
            named[0] = (group + 50 + chance.randrange(200)) % _SERVICES
        services = ", ".join(f"svc-{one}" for one in named)
        yield f"the {chance.choice(TOPICS)} change {number} touched {services}."


def _deliver(ctx: Context, home: str, repo_id: str, memory_id: str, tokens: int) -> None:
    payload = receipts._payload(ctx, "recall", home, repo_id, [memory_id], "delivered")
    usage = {"emitted_tokens": tokens, "source_tokens": tokens * 3, "token_counter": "o200k_base"}
    payload["metadata"] |= {"usage": usage, "release_version": "0"}
    entry = {"payload": payload, "repo_id": repo_id, "reinforce": []}
    receipts._chain_deliveries(ctx.db, home, {payload["id"]: entry})


def _git(root: Path, *words: str) -> str:
    return subprocess.check_output(["git", *words], cwd=root, text=True).strip()
