"""Keeping the index level with the memories: at each write, and afterwards for missing vectors."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.errors import ForeloreError
from forelore.models import files
from forelore.models.counters import DEFAULT_ENCODING, count_tokens
from forelore.models.pace import in_bulk
from forelore.models.registry import Models
from forelore.search.passages import embedded_text, passages
from forelore.store import search_index
from forelore.store.schema import PER_MEMORY
from forelore.store.search_index import Passage, Vectors

Progress = Callable[[int, int], object]
"""Called with the passages done and their total."""
Rehearsal = Callable[[Context], object]
"""A search like those to come, which loads what they need in place of the usual workspaces."""

_BATCH = 64


class Prepared(NamedTuple):
    passages: list[Passage]
    space: str = ""
    vectors: Sequence[Vectors] = ()
    readable: bool = True
    """False for a script that the model does not know, where its vectors mean little."""


class IndexStatus(TypedDict):
    model: str
    space: str
    passages: int
    awaiting_vectors: int
    degraded_mode: bool
    degraded_reason: str


def models(ctx: Context) -> Models:
    return ctx.once(_models)


def scratch_store(ctx: Context) -> Context:
    """For ranking texts that are in no store, with the models that are loaded already."""
    return ctx.in_memory(_models)


def prepare(
    ctx: Context, title: str, content: str, keywords: Sequence[str], *, embed: bool = True
) -> Prepared:
    """The slow part of a write, for outside the lock. With no model, vectors are left for later."""
    cut = passages(title, content, keywords)
    if not embed:
        return Prepared(cut)
    texts = [embedded_text(title, content[part.start : part.stop], keywords) for part in cut]
    space, made, readable = embed_texts(ctx, texts)
    vectors = list(filter(None, made))
    return Prepared(cut, space, vectors, readable) if vectors == made else Prepared(cut)


def add(ctx: Context, seq: int, prepared: Prepared) -> None:
    search_index.add_passages(ctx.db, seq, prepared.passages)
    search_index.add_vectors(ctx.db, prepared.space, enumerate(prepared.vectors, seq * PER_MEMORY))


@in_bulk()
def backfill(
    ctx: Context,
    progress: Progress | None = None,
    limit: int | None = None,
    *,
    threads: int | None = None,
) -> int:
    """Embed the passages that lack a vector, and say how many. Each batch is committed."""
    from concurrent.futures import ThreadPoolExecutor

    closed = ctx.once(_Closing).closed
    space = current_space(ctx)
    total = search_index.count_lacking(ctx.db, space) if space else 0
    total = total if limit is None else min(total, limit)
    threads = 1 if models(ctx).remote else threads or min(os.cpu_count() or 1, 8)
    done, after = 0, -1
    with ThreadPoolExecutor(threads) as pool:
        while done < total and not closed.is_set():
            ids = search_index.lacking(ctx.db, space, after, min(total - done, _BATCH * threads))
            shares = [ids[start::threads] for start in range(min(threads, len(ids)))]
            # The interpreter waits for a pool at exit, which a server's own thread must not cause.
            each = pool.map if threads > 1 else map
            filled = sum(each(lambda share: fill(ctx, space, share), shares))
            if not ids or models(ctx).embedding.reason:
                return done + filled
            done, after = done + filled, ids[-1]
            if progress:
                progress(done, total)
    return done


def fill(ctx: Context, space: str, ids: Sequence[int], *, wait: bool = True) -> int:
    """Embed these passages and store their vectors."""
    closing, db = ctx.once(_Closing), ctx.db
    waiting = search_index.texts(db, ids)
    texts = [embedded_text(item.title, item.text, item.keywords) for item in waiting]
    made_in, vectors, _ = embed_texts(ctx, texts) if texts else ("", [], True)
    if made_in != space or closing.closed.is_set():
        return 0
    with db.write(wait=wait):
        # A memory may have been erased or retitled while its vector was being made.
        now = {item.passage: item for item in search_index.texts(db, ids)}
        pairs = zip(waiting, vectors, strict=True)
        kept = [
            (item.passage, made) for item, made in pairs if made and now.get(item.passage) == item
        ]
        search_index.add_vectors(db, space, kept, late=True)
    return len(kept)


def current_space(ctx: Context) -> str:
    """The space of the configured model, or nothing while that cannot be used."""
    return models(ctx).embed(["probe"])[0]


def keep_warm(ctx: Context, work: Callable[[Context], None] | None = None) -> threading.Thread:
    """For a server: get the model in the background. Until it is there, search is by text.

    `work` takes the place of `warm`, and must call it.
    """
    models(ctx).wait_for_download = False
    ctx.once(_Warmth).reached.clear()
    thread = threading.Thread(target=work or warm, args=(ctx,), daemon=True)
    thread.start()
    return thread


def warm(ctx: Context, rehearse: Rehearsal | None = None) -> None:
    """Load what a recall needs, then fill in missing vectors."""
    with suppress(ForeloreError), ExitStack() as loading:
        loading.callback(ctx.once(_Warmth).reached.set)
        if ctx.remote:
            count_tokens("warm")
            return
        closing, loaded = ctx.once(_Closing), models(ctx)
        loaded.wait_for_download = False
        loaded.embedder()
        count_tokens("warm", ctx.settings.get("TOKENIZER") or DEFAULT_ENCODING)
        loaded.embedder(download=True)
        loaded.reranking.get()
        space = current_space(ctx)
        if closing.closed.is_set() or not ctx.has_store:
            return
        from forelore.search import mirror

        if rehearse:
            # A checkout that cannot be read must not keep the vectors from being made.
            with suppress(ForeloreError):
                rehearse(ctx)
        else:
            mirror.preload(ctx, space, closing.closed)
        loading.close()
        if ctx.caller.may("write"):
            backfill(ctx, threads=1)


def is_warm(ctx: Context) -> bool:
    """Whether `warm` has loaded all that it can."""
    return ctx.once(_Warmth).reached.is_set()


def status(ctx: Context, space: str = "") -> IndexStatus:
    """The state of the index. This downloads nothing and calls no endpoint."""
    loaded = models(ctx)
    embedder = loaded.embedder(download=False)
    space = space or (search_index.fullest_space(ctx.db, embedder.space) if embedder else "")
    awaiting = search_index.count_lacking(ctx.db, space) if loaded.embedding.name else 0
    return {
        "model": loaded.embedding.name.removeprefix(files.LOCAL),
        "space": space or (embedder.space if embedder else ""),
        "passages": search_index.count(ctx.db),
        "awaiting_vectors": awaiting,
        "degraded_mode": bool(loaded.embedding.reason or awaiting),
        "degraded_reason": loaded.embedding.reason or awaiting_reason(awaiting),
    }


def awaiting_reason(count: int) -> str:
    return f"passages without a vector: {count:,}; 'forelore reindex' makes them" if count else ""


def embed_texts(ctx: Context, texts: Sequence[str]) -> tuple[str, list[Vectors | None], bool]:
    """`None` stands for a text that an endpoint refuses."""
    vectors: list[Vectors | None] = []
    space, readable = "", True
    # In batches, because a token's full vector is 32 times the size of what is kept of it.
    for at in range(0, len(texts), 32):
        batch = texts[at : at + 32]
        made_in, embeddings = models(ctx).embed(batch)
        if not made_in or made_in != (space or made_in):
            return "", [], True
        from forelore.search.vectors import encode

        space, readable = made_in, readable if at else embeddings[0].readable
        pairs = zip(batch, embeddings, strict=True)
        vectors += (None if made.is_refused else encode(text, made) for text, made in pairs)
    return space, vectors, readable


def _models(ctx: Context) -> Models:
    return Models(ctx.settings)


class _Warmth:
    """A restore starts this anew, and then nothing is loading: that is done on demand."""

    def __init__(self, _: Context) -> None:
        self.reached = threading.Event()
        self.reached.set()


class _Closing:
    """Tells background work that the store has been closed."""

    def __init__(self, _: Context) -> None:
        self.closed = threading.Event()

    def close(self) -> None:
        self.closed.set()
