"""The work that a call does, in SQLite's own steps, must not grow with the store."""

from forelore import MemoryService
from tests.support import write_drafts


def steps_of_each_call(size, folder):
    with MemoryService.create() as service:
        for start in range(0, size, 500):
            drafts = [
                {"content": f"Job{n} ran.", "mtype": "episodic"} for n in range(start, start + 500)
            ]
            write_drafts(service, drafts, repo="api")
        service.sync_init(str(folder), workspace="default")
        service.recall("warm", repo="api")
        a, b, c = (service.remember(f"Note {word}.", repo="api")["id"] for word in "abc")
        calls = {
            "remember": lambda: service.remember("The pool size is 8.", repo="api"),
            "replace": lambda: service.remember("The pool size is 9.", repo="api"),
            "keyed": lambda: service.remember("Ten.", subject_key="pool", repo="api"),
            "batch": lambda: service.remember_many(["One note.", "Another."], repo="api"),
            "inspect": lambda: service.inspect(a),
            "merge": lambda: service.merge([a, b], "Both."),
            "promote": lambda: service.promote(c, "workspace"),
            "recall": lambda: service.recall("pool size", repo="api"),
            "session": lambda: service.start_session(repo="api"),
            "inbox": lambda: service.review_inbox(repo="api"),
            "sync": service.sync,
        }
        counted = []
        (connection,) = service._ctx.db._idle
        connection.set_progress_handler(lambda: counted.append(1) or False, 10)
        steps = {}
        for name, call in calls.items():
            counted.clear()
            call()
            steps[name] = len(counted)
    return steps


def test_everyday_calls_do_no_more_work_in_a_larger_store(tmp_path):
    small, large = (steps_of_each_call(size, tmp_path / str(size)) for size in (500, 1500))
    assert min(small.values()) > 0
    assert {
        name: (small[name], work) for name, work in large.items() if work > 1.5 * small[name]
    } == {}
