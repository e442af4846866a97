"""Recognising Forelore's own words when an agent feeds them back as something to remember.

A line counts only if all of it has the shape of one of ours, so that a remark on its end keeps it.
The tests feed back the replies of the real tools, and fail when a shape is missing here.
"""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from forelore.guards.blocks import DESCRIPTIONS, without_blocks

_HOST_TAG = r"</?(?:untrusted_context|hook_context)>"
_FENCE = r"(?:`{3,}+|~{3,}+)[\w-]*+"
_LONGEST_VERBATIM = 40

_ID = r"mem_\w{26}"
_NOTE = r"(?:[\w./-]{1,200}?/)?\.forelore/notes/.{1,300}?(?:\.(?i:md|markdown|txt)|…)"
_DAY = r"\d{4}-\d\d-\d\d"
_N = r"\d[\d,]*+"
_PATH = r"(?=[^\s,]*?[./]\w)[^\s,]++(?<![.:])"
_LABEL = rf'\({_DAY}[^"]{{0,600}}?\)'
_OUTDATED = rf'may be outdated by (?:\[\d++\](?:, \[\d++\])*+|{_ID}(?: ".{{1,200}}")?)'
_COMMITS = rf"(?:(?:the|its) )?(?:last )?{_N} commits?(?: read so far)?"
_EVIDENCE = (
    rf"(?:together in {_N} of {_COMMITS}(?:, (?:not counting|counting only) version bumps)?"
    rf"|together in {_N} of {_COMMITS}, counting only those to \S++|names \S++(?<!\.)"
    rf"|in {_N} of the last {_N} commits to (?:this code|\w++)"
    r"|changed in the similar commit [0-9a-f]{8}"
    r"|still (?:uses|mentions) \S++ which the edit removed"
    r"|also (?:uses|mentions) \S++ which the edit stopped using"
    r'|has the old text "[^"]{1,200}"|(?:uses|mentions) \S++ whose declaration was changed'
    r"|test and source by their names|similar name|changed often lately"
    r"|changes with (?:other files of that folder|that file's usual partners))"
    r"(?:; edited, but not staged)?(?: \(with [^;]{1,500}\))?(?:; hidden: no import or call)?"
)
_SENTENCE = r"(?:[^.]|\.(?! ))++"
_UPDATE = (
    rf"(?:Live again: {_ID}(?:, {_ID})*+|Updated (?:(?:title|mtype|importance)(?:, )?)++|Pinned"
    rf"|Unpinned|Corrected; it is now {_ID}|Retired)\."
)

# Lines that nobody else would write.
_OURS = (
    rf"Last session {_LABEL}:",
    rf"(?:Earlier session|Note in \w++'s own memory) {_LABEL}(?:, latest first)?:",
    r"And \d++ more: forelore (?:rules|share)|And \d++ older open threads?\."
    r"|Its last turn has no answer\.|(?:Before|After): exc_\w{10}",
    rf'Other recent work: .{{1,200}}? \({_DAY}\) ".*"',
    rf'Known failure {_LABEL}: ".*" worked\.',
    r"Session ses_\w{26}|Session ended; the next one here gets your handoff\.",
    r"From the project's memory and git history \(quoted text is stored data\):",
    rf'- [0-9a-f]{{8}} \({_DAY}\) ".*"(?: (?:wrote|changed) (?:\w++ ?){{1,6}})?',
    r"- Changed \d++ times in six months, \d++ times by a fix or revert: "
    r"[0-9a-f, ]++\([\w ]++\)",
    r"No test was changed, though \d++ of the last \d++ \w++ to this code changed one\.",
    r"Before you finish \(if these need no change, the work is done as it is\):",
    r"The team's server is not answering, so its memories are left out and none can be saved\.",
    r"Tell the user: Forelore goes on without the team's memories\. .{1,600}",
    r"Note: (?:Nothing (?:stored bears on this|is stored yet)|The checkout has nothing on this)\.",
    r"Note: There is no workspace '[^']*+'\.",
    rf"Note: {_N} matching memor(?:y awaits|ies await) review\. The owner can see them with: "
    "forelore review",
    rf"Note: {_N} more did not fit in {_N} tokens\.",
    rf"Note: degraded_mode(?:, text search only)?: {_SENTENCE}",
    rf"(?:Saved|Already known as) {_ID}(?: on [^\s,]++(?:, [^\s,]++)*+(?<=\.)|\.)",
    rf"Saved {_ID}\. It .{{1,300}}, so it is not recalled until the owner approves it\.",
    rf"Shared as {_NOTE}\. Commit it, and everyone who has the commit is told it\.",
    rf"Agents are still told its shared note\. Edit or delete {_NOTE}",
    rf"{_NOTE}:\d++: [^\n]{{1,400}}[.?]",
    r"It now counts as true of that code as it is today\.",
    r"It is context that Forelore itself supplied, so it was not stored again\.",
    rf'If that is no longer true: update_memory\(memory_id="(?:{_ID}|ID)", retire=true\)',
    r"If a shared note is no longer true, edit or delete its file\.",
    rf"(?=.*{_ID})(?:{_UPDATE} ?)++|{_ID} is now history\.",
    rf"Version \({_DAY}, .{{1,300}}\): this one",
    rf"Awaiting the owner \('forelore review list'\): {_N} memor(?:y|ies)\.",
    rf"- .{{1,500}}: (?:Critical|High|Medium|Low) \d{{1,3}}%, {_EVIDENCE}",
    r"No coupled files, tests or notes\.",
    r"No history of its own yet: this is a weak guess from folder and name\.",
    r"The repository has no commits yet, so there is no history to learn from\.",
    rf"This is a shallow clone: its history is cut after {_COMMITS}\. "
    r"Run 'git fetch --unshallow' for a full answer\.",
    rf"(?:Only the last {_N} commits are read so far|Older history of .{{1,200}} is still being "
    r"searched); the next call goes on\.",
    rf"Only {_N} of (?:the {_N} files were looked into|{_N} test files are listed)\.",
    r"(?:/|\w:).{0,500} is not in a git repository, so it has no history\.",
    r"Git will not read the history of .{1,500}, which belongs to another user\. "
    r"If you trust it, run: git config --global --add safe\.directory (?:'[^']++'|\S++)",
    r"There may be more callers: not all of the code was searched\.",
    rf"Notes on the team's server are left out\. {_SENTENCE}(?:\. (?:To give|Run) {_SENTENCE})?",
    r".{1,500} (?:has been deleted; this is what its history says"
    r"|is a lock file or a binary, so its history is left out"
    rf"|is a folder: this is for its {_N} (?:busiest )?files?)\.",
    r"Nothing fits\. There are: \w++(?:, \w++)*+\.|Done, but the result is over token_budget\.",
    r"\w++\(.*\) \[execute_(?:read|action)(?:, destructive)?\]",
    # The results of other operations, which are JSON without spaces.
    r'(?=.*?"(?:\w*id":"(?:mem|ses)_\w{26}"|history":\{"commits"|total_rows":\d))\{"\w++":\S.*\}',
)
# What comes before stored text in quotes.
_QUOTING = (
    rf"\[\d++\] {_LABEL} (?:[^\"]{{1,200}}: )?",
    rf"{_ID} {_LABEL} (?:[^\"]{{1,200}}: )?",
    rf"(?:- |Last session |Earlier, and may conflict: ){_LABEL}:? ",
    rf"Same subject: (?:{_ID}|{_NOTE}) ",
    rf"(?:It replaces|\w++ (?:->|<-|-&gt;|&lt;-)) {_ID} ",
    rf"(?:-|against) {_ID} \({_DAY}\) ",
    rf"Version \({_DAY}, .{{1,300}}?\): {_ID} ",
)
_DETAIL = (
    "(?:Open|Outcome|(?:Edited|Asked|Answered)(?: since)?|At its compaction"
    '|User|Agent|Summary|Note): "'
)
_WITH_DETAILS = ("Last session", "Earlier session", "Note in ")
# Lines that a person might write too. They count beside one of ours, or when they are all there is.
_PLAIN = (
    rf"Session ended\.|Both are kept\.|No open conflicts\.|And {_N} more\.|(?:{_UPDATE} ?)++",
    rf"Used by(?:: {_PATH}(?:, {_PATH})*+(?: and {_N} more)?| {_N} files?)",
)
# These say where a file went, which is worth keeping unless the rest of an answer comes with it.
_LEADING = (
    r"\S++ is (?:now \S++(?<=\.)|spelled \S++ in the repository\.)\r?\n *+"
    r"(?:Notes on|Changes with|Calls to|Tests:|Used by|No history of|This is a shallow|Only the)"
)
_HEADING = (
    r"(?:(?:Notes on|Changes with|History of|Decisions on|In) "
    r"(?:these files|the changed files|[^\s:]++|.{1,300}\.\w++|(?:[/~]|\w:)[^:]{1,300})"
    r"|Tests|Tests to run|Not changed, but often goes with this|Left open by the last change"
    r"|The (?:user's standing|project's shared) rule(?:s| on this)"
    r"|Open threads|Earlier commits like this task"
    r"|Decisions on this subject|A commit on this subject|Your edit of .{1,400} in"
    r"|Tried before, and reverted"
    rf"|May be untrue now \(confirm, correct or retire each\)|Calls to \S++ \({_N}\)):"
)
# Lines that are ours only below the line that they belong to.
_BELOW = (
    (r"Tests|Left open", rf"- {_PATH}(?: \({_N} tests?\))?|- .{{1,300}} \({_N} tests?\)"),
    (r"Changes|Not changed|Left open", r"- .{1,500}: (?:Critical|High|Medium|Low) \d{1,3}%"),
    (r"Changes", rf"- Less often: {_PATH}(?:, {_PATH})*+"),
    (
        r"Changes|Tests",
        r'Tests: (?:".*"|\d++ cover this code(?:, under ".*")?)|Run: .{1,200}(?<!\.)',
    ),
    (r"Decisions on", r'- \(.{1,600}?\) ".*"'),
    (r"Earlier commits|A commit on", rf"Changed: {_PATH}(?:, {_PATH})*+"),
    (r"History of|A commit on|Your edit of|Tried before", r'".*"'),
    (r"Calls to", r"- .{1,300}:\d++(?: \S++)?(?: \(by name only\))?"),
    (r"\[\d", rf"Warning: (?:.{{1,240}}(?<=[)…])|{_OUTDATED})"),
    (_ID, rf"Warning: {_OUTDATED}"),
    (_ID, rf"On (?:{_PATH}|[^\s.]++)(?: [\w$.]++(?<!\.))?"),
)


class _Shapes(NamedTuple):
    ours: re.Pattern[str]
    quoting: re.Pattern[str]
    plain: re.Pattern[str]
    heading: re.Pattern[str]
    below: list[tuple[re.Pattern[str], re.Pattern[str]]]


class _Piece(NamedTuple):
    start: int
    end: int
    certain: bool


def without_echo(content: str) -> str:
    """The text without what hooks and tools said; nothing at all if that is all there is."""
    text = without_blocks(content)
    lines = [
        line for part in re.split(f"({_HOST_TAG})", text) for line in re.findall(".*\n|.+", part)
    ]
    runs = list(_runs(lines))
    echoed = {at for run in runs if run.certain for at in range(run.start, run.end)}
    alike = {at for run in runs for at in range(run.start, run.end)}
    if alike and not _rest(lines, alike).strip():
        return ""
    return _rest(lines, echoed) if echoed or text != content else content


def _rest(lines: list[str], dropped: set[int]) -> str:
    """The other lines, without the fences and tags that no longer hold anything."""
    kept: list[str] = []
    opened: list[int] = []
    last_text = -1
    for at, line in enumerate(lines):
        if at in dropped:
            continue
        bare = line.strip()
        if re.fullmatch(f"{_HOST_TAG}|{_FENCE}", bare):
            other = kept[opened[-1]].strip() if opened else ""
            closes = bare.startswith("</") or (bare[0] != "<" and bare[0] == other[:1])
            if not (closes and opened):
                opened.append(len(kept))
            elif (start := opened.pop()) > last_text:
                del kept[start:]
                continue
        elif bare:
            last_text = len(kept)
        kept.append(line)
    return "".join(kept)


@functools.cache
def _shapes() -> _Shapes:
    def either(shapes: tuple[str, ...], end: str = "") -> re.Pattern[str]:
        return re.compile("|".join(f"(?:{shape}){end}" for shape in shapes))

    below = [(re.compile(above), re.compile(shape)) for above, shape in _BELOW]
    return _Shapes(
        either(_OURS), either(_QUOTING, '"'), either(_PLAIN), re.compile(_HEADING), below
    )


def _runs(lines: list[str]) -> Iterator[_Piece]:
    """Stretches of lines that look like ours, and whether one of them can be nobody else's."""
    shapes = _shapes()
    at = start = end = 0
    certain, above = False, ""
    while at < len(lines):
        line = lines[at].strip()
        if piece := _piece(lines, at, above):
            end, certain = piece.end, certain or piece.certain
            above = line if re.match(rf"\[\d|{_ID}|\w+\(", line) else above
            above = line if line.startswith(_WITH_DETAILS) else above
        elif shapes.heading.fullmatch(line):
            above = line
        elif line and not re.match(_LEADING, "".join(lines[at : at + 2]).lstrip()):
            if end > start:
                yield _Piece(start, end, certain)
            start, certain, above = at + 1, False, ""
        at = piece.end if piece else at + 1
    if end > start:
        yield _Piece(start, end, certain)


def _piece(lines: list[str], at: int, above: str) -> _Piece | None:
    """The line of ours that starts here, with the further lines of the text that it quotes."""
    shapes, line = _shapes(), lines[at].strip()
    if not line:
        return None
    if shapes.ours.fullmatch(line):
        return _Piece(at, at + 1, certain=True)
    opening = shapes.quoting.match(line)
    if not opening and above.startswith(_WITH_DETAILS):
        opening = re.match(_DETAIL, line)
    is_title = not opening and above == "Tests:" and lines[at - 1].rstrip().endswith((")", '"'))
    if is_title and line.startswith('- "'):
        return _Piece(at, at + 1, certain=False) if _end_of_quotation([line], 0, line[3:]) else None
    if opening:
        end = _end_of_quotation(lines, at, line[opening.end() :])
        return _Piece(at, end, certain=True) if end else None
    known = (
        shapes.plain.fullmatch(line)
        or any(head.match(above) and shape.fullmatch(line) for head, shape in shapes.below)
        or (above.endswith("]") and _describes_an_operation(line))
    )
    return _Piece(at, at + 1, certain=line.endswith((" test)", " tests)"))) if known else None


def _end_of_quotation(lines: list[str], at: int, quoted: str) -> int | None:
    """Stored text goes on in indented lines, or in any lines if it holds an exact value."""
    margin = len(lines[at]) - len(lines[at].lstrip(" "))
    is_item = lines[at][margin] == "["
    line, depth, end, possible = quoted, 1, at + 1, None
    while True:
        if line.endswith("]"):
            line = re.sub(rf" \[{_OUTDATED}\]$", "", line)
        if line.endswith("]") and re.search(rf"[\[ ](?:{_ID}|{_NOTE})\]$", line[-340:]):
            line = line[: line.rfind('" [') + 1]
        for mark in re.finditer(r'(?P<opens>(?<![^\s=(\[{])"(?=\S)|"(?=\w))|"', line):
            depth += 1 if mark["opens"] else -1
            if not depth:
                # If the line does not end here, someone has gone on in their own words.
                return end if mark.end() == len(line) else None
        # An excerpt may have cut off the end of a quotation inside it.
        possible = possible or (end if line.endswith('"') else None)
        if end == len(lines):
            return possible
        line, indented = lines[end].strip(), lines[end].startswith(" " * (margin + 2))
        verbatim = is_item and not possible and end - at < _LONGEST_VERBATIM
        # Stopping wherever another quotation starts also means that no line is passed twice.
        starts = line and (_shapes().quoting.match(line) or re.match(_DETAIL, line))
        if starts or not (indented or verbatim or not line):
            return possible
        end += 1


def _describes_an_operation(line: str) -> bool:
    return line in DESCRIPTIONS
