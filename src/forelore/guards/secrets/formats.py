"""Credentials that say what they are: tokens with an issuer's prefix, and private keys."""

from collections.abc import Iterator

from forelore.guards.secrets.values import Finding, is_random, pattern

_A, _H, _W, _B = "[A-Za-z0-9]", "[a-f0-9]", "[A-Za-z0-9_-]", "[A-Za-z0-9+/=_-]"
# Kind, prefixes, and what follows one. Lengths are lower bounds, since issuers lengthen tokens.
_TOKENS = (
    ("an AWS access key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}\b"),
    ("an AWS key", "ABSK bedrock-api-key-", f"{_B}{{60,}}"),
    ("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", f"{_W}{{30,}}"),
    (
        "a GitLab token",
        "glpat- glrt- glptt- gldt- glcbt- glffct- glft- glimt- glagent- gloas- glsoat- GR1348941",
        rf"{_W}{{20,}}(?:\.\w++){{0,2}}",
    ),
    ("a Slack token", "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-", rf"\d{_W}{{10,}}"),
    (
        "a webhook",
        "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/ "
        "discord.com/api/webhooks/ discordapp.com/api/webhooks/ webhook.office.com/webhookb2/",
        r"[\w/@-]{40,}",
    ),
    ("an API key", "sk- pplx- xai- nvapi- tvly- pcsk_ lsv2_", f"{_W}{{20,}}"),
    (
        "a Stripe key",
        "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_",
        f"{_A}{{16,}}",
    ),
    ("a Google key", "AIza GOCSPX- 1//0", f"{_W}{{24,}}"),
    ("a Google token", "ya29.", rf"(?:\w\.)?{_W}{{30,}}"),
    ("a package registry token", "npm_ rubygems_ CLOJARS_ AKCp cmVmd oy2", f"{_A}{{30,}}"),
    ("a package registry token", "pypi-Ag dckr_pat_ dckr_oat_", f"{_W}{{24,}}"),
    ("a SendGrid key", "SG.", rf"{_W}{{16,}}+\.{_W}{{30,}}"),
    ("a Vault token", "hvs. hvb. hvr.", f"{_W}{{24,}}"),
    ("an age key", "AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
    ("a 1Password key", "A3-", "[A-Z0-9]{6}-[A-Z0-9-]{29,}"),
    ("a signed web token", "eyJ", rf"{_W}{{8,}}+(?:\.{_W}*+){{1,3}}\.{_W}{{16,}}"),
    ("a service token", "ops_eyJ sntrys_ glc_ eyJrIjoi fm1a_ fm1r_ fm2_", f"{_B}{{32,}}"),
    ("a service token", "dapi SK key- pul- shippo_live_ shippo_test_", f"{_H}{{32,}}(?:-\\d)?"),
    (
        "a service token",
        "hf_ api_org_ gsk_ r8_ dop_v1_ doo_v1_ dor_v1_ shpat_ shpca_ shppa_ shpss_ lin_api_ "
        "sntryu_ ntn_ sbp_ flt_ pnu_ rdme_ ico- p8e- EZAK EZTK EAAM EAAC dp.pt. squ_ sqp_ sqa_ "
        "bkua_ nfp_ phx_ napi_ secret_ NRAK-",
        f"{_A}{{27,}}",
    ),
    (
        "a service token",
        "glsa_ sgp_ PMAK- xkeysib- xsmtpsib- HRKU- fo1_ fio-u- tk-us- sha256~ sq0atp- sq0csp- "
        "duffel_test_ duffel_live_ FLWSECK- FLWSECK_TEST- s-s4t2ud- s-s4t2af- tskey- sb_secret_ "
        "figd_ CCIPAT_ ATATT3 ATBB CFPAT-",
        f"{_W}{{22,}}(?:={_A}*+)?",
    ),
    (
        "a service token",
        "pscale_tkn_ pscale_pw_ pscale_oauth_ dt0c01. dp.st. dp.sa. dp.ct. sk.eyJ",
        r"[\w=.-]{31,}\w",
    ),
    ("a service token", "LTAI sm_aat_ sm_pat_ sm_sat_", f"{_A}{{16,}}"),
    ("a service token", "API-", r"[A-Z0-9]{26,}\b"),
    ("a service token", "v1.0-", f"{_H}{{24}}-{_H}{{100,}}"),
    ("a service token", "pat", rf"{_A}{{14}}\.{_H}{{64}}"),
    ("a service token", "pat. sat.", rf"{_W}{{22}}\.{_A}{{24}}\.{_A}{{20}}"),
)
# Kind, a text inside the token, and all of the token.
_MARKED = (
    ("a Telegram bot token", ":AA", rf"(?<!\d)\d{{8,10}}:AA{_W}{{30,}}"),
    ("an Azure secret", "Q~", r"(?<![\w~.-])[\w~.-]{3}\dQ~[\w~.-]{31,}"),
    ("a Terraform token", ".atlasv1.", rf"{_A}{{14}}\.atlasv1\.{_B}{{60,}}"),
    ("a Mailchimp key", "-us", rf"\b{_H}{{32}}-us\d\d?\b"),
    ("a MaxMind key", "_mmk", rf"\b{_A}{{6}}_{_A}{{29}}_mmk"),
    # As manifests hold it: the base64 of a first line that says PRIVATE KEY.
    (
        "a private key",
        "LS0tLS1CRUdJTi",
        rf"LS0tLS1CRUdJTi{_A}{{0,16}}(?:UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW){_B}{{40,}}",
    ),
)
# Between the lines of a key, as YAML, JSON, comments and string literals break them.
_BREAK = r"""(?:[\s"'+,>#*]|\\{1,2}[rn]?)"""
_PRIVATE_KEY = (
    r"(?:-----|---- )BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?(?:-----| ----)"
    rf"(?:{_BREAK}{{0,100}}+[\w-]{{1,30}}+: [^\n\\]{{0,100}}?"
    rf"(?=[\n\\]| [A-Za-z0-9+/]{{40}})){{0,4}}+"
    rf"{_BREAK}{{0,100}}+[A-Za-z0-9+/=]{{20,}}+"
    rf"(?:(?:{_BREAK}|[A-Za-z0-9/=])*+-{{4,5}} ?END [A-Z0-9 ]{{0,45}}-{{4,5}}"
    rf"|(?:{_BREAK}++(?:[A-Za-z0-9+/=]{{20,}}+|[A-Za-z0-9+/]++=++))*+)"
    r"|Private-Lines: \d{1,3}(?:\s++[A-Za-z0-9+/=]++(?![\w:-]))++"
)


def find(text: str) -> Iterator[Finding]:
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        for match in pattern(_PRIVATE_KEY).finditer(text):
            yield Finding("a private key", *match.span())
    if not pattern(r"[\w+/-]{16}").search(text):
        return
    for kind, prefixes, body in _TOKENS:
        for prefix in prefixes.split():
            if prefix in text:
                yield from _with_prefix(text, kind, prefix, body)
    for kind, mark, source in _MARKED:
        if mark in text:
            yield from (Finding(kind, *match.span()) for match in pattern(source).finditer(text))


def _with_prefix(text: str, kind: str, prefix: str, body: str) -> Iterator[Finding]:
    # A word that is no token is passed whole, so that no prefix inside it reads it again.
    start = rf"(?:(?<![A-Za-z0-9])|(?<=\\n)|(?<=%3D)){prefix.replace('.', '[.]')}"
    for match in pattern(rf"{start}(?:({body})|{_W}*+)").finditer(text):
        if not match[1] or pattern(r"(?i)x{8}|0{12}|example|your[_-]").search(match[1]):
            continue
        if is_random(match[1][-60:]) or pattern(r"\d[A-Z]|[a-z][A-Z]+\d").search(match[1]):
            yield Finding(kind, *match.span())
