import pytest

from forelore import ValidationError
from forelore.git import log
from forelore.git.checkout import open_checkout
from forelore.impact.history import replay
from forelore.impact.history.features import Scene
from forelore.impact.history.timeline import Timeline
from tests.histories import grow


def test_a_regular_history_is_predicted_and_beats_the_blind_baseline(service, repo):
    grow(repo, *(f"p{n % 10}/left.py q{n % 10}/right.sh" for n in range(80)))
    result = service.backtest(repo_root=str(repo.root), commits=30)
    assert (result["commits"], result["ranking"]["recall_at_5"], result["ranking"]["mrr"]) == (
        30,
        1,
        1,
    )
    assert result["baselines"][1]["recall_at_5"] < 0.5
    assert result["levels"][0]["precision"] == 1
    answers = sum(row["answers"] for row in result["levels"])
    assert sum(row["answers"] for row in result["calibration"]) == answers


def test_a_commit_is_never_predicted_from_itself_or_later_ones(service, repo):
    names = ["ant", "bee", "cat", "dog", "eel", "fox"]
    grow(repo, *names, "ant bee", "cat dog", "eel fox", "ant bee")
    assert service.backtest(repo_root=str(repo.root))["ranking"]["recall_at_5"] == 0.25


def test_it_scores_what_impact_answers(service, repo):
    grow(repo, *["a.py b.py", "a.py c.py d.py", "e.py"] * 4)
    head = open_checkout(repo.root).head
    ids = log.walk(log.ancestry(repo.root, [head], 100), []).ids
    records, timeline = log.read(repo.root, ids, deadline=float("inf"), blobs=True), Timeline()
    for commit in reversed(ids):
        timeline.add(log.parse(records[commit]))
    replayed = replay.forelore(Scene(timeline), ["a.py"])
    live = service.impact(["a.py"], repo_root=str(repo.root))["files"]
    assert [(g.path, round(g.probability, 3)) for g in replayed] == [
        (f["path"], f["probability"]) for f in live
    ]


def test_the_measures_on_a_worked_example():
    guesses = [replay.Guess("x", 0.9, "Critical"), replay.Guess("b", 0.5, "High")]
    score = replay.Score("fixed", lambda *_: guesses)
    score.add(Scene(Timeline()), replay.Case(None, "a", "c", ["a", "b", "c"]), ())
    assert score.ranking() == {"name": "fixed", "recall_at_5": 0.5, "mrr": 0.5, "forgotten_at_5": 0}
    assert [row["precision"] for row in score.levels()] == [0, 1, None, None]
    assert score.calibration_error() == 0.7


def test_nothing_to_replay_is_said_plainly(service, repo):
    with pytest.raises(ValidationError, match="Nothing to replay"):
        service.backtest(repo_root=str(repo.root))
