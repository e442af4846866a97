"""The line that tells one failure from another, and whether a command is a variant of another."""

import re
import shlex
from itertools import pairwise, takewhile

from forelore.text import shorten

LONGEST_COMMAND = 400
_LONGEST_LINE = 240
_READ = 8_000

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# The best kind first. Each names a cause; a count of failures or an exit code does not.
_CAUSES = (
    r"^(?:E +)?[\w.]*(?:Error|Exception)(?: \[\w+\])?: \S",
    r"command not found|: not found$|is not recognized as|No module named|Cannot find module"
    r"|No rule to make target|Missing script|[Pp]ermission denied|No such file or directory"
    r"|[Cc]onnection refused|already in use"
    r"|(?:[Uu]nknown|[Uu]nrecogni[sz]ed) (?:\w+ )?(?:option|arg|flag|command)",
    r"(?i)(?:^|: )(?:fatal|error|panic)(?:\[\w+\]| \w*\d+)?: \S|\bpanicked at\b"
    r"|^npm (?:ERR!|error) \S",
    r"^(?:--- )?FAIL(?:ED)?:? \S|^\s*[●✕×✗] \S",
)
_LAST_RESORT = (
    r"(?i)\b(?:error|fail\w*|cannot|can't|could not|unable|invalid|missing|must|requires?)\b"
)
_NO_CAUSE = (
    r"(?i)^(?:exit code|make.*\*\*\* \[)|command failed|complete log|\b\d+ (?:failed|errors?)\b"
)

_PLUMBING = re.compile(r" 2>&1| 2>/dev/null| \| *(?:head|tail|cat|tee)\b[^|;&]*")
# With one of these a command succeeds by doing less, or by overriding a safeguard. What a short
# option does depends on the program, so only those that take a setting count as harmless.
_EVASIONS = re.compile(
    r"-(?![mCpPeEc]$|D\w+=)\w+.*|--(?:help|version|verbose|quiet|grep|deselect|ignore|filter|collect"
    r"|dry-run|list|lf|force|no-verify|skip|exclude|update-?[sS]nap|passWithNoTests|insecure|legacy"
    r"|break-system|allow|unsafe|test-?[nN]ame).*|sudo|\|\|?|;"
    r"|\w*(?:SKIP|HUSKY|VERIFY|TLS|SSL|INSECURE|DISABLE|IGNORE|FORCE|UNSAFE|ALLOW)\w*=.*"
)
# These fail to keep something from harm, so a way round that is no lesson for every day.
_GUARDED = {
    "git",
    "gh",
    "rm",
    "mv",
    "chmod",
    "chown",
    "kill",
    "curl",
    "ssh",
    "kubectl",
    "terraform",
}
_MANAGERS = {"npm", "pnpm", "yarn", "bun", "mvn", "mvnw", "gradle", "gradlew", "docker", "podman"}
_RUNNERS = [[name, "run"] for name in ("uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "conda")]
_SETTING = re.compile(r"\w+=")


def cause(output: str) -> str:
    """Empty where the output names none."""
    lines = _lines(output)
    for rank, pattern in enumerate((*_CAUSES, _LAST_RESORT)):
        found = [one for one in lines if re.search(pattern, one) and not re.search(_NO_CAUSE, one)]
        if found:
            # Of chained exceptions the last counts, and of a compiler's errors the first.
            return shorten(re.sub(r"^E +", "", found[0 if rank else -1]), _LONGEST_LINE)
    return ""


def looks_failed(output: str) -> bool:
    """For where no exit code is given, or a pipe has swallowed it."""
    last = _lines(output)[-12:]
    return any(re.search(pattern, line) for pattern in _CAUSES for line in last)


def is_variant(failed: str, error: str, worked: str) -> bool:
    """Whether `worked` does the same job another way: by another program or runner, with a setting
    or an option, or with the word that the error names spelt otherwise."""
    from difflib import get_close_matches

    before, after = _words(failed), _words(worked)
    gone, new = [w for w in before if w not in after], [w for w in after if w not in before]
    old_job, job = _job(before), _job(after)
    if not (old_job and job and (gone or new)) or any(map(_EVASIONS.fullmatch, new)):
        return False
    old_program, program = (words[0].rpartition("/")[2] for words in (old_job, job))
    if program in _GUARDED:
        return False
    # Such as `python` and `python3`, or `npm` and `yarn`.
    if not (program.startswith(old_program) or {old_program, program} <= _MANAGERS):
        return False
    values = {value for option, value in pairwise(after) if option in new and option[0] == "-"}
    dropped = [word for word in old_job[1:] if word in gone]
    added = [word for word in job[1:] if word in new and word not in values]
    if any(word not in error for word in dropped) or len(added) > len(dropped):
        return False
    if not all(get_close_matches(word, dropped, 1, 0.5) for word in added):
        return False
    return bool(new) or any(word.partition("=")[0] in error for word in gone)


def _job(words: list[str]) -> list[str]:
    """The last program and what it is run on, without options and whatever only starts it."""
    last = list(takewhile(lambda word: word != "&&", reversed(words)))[::-1]
    plain = [word for word in last if word and word[0] != "-" and not _SETTING.match(word)]
    while len(plain) > 1:
        if plain[0] in ("npx", "bunx", "uvx", "env") or ("-m" in last and "python" in plain[0]):
            plain = plain[1:]
            last = [word for word in last if word != "-m"]
        elif plain[1] == "exec" or plain[:2] in _RUNNERS:
            plain = plain[2:]
        else:
            break
    return [word for word in plain if word != "run"]


def _lines(output: str) -> list[str]:
    plain = _COLOUR.sub("", output[-_READ:])
    return [line.strip()[:1000] for line in plain.splitlines() if line.strip()]


def _words(command: str) -> list[str]:
    if len(command) > LONGEST_COMMAND or "\n" in command.strip():
        return []
    try:
        return [word for word in shlex.split(_PLUMBING.sub("", command)) if word]
    except ValueError:
        return []
