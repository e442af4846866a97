"""Credentials that are known by where they stand: in a URL, a header, a command or a Secret."""

from collections.abc import Iterator

from forelore.guards.secrets import values
from forelore.guards.secrets.values import WINDOW, Finding, pattern

_USER = r"\{\{[^{}\n]{1,60}+\}\}|[^\s/:@\"'`]{0,100}+"
_HOST = r"(?!sha256:)(?=[\w\[$<{(/-])"
# A text that must be present in lower case, and a pattern whose last group is the password.
_ENCLOSED = (
    # People leave `@` and `/` unescaped in passwords. A port with a path is none.
    ("://", rf"://({_USER}):(?!\d{{1,5}}[/?,\"']|\$\{{)([^\s/]{{3,}}|\S{{3,100}}(?<!/))@{_HOST}"),
    ("(", r"\b(\w{1,40}+):([^\s:]{3,100})@(?:tcp|unix)?\("),
    ("oracle:", r"oracle:\w{3,4}:(\w{1,40})/(\S{3,100})@"),
    ("sqlplus", r"sqlplus (?:-\w )?(\w{1,40})/(\S{3,100})@"),
)
_TOKEN_AS_USER = r"://([\w.~-]{20,500}+)(?::x-oauth-basic|:)?@"
_PGPASS = (
    r"(?m)^[ \t]{0,20}[\w.*-]{1,100}+:(?:\d{4,5}|\*):[\w*-]{1,64}+:[A-Za-z*][\w.@-]{0,63}+:(\S++)"
)

_ARGUMENTS = r"\b(?:[^\n|;&]|\\\r?\n|\n(?= {2,20}[-\"'])){0,200}?[\s,\[][\"']?"
_THEN = r"(?:[\"']?, ?|[ =]|[\"']?\n {0,20}- )"
_LOGIN = r"(?:\$\{[^\s}]{1,60}\}|\{\{[^{}\n]{1,60}\}\}|[^\s:\"']{0,100}+)"
# Texts of which one must be present in lower case, and what comes straight before the password.
_LEADS = (
    ("curl -u", rf"(?<![\w-])(?:-[a-zA-Z]{{0,4}}u|--(?:proxy-)?user){_THEN}?[\"']?{_LOGIN}:(?!//)"),
    ("-u", r"(?<![\w-])(?:-[uU] ?|--user(?:name)?[ =])\S{1,60}+ -[pP] ?"),
    ("user", r"\$\{?\w{0,40}USER\w{0,20}\}?:(?![-?=+/])"),
    ("pass:", r"-(?:pass(?:in|out|word)?) pass:"),
    ("mysql mariadb", rf"\b(?:mysql|mariadb)[\w-]{{0,10}}{_ARGUMENTS}-p(?=\S)"),
    (
        "login sshpass mongo mosquitto",
        rf"\b(?:login|sshpass|mongo[a-z]{{0,8}}|mosquitto_[ps]ub){_ARGUMENTS}-p{_THEN}",
    ),
    ("-cli", rf"\b(?:redis|valkey|keydb)-cli{_ARGUMENTS}-a{_THEN}"),
    ("sqlcmd bcp", rf"\b(?:sqlcmd|bcp){_ARGUMENTS}-P{_THEN}?"),
    ("ldap", rf"\bldap[a-z]{{3,6}}{_ARGUMENTS}-w{_THEN}"),
    ("htpasswd", r"\bhtpasswd -(?=[a-zA-Z]{0,4}b)\w{1,5} (?:\S{0,100}[./$]\S{1,100} )?\S{1,40} "),
    ("rabbitmqctl", r"\brabbitmqctl (?:add_user|change_password) \S{1,40} "),
    ("chpasswd", r"\becho [\"']?\w{1,40}:(?=\S{1,100} ?\| ?(?:sudo )?chpasswd)"),
    ("-stdin", r"\becho (?:-n )?(?=\S{1,200} ?\|[^\n]{1,200}--password-stdin)"),
    (
        "identified",
        r"(?i)\bidentified (?:with \w{1,40} )?by (?:password )?(?=[\"']|\S{1,60}(?:;|\d))",
    ),
    (
        "auth credential",
        r"(?i)(?:auth ?[=:] ?|basic_?auth\w{0,10}|credentials?)"
        r"[(\[][\"'][^\"'\n]{1,60}[\"'], ?(?=[\"'])",
    ),
    (
        "login cred",
        r"(?i)\b(?:login|credentials|creds)(?: for(?: [\w.-]{1,30}){1,3}?)?(?::| is| are) "
        r"[\w.@-]{1,40}+(?: / |[/:])(?!/)(?=\S{0,30}[\d!])",
    ),
)
_HEADER = (
    r"(?i)(?:\bbearer|authorization\W{1,6}(?:basic|token|bot|api-?key|key|ssws)) {1,9}"
    r"([\w.~+/=|-]{11,}[\w=])"
    r"|\bcookie: [^\n]{0,200}?(?:sess|sid|auth)[\w.-]{0,20}=([\w.%+/=:-]{16,})"
    r"|[?&](?:sig|x-(?:amz|goog)-signature)=([\w%+/=-]{30,})"
)
_SECRET_DATA = r"(?m)^( {0,20})(?:data|stringData):[ \t\r]*+\n((?:\1 [^\n]*+\n?)++)"
_ENTRY = r"(?m)^ ++([\w.-]++): ++[\"']?([^\s\"']++)"


def find(text: str, lowered: str) -> Iterator[Finding]:
    if "@" in text:
        yield from _in_addresses(text, lowered)
    if text.count(":") > 3:
        for match in pattern(_PGPASS).finditer(text):
            if values.is_password(match[1], firm=True, quoted=True):
                yield Finding("a password", *match.span(1))
    if " " in text or "(" in text:
        for hints, lead in _LEADS:
            if any(hint in lowered for hint in hints.split()):
                yield from _after(text, lead)
    if any(
        hint in lowered for hint in ("bearer", "authorization", "cookie:", "sig=", "signature=")
    ):
        for match in pattern(_HEADER).finditer(text):
            if values.is_key(match[group := match.lastindex or 0]):
                yield Finding("an authorization header", *match.span(group))
    if "kind: Secret" in text:
        yield from _in_manifests(text)


def _in_addresses(text: str, lowered: str) -> Iterator[Finding]:
    for hint, source in _ENCLOSED:
        for match in pattern(source).finditer(text) if hint in lowered else ():
            if match[2] != match[1] and not values.is_stand_in(match[2][:WINDOW]):
                yield Finding("a password in a URL", *match.span(2))
    for match in pattern(_TOKEN_AS_USER).finditer(text) if "://" in text else ():
        if values.is_key(match[1]):
            yield Finding("a token in a URL", *match.span(1))


def _after(text: str, source: str) -> Iterator[Finding]:
    position = 0
    while match := pattern(source).search(text, position):
        position, lead = match.end(), values.lead_of(text, match.end())
        value = values.read(text, position, lead)
        # `-p` also publishes a port.
        is_port = pattern(r"[\d.]++:[\d:]++(?:/\w+)?|\d{1,5}").fullmatch(value.text)
        firm = value.quoted or any(map(str.isdigit, value.text))
        if not is_port and values.is_password(value.text, firm=firm, quoted=value.quoted):
            value = values.read(text, position, lead, len(text))
            position = value.end
            yield Finding("a password", value.start, value.end)


def _in_manifests(text: str) -> Iterator[Finding]:
    """All that a Kubernetes Secret holds is secret, whatever its name."""
    start = 0
    for document in text.split("\n---"):
        end = start + len(document)
        if pattern(r"kind: Secret\b").search(document):
            for data in pattern(_SECRET_DATA).finditer(text, start, end):
                for entry in pattern(_ENTRY).finditer(text, *data.span(2)):
                    if values.is_key(entry[2], least=8):
                        yield Finding("a value of a Kubernetes Secret", *entry.span(2))
        start = end + len("\n---")
