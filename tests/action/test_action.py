"""The GitHub Action and the GitLab recipe: linted, and their steps run as a runner would."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.pull_requests import careless, commands, comments_api, job, project
from tests.shared.pay import CENTS

ROOT = Path(__file__).parents[2]
TOOLS = os.environ.get("FORELORE_TEST_ACTION_TOOLS")
# Taken before any test moves HOME, so that packages are downloaded once.
CACHE = str(Path.home() / ".cache")
ACTION = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
RECIPES = re.findall(
    r"```yaml\n(.*?)```", (ROOT / "docs/pull-requests.md").read_text("utf-8"), re.S
)

pytestmark = pytest.mark.skipif(
    not TOOLS, reason="needs actionlint: set FORELORE_TEST_ACTION_TOOLS=$(scripts/action-tools)"
)


def run_steps(steps, checkout, variables, **inputs):
    """The last one's outcome."""
    known = {"runner.temp": variables["RUNNER_TEMP"], "github.token": "job-token"}

    def filled(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: filled(known[found[1]]), text)

    for name, declared in ACTION["inputs"].items():
        known[f"inputs.{name}"] = inputs.get(name.replace("-", "_"), declared["default"])
    for step in steps:
        assert step["shell"] == "bash" and "${{" not in step["run"]
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=checkout.root / filled(step["working-directory"]),
            env=os.environ | variables | {k: filled(v) for k, v in step["env"].items()},
            capture_output=True,
            text=True,
        )
        assert done.stderr == ""
    return done


def test_actionlint_accepts_the_action_its_steps_and_the_manuals_workflows(repo):
    steps = json.dumps(ACTION["runs"]["steps"])
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": json.loads(steps)}
    workflows = [yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}})]
    workflows += [re.sub(r"OWNER/forelore@\w+", "./", one) for one in RECIPES if "runs-on" in one]
    assert len(workflows) > 2

    def faults(*texts):
        repo.write({f".github/workflows/{n}.yml": text for n, text in enumerate(texts)})
        repo.write({"action.yml": (ROOT / "action.yml").read_text("utf-8")})
        command = [f"{TOOLS}/bin/actionlint", "-shellcheck", f"{TOOLS}/bin/shellcheck"]
        done = subprocess.run(command, cwd=repo.root, capture_output=True, text=True)
        return done.stdout + done.stderr

    assert faults(*workflows) == ""
    assert "is not defined in action" in faults(workflows[-1].replace("sarif-file:", "sarif:"))


def test_the_actions_steps_install_it_and_check_a_merge_commit(repo, tmp_path):
    project(repo)
    trap = "open('trapped', 'w')\n"
    files = careless(repo) | {"venv.py": trap, "pip.py": trap, "forelore.py": trap}
    checkout, variables = job(repo, files, tmp_path, title='$(touch trapped) "`touch trapped`')
    (temp := tmp_path / "temp").mkdir()
    variables |= {
        "RUNNER_TEMP": str(temp),
        "GITHUB_ACTION_PATH": str(ROOT),
        "XDG_CACHE_HOME": CACHE,
    }
    steps = ACTION["runs"]["steps"]
    done = run_steps(steps, checkout, variables, python=sys.executable)
    assert done.returncode == 0 and len(commands(done.stdout)) == 4
    assert CENTS in (tmp_path / "summary.md").read_text()
    assert checkout.git("status", "--porcelain", "--ignored") == ""

    with comments_api(comments := []) as api:
        given = {"comment": "true", "fail_on": "high", "sarif_file": "-a $(b).sarif"}
        assert run_steps(steps[1:], checkout, variables | api, **given).returncode == 1
    assert len(comments) == 1 and "schema.sql" in comments[0]["body"]
    report = json.loads((checkout.root / given["sarif_file"]).read_text())
    schema = json.loads(Path(TOOLS, "sarif.json").read_text("utf-8"))
    jsonschema.validate(report, schema, format_checker=jsonschema.FormatChecker())
    assert len(report["runs"][0]["results"]) == 4


def test_the_gitlab_recipe_writes_its_report(repo, tmp_path):
    (recipe,) = (yaml.safe_load(one)["forelore"] for one in RECIPES if "GIT_DEPTH" in one)
    base = project(repo).git("rev-parse", "HEAD")
    repo.commit(careless(repo))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {"GITLAB_CI": "true", "CI_MERGE_REQUEST_DIFF_BASE_SHA": base, "PATH": path}
    for line in recipe["script"]:
        subprocess.run(["sh", "-c", line], cwd=repo.root, env=os.environ | variables, check=True)
    report = json.loads((repo.root / recipe["artifacts"]["reports"]["codequality"]).read_text())
    assert [one["location"]["path"] for one in report] == [
        "price.py",
        "net.py",
        "pay.py",
        "price.py",
    ]
