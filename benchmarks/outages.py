"""How long hooks take while a team's server is up, down and silent.

    python -m benchmarks.outages REPOSITORY

The repository is cloned and joins a server on this machine, whose process is then suspended, so
that it accepts and never answers, and at last ended. The sessions are those of `benchmarks.hosts`.
"""

import argparse
import json
import os
import signal
import subprocess
import tempfile
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.agents import FORELORE
from benchmarks.hosts import BARE, Project, Timings, sessions
from benchmarks.impact_speed import git

RUNS = 7
_STEPS = (BARE, "Start", "Prompt", "A file's first read", "An edit", "Stop, after a change")


def measure(project: Project, server: subprocess.Popen[str]) -> dict[str, Timings]:
    work = [(path, project.last_task(path)) for path in islice(project.busy_files(), 3 * RUNS)]
    found = {"Up": sessions(project, work[::3], warm=True)}
    server.send_signal(signal.SIGSTOP)
    found["Silent"] = sessions(project, work[1::3], warm=True)
    server.kill()
    project.timed([*FORELORE, "recall", "anything"])  # So that hooks no longer take it for silent.
    return found | {"Down": sessions(project, work[2::3], warm=True)}


def report(found: dict[str, Timings]) -> None:
    print(f"| Median (slowest), ms | {' | '.join(found)} |\n|---|---|---|---|")
    for step in _STEPS:
        times = ([seconds * 1000 for seconds, _ in one[step]] for one in found.values())
        print(f"| {step} | {' | '.join(f'{median(ms):.0f} ({max(ms):.0f})' for ms in times)} |")
    # A start is left out, since that is where the outage itself is told.
    told = (sum(size for step in _STEPS[2:] for _, size in one[step]) for one in found.values())
    print(f"| Tokens a session, after its start | {' | '.join(f'{n / RUNS:.0f}' for n in told)} |")
    print(f"\nLoad average: {os.getloadavg()[0]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repository", type=Path)
    source = parser.parse_args().repository.resolve()
    with tempfile.TemporaryDirectory() as folder:
        home, root = Path(folder), Path(folder, "project")
        git(home, "clone", "--quiet", source, root)
        os.environ.update(FORELORE_HOME=str(home / "server"), HF_HUB_OFFLINE="1")
        issue = [*FORELORE, "token", "create", "dev", "-w", "team", "--json"]
        token = json.loads(subprocess.check_output(issue, cwd=home))["token"]
        serve = [*FORELORE, "serve", "--port", "0"]
        with subprocess.Popen(serve, cwd=home, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().split()[-1]
                os.environ.update(
                    FORELORE_HOME=str(home / "laptop"),
                    CLAUDE_CONFIG_DIR=str(home / "claude"),
                    CLAUDE_CODE_SESSION_ATTENDED="1",
                )
                join = [*FORELORE, "connect", "claude", "--server", url, "--yes"]
                subprocess.run(
                    join, cwd=root, input=token.encode(), capture_output=True, check=True
                )
                report(measure(Project(root, ["Releases are cut on Tuesdays."]), server))
            finally:
                server.kill()


if __name__ == "__main__":
    main()
