"""Reading answers and commands by rule."""

import pytest

from forelore.capture.dialogue import failures, threads


@pytest.mark.parametrize(
    ("answer", "left"),
    [
        ("Done. test_vat still fails; next, port the helper.", 2),
        ("## Next steps\n- Wire the cache. It is cheap.\n- [x] Add docs\n\nThat is all.", 1),
        ("**Remaining:**\n1. Migrate invoices\n2. Drop the old column", 2),
        ("I couldn't reproduce the crash on Safari.", 1),
        ("Blocked on the API key from ops.", 1),
        ("### Next steps\n1. Decide whether signing is suppressed", 1),
        ("I didn't run mypy; it isn't installed. Next, the handler looks up the user.", 0),
        ("The exporter isn’t wired in yet.", 1),
        ("TODO: delete the shim", 1),
        ("The parser was still failing on tabs, so I fixed it. Nothing remains to be done.", 0),
        ("Want me to port the helper next? If the build still fails, clear the cache.", 0),
        ("Other 4xx responses still fail fast.", 0),
        ("Next steps:\n- None", 0),
        ("```\n# TODO: port the helper\n```", 0),
    ],
)
def test_what_an_answer_leaves_open(answer, left):
    assert len(threads.left_open(answer)) == left


@pytest.mark.parametrize(
    ("answer", "thread", "settled"),
    [
        ("I ported the helper.", "next, port the helper", True),
        ("`test_vat` passes now.", "test_vat still fails", True),
        ("test_cart passes now.", "test_vat still fails", False),
        ("I have not ported the helper.", "next, port the helper", False),
        ("I'll port the helper once it passes.", "next, port the helper", False),
        ("Ported the ledger.", "next, port the helper", False),
    ],
)
def test_what_an_answer_settles(answer, thread, settled):
    assert threads.Report(answer).settles(thread) == settled


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("Traceback:\n  File 'a'\nKeyError: 'x'\nDuring…\nOSError: no disk", "OSError: no disk"),
        ("E   ImportError: no yaml\n== 1 error in 0.1s ==", "ImportError: no yaml"),
        (
            "\x1b[31merror[E0432]\x1b[0m: unresolved import\nerror: could not compile",
            "error[E0432]: unresolved import",
        ),
        ("Exit code 127\nbash: pytest: command not found", "bash: pytest: command not found"),
        ("Exit code 1", ""),
    ],
)
def test_the_line_that_names_the_cause(output, cause):
    assert failures.cause(output) == cause


@pytest.mark.parametrize(
    ("failed", "error", "worked", "variant"),
    [
        ("pytest -q", "pytest: command not found", "uv run pytest -q 2>&1 | tail -5", True),
        ("pytest", "No module named shop", "python -m pytest", True),
        ("python a.py", "python: not found", "python3 a.py", True),
        ("npm test", "Unsupported URL Type workspace:", "pnpm test", True),
        ("npm run test", 'Missing script: "test"', "npm run test:unit", True),
        ("make check", "no such table", "TZ=UTC make check", True),
        ("go build", "no go.mod", "cd server && go build", True),
        ("cargo test", "feature missing", "cargo test --features tls", True),
        ("tsc --fast", "Unknown option --fast", "tsc", True),
        ("pytest", "AssertionError: 1 != 2", "pytest tests/test_other.py", False),
        ("pytest", "AssertionError: 1 != 2", "pytest -k other", False),
        ("pytest a.py", "AssertionError: 1 != 2", "pytest b.py", False),
        ("git push", "rejected", "git push --force", False),
        ("git commit -m x", "hook failed", "git commit --no-verify -m x", False),
        ("make check", "failed", "make check || true", False),
        ("python a.py", "KeyError: 'x'", "cat a.py", False),
        ("python a.py", "python: not found", "cat a.py", False),
        ("pytest", "pytest: command not found", "which pytest", False),
        ("pytest", "pytest: command not found", "pip install pytest", False),
        ("git push", "rejected", "git status", False),
        ("git commit -m x", "hook failed", "HUSKY=0 git commit -m x", False),
        ("make lint", "error: unused", "make -n lint", False),
        ("pytest -q", "AssertionError: 1 != 2", "pytest -q -v", False),
        ("npm test", "test: jest: not found", "npm ci", False),
        ("npm install", "ERESOLVE", "npm install --legacy-peer-deps", False),
        ("node a.js", "self-signed", "NODE_TLS_REJECT_UNAUTHORIZED=0 node a.js", False),
        ("rm build", "is a directory", "rm -rf build", False),
    ],
)
def test_what_counts_as_a_variant(failed, error, worked, variant):
    assert failures.is_variant(failed, error, worked) == variant
