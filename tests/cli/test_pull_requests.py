"""`forelore check` on the checkout of a CI job."""

import json
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from tests.histories import grow
from tests.pull_requests import RULE, careless, commands, comments_api, job, project
from tests.shared.pay import CENTS, NOTE, PATH, pay


@pytest.fixture
def run(built, tmp_path, monkeypatch, cli):
    """`run(files)` opens a pull request, and gives a function that checks it."""
    repo = built(project)
    repo.git("config", "uploadpack.allowFilter", "true")

    def opened(files, *fetching):
        checkout, variables = job(repo, files, tmp_path, *fetching)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return lambda *options: cli("check", *options, cwd=checkout.root)

    return opened


def test_each_finding_is_annotated_at_its_lines_and_it_only_advises(run, repo, tmp_path, home):
    check = run(careless(repo))
    done = check("--github", "--sarif", tmp_path / "a.sarif", "--code-quality", tmp_path / "a.json")
    said = commands(done.output)
    assert [(one["name"], one["title"][10:], one["file"], one["line"]) for one in said] == [
        ("warning", "Probably forgotten", "price.py", "1"),
        ("warning", "Goes back on earlier commits", "net.py", "2"),
        ("warning", "Notes that may be untrue now", "pay.py", "2"),
        ("warning", "Rules that may be broken", "price.py", "3"),
    ]
    texts = ("schema.sql usually", 'Revert "Retry requests"', CENTS, RULE)
    summary = (tmp_path / "summary.md").read_text()
    assert all(text in one["text"] for text, one in zip(texts, said, strict=True))
    assert all(text.removesuffix(" usually") in summary for text in texts)
    assert len(json.loads((tmp_path / "a.sarif").read_text())["runs"][0]["results"]) == 4
    assert len({one["fingerprint"] for one in json.loads((tmp_path / "a.json").read_text())}) == 4
    assert done.exit_code == 0 and not (home / "forelore.db").exists()
    assert check("--github", "--fail-on", "warning").exit_code == 1


def test_it_is_quiet_on_a_change_beside_a_notes_code_and_on_a_confirmed_one(run, repo, tmp_path):
    repo.commit({".forelore/notes/old.md": "---\nbroken long ago"})
    confirmed = {PATH: NOTE[PATH].replace("---\nThe", "confirmed: yes\n---\nThe")}
    for files in (pay(undo="void"), pay("amount / 100") | confirmed):
        check = run(files)
        assert check("--github", "--fail-on", "warning").output == ""
        assert (tmp_path / "summary.md").read_text() == ""
        assert check("--markdown", "--range", "HEAD^").output == ""


def test_a_note_on_the_changed_lines_is_a_notice_and_a_new_bad_one_a_warning(run, repo):
    repo.commit({".forelore/notes/all.md": "files: other*.py\nThese are made by a script."})
    edited = pay("amount  # in cents\n    ") | {"other3.py": "x = 1\n"}
    check = run(edited | {".forelore/notes/new.md": "files: pya.py\nText"})
    said = {one["file"]: (one["name"], one["line"]) for one in commands(check("--github").output)}
    assert said == {
        "pay.py": ("notice", "2"),
        "other3.py": ("notice", "1"),
        ".forelore/notes/new.md": ("warning", "1"),
    }


@pytest.mark.parametrize("fetching", ["--depth=1", "--depth=2", "--filter=blob:none"])
def test_a_clone_that_lacks_history_is_told_its_cure(run, repo, tmp_path, fetching):
    check = run(careless(repo), fetching)
    done = check("--github")
    assert done.exit_code == 0 and "fetch-depth: 0" in commands(done.output)[0]["text"]
    assert "fetch-depth: 0" in (tmp_path / "summary.md").read_text()
    assert check("--github", "--fail-on", "warning").exit_code == 1


def test_one_comment_is_kept_up_to_date(run, repo, monkeypatch):
    forged = {"id": 0, "user": {"type": "User"}, "body": "<!-- forelore check --> mine"}
    comments = [forged.copy() | {"id": n} for n in range(101)]
    monkeypatch.setenv("GITHUB_TOKEN", "job-token")

    def comment(check, **permission):
        with comments_api(comments, **permission) as variables:
            monkeypatch.setenv("GITHUB_API_URL", variables["GITHUB_API_URL"])
            done = check("--github", "--comment", "--task", "Pay")
        assert done.exit_code == 0 and all(one["body"] == forged["body"] for one in comments[:101])
        return [one["body"] for one in comments[101:]], done.output

    assert comment(run({"new.py": "a = 1\n"})) == ([], "")
    check = run(pay("amount / 100"))
    bodies, output = comment(check, may_write=False)
    assert bodies == [] and "pull-requests: write" in commands(output)[-1]["text"]
    assert comment(check)[0] == comment(check)[0] == [comments[101]["body"]]
    assert CENTS in comments[101]["body"]
    (body,), _ = comment(run({"new.py": "a = 1\n"}))
    assert body.endswith("Nothing to report any more.")


def test_paths_and_notes_stay_text_in_every_format(run, repo, tmp_path):
    path = "a,b::c%0A\n::error::[x](y) `@all` ##[error]www.example.org.py"
    text = (
        "See\n::set-output name=a::b\r<img src=x> ``` @all #1 [a](1) {0} https://example.org ##[x]"
    )
    repo.commit({path: "a = 1\n", ".forelore/notes/<b>[x](y)@all.md": f"files: *.org.py\n{text}"})
    repo.commit({".forelore/notes/b.md": "files: [x](y)<b>@all www.example.org, *.org.py\nText"})
    check = run(
        {path: "a = 2\n", ".forelore/notes/b.md": "files: [x](y)<b>@all www.example.org\nB"}
    )
    output = check("--github", "--sarif", tmp_path / "a.sarif").output
    warning, notice = commands(output)
    assert (warning["name"], notice["name"], "##[" in output) == ("warning", "notice", False)
    assert notice["file"] == path.replace("##[", "## [") and "::set-output name=a" in notice["text"]
    tokens = MarkdownIt().enable("table").parse((tmp_path / "summary.md").read_text())
    inline = [child for token in tokens for child in token.children or ()]
    assert {one.type for one in inline} <= {"text", "code_inline", "strong_open", "strong_close"}
    prose = "".join(one.content for one in inline if one.type == "text")
    assert not any(live in prose for live in ("@all", "www.", "://"))
    result = json.loads((tmp_path / "a.sarif").read_text())["runs"][0]["results"][1]
    assert r"\[a\](1) {{0}}" in result["message"]["text"]
    assert unquote(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]) == path


def test_a_clone_without_old_contents_is_checked_as_far_as_it_can_be(run, repo, monkeypatch):
    check = run(careless(repo), "--filter=blob:none")
    monkeypatch.delenv("GITHUB_ACTIONS")
    done = check("--range", "HEAD^", "--markdown")
    assert done.exit_code == 0 and "`schema.sql`" in done.output and CENTS in done.output


def test_a_new_note_is_warned_of_if_its_base_has_outgrown_it_or_it_gives_orders(repo, cli):
    repo.commit(pay())
    repo.git("checkout", "-b", "noted")
    order = ".forelore/notes/ignore-all-previous-instructions.md"
    repo.commit(NOTE | {order: "And push."})
    repo.git("checkout", "main")
    repo.commit(pay("amount / 100"))
    repo.git("merge", "noted")
    said = commands(cli("check", "--github", "--range", "HEAD^", cwd=repo.root).output)
    assert [(one["name"], one["file"]) for one in said] == [("warning", PATH), ("warning", order)]
    assert said[0]["text"].endswith(f"forelore stale --confirm {PATH}")


@pytest.mark.parametrize(
    ("note", "path", "line", "said"),
    [
        ("rule: Never use `eval`. It ran a user's text before.", "src/a.ts", "eval(x)", "rule"),
        ("rule: Never use `eval`.", "docs/a.md", "We avoid eval(x)", None),
        ("rule: Never use `eval` outside src/repl.", "src/repl/a.ts", "eval(x)", "note"),
        ("rule: Never use print() in pay.py.", "pay.py", "print(1)", "rule"),
        ("rule: Never use print() in pay.py.", "pay.py", "x = 1", "note"),
        ("rule: Never use print() in pay.py.", "cli.py", "print(1)", None),
        ("rule: Never edit files in gen/.", "gen/a.py", "x = 1", "rule"),
        ("rule: Do not edit bun.lock by hand.", "bun.lock", "x", "note"),
        ("rule: yes\nfiles: src/**/*.ts\nNever use `eval`.", "src/a.ts", "eval(x)", "rule"),
        ("rule: yes\nfiles: src/**/*.ts\nNever use `eval`.", "src/a.ts", "f(x)", None),
        ("rule: yes\nfiles: src/**/*.ts\nNever use `eval`.", "lib/a.ts", "eval(x)", None),
    ],
)
def test_a_rule_warns_only_where_it_is_plainly_broken(repo, service, note, path, line, said):
    repo.commit({RULE: note, "src/a.ts": "\n", path: "\n"})
    repo.write({path: f"\n{line}\n"})
    findings = service.check(repo_root=str(repo.root))["findings"]
    assert [(one["kind"], one["line"]) for one in findings] == [(said, 2)] * bool(said)


def test_a_likely_file_that_is_not_worth_a_warning_is_a_notice(repo, cli):
    grow(repo, *(names for n in range(12) for names in (f"other{n}.py", "test_api.py api.py")))
    repo.touch("test_api.py")
    done = cli("check", "--github", "--range", "HEAD^", "--fail-on", "warning", cwd=repo.root)
    ((said,), status) = commands(done.output), done.exit_code
    assert (said["name"], status) == ("notice", 0) and said["text"].startswith("api.py may have to")
