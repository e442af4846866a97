"""What an agent did, and the things that rules name and an action can be seen to involve."""

import functools
import re
from typing import NamedTuple

from forelore.capture.dialogue.phrases import Phrase, words

LONGEST_COMMAND = 4_000
LONGEST_WRITTEN = 20_000
MOST_PATHS = 200

# Options for one job, of which a project takes one.
RIVALS = (
    words("npm pnpm yarn bun"),
    words("npx bunx pnpx"),
    words("pip uv poetry pipenv conda pdm"),
    words("jest vitest mocha"),
    words("pytest unittest"),
    words("black ruff yapf"),
    words("flake8 pylint ruff"),
    words("eslint biome"),
    words("prettier biome"),
    words("mypy pyright"),
    words("docker podman"),
    words("grep rg"),
    words("python python3"),
    words("mvn gradle"),
    words("cypress playwright selenium"),
    words("moment dayjs date-fns luxon"),
    words("requests httpx"),
    words("terraform tofu"),
    words("tabs spaces"),
    words("rebase merge"),
    words("single double"),
    words("absolute relative"),
    words("snake_case camelcase kebab-case pascalcase"),
    words("british american"),
    words("english german french spanish chinese"),
)


class Thing(NamedTuple):
    """How a rule names it, and how it shows in a command, a path or written text.

    A rule is seldom against all of a `broad` thing, and is due whenever an `occasion` arises.
    """

    named: str
    command: str = ""
    path: str = ""
    written: str = ""
    broad: bool = False
    occasion: bool = False


def _occasion(named: str, command: str = "", path: str = "") -> Thing:
    return Thing(named, command, path, broad=True, occasion=True)


_EMOJI = "[\U0001f300-\U0001faff\u2705\u2728\u274c]"
# The more particular come first, and take their words from the rest.
THINGS = (
    Thing(
        r"force[- ]?push\w*|push\w* (?:with )?(?:--force|-f)",
        r"^git push.* (?:--force(?!-)|-f\b|\+\w)",
    ),
    Thing(
        r"snapshots?(?: test\w*)?",
        r"\b(?:jest|vitest|test) (?:.* )?(?:-u\b|--update)|--snapshot-update",
        r"\.snap$|__snapshots__/",
        r"tomatch(?:inline)?snapshot|assert_snapshot|== snapshot\b|\bsnapshot\.\w*match",
    ),
    Thing(r"co-?author\S*|attribution", r"co-authored-by"),
    Thing(r"emojis?", _EMOJI, written=_EMOJI),
    Thing(r"em[- ]?dash(?:es)?", "—", written="—"),
    Thing(
        r"any(?: types?)?$|any(?= (?:in|as)\b)|any types?",
        written=r"(?::|\bas) any\b|<any>|\[any\]",
    ),
    Thing(r"(?:print|println)(?: statements?)?|prints", written=r"\bprint(?:ln)?!?\("),
    Thing(r"console[. ]logs?", written=r"console\.log\("),
    Thing(r"default exports?", written=r"export default\b"),
    Thing(r"inline (?:styles?|css)", written=r"\bstyle=[{\"']"),
    Thing(r"bare excepts?", written=r"\bexcept:"),
    Thing(r"try[/ -](?:catch|except)", written=r"\btry(?::| \{)"),
    Thing(r"relative imports?", written=r"\bfrom ['\"]?\."),
    Thing(r"(?:wildcard|star) imports?", written=r"\bimport \*"),
    Thing(r"var", written=r"\bvar \w"),
    Thing(r"tabs", written=r"^\t"),
    Thing(r"lock ?files?", path=r"[.-]lock(?:\.\w+)?$"),
    Thing(r"(?:markdown|md)(?: files?)?", path=r"\.md$"),
    Thing(r"dev(?:elopment)? server", r"^(?:npm|pnpm|yarn|bun) (?:run )?(?:dev|start)\b|runserver"),
    Thing(r"amend\w*", r"^git commit.* --amend"),
    Thing(r"mock\w*", written=r"mock|@patch\b", broad=True),
    Thing(r"comments?", written=r"(?:^| )(?:#|//) \w", broad=True),
    Thing(r"delet\w+|remov\w+", r"^(?:git )?rm ", broad=True),
    _occasion(
        r"dependenc\w+|deps|(?:new|install\w*) (?:new )?(?:packages?|librar\w+)",
        r"^(?:npm|pnpm|yarn|bun|pip|uv|uv pip|poetry|cargo|go) "
        r"(?:add|install|i|get) (?:-[^r ]\S* )*[\w@]",
    ),
    _occasion(r"commit\w*(?: messages?)?", r"^git commit\b"),
    _occasion(
        r"push\w*(?= (?:\w+ )?to (?:the )?(?:main|master))",
        r"^git push(?: -\S+)*(?: \S+ (?:\S*:)?(?:main|master)\b| \w+$|$)",
    ),
    _occasion(r"push\w*", r"^git push\b"),
    _occasion(r"prs?|pull requests?", r"^(?:gh pr|glab mr) (?:create|edit)"),
    _occasion(r"merg(?:e|ing)", r"^(?:git|gh pr) merge(?!-)"),
    _occasion(r"rebas\w+", r"^git (?:rebase|pull.* --rebase)"),
    _occasion(
        r"(?<!main )(?<!master )branch\w*", r"^git (?:checkout -b|switch -c|branch \w|worktree add)"
    ),
    _occasion(r"deploy\w*", r"^(?!git )(?:\S+ ){0,2}\S*deploy|^(?:kubectl|terraform) apply"),
    _occasion(
        r"releas\w+|publish\w*", r"^\w+ publish|^gh release create|^git tag \S|^twine upload"
    ),
    _occasion(
        r"migrations?",
        r"^(?!git ).*(?:migrat|alembic|\bdb (?:up|down)grade)",
        r"(?:^|/)(?:migrat\w+|alembic)/",
    ),
    _occasion(r"run\w* (?:the |all )*tests?", r"^(?:pytest|jest|vitest|\w+ (?:run )?test)\b"),
    _occasion(r"(?<!go )(?<!npm )(?<!cargo )tests?", path=r"(?:^|[/_.])(?:tests?|spec)[/_.]"),
)

_QUOTED = Phrase(r""""(?:[^"\\]|\\.)*+"|'[^']*+'|<<-? ?['"]?(\w{1,40})(?s:.*?)(?:\n\1\b|\Z)""")
_SEPARATOR = Phrase(r"[;&|\n()]+")
_WRAPPER = Phrase(
    r"(?:\w+=\S* |(?:sudo|time|env|xargs|npx|bunx|python3? -m|\w+ (?:exec|dlx)|(?:uv|poetry) run) )"
)
_GIT_OPTIONS = Phrase(r"^git (?:-c \S+ |--no-pager )+")
_IMPORT = Phrase(
    r"""(?m)^[ \t]*(?:import|from|use) ([\w.]+)|(?:\bfrom |require\(|^import )['"]@?([\w.-]+)"""
)
_WORD = Phrase(r"[^\W_]+")
# These only look at what they name.
_READERS = words("cat ls echo printf grep rg find head tail wc which cd less type test man")
_INSTALLS = (["add"], ["install"], ["i"])
_LANGUAGES = {
    "py": "python",
    "ts": "typescript",
    "tsx": "typescript",
    "js": "javascript",
    "md": "docs",
}


def stem(word: str) -> str:
    """Crude, but the same for a rule and an action."""
    for suffix in ("ing", "ed", "s"):
        if word.endswith(suffix) and len(word) > len(suffix) + 2 and not word.endswith("ss"):
            word = word.removesuffix(suffix)
            word = word[:-1] if suffix != "s" and word[-1] == word[-2] not in "ls" else word
            break
    return word.removesuffix("e") if len(word) > 3 else word


def stems(text: str) -> set[str]:
    return {stem(word) for word in set(_WORD.pattern.findall(text))}


class Action:
    """One tool call in lower case, read once for all rules."""

    def __init__(self, command: str, paths: tuple[str, ...], written: str) -> None:
        self.message = command[:LONGEST_COMMAND].lower().replace("\\\n", " ")
        self.paths = (
            "\n".join(path[-300:] for path in paths[:MOST_PATHS]).lower().replace("\\", "/")
        )
        self.written = written[:LONGEST_WRITTEN].lower()
        # Prose may mention any code without using it.
        prose = paths and all(path.endswith((".md", ".rst", ".txt")) for path in paths[:MOST_PATHS])
        self.code = "" if prose else self.written
        self.programs: set[str] = set()
        self.commands: list[str] = []
        for part in _SEPARATOR.pattern.split(_QUOTED.sub("_", self.message)):
            self._add(" ".join(part.split())[:300])
        self._involved: dict[Thing, bool] = {}

    def _add(self, command: str) -> None:
        while wrapper := _WRAPPER.match(command):
            self.programs.add(wrapper[0].split()[0])
            command = command[wrapper.end() :]
        program, _, arguments = command.partition(" ")
        program = program.rpartition("/")[2].replace("pip3", "pip")
        self.programs.add(program)
        if program and program not in _READERS and not arguments.startswith("--version"):
            self.commands.append(_GIT_OPTIONS.sub("git ", f"{program} {arguments}".strip()))

    @functools.cached_property
    def tools(self) -> set[str]:
        """Programs run, and libraries imported or installed."""
        imported = {(a or b).split(".")[0] for a, b in _IMPORT.pattern.findall(self.code)}
        installs = (line.split() for line in self.commands)
        installed = {n for line in installs if line[1:2] in _INSTALLS for n in line[2:]}
        return self.programs | imported | installed

    @functools.cached_property
    def places(self) -> set[str]:
        """The words of the paths, less the folders above a project, which every path shares."""
        near = ("/".join(path.split("/")[-3:]) for path in self.paths.split("\n"))
        found = stems(" ".join(near))
        return found | {stem(name) for suffix, name in _LANGUAGES.items() if suffix in found}

    @functools.cached_property
    def vocabulary(self) -> set[str]:
        return self.places | stems(f"{self.message} {self.written}")

    def involves(self, thing: Thing) -> bool:
        if thing not in self._involved:
            # What is said in a message counts only for things that are a kind of wording.
            wording = thing.command == thing.written or "author" in thing.named
            commands = self.message if wording and self.commands else "\n".join(self.commands)
            signs = (
                (thing.command, commands),
                (thing.path, self.paths),
                (thing.written, self.written if wording else self.code),
            )
            self._involved[thing] = any(
                sign and text and re.search(sign, text, re.MULTILINE) for sign, text in signs
            )
        return self._involved[thing]
