"""The one place that runs git."""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from forelore import platforms
from forelore.errors import UnavailableError, ValidationError

TIME_LIMIT = 60.0
_OLDEST = (2, 31)
"""The first that has `--diff-merges=first-parent` and `GIT_CONFIG_COUNT`."""
UPGRADE = f"Install git {'.'.join(map(str, _OLDEST))} or newer."
LONGEST_LINE = 30_000
"""Windows takes no command of over 32,767 characters."""

# A repository's own config must not run programs, reach the network or reshape our output.
_SETTINGS = (
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.longpaths=true",
    "color.ui=false",
    "diff.external=",
    "diff.orderFile=/dev/null",
    "diff.relative=false",
    "diff.suppressBlankEmpty=false",
    "log.showSignature=false",
    "log.follow=false",
    "log.showRoot=true",
    "log.diffMerges=separate",
    "i18n.logOutputEncoding=UTF-8",
    "protocol.allow=never",
    "submodule.recurse=false",
    "core.packedGitWindowSize=16m",
    "core.packedGitLimit=96m",
    "core.deltaBaseCacheLimit=48m",
    "gc.auto=0",
    "maintenance.auto=false",
)
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_FLUSH": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}
# Set while a git hook runs, these would point every command at the hook's repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_EXTERNAL_DIFF")


class GitError(UnavailableError):
    """Git ran, and failed."""


def run(
    root: Path,
    *args: str,
    stdin: bytes = b"",
    timeout: float = TIME_LIMIT,
) -> bytes:
    is_listing = args[0] in ("ls-files", "ls-tree") or args[:2] == ("diff", "--name-only")
    if is_listing and "--" in args[:-2] and len(" ".join(args)) > LONGEST_LINE:
        start = args.index("--") + 1
        middle = (start + len(args)) // 2
        halves = args[start:middle], args[middle:]
        return b"".join(run(root, *args[:start], *half, timeout=timeout) for half in halves)
    with _start(root, args, subprocess.PIPE, subprocess.PIPE) as process:
        try:
            output, errors = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            _end(process)
            raise UnavailableError(f"git {args[0]} took over {timeout:g} s in {root}.") from None
    if process.returncode:
        raise _failure(root, args, errors)
    return output


def run_briefly(root: Path, *args: str, stdin: bytes = b"", seconds: float) -> tuple[bytes, bool]:
    """What git prints within `seconds`, and whether that is all. It may end in mid-line."""
    with _start(root, args, subprocess.PIPE, subprocess.PIPE) as process:
        try:
            output, errors = process.communicate(stdin, seconds)
        except subprocess.TimeoutExpired:
            _end(process)
            return process.communicate()[0], False
    if process.returncode:
        raise _failure(root, args, errors)
    return output, True


def text(root: Path, *args: str) -> str | None:
    """The output of a command whose failure simply means "no"."""
    try:
        return decoded(run(root, *args)).removesuffix("\n")
    except GitError:
        return None


def is_too_old(version: str) -> bool:
    return tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST


def decoded(output: bytes) -> str:
    """As `os.fsdecode` does on Linux. On Windows that fails on a name that is not UTF-8."""
    return output.decode(sys.getfilesystemencoding(), "surrogateescape")


def encoded(name: str) -> bytes:
    return name.encode(sys.getfilesystemencoding(), "surrogateescape")


def fields(output: bytes) -> list[str]:
    """Split `-z` output."""
    return decoded(output).split("\0")[:-1]


@contextmanager
def stream(root: Path, *args: str, timeout: float = TIME_LIMIT) -> Iterator[IO[bytes]]:
    """Read output as it comes. Git is ended on leaving, or at the time limit."""
    with _start(root, args, subprocess.DEVNULL, subprocess.DEVNULL) as process:
        timer = threading.Timer(timeout, _end, [process])
        timer.start()
        try:
            yield cast("IO[bytes]", process.stdout)
        finally:
            timer.cancel()
            _end(process)


def _end(process: subprocess.Popen[bytes]) -> None:
    """On Windows, git.exe only starts the real one, which would go on and keep the pipes open."""
    if platforms.IS_WINDOWS and process.poll() is None:
        with suppress(OSError):
            tree = [platforms.program("taskkill"), "/F", "/T", "/PID", str(process.pid)]
            subprocess.run(tree, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    process.kill()


def _failure(root: Path, args: tuple[str, ...], errors: bytes) -> GitError:
    lines = errors.decode(errors="replace").strip().split("\n")
    cause = next((line for line in lines if line.startswith("fatal: ")), lines[0])
    is_unknown = re.search("unknown (?:option|value)|unrecognized argument|^usage:", cause)
    advice = f". {UPGRADE}" if is_unknown and _is_old(root, args) else ""
    return GitError(f"git {args[0]} failed in {root}: {cause.removeprefix('fatal: ')}{advice}")


def _is_old(root: Path, args: tuple[str, ...]) -> bool:
    return args[0] != "version" and is_too_old(text(root, "version") or "")


def _own_filters(root: Path) -> list[str]:
    """The programs that the repository's own config names for reading a file that was touched."""
    with suppress(OSError):
        if not re.search(
            rb"(?i)filter|include|worktreeconfig", (root / ".git/config").read_bytes()
        ):
            return []
    asked = ("config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^filter\.")
    words = (text(root, *asked) or "").split("\0")[:-1]
    pairs = zip(words[::2], words[1::2], strict=True)
    drivers = {name.rpartition(".")[0] for scope, name in pairs if scope in ("local", "worktree")}
    return [f"{driver}.{key}" for driver in drivers for key in ("clean", "process", "required")]


def _start(root: Path, args: tuple[str, ...], stdin: int, stderr: int) -> subprocess.Popen[bytes]:
    environment = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    compares = args[0] in ("status", "diff")
    # To see whether a submodule is dirty, git would obey that one's config.
    if compares and not any(word.startswith("--ignore-submodules") for word in args):
        args = (args[0], "--ignore-submodules=dirty", *args[1:])
    blanked = _own_filters(root) if compares or "--modified" in args else []
    if blanked and _is_old(root, args):
        raise UnavailableError(f"This git would run the filters that {root} names. {UPGRADE}")
    # Not with -c, which would cut a name at an equals sign.
    for at, name in enumerate(blanked, int(environment.get("GIT_CONFIG_COUNT") or 0)):
        environment |= {f"GIT_CONFIG_KEY_{at}": name, f"GIT_CONFIG_VALUE_{at}": ""}
        environment["GIT_CONFIG_COUNT"] = str(at + 1)
    if args[0] == "diff-tree":
        # It would load the whole index, which comparing two commits does not need.
        environment["GIT_INDEX_FILE"] = str(root / ".forelore-no-index")
    # What blame has found must have left its buffer when its time is up.
    environment |= _ENVIRONMENT | ({"GIT_FLUSH": "1"} if args[0] == "blame" else {})
    options = [word for setting in _SETTINGS for word in ("-c", setting)]
    try:
        return subprocess.Popen(
            [platforms.program("git"), "--no-pager", *options, "-C", str(root), *args],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=environment,
        )
    except OSError as error:
        raise UnavailableError(f"Cannot run git: {error.strerror}. Is it installed?") from error
    except ValueError as error:
        raise ValidationError(
            "A path or revision holds a character that git cannot take."
        ) from error
