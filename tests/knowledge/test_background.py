"""A server indexes by itself."""

import time

from forelore.git.checkout import open_checkout
from forelore.hosts.background import Background
from tests.knowledge.support import WHY, comes_true, served, view


def test_it_waits_while_a_hook_is_answered(service, repo):
    repo.commit({"README.md": "Tea."}, WHY)
    background = Background()
    with background.held():
        background.follow(service._ctx, open_checkout(repo.root))
        time.sleep(0.2)
        assert not served(service, repo, 0)
    assert comes_true(lambda: not background._is_working)
    assert view(service, repo, 0).is_complete


def test_it_makes_vectors_only_once_a_search_has_needed_the_model(model, service, repo):
    repo.commit({"README.md": "Tea."}, WHY)
    background, ctx = Background(), service._ctx

    def vectors():
        assert comes_true(lambda: not background._is_working)
        return len(view(service, repo, 0).cache.rows("SELECT 1 FROM vectors"))

    background.follow(ctx, open_checkout(repo.root))
    assert vectors() == 0
    service.remember("The kettle is in the kitchen.")
    background.follow_open(ctx)
    assert vectors() == 2
