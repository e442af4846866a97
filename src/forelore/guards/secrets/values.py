"""Where a value ends, and whether it is a credential or only stands for one."""

import functools
import re
from typing import NamedTuple

WINDOW = 200
"""How far a rule looks before it decides. What it accepts, it then reads to the end."""

_JUDGED = 80
_QUOTED = (
    r'(?:[bruL@]|u8)?(?:"""\s{0,40}((?:[^"]|"(?!""))++)|\'\'\'\s{0,40}((?:[^\']|\'(?!\'\'))++)'
    r"""|"((?:[^"\\\n]|\\.|"")*+)|'((?:[^'\\\n]|\\'(?![\s,;)]|$)|\\|'')*+))"""
    r"""|\\"((?:[^\\\n]|\\[^"])*+)|[“‘«]([^“‘«”’»\n]*+)|<!\[CDATA\[((?:(?!\]\]>).)*+)|`([^`\n]*+)"""
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}

_TEMPLATE = (
    r"\$\{[\w.{ -]{2}|^:\d{2,5}/|\{\{ ?[\w.$\"' -]{2}|\$\([\w.-]{2,}[ )]|[#%]\{\w\w|<%=? "
    r"|%\(\w+\)s|\(\([\w.-]+\)\)"
    r"|^[$@:]\{?(?:[A-Z_][A-Z0-9_]*|[a-z_]+\d?|\d)\}?$|^%\w+%$|^@[\w.]+@$|^__\w+__$"
    r"|^ENC[(\[]|^\{cipher\}|^\$ANSIBLE_VAULT|\[REDACTED\]"
)
_MASK = r"(?i:x{5}|^x+$|[_-]x{3,}$)|\*{3}|\.{3}|…|•|0{8}|#{4}|1234567890|(?i:abcdefgh|example)"
_PLACEHOLDER = (
    r"(?i)<[^<>]+>|^[<{\[(].*[>}\])]$|^<[a-z]|your|change[_ -]?(?:me|this|it)|placeholder|redacted"
    r"|dummy|sample|fake|replace|insert|(?<![a-z])(?:here|todo|foo|bar)\b|^(?:my|the|some|a|db|test"
    r"|new|old|top|super|\{noop\})?[_ -]?(?:pass(?:word|wd)?|pwd|secret|token|(?:api[_-]?)?key)\d?$"
    r"|^[a-z_-]*(?:passw|secret)[a-z_-]*$|^[&*][a-z][a-z_-]+$|`|\w=[\w\"']|\]\(|^\{noop\}"
)
# What software ships with, and what a setting says when it holds nothing.
_COMMON = (
    r"(?i)postgres(?:ql)?|mysql|mariadb|mongo(?:db)?|redis|rabbitmq|minioadmin|admin(?:istrator)?"
    r"|root|guest|test(?:ing)?|default|required|optional|(?:dis|en)abled|undefined|(?:auto)?"
    r"generated|encrypted|external|plaintext|boolean|string|none|null|true|false"
)
_TERM = (
    r"(?i)(?:argon2|[bs]crypt|pbkdf2|(?:hmac-?)?sha-?\d|scram|md5|aes|rsa|base\d\d|utf-?\d|pkcs"
    r"|1password|oauth|[hrep]s\d{3}|ed25519|x\.?509|u?int\d|n?varchar)[\w()-]*"
    r"|\d{1,4}\+?(?:-\d{1,4})?-?(?-i:[a-z]{1,12}|[A-Z]{1,3})|v?\d+(?:[.:-]\d+)+|#\d+|[\w.+-]+@[\w-]+\.[a-z.]+"
)
_LOCATION = (
    r"[a-z][a-z0-9+]{1,20}://.*|(?:arn|urn|vault|file|env|classpath|ssm):.*|projects/.*"
    r"|(?:[~.]{0,2}/[a-z.][a-z_.-]{2,}|[~.]{1,2}|/[A-Z][a-z]{3,})/[\w./@-]*|[A-Z]:\\.*"
    r"|id_(?:rsa|ed25519|ecdsa)[\w.-]*|0x[0-9A-F]{16}|[\w./-]+\.(?:pem|key|crt|pub|json|ya?ml|txt|p12|pfx|jks|env|gpg|md|py|[jt]sx?|go)"
)
_CODE = (
    r"[&*!$@:(]{0,2}[A-Za-z_]\w*+(?:(?:\??\.|::|->)[A-Za-z_]\w*+)*+"
    r"(?:[(\[<](?:[\w\"'$&*{:)\]].*)?+|[!?]?)"
)
_DESCRIPTION = r"[\w-]+(?:-[a-z]{2,}ed|-only|'[ds])|[a-z-]+[!?]"
_ABOUT_SECRETS = r"(?i)pass|pwd|secret|token|key|cred|auth|vault|\benv|config|settings|hash"
_PROSE = (
    r"(?i)[(=:<|]|, |\b(?:the|an?|is|are|was|be|to|of|for|in|on|or|and|if|not|no|with"
    r"|from|as|by|must|this"
    r"|that|it|we|you|use[sd]?|new|await|see|de|la|le|characters?)\b"
)


class Finding(NamedTuple):
    kind: str
    start: int
    end: int


class Value(NamedTuple):
    text: str
    start: int
    quoted: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@functools.cache
def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source)


def read(text: str, start: int, lead: str, reach: int = WINDOW) -> Value:
    """The value at `start`. `lead` is its line up to there, which shows what encloses it."""
    opened = [quote for quote in "\"'`" if _is_open(lead, quote)]
    match = pattern(_QUOTED).match(text, start, start + reach)
    if match and (group := match.lastindex or 0) and text[start] not in opened:
        return Value(match[group], match.start(group), text[start] != "`")
    stops = [r"\s|</|\\n|[。，；]|$", *(rf"\\?{quote}(?!\w)" for quote in opened)]
    if pattern(r"[?&][\w.-]+=$").search(lead[-40:]):
        stops.append(r"&|#|[)>](?!\w)")
    if pattern(r"=[^=;]*;[ \w]+=$").search(lead[-60:]):
        stops.append(";(?!\\S)")
    stops.append(
        r"(?:;|,|&)(?=(?:[A-Za-z][a-z]{2}|[A-Z]{2,9}_|[a-z]{2}[._=])[A-Za-z._ -]{0,60}+(?<! )=)"
    )
    closers = "".join(b for a, b in _CLOSERS.items() if lead.count(a) > lead.count(b))
    if "${" in lead and "}" in closers:
        stops.append(r"\}")
    stop = pattern("|".join(stops)).search(text, start, start + reach)
    value = text[start : stop.start() if stop else start]
    # On a line of its own, a setting's last character is its own. In a sentence it is not.
    if opened or not is_whole_line(text, lead, start + len(value)):
        value = value.rstrip(closers + ("" if opened else ".,;:"))
    return Value(value, start, quoted=False)


def lead_of(text: str, at: int) -> str:
    return text[max(0, at - WINDOW) : at].rpartition("\n")[2]


def is_whole_line(text: str, lead: str, end: int) -> bool:
    opening = r"[\s#>*-]*+(?:(?:export|set|ENV|ARG) )?[\w./:@-]*+[ \t]*+[=:]?[ \t]*+"
    ending = pattern(r"[ \t]*+(?:\r?\n|$|#|\\\r?\n)").match(text, end, end + WINDOW)
    return bool(ending and pattern(opening).fullmatch(lead))


def is_password(value: str, *, firm: bool, quoted: bool = False) -> bool:
    """`firm` says that only a value can stand there, so that even plain words are one."""
    value = value[:_JUDGED]
    if len(value) < 6 or is_stand_in(value):
        return False
    if " " in value:
        return firm and is_passphrase(value)
    bare = value.rstrip(".,;:)")
    digit = any(map(str.isdigit, bare))
    if not firm and pattern(_DESCRIPTION).fullmatch(bare):
        return False
    about = bool(pattern(_ABOUT_SECRETS).search(bare))
    if not is_random(bare):
        if not quoted and _is_code(bare, about=about):
            return False
        if pattern(r"[^\W_]++(?:[-_./:]++[^\W_]++)++").fullmatch(bare):
            phrase = bare.count("-") > 2 and not pattern(_PROSE).search(bare)
            return is_misspelt(bare) or (not about and ((firm and len(bare) >= 8) or phrase))
    if bare.isdigit():
        return firm
    if digit or pattern(r"[!@#$%^&*+=~?|].*\w|\w[!@#$%^&]").search(bare.strip("*")):
        return any(map(str.isalpha, bare))
    if is_random(bare) and len(bare) >= 10 and bare.isascii():
        return True
    return firm and len(bare) >= 8 and bare.isascii() and not about


def is_key(value: str, least: int = 12) -> bool:
    value = value[:_JUDGED]
    plain = value.isascii() and " " not in value and any(map(str.isalpha, value))
    return plain and len(value) >= least and is_random(value) and not is_stand_in(value)


def is_misspelt(value: str) -> bool:
    """With a digit for a letter."""
    return bool(pattern(r"[A-Za-z][a-z][013457][a-ik-z]").search(value))


def is_passphrase(value: str) -> bool:
    words = value.split()
    if len(words) > 8 or any(pattern(sign).search(value) for sign in (_PROSE, _ABOUT_SECRETS)):
        return False
    plain = value.isascii() and value.islower() and len(words) > 3
    return plain or any(is_password(word, firm=False) for word in words if word != value)


def is_stand_in(value: str) -> bool:
    """A placeholder, a variable, or the place where the credential is kept."""
    if pattern(f"{_TEMPLATE}|{_MASK}").search(value):
        return True
    if (
        "](http" in value
        or pattern(_LOCATION).fullmatch(value)
        or pattern(_COMMON).fullmatch(value.rstrip(".,;"))
    ):
        return True
    if len(value) < 20 and pattern(_TERM).fullmatch(value):
        return True
    return not is_random(value) and bool(
        pattern(_PLACEHOLDER).search(value)
        or pattern(rf"{_TERM}|\$[A-Za-z_][\w.:/-]*|/[\w./-]+").fullmatch(value)
        or pattern(r"[A-Z][A-Z0-9]*+(?:_[A-Z0-9]++)++\W*").fullmatch(value)
    )


@functools.lru_cache(maxsize=8)
def is_random(value: str) -> bool:
    """Whether less than most of it is words, as in no name that a person chose."""
    named = not pattern(r"[!#%^&*+~|@?;]").search(value.strip("!&*@?;"))
    letters = worded = 0
    for part in pattern(r"[A-Za-z0-9]+").findall(value[:_JUDGED]):
        # Names are full of short parts that are no words: db, v2, RS256, 500.
        if named and pattern(r"(?:[A-Z]?[a-z]{0,4}|[A-Z]{1,5})\d{0,4}|k8s|i18n").fullmatch(part):
            worded, letters = worded + len(part) // 2, letters + len(part) // 2
            continue
        letters += len(part)
        jumps = pattern(r"\d[a-z]|[a-z\d][A-Z](?![a-z]{2}|[A-Z]{2}|[dnofsy](?![a-z]))")
        if len(jumps.findall(part)) < 2:
            words = pattern(r"[A-Z][a-z]{2,}|^[a-z]{3}(?=[A-Z])|[a-z]{4,}|^[A-Z]{4,}(?![a-z])")
            worded += sum(len(word) for word in words.findall(part) if _is_word(word.lower()))
    return worded < 0.55 * letters


def _is_word(letters: str) -> bool:
    return not pattern(r"^[^aeiouy]*$|[^aeiouy]{6}|q[^ul]|[jvz][^aeiouy]|[^aeiounr]x").search(
        letters
    )


def _is_code(value: str, *, about: bool) -> bool:
    if not pattern(_CODE).fullmatch(value):
        return False
    if pattern(r"[(\[<.]|::|->").search(value):
        return about or not (value[0].isupper() and pattern(r"\d").search(value))
    if value[0] in "&*!$@:(":
        return not pattern(r"\d").search(value)
    words = r"_*+[A-Z]?[a-z]++(?:_++[a-z]++|[A-Z][a-z]++|[A-Z]{2,4}$)++"
    return bool(pattern(words).fullmatch(value))


def _is_open(lead: str, quote: str) -> bool:
    """An apostrophe opens nothing."""
    return quote in lead and len(pattern(rf"(?<!\w){quote}|{quote}(?!\w)").findall(lead)) % 2 == 1
