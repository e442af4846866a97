"""Credentials that are known by their name: in a config, in code, after a flag or in a sentence."""

from collections.abc import Iterator
from typing import Literal

from forelore.guards.secrets import values
from forelore.guards.secrets.values import WINDOW, Finding, Value, pattern

Role = Literal["password", "secret", "key", "doubtful"]

_FOREIGN = (
    "senha",
    "contraseña",
    "mot de passe",
    "kennwort",
    "пароль",
    "密码",
    "パスワード",
    "비밀번호",
)
_HINTS = ("pass", "pw", "psk", "secret", "token", "key", "cred", "auth", "salt", "pepper", "_pat")
_NAME = rf"(?i)({'|'.join(_FOREIGN)})|(?:{'|'.join(_HINTS)})(?:[.-]?[a-z0-9_]){{0,60}}+"
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

_PASSWORD = (
    r"\w*(?:pass(?:word|wd|phrase|wort|code)|pwd)|(?:\w*(?:db|root|admin|user|store|key|require"
    r"|master|ssh|smtp|mail|bind))?(?:pass|pw)|psk|masterauth"
)
_KEY = (
    r"\w*token|\w*(?:api|access|private|secret|account|auth|signing|encryption|master|licen[cs]e|app"
    r"|client|shared|preshared|subscription|admin|service|session|consumer|hmac|jwt|aes) ?keys?"
)
# Last words that leave a name's meaning as it is, and those that make it a fact about a secret.
_SAME = r"\d+|base|prod|production|live|staging|dev|test|value|data|b|plain|text|string|old|new"
_ABOUT = (
    r"ids?|names?|file|path|dir|url|uri|endpoint|ref|arn|type|length|size|hash|digest|sha|checksum"
    r"|fingerprint|version|commit|rev|header|prefix|field|policy|pattern|regex|format|alias|user"
    r"|username|email|host|domain|algorithm|method|class|provider|address|mint|uuid|guid|tenant"
)
_OTHER_KEYS = (
    r"cache|primary|foreign|sort|partition|idempotency|public|pub|publishable|site|row|object|s"
    r"|lookup|routing|unique|dedup|subject|content|project|issue|host|gpg|pgp|recv|page|next"
    r"|continuation|design|csrf|xsrf"
)

_CLOSE = r"""(?:\\?["'`])?\]?(?:\*\*)?"""
_GAP = r"[ \t]{0,40}+"
_TYPE = r"(?:: ?&?[\w.\[\]| ]{1,30}?| string|\[\d{0,4}\])"
_LITERAL = r"""(?=[bruL@]?\\?["'])"""
# The ways from a name to its value. The first that leads to a credential counts.
_SETTINGS = (
    # A second field holds it: Kubernetes, task definitions, Terraform, XML properties, plists.
    rf"""{_CLOSE}(?:</\w{{1,20}}>|:? ?\{{|:|,)?\s{{0,80}}+"""
    r"""(?:["']?(?i:type|description|sensitive|noecho)\b[^\n]{0,100}\s{1,80}+){0,3}"""
    rf"""(?:<(?:value|string)>|["']?[\w.]{{0,60}}?(?i:value|default)["']?{_GAP}[:=]{_GAP})""",
    rf"{_TYPE} ?= ?{_LITERAL}",
    rf"{_CLOSE}{_GAP}(?:=>|[:?]=|:-(?=\S)|===?(?= ?[\"'])|=(?!=)|:(?!:)|：)(?:\*\*(?= ))?{_GAP}"
    rf"(?:!!str |&\w{{1,40}} )?",
    r"""(?:["']|(?: [\w:-]{1,30}="[^"\n]{0,60}"){1,3})?>(?:\r?\n[ \t]{0,80})?"""
    r"""(?=[^\n]{1,200}(?:\s{0,80}</|$))""",
    rf"""(?:\(|["'], ?(?:default=)?|(?:["'][)\]])? (?:\|\||\?\?|or) ){_LITERAL}""",
)
_BLOCK = r"[\"']?:[ \t]{0,9}(?:[|>][+-]?)?\r?\n([ \t]{1,80}+)(?=\S++[ \t]*+(?:\r?\n|$))"
_SPACE = (
    r"""(?:["']?\r?\n {0,40}- |["'](?:, ?| (?=["']))|`? \| """
    r"|`?[ \t]{1,40}+(?:(?:--body|--value|-b) )?)"
)
_TOLD = (
    r"(?i)`?(?: (?:for|of|to|on|in|do|da|de|du|für)(?: [\w.@-]{1,40}){1,4}?)?"
    r"(?: (?:is|was|to|é|es|est|ist|—|-)(?: now| still| set to| changed to)?:?|:) {1,9}"
    r"| ?[是为は] ?"
)


def find(text: str, lowered: str) -> Iterator[Finding]:
    if not is_hinted(lowered):
        return
    position = 0
    while match := pattern(_NAME).search(text, position):
        position = match.end()
        if text[position : position + 1] in "/.":
            continue
        lead = values.lead_of(text, match.start())
        head = lead[len(lead.rstrip(_NAME_CHARACTERS)) :]
        before, name = lead.removesuffix(head), head[-60:] + match[0]
        role = "password" if match[1] else _role(name, before)
        if role and (value := _value(text, position, name, before, role)):
            position = value.end
            kind = "a password" if role == "password" else "a secret key or token"
            yield Finding(kind, value.start, value.end)


def is_hinted(lowered: str) -> bool:
    return any(hint in lowered for hint in (*_HINTS, *_FOREIGN))


def role_of_label(label: str) -> Role | None:
    """Of a column's name, such as `Admin password (staging)`."""
    name = label[:80].partition("(")[0].rpartition(" / ")[2].strip(" *`:")
    if len(name.split()) > 4 or not is_hinted(name.lower()):
        return None
    if name.lower().endswith(_FOREIGN):
        return "password"
    # Test results have a column of that name.
    if name.lower() == "pass" or (role := _role(name.removesuffix("s"), "")) == "doubtful":
        return "doubtful"
    return role


def in_cell(cell: Value, label: str, role: Role) -> Value | None:
    """A cell may also say where the credential is kept, or have a remark after it."""
    first = Value(cell.text.partition(" ")[0].rstrip("`"), cell.start, quoted=False)
    is_alone = first.text == cell.text
    if role == "doubtful" and label.lower() != "pass":
        return None
    if role == "doubtful":
        return first if values.is_password(first.text, firm=False) and is_alone else None
    firm = any(map(str.isdigit, first.text)) or bool(pattern("[a-z]{14,}").fullmatch(cell.text))
    if role == "password" and not is_alone and values.is_password(cell.text, firm=True):
        return cell
    # Parsers and design systems have tokens too.
    told = not is_alone or label.lower().strip("*s") == "token"
    is_sure = _is_credential(first, label.lower(), role, firm=firm and not told, told=told)
    return first if is_sure else None


def _role(name: str, before: str) -> Role | None:
    words = [word.lower() for word in pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(name)]
    while len(words) > 1 and pattern(_SAME).fullmatch(words[-1]):
        words.pop()
    last = words[-1] if words else ""
    previous = words[-2] if len(words) > 1 else before[-20:].lower().strip().rpartition(" ")[2]
    if pattern(_PASSWORD).fullmatch(last):
        return "password"
    if last.endswith("secret") or (previous, last) == ("secret", "key"):
        return "secret"
    if last in ("key", "keys", "token") and pattern(_OTHER_KEYS).fullmatch(previous):
        return None
    if pattern(_KEY).fullmatch(last) or pattern(_KEY).fullmatch(f"{previous} {last}"):
        return "key"
    if last in ("auth", "credential", "credentials", "creds", "pat", "salt", "pepper"):
        return "key" if len(words) > 1 or last != "salt" else "doubtful"
    if last in ("key", "keys", "tokens", "secrets", "passwords"):
        return "key" if len(words) > 1 and name.isupper() else "doubtful"
    if pattern(_ABOUT).fullmatch(last) and (previous, last) != ("secret", "id"):
        return None
    if name.isupper() and "password" in words[1:-1] + words[:1]:
        return "key"
    inside = pattern(rf"\b(?:password|passwd|secret|{_KEY})\b").search(" ".join(words))
    return "doubtful" if inside else None


def _value(text: str, at: int, name: str, before: str, role: Role) -> Value | None:
    variable = name.isupper() and len(name) > 4
    flag = name.startswith("-")
    ways = [*_SETTINGS, _TOLD] if role == "doubtful" and not flag else [*_SETTINGS, _TOLD, _SPACE]
    for way in ways:
        if not (link := pattern(way).match(text, at, at + 2 * WINDOW)):
            continue
        lead = values.lead_of(text, link.end())
        value = values.read(text, link.end(), lead)
        alone = values.is_whole_line(text, lead, value.end)
        if way == _TOLD:
            firm = False
        elif way == _SPACE:
            # Without a sign, "pass" is a verb, and only a directive or a flag surely has a value.
            listed = link[0][0] in "\"'" and not flag and ("," in link[0] or not variable)
            if name.lower() == "pass" or listed:
                continue
            directive = pattern(r"\b(?:ENV|login \S+) $").search(before[-80:])
            mixed = (flag or (alone and role == "password")) and any(map(str.isdigit, value.text))
            firm = bool(directive) or mixed or (value.quoted and (flag or variable))
        else:
            long = len(value.text) >= 12 or any(map(str.isdigit, value.text))
            marked = variable and (alone or "=" in link[0])
            firm = value.quoted or marked or ((alone or flag or ">" in link[0]) and long)
        if _is_credential(value, name, role, firm=firm, told=way in (_TOLD, _SPACE) and not firm):
            # In samples, one word is the password, the user and the database.
            near = text[max(0, at - WINDOW) : at + WINDOW]
            if _is_also_a_name(value.text, near):
                return None
            return _whole(text, link.end(), lead, spaced=way in _SETTINGS and link[0][-1] == " ")
        if way == _SETTINGS[2] and role == "password" and (phrase := _phrase(text, value, lead)):
            return phrase
    return _block(text, at, name, role)


def _is_credential(value: Value, name: str, role: Role, *, firm: bool, told: bool) -> bool:
    text = value.text
    if role == "doubtful":
        is_uuid = pattern(r"[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}").fullmatch(text)
        is_id = name.lower() == "key" and (is_uuid or (told and len(text) == 40))
        return not is_id and values.is_key(text, least=16)
    if role == "password" and (firm or name.lower() != "pass"):
        return values.is_password(text, firm=firm, quoted=value.quoted)
    if values.is_key(text, least=16 if told else 12):
        return True
    # People choose some of these as they choose passwords. Plain words more often name a secret.
    chosen = pattern(r"[^\W_]*\d[^\W_]*|.*[!@#$%^&*].*").fullmatch(text) or values.is_misspelt(text)
    worded = name.isupper() and firm and (role == "secret" or text.count("-") > 2)
    likely = worded or (chosen and not told and (firm or role == "secret"))
    if not likely or len(text) < 8:
        return False
    return values.is_password(text, firm=firm, quoted=value.quoted)


def _is_also_a_name(value: str, near: str) -> bool:
    return value in pattern(r"(?i:user|name|db|database)\W{1,4}([a-z]++)\b").findall(near)


def _whole(text: str, start: int, lead: str, *, spaced: bool) -> Value:
    value = values.read(text, start, lead, len(text))
    return (spaced and _phrase(text, value, lead)) or value


def _phrase(text: str, first: Value, lead: str) -> Value | None:
    """In YAML and INI, a value needs no quotes to hold spaces."""
    line = text[first.start : first.start + WINDOW].partition("\n")[0].partition(" #")[0].rstrip()
    if first.quoted or not first.text or len(line) <= len(first.text) or not lead.endswith(" "):
        return None
    # A line that starts with a capital is a sentence.
    whole = not lead[0].isupper() and values.is_whole_line(text, lead, first.start + len(line))
    sure = whole and values.is_password(line, firm=True)
    return Value(line, first.start, quoted=False) if sure else None


def _block(text: str, at: int, name: str, role: Role) -> Value | None:
    """A value on the indented lines below its name."""
    if not (link := pattern(_BLOCK).match(text, at, at + WINDOW)):
        return None
    first = values.read(text, link.end(), "")
    if first.text.endswith(":") or not _is_credential(first, name, role, firm=False, told=False):
        return None
    lines = pattern(r"\S++(?:\r?\n[ \t]++\S++(?<!:)(?=\r?\n|$))*+").match(text, link.end())
    return Value(lines[0], link.end(), quoted=False) if lines else None
