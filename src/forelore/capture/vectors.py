"""Finding exchanges by meaning, for a recall in other words. Only a local model ever reads them."""

from contextlib import suppress

from forelore.capture.dialogue.prose import sentences
from forelore.context import Context
from forelore.errors import UnavailableError
from forelore.search.index import models
from forelore.store.captured import exchanges
from forelore.store.captured.origins import Project

_BATCH = 16
_SCALE = 127


def fill(ctx: Context, own: Project, most: int) -> int:
    """Embed the latest exchanges that lack a vector, and say how many."""
    loaded, done = models(ctx), 0
    if loaded.remote or not loaded.embedder(download=False):
        return 0
    space = loaded.embed(["probe"])[0]
    while space and (waiting := exchanges.lacking(own, space, min(_BATCH, most - done))):
        texts = [
            " ".join([one.prompt[:400], *(part.text for part in sentences(one.answer))])[:1000]
            for one in waiting
        ]
        made_in, made = loaded.embed(texts)
        if made_in != space:
            break
        packed = [(one.sentence * _SCALE).round().astype("i1").tobytes() for one in made]
        exchanges.add_vectors(own, space, zip(waiting, packed, strict=True))
        done += len(waiting)
    return done


def nearest(ctx: Context, own: Project, text: str, limit: int) -> dict[int, float]:
    """The cosines of the closest exchanges, by `seq`."""
    loaded = models(ctx)
    if loaded.remote or not exchanges.count(own) or not loaded.embedder(download=False):
        return {}
    import numpy as np

    if ctx.caller.may("write"):
        with suppress(UnavailableError):
            fill(ctx, own, 2 * _BATCH)
    space, asked = loaded.embed([text[:2000]], query=True)
    if not (asked and asked[0].readable and (rows := exchanges.vectors(own, space))):
        return {}
    matrix = np.frombuffer(b"".join(row[1] for row in rows), np.int8).reshape(len(rows), -1)
    cosines = np.einsum("ij,j->i", matrix, asked[0].sentence) / _SCALE
    return {rows[at][0]: float(cosines[at]) for at in np.argsort(-cosines)[:limit]}
