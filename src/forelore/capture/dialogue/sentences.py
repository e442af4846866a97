"""What the user typed, apart from what they pasted, and its sentences."""

import re

from forelore.capture.dialogue.phrases import Phrase, words

# People write around a paste, so only this much is read at each end of a huge prompt.
EDGE = 4_000
# The end of a fence or a tag is looked for further, or what follows the block would be lost.
SCANNED = 100_000
LONGEST_QUOTE = 60
ITEM = Phrase(r"\s{0,8}(?:[-*•+]|\d{1,2}[.)])\s+(?:\[[ x]\] )?")

_BLOCK = Phrase(r"""(?P<fence>`{3,}|~{3,}|"{3})|<!--
    |<(?P<tag>[A-Za-z][\w-]{0,40})(?: [^<>\n]{0,200})?>""")
_QUOTE = Phrase(r"""`[^`\n]{1,200}`|(?<!\w)"[^"]{1,2000}"|“[^“”]{1,2000}”|«[^«»]{1,2000}»
    |「[^「」]{1,2000}」""")
_FOR_AN_AGENT = Phrase(r"""\s*(?:(?:you are|you're|act as) (?:an?|the) (?!idiot|moron|joke)\w
    |your (?:task|job|role|goal) is|this session is being continued|base directory for this skill
    |---\n\w+:|<command-(?:name|message)>)""")
_HEADING = Phrase(r"#{1,6} \S|\*\*[^*]{2,60}\*\*:?$|diff --git |@@ -\d|(?:from|subject): \S")
_OUTPUT = Phrase(r"""\s*(?:[>$#|│⏺●⎿✓✗❌✅⚠]|//|/\*|[-+]{3} |\[(?!image)[^\]]{1,40}\]
    |\d{4}-\d\d-\d\d
    |\d\d:\d\d|traceback |at \S+ \(|npm (?:err|warn)|[\w.]{0,60}(?:error|exception
    |warning)(?:\[\w+\])?:|(?:hint|fatal|info|warn|debug|remote|assistant|system|claude|ai):
    |[\w./\\-]{1,200}:\d+[: ])""")
_SOURCE = r"""(?:readme|docs?|documentation|guide(?:lines)?|issue|ticket|errors?|output|logs?
    |e-?mail
    |message|review|comments?|feedback|response|reply|answer|prompt|text|file|spec|article|post|page
    |transcript|notes|warning|snippet|paragraph|sentence|line|section|template|slack|thread|contents?
    |\w\.(?:md|mdc|txt|rst))"""
# What stands before the colon that opens someone else's text, or text to be written somewhere.
_INTRODUCTION = Phrase(rf"""\b(?:says?|said|saying|wrote|writes|reads|states|sent|posted|suggest(?:s
    |ed)|replied|commented|told (?:me|us)|pasted?|quote|translate|proofread|summari[sz]e|rephrase
    |reword|(?:got|get|getting|see|seeing|found) (?:this|these|the following))\b[^:]{{0,50}}$
    |\b(?:here's|heres|here (?:is|are)|below|following|this|these|from|read|look at|add|put|append
    |write|create|update|paste|insert)\b[^:]{{0,60}}{_SOURCE}\b[^:]{{0,40}}$
    |^(?:[\w']+ ){{0,2}}[\w./-]{{0,60}}{_SOURCE}$""")
# The same without a colon, as a line of its own.
_PRESENTATION = Phrase(rf"""\b(?:(?:got|found|copied|pasted|took) th(?:is|ese) (?:from|in|on)
    |(?:here's|heres|here is|below is|this is) (?:what|(?:the|my|our|an?|his|her
    |their) (?:\S+ ){{0,2}}{_SOURCE}\b)|(?:review|read|summari[sz]e|translate|proofread
    |look at) (?:this|these|the following)\b)[^.:]{{0,50}}[.:]?$""")
_OWN_INTRODUCTION = Phrase(r"""\b(?:i|i've|i have) (?:\w+ )?(?:said|told)|\bfrom now\b
    |\bgoing forward|\bfuture\b|\b(?:when(?:ever)?|time) you\b|\b(?:always|never|remember)\b""")
_COLON = Phrase(r"[:：](?=\s|$)|：")
_BACK_TO_THE_AGENT = Phrase(
    r"(?:anyways?|also|btw|ok(?:ay)?|so|oh and)\b|from now on|going forward"
)
_END = Phrase(r"`[^`\n]{1,200}`|(?<![.!?])[.!?]++[\"”')*]{0,3}(?=\s)|[。！？]+|\n")
_ABBREVIATIONS = words("e.g. i.e. eg. ie. vs. cf. etc. approx. incl. esp. mr. mrs. dr. z.b.")


def own_text(prompt: str) -> str:
    """The prompt without code, logs, quotations and documents. A blank line marks each gap."""
    if len(prompt) > SCANNED:
        prompt = f"{prompt[: SCANNED - EDGE]}\n{prompt[-EDGE:]}"
    text = prompt.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")
    if _FOR_AN_AGENT.match(text[:200].lower()):
        return ""
    text = _without_blocks(text)
    if len(text) > 2 * EDGE:
        # The tail may end a paste whose start is not read, so only its last line can count.
        last = text[-EDGE:].rstrip().rpartition("\n")[2]
        head = text[:EDGE]
        head = head[: max(head.rfind("\n"), head.rfind(". ")) + 1]
        text = f"{head}\n\n{last if _returns(last) else ''}"
    text = _QUOTE.pattern.sub(_short_quote, text)
    return "\n".join(_own_lines(text.strip("\n").split("\n"))).strip()


def sentences(text: str) -> list[str]:
    """Each is a stretch of the text. A line ends one, unless the line was only wrapped."""
    found, start = [], 0
    for end in _END.pattern.finditer(text):
        if _ends_sentence(text, start, end):
            found.append(text[start : end.end()].strip())
            start = end.end()
    return [sentence for sentence in (*found, text[start:].strip()) if sentence]


def _ends_sentence(text: str, start: int, end: re.Match[str]) -> bool:
    before = text[max(start, end.end() - 130) : end.end()]
    if end[0] == "\n":
        line = before[:-1].rpartition("\n")[2]
        wrapped = 65 <= len(line) <= 100 and line[-1] not in ":;.!?" and not ITEM.match(line)
        return not (wrapped and text[end.end() : end.end() + 1].islower())
    numbered = before.strip()[:-1].isdigit()
    last = before.split()[-1].lstrip("(").lower()
    return not (end[0][0] == "`" or numbered or last in _ABBREVIATIONS)


def _without_blocks(text: str) -> str:
    kept, at = [], 0
    closed = set(re.findall(r"</([\w-]{1,41})>", text)) if "</" in text else set()
    for opening in _BLOCK.pattern.finditer(text):
        tag = opening["tag"]
        if opening.start() < at or (tag and (tag not in closed or tag == "user_query")):
            continue
        closing = f"</{tag}>" if tag else opening["fence"] or "-->"
        end = text.find(closing, opening.end())
        if tag and end < 0:
            closed.remove(tag)
            continue
        # An empty quotation stands in for the block, so that the colon before it has its object.
        kept += [text[at : opening.start()], "\n>\n\n"]
        at = len(text) if end < 0 else end + len(closing)
    return "".join([*kept, text[at:]]).replace("<user_query>", "").replace("</user_query>", "")


def _short_quote(quote: re.Match[str]) -> str:
    """A name or a phrase in quotes is part of the user's sentence. A passage is not."""
    text = quote[0]
    passage = len(text) > LONGEST_QUOTE or "\n" in text or ". " in text
    return "\n>\n\n" if passage and text[0] != "`" else text


def _own_lines(lines: list[str]) -> list[str]:
    kept: list[str] = []
    for number, line in enumerate(lines):
        low = line.strip().lower()
        opens = 0 if _HEADING.match(low) and not _own_heading(low) else _paste_opens(lines, number)
        if opens is not None:
            # Nothing marks where such a paste ends, short of the user audibly taking over again.
            last = lines[-1] if number < len(lines) - 2 and not lines[-2].strip() else ""
            return [*kept, line[:opens], "", last if _returns(last) else ""]
        indented = line.startswith(("    ", "\t")) and number > 0 and not ITEM.match(line)
        code = low.endswith(("{", "}", ");")) and not _OWN_INTRODUCTION.match(low)
        output = _OUTPUT.match(low) and not _own_heading(low)
        kept.append("" if indented or code or output else line)
    return kept


def _own_heading(low: str) -> bool:
    return low.strip("#*: ") in ("from now on", "going forward")


def _paste_opens(lines: list[str], number: int) -> int | None:
    """Where in this line an introduction ends and unmarked foreign text begins."""
    line, start = lines[number], 0
    for colon in _COLON.pattern.finditer(line):
        lead = line[max(start, colon.start() - 160) : colon.start()].lower()
        lead, start = lead.rpartition(". ")[2].strip(), colon.end()
        if _INTRODUCTION.search(lead) and not _OWN_INTRODUCTION.search(lead):
            rest = "\n".join([line[start:], *lines[number + 1 : number + 4]]).lstrip()
            marked = rest.startswith(("`", '"')) or _OUTPUT.match(rest.lower())
            return None if marked or _OUTPUT.match(line.lower()) else start
    rest = "\n".join(lines[number + 1 : number + 4]).lstrip().lower()
    if rest and not _OUTPUT.match(rest) and _PRESENTATION.search(line[-160:].lower().rstrip()):
        return len(line)
    return None


def _returns(line: str) -> bool:
    return len(line) < 400 and bool(_BACK_TO_THE_AGENT.match(line.lower()))
