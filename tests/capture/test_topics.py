import pytest

from forelore.capture.dialogue.topics import compare, concern


@pytest.mark.parametrize(
    ("newer", "older", "expected"),
    [
        ("From now on, never add snapshot tests.", "dont write snapshot tests", "same"),
        ("please always use pnpm", "We use `pnpm` here", "same"),
        ("stop adding emojis", "never add emojis", "same"),
        ("use pnpm instead of npm", "no, we use pnpm, not npm", "same"),
        ("always add snapshot tests", "never add snapshot tests", "contradicts"),
        ("snapshot tests are fine from now on", "never add snapshot tests", "contradicts"),
        ("always use yarn", "use pnpm, not npm", "contradicts"),
        ("use npm, not pnpm", "use pnpm, not npm", "contradicts"),
        ("indent with tabs", "always use 4 spaces", "contradicts"),
        ("keep lines under 100 characters", "keep lines under 80 characters", "contradicts"),
        ("I prefer inheritance over mixins", "I prefer mixins over inheritance", "contradicts"),
        ("lint after you commit", "lint before you commit", "unrelated"),
        ("never force push to main", "never force push", "unrelated"),
        ("never use npm", "always use pnpm", "unrelated"),
        ("never commit .env", "always commit when a step is done", "unrelated"),
        ("always add unit tests", "never add snapshot tests", "unrelated"),
        ("以后都用中文回答", "以后都用英文回答", "unrelated"),
        ("", "", "unrelated"),
    ],
)
def test_rules_are_compared(newer, older, expected):
    assert compare(newer, older) == compare(older, newer) == expected


@pytest.mark.parametrize(
    ("rule", "command", "expected"),
    [
        ("use pnpm, not npm", "cd web && npm install", "breaks"),
        ("always use pnpm", "CI=1 yarn add left-pad", "breaks"),
        ("always use pnpm", "pnpm install", ""),
        ("always use pnpm", "npm install -g pnpm", ""),
        ("use pnpm, not npm", "grep -r npm docs", ""),
        ("use pnpm, not npm", "git commit -m 'drop npm; npm is gone'", ""),
        ("use uv instead of pip", "python -m pip install rich", "breaks"),
        ("use uv instead of pip", "uv pip install rich", ""),
        ("never add snapshot tests", "npx jest -u", "breaks"),
        ("never add snapshot tests", "npx jest", ""),
        ("never force push", "git -C api push --force origin x", "breaks"),
        ("never force push", "git push", ""),
        ("You force pushed. Never do that again.", "git push -f", "breaks"),
        ("never push directly to main", "git push origin main", "breaks"),
        ("never push directly to main", "git push", "touches"),
        ("never push directly to main", "git checkout main", ""),
        ("don't commit unless I tell you to", "git commit -am x", "breaks"),
        ("don't ever commit .env files", "git add .env", "breaks"),
        ("never use --no-verify", "git commit --no-verify -m x", "breaks"),
        ("never use git add -A", "git add -A", "breaks"),
        ("never use git add -A", "git add a.py; ls -a", ""),
        ("never run terraform apply", "terraform apply -auto-approve", "breaks"),
        ("never run terraform apply", "terraform plan", ""),
        ("Never run `prisma migrate reset`, it wipes data", "npx prisma migrate reset", "breaks"),
        ("no emojis in commit messages", 'git commit -m "🎉 start"', "breaks"),
        ("no emojis in commit messages", 'git commit -m "Start"', "touches"),
        ("always run the linter before committing", "git commit -m x", "touches"),
        ("always run the tests before you push", "pytest -q", ""),
        ("commit messages must be in imperative", "git add . && git commit -m x", "touches"),
        ("commit messages must be in imperative", "git log --grep commit", ""),
        ("always ask before installing new dependencies", "pnpm add zod", "touches"),
        ("always ask before installing new dependencies", "pip install -r dev.txt", ""),
        ("don't edit old migrations", "cat migrations/0001.py", ""),
        ("don't use sudo again", "sudo make install", "breaks"),
        ("keep your answers short", "git status", ""),
    ],
)
def test_commands(rule, command, expected):
    assert concern(rule, command=command) == expected


@pytest.mark.parametrize(
    ("rule", "path", "written", "expected"),
    [
        ("never add snapshot tests", "a.test.ts", "expect(x).toMatchSnapshot()", "breaks"),
        ("never add snapshot tests", "ui/a.test.ts.snap", "", "breaks"),
        ("never add snapshot tests", "a.test.ts", "expect(x).toBe(1)", ""),
        ("don't edit old migrations", "app\\migrations\\0001.py", "", "breaks"),
        ("migrations should never be edited", "migrations/0001.py", "", "breaks"),
        ("don't edit old migrations", "app/models.py", "# see the migrations", ""),
        ("never edit files in vendor/", "/work/x/vendor/a/b.go", "", "breaks"),
        ("don't touch the generated folder", "src/generated/api.ts", "", "breaks"),
        ("I told you not to use any", "a.ts", "let x: any = 1", "breaks"),
        ("I told you not to use any", "a.ts", "// any value will do", ""),
        ("you keep importing lodash, don't", "a.ts", "import get from 'lodash/get'", "breaks"),
        ("we use vitest not jest", "a.ts", "import { it } from 'vitest'", ""),
        ("use pathlib, not os.path", "a.py", "os.path.join(a, b)", "breaks"),
        ("no more console.logs, use the logger", "a.js", "console.log(x)", "breaks"),
        ("never mock the database in tests", "tests/test_a.py", "database = Mock()", "breaks"),
        ("never mock the database in tests", "tests/test_a.py", "clock = Mock()", ""),
        ("whenever you change the schema, regenerate types", "db/schema.sql", "", "touches"),
        ("whenever you change the schema, regenerate types", "db/seed.sql", "", ""),
        ("use pnpm, not npm", "README.md", "Do not run npm.", ""),
        ("no print statements", "README.md", "print(x)", ""),
        ("tests go in tests/, not in src/", "src/api.ts", "", ""),
        ("tests go in tests/, not in src/", "src/api.test.ts", "", "breaks"),
        ("always run the linter before committing", "lint.py", "commit()", ""),
    ],
)
def test_edits(rule, path, written, expected):
    assert concern(rule, paths=[path], written=written) == expected
