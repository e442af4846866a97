from hypothesis import given, settings
from hypothesis import strategies as st

from forelore.git.log import Commit
from forelore.impact.history.timeline import Timeline

NAMES = ["a", "b", "c", "d/é", "x.lock"]
steps = st.lists(
    st.lists(st.tuples(st.sampled_from("MDR"), *[st.sampled_from(NAMES)] * 2), max_size=3),
    max_size=12,
)


def history(plans):
    """Consistent commits, and which of them each surviving file took part in."""
    commits, files, deleted = [], {}, {}
    for number, plan in enumerate(plans):
        changes, busy = [], set()
        for action, path, target in plan:
            if busy & {path, target}:
                continue
            busy |= {path, target}
            if path not in files:
                changes.append(("A", path, ""))
                files[path] = [*deleted.pop(path, []), str(number)]
            elif action == "D":
                changes.append(("D", path, ""))
                deleted[path] = files.pop(path)
            elif action == "R" and target not in files and "x.lock" not in (path, target):
                changes.append(("R", target, path))
                files[target] = [*files.pop(path), str(number)]
                deleted.pop(target, None)
            else:
                changes.append(("M", path, ""))
                files[path].append(str(number))
        commits.append(Commit(str(number), number, "", changes))
    files.pop("x.lock", None)
    return commits, files


@settings(max_examples=200)
@given(steps, st.integers(0, 12))
def test_each_file_keeps_its_commits_through_renames_and_storage(plans, stored_after):
    commits, expected = history(plans)
    timeline = Timeline()
    for number, commit in enumerate(commits):
        if number == stored_after:
            timeline = Timeline.load(timeline.dump())
        timeline.add(commit)
    live = {path: file for file, path in enumerate(timeline.paths) if not timeline.is_gone(file)}
    assert live == {path: timeline.number(path) for path in expected}
    for path, file in live.items():
        assert [timeline.ids[at] for at in timeline.commits_of(file)] == expected[path][::-1]


def test_a_parallel_branch_may_still_use_the_old_name():
    timeline = Timeline()
    for change in ("A", "old", ""), ("R", "new", "old"), ("M", "old", ""):
        timeline.add(Commit("", 0, "", [change]))
    assert (timeline.paths, list(timeline.counts)) == (["new"], [3])
