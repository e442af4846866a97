"""A shared note, ready for an index. Its vectors are kept in the folder's cache."""

import base64
import hashlib
import json
import time

from forelore.context import Context
from forelore.memory.shared.folder import Folder
from forelore.records import Memory
from forelore.search import index
from forelore.store.search_index import Vectors


def prepared(
    ctx: Context, folder: Folder, note: Memory, space: str, deadline: float
) -> index.Prepared:
    """Past the deadline, without the vectors that it lacks."""
    texts = note["title"], note["content"], note["keywords"]
    name = f"vectors {hashlib.sha256(json.dumps([space, texts]).encode()).hexdigest()}"
    kept = folder.cache.load(name) if space else None
    if kept is None and space and time.monotonic() < deadline:
        made = index.prepare(ctx, *texts)
        if made.space == space:
            spelled = [[base64.b64encode(part).decode() for part in v] for v in made.vectors]
            folder.cache.save(name, spelled)
        return made
    made = index.prepare(ctx, *texts, embed=False)
    vectors = [Vectors(*map(base64.b64decode, one)) for one in kept or ()]
    return made._replace(space=space, vectors=vectors) if kept else made
