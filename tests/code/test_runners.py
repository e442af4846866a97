import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from forelore.code.grammars import language_of
from forelore.code.intents import intents_of
from forelore.code.runners import LONGEST, command_for

PYTHON = """\
import unittest
class TestCart(unittest.TestCase):
    def test_sum(self): print("ran sum.")
    def test_sum_twice(self): print("ran twice.")
    def test_empty(self): print("ran empty.")
"""
SPEC = """\
describe('cart', () => {
  it('sums', f)
  it("isn't $(free) [yet]", f)
})
describe('tax', () => { it.each([1])('rate %s', f); it('rounds', f) })
function shared() { it('anywhere', f) }
"""
GO = "package a\nfunc TestA(t *testing.T) {}\nfunc TestAB(t *testing.T) {}\n"
RUST = '#[cfg(test)]\nmod tests {\n#[test]\nfn a() {}\n#[cfg(feature = "x")]\n#[test]\nfn b() {}\n}'
JAVA = "package s;\nclass ATest { @Test void a() {} @Nested class In { @Test void b() {} } }"
CRATE = '[package]\nname = "shop"\n'


def package(*runners, test=""):
    return json.dumps({"devDependencies": dict.fromkeys(runners, "1"), "scripts": {"test": test}})


def command(root, files, *wanted):
    """For the tests of the first file whose titles end so."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    path, source = next(iter(files.items()))
    tests = intents_of(source.encode(), language_of(path)) if wanted else []
    return command_for(root, path, [test for test in tests if test.title.endswith(wanted)])


VITEST = {"a.spec.ts": SPEC, "package.json": package("vitest")}
CONFIGS = {
    "vitest.config.ts": "test: { include: ['**/*.spec.ts'], exclude: ['./e2e/**'] }",
    "vitest.config.e2e.ts": "test: { include: ['./e2e/**/*.spec.[tj]s'] }",
}
CASES = [
    ({"test_a.py": "def test_a(): ..."}, ["a"], ""),
    (
        {"t/test_a.py": PYTHON, "t/conftest.py": "", "uv.lock": ""},
        ["sum"],
        "uv run pytest t/test_a.py::TestCart::test_sum",
    ),
    (
        {"-x/test_a.py": PYTHON, "pytest.ini": ""},
        ["sum", "twice", "empty"],
        "pytest ./-x/test_a.py::TestCart",
    ),
    ({"a b/test_a.py": PYTHON, "a b/tox.ini": "[pytest]"}, [], "(cd 'a b' && pytest test_a.py)"),
    ({"[id]/test_a.py": PYTHON, "pytest.ini": ""}, [], ""),
    ({"a\n/test_a.py": PYTHON, "pytest.ini": ""}, [], ""),
    (
        {"shop/tests.py": PYTHON, "manage.py": "import django"},
        [],
        "python manage.py test shop.tests",
    ),
    (VITEST, ["sums", "]"], "npx vitest run a.spec.ts -t '^cart '"),
    (
        VITEST | {"pnpm-lock.yaml": ""},
        ["sums"],
        "pnpm exec vitest run a.spec.ts -t '^cart[ >]+sums$'",
    ),
    (VITEST, ["%s", "sums"], "npx vitest run a.spec.ts -t '^(cart[ >]+sums$|tax )'"),
    (VITEST, ["anywhere"], "npx vitest run a.spec.ts"),
    (
        {"e2e/a.spec.ts": SPEC} | VITEST | CONFIGS,
        [],
        "npx vitest run -c vitest.config.e2e.ts e2e/a.spec.ts",
    ),
    (
        {"p/a.spec.ts": SPEC, "p/vitest.config.ts": "", "yarn.lock": ""} | VITEST,
        [],
        "(cd p && yarn vitest run a.spec.ts)",
    ),
    (
        VITEST | {"package.json": package("jest")},
        ["sums"],
        "npx jest --runTestsByPath a.spec.ts -t '^cart sums$'",
    ),
    (VITEST | {"package.json": package("jest", "mocha")}, [], ""),
    (VITEST | {"package.json": "[1"}, [], ""),
    (
        VITEST | {"package.json": package("mocha", test="mocha -r tsx test/")},
        [],
        "npx mocha -r tsx a.spec.ts",
    ),
    (VITEST | {"package.json": package("mocha"), ".mocharc.yml": "spec: test"}, [], ""),
    ({"m/p/a_test.go": GO, "m/go.mod": ""}, ["a"], "(cd m && go test ./p -run '^TestA$')"),
    (
        {"a_test.go": f"//go:build slow\n\n{GO}", "go.mod": ""},
        [],
        "go test -tags slow . -run '^(TestA|TestAB)$'",
    ),
    (
        {"src/a.rs": RUST, "src/lib.rs": "mod a;", "Cargo.toml": CRATE},
        ["b"],
        "cargo test --lib --features x -- --exact a::tests::b",
    ),
    (
        {"s/tests/it.rs": RUST, "s/Cargo.toml": CRATE, "Cargo.toml": "[workspace]"},
        [],
        "cargo test -p shop --test it",
    ),
    ({"src/a.rs": RUST, "src/lib.rs": "", "Cargo.toml": CRATE}, [], ""),
    ({"src/lib.rs": RUST, "Cargo.toml": "package = 1\ntest = 2"}, [], ""),
    (
        {"src/test/java/ATest.java": JAVA, "pom.xml": "", "mvnw": ""},
        ["a", "b"],
        "./mvnw test '-Dtest=ATest'",
    ),
    ({"src/test/java/ATest.java": JAVA, "pom.xml": ""}, ["b"], "mvn test '-Dtest=ATest$In#b'"),
    (
        {"m/src/test/java/ATest.java": JAVA, "m/build.gradle": "", "gradlew": ""},
        ["a"],
        "./gradlew -p m test --tests s.ATest.a",
    ),
    ({"spec/a_spec.rb": "RSpec.describe", "Gemfile": ""}, [], "bundle exec rspec spec/a_spec.rb"),
    ({"test/a_test.rb": "require 'minitest/autorun'"}, [], "ruby -Ilib:test test/a_test.rb"),
]


@pytest.mark.parametrize(("files", "wanted", "expected"), CASES)
def test_the_command_follows_the_projects_files(tmp_path, files, wanted, expected):
    assert shlex.split(command(tmp_path, files, *wanted)) == shlex.split(expected)


def ran(line, root):
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"], variables["PYTEST_ADDOPTS"] = "1", "-s"
    line = line.replace("pytest", "python -m pytest")
    done = subprocess.run(
        ["sh", "-c", line], cwd=root, env=variables, capture_output=True, check=True
    )
    return sorted(re.findall(r"ran (\w+)\.", done.stdout.decode()))


@pytest.mark.parametrize("settings", [{}, {"pytest.ini": ""}])
def test_python_runs_those_tests_and_no_namesake(tmp_path, settings):
    line = command(tmp_path, {"test_a.py": PYTHON} | settings, "sum", "empty")
    assert ran(line, tmp_path) == ["empty", "sum"]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_a_title_stays_text_for_the_shell_and_the_runner(tmp_path):
    source = """const { test } = require('node:test')
test("it's $(touch x) `a|b` .*", () => console.log('ran odd.'))
test('b` anything', () => console.log('ran other.'))"""
    assert ran(command(tmp_path, {"a b.test.js": source}, ".*"), tmp_path) == ["odd"]
    assert not (tmp_path / "x").exists()


def test_a_long_list_gives_way_to_its_groups(tmp_path):
    tests = "".join(f"it('case {n} of many', f);" for n in range(40))
    files = VITEST | {"a.spec.ts": f"describe('cart', () => {{ {tests} it('other', f) }})"}
    assert command(tmp_path, files, "many") == "npx vitest run a.spec.ts -t '^cart '"
    assert len(command(tmp_path, files, "1 of many")) < LONGEST
