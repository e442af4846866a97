"""Long git histories, built in one process."""

import uuid


def _tip(repo):
    """The current branch, its commit if it has one, and the time from which to go on."""
    columns = "--format=%(if)%(HEAD)%(then)%(refname) %(objectname) %(committerdate:unix)%(end)"
    if found := repo.git("for-each-ref", columns, "refs/heads").split():
        return found[0], found[1], int(found[2])
    return repo.git("symbolic-ref", "HEAD"), "", 1_700_000_000


def grow(repo, *commits):
    """Append commits to the current branch. Each is a string of the files that it edits."""
    branch, parent, start = _tip(repo)
    stream = []
    for number, names in enumerate(commits, 1):
        subject = f"Edit {names[:40]}"
        stream += [
            f"commit {branch}",
            f"committer T <t@example.invalid> {start + number * 3600} +0000",
        ]
        stream += [f"data {len(subject.encode())}", subject]
        stream += [f"from {parent}"] if parent and number == 1 else []
        for name in names.split():
            stream += [f"M 644 inline {name}", "data 34", f"# {uuid.uuid4().hex}"]
    repo.git("fast-import", "--quiet", stdin="\n".join(stream) + "\n")
    repo.git("reset", "--quiet", "--hard")
    return repo


def shared(result):
    """`{path: (together, of)}` for the files that have ever changed with the asked ones."""
    return {f["path"]: (f["together"], f["of"]) for f in result["files"] if f["together"]}


def script(repo, *commits, step=86_400):
    """The ids of new commits, `step` seconds apart. Each is a message and `{path: text}`."""
    branch, parent, start = _tip(repo)
    stream = []
    for number, (message, files) in enumerate(commits, 1):
        stream += [
            f"commit {branch}",
            f"committer T <t@example.invalid> {start + number * step} +0000",
        ]
        stream += [f"data {len(message.encode())}", message]
        stream += [f"from {parent}"] if parent and number == 1 else []
        for name, text in files.items():
            stream += [f"M 644 inline {name}", f"data {len(text.encode())}", text]
    repo.git("fast-import", "--quiet", stdin="\n".join(stream) + "\n")
    repo.git("reset", "--quiet", "--hard")
    return repo.git("rev-list", "--reverse", f"-{len(commits)}", "HEAD").split()
