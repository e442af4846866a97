"""`reindex`: giving every passage a vector of the configured model."""

from forelore.context import Context
from forelore.errors import UnavailableError
from forelore.index import writing
from forelore.index.writing import IndexStatus
from forelore.operation import operation
from forelore.store import index_rows
from forelore.text import check_range


class Reindexed(IndexStatus):
    embedded: int
    dropped: int
    """Vectors of other models, which are deleted once none is awaited."""


@operation("owner", whole_store=True)
def reindex(ctx: Context, *, limit: int | None = None) -> Reindexed:
    """Embed the passages that lack a vector of the configured model. This is resumable."""
    if limit is not None:
        check_range("limit", limit, 0, 1_000_000_000)
    models = writing.models(ctx)
    models.embedding.retry_now()
    models.embedder(download=True)
    space = writing.current_space(ctx)
    embedded = writing.backfill(ctx, limit=limit) if space else 0
    if reason := models.embedding.reason:
        kept = f" The {embedded:,} that were made are kept." if embedded else ""
        raise UnavailableError(f"Cannot make vectors: {reason}.{kept}")
    status = writing.status(ctx, space)
    dropped = 0 if status["awaiting_vectors"] else index_rows.drop_other_spaces(ctx.db, space)
    return {**status, "embedded": embedded, "dropped": dropped}
