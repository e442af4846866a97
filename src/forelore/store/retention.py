"""How memories fade and are reinforced. Retention breaks ties and drives consolidation."""

import math
import time
from typing import Literal

from forelore.store import memories
from forelore.store.database import Database
from forelore.store.memories import Stored

RetentionClass = Literal["ephemeral", "normal", "critical"]

# Days until retention falls to 1/e. A normal episode that nobody uses is archived after a quarter.
STABILITY = {"ephemeral": 1.0, "normal": 30.0, "critical": 365.0}
IMPORTANCE = {"ephemeral": 0.1, "normal": 0.0, "critical": 0.9}
WORKING_STABILITY = 3.0
MAX_STABILITY = 3650.0

RESTATED = 1.0
CITED = 0.3


def initial_stability(mtype: str, retention_class: str) -> float:
    short_lived = mtype == "working" and retention_class == "normal"
    return WORKING_STABILITY if short_lived else STABILITY[retention_class]


def reinforce(db: Database, stored: Stored, boost: float, at: float | None = None) -> None:
    """Restart the curve and flatten it. Each repetition adds less than the one before."""
    uses = stored.row["access_count"] + 1
    stability = stored.row["stability"] * (1 + boost * math.log1p(1 / uses))
    values = {
        "stability": min(stability, MAX_STABILITY),
        "access_count": uses,
        "last_access": max(at or time.time(), stored.row["last_access"]),
    }
    memories.overwrite(db, stored.id, values)
