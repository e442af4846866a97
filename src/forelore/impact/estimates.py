"""The chances that advice is right, as `benchmarks.advice_fit` has fitted them on real commits."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from forelore.impact.history.scores import Network

Estimate = Literal["underway", "finished", "precedent", "commit", "untested"]

WEIGHTS = Path(__file__).with_name("estimates.json")


def chance(estimate: Estimate, features: Sequence[float]) -> float:
    network = _networks()[estimate]
    assert len(features) + 1 == len(network.direct), "The features have changed: fit them again."
    return network.probability(features)


@cache
def _networks() -> dict[str, Network]:
    return {name: Network(*rows) for name, rows in json.loads(WEIGHTS.read_bytes()).items()}
