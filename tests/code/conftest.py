from contextlib import closing

import pytest

from forelore.code.graph import Graph
from forelore.code.index import Index
from forelore.code.lookup import Node
from forelore.code.snapshot import Snapshot
from forelore.git.checkout import Checkout
from forelore.impact.dependents import Links


class Project:
    def __init__(self, graph):
        self.graph = graph
        self.edges = {
            f"{e.source} {e.relation}{'?' * e.guess} {e.target}"
            for path in graph.snapshot.paths
            for e in graph.edges_from(path)
        }

    def __getitem__(self, name):
        return self.graph.symbol(Node(*name.split("::")))

    def has(self, text):
        assert {line.strip() for line in text.strip().splitlines()} - self.edges == set()

    def dependencies(self):
        """By file, the files that it depends on. `impact` must find the same from the other end."""
        snapshot, found = self.graph.snapshot, {}
        for path in snapshot.paths:
            targets = {e.target.path for e in self.graph.edges_from(path) if not e.guess} - {path}
            found |= {path: targets} if targets else {}
        for path in snapshot.paths:
            users = sorted(user for user, targets in found.items() if path in targets)
            unindexed = Snapshot(snapshot.checkout, snapshot.index, budget=1e9)
            assert Links(unindexed).dependents(path) == users, path
            graph = Graph(snapshot)
            edges = graph.incoming(graph.file_and_nodes(path))
            assert sorted({e.source.path for e in edges if not e.guess} - {path}) == users, path
        return {path: " ".join(sorted(targets)) for path, targets in found.items()}

    def reaching(self, target):
        return {edge for edge in self.edges if edge.split()[2].startswith(target)}


@pytest.fixture
def project(repo, tmp_path):
    checkout = Checkout(repo.root, None, None)
    with closing(Index(checkout, tmp_path / "cache", None)) as index:

        def build(files):
            repo.write(files)
            snapshot = Snapshot(checkout, index)
            snapshot.update()
            return Project(Graph(snapshot))

        yield build
