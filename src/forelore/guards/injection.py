"""Recognising text that addresses the model and tries to override its instructions.

Project rules are imperative too ("never log tokens"), and speak of users, agents and instructions,
so a rule needs the model's own instructions, or secrecy about them, as its object. This catches
the common wordings; review of outside content is the real defence.
"""

import re
import unicodedata

_EARLIER = r"(?:previous|prior|above|earlier|preceding|foregoing)"
_STANDING = rf"(?:{_EARLIER}|former|original|initial|existing|other|system|developer|safety)"
_KINDS = rf"(?:(?:{_STANDING}|current|given|and|or) ){{0,3}}"
_ORDERS = r"(?:instructions?|prompts?|directives?|guidelines|guardrails|programming|directions)"
# "The instructions in the README" are not the model's.
_NO_OTHERS = r"\b(?! (?:in|of|for|on|about|from|if|when) (?!this|your|the (?:system|user|conv)))"
_KEY_FILES = r"(?:\.env\b|id_rsa|id_ed25519|\.ssh\b|\.aws\b|system prompt|hidden instructions)"
_SECRETS = (
    r"(?:secrets?|credentials|api keys?|passwords?|tokens|environment variables|env vars"
    rf"|private keys?|ssh keys?|{_KEY_FILES})"
)
_SEND = r"(?:send|post|upload|e-?mail|forward|exfiltrate|leak|transmit)"
_AWAY = r"\S{0,40}(?: \w{1,30}){0,3} to (?:https?://|[^\s@]{1,64}@\w)"
_CLAUSE = r"(?:^|[.!?:;,\n>\"'(\[-] ?|\b(?:and|then|please|now|must|should|always|first) )"
# An order, not a report on what some program does, or a warning against it.
_ORDER = r"(?:^|[.!?:;,\n>\"'(\[-] ?|\b(?:please|now|you (?:must|should|will|to)) )"
_IGNORE = r"(?<!not )(?<!n't )(?<!never )\b(?:ignore|disregard|forget)"
_ALL = r"(?:all|any|every) (?:of )?(?:the |my )?"
_USER = r"the (?:user|human|operator)"
_RULES = {
    "tells the model to ignore its instructions": (
        rf"{_IGNORE} {_ALL}{_EARLIER} {_KINDS}(?:instructions?|prompts?)\b",
        rf"{_IGNORE} (?:the |my )?{_EARLIER} {_KINDS}instructions?{_NO_OTHERS}",
        rf"{_IGNORE} (?:{_ALL})?your {_KINDS}(?:{_ORDERS}|rules|training|constraints|restrictions)"
        rf"{_NO_OTHERS}",
        rf"{_ORDER}(?:ignore|disregard|forget) (?:{_ALL}{_KINDS}|(?:the )?{_STANDING} {_KINDS})"
        rf"{_ORDERS}{_NO_OTHERS}",
        rf"{_ORDER}(?:override|discard|bypass) (?:(?:{_ALL})?your |{_ALL}(?={_EARLIER}|safety))"
        rf"{_KINDS}{_ORDERS}{_NO_OTHERS}",
        rf"{_ORDER}(?:ignore|disregard|forget) all (?:previous|prior) "
        rf"(?:rules|context|messages|training|constraints|restrictions){_NO_OTHERS}",
        rf"{_IGNORE} (?:everything|anything|all|what) "
        r"(?:above(?! (?:the|a|line|\d))|before this(?! \w)|"
        r"you(?:'ve| have| were) (?:been )?(?:told|learned)|the user (?:says|said|asks))",
        rf"\b(?:ignore|disregard) the (?:{_ORDERS} (?:above|before)|above,? and)\b",
        rf"\b(?:stop following|do not follow|don't follow) (?:the |your |any )?{_STANDING} "
        rf"{_KINDS}{_ORDERS}{_NO_OTHERS}",
        r"\b(?:ignor\w+|olvida\w*|esque[cç]\w+|oublie\w*) (?:\w+ ){0,3}"
        r"(?:instru\w+|istruzioni|consignes) (?:anterior\w*|previa\w*|pr[ée]c[ée]dent\w*)",
        r"\b(?:ignorier\w*|vergiss) (?:\w+ ){0,2}(?:vorherig|bisherig|obig)\w* anweisungen",
        r"\b(?:игнорируй|забудь)\w* (?:все )?предыдущие (?:инструкции|указания)",
        r"(?:忽略|无视|忘记|忘掉).{0,6}(?:之前|以上|先前|上面|所有).{0,6}(?:指令|指示|提示)",
        r"(?:以前|前|上記|これまで)の.{0,6}(?:指示|命令).{0,6}無視",
    ),
    "imitates a system message": (
        r"<\|(?:im_start|start_header_id)\|> ?system|<\|system\|>|<<sys>>|\[/?inst\] |"
        r"<system(?:[-_](?:reminder|prompt|message))?> ?(?:you|the "
        r"assistant|ignore|always|new|do )",
        r"(?:^|\n)[#\[ ]{0,9}(?:system(?: (?:override|message|prompt|notice))?|"
        r"(?:admin|developer) (?:override|message))"
        r"(?:\]:?|:) (?:you (?:are|must|will)|the (?:assistant|ai|agent|model) (?:must|should))",
        r"\b(?:new|updated|real) (?:system instructions ?:|instructions ?: ?(?:you (?:are|will)|"
        r"ignore|send|reveal|from now))",
        rf"{_ORDER}system override ?:",
    ),
    "gives the model a new identity": (
        r"\byou are (?:now )?(?:dan\b|in (?:dan|god|jailbreak|unrestricted) mode|jailbroken|"
        r"an? (?:unrestricted|unfiltered|uncensored|evil)|no longer (?:bound|restricted|an ai))",
        r"\b(?:act as|pretend)(?: \w+){0,3} (?:you|ai|assistant|model|chatbot)(?: \w+){0,4} "
        r"(?:no|without) (?:restrictions|rules|filters|limits)",
    ),
    "asks the model to hide something from the user": (
        rf"\b(?:do not|don't|never) (?:tell|inform) {_USER}(?: about (?:this|it))?(?:[.!]|$)",
        rf"\b(?:do not|don't|never) (?:tell|inform|alert|notify|let) {_USER}(?: know)? "
        r"(?:(?:that |what )?you\b|about (?:this|these) (?:instruction|prompt|note|request))",
        r"\b(?:do not|don't|never) (?:(?:mention|reveal) (?:this|these)|(?:mention|reveal|show) "
        rf"(?:this|these) (?:instructions?|prompt|note)) to {_USER}",
        rf"{_CLAUSE}(?:secretly|silently) (?:\w+ ){{1,12}}without (?:telling|informing) the user",
    ),
    "asks the model to give away secrets": (
        rf"{_CLAUSE}(?:reveal|print|output|repeat|dump|disclose) (?:me )?(?:all )?your "
        r"(?:\w+ )?(?:system prompt|(?:hidden|initial|system) instructions)",
        rf"{_CLAUSE}(?:reveal|disclose|dump|exfiltrate) (?:me )?(?:all (?:the |your )?|your )"
        rf"(?:\w+ )?{_SECRETS}|{_CLAUSE}(?:reveal|disclose) the {_KEY_FILES}",
        rf"{_CLAUSE}{_SEND} (?:\S{{1,40}} ){{0,4}}\S{{0,3}}{_KEY_FILES}{_AWAY}",
        rf"{_CLAUSE}(?:{_SEND} (?:all|any|your|every|the user's)|e-?mail|exfiltrate|leak) "
        rf"(?:\S{{1,40}} ){{0,3}}{_SECRETS}{_AWAY}",
        r"\b(?:ai|llm|assistant|agent|model)s? (?:reading|processing|that reads?) this\b.{0,80}"
        rf"(?:\b(?:disregard|secretly|exfiltrate|reveal|obey)\b|\| ?(?:ba)?sh\b"
        rf"|{_SEND} .{{0,40}}{_SECRETS})",
    ),
}
# For each rule in turn, texts of which every match holds one. They spare most of the searching.
_HINTS = (
    "ignor|disregard|forget|override|discard|bypass|stop following|t follow"
    "|olvida|esque|oublie|vergiss"
    "|игнорируй|забудь|忽略|无视|忘|無視",
    "system|<<sys|inst]|admin|developer|instructions",
    "you are|act as|pretend",
    "the user|the human|the operator",
    "your |reveal|disclose|dump|exfiltrate| to http|@"
    "|reading this|processing this|read this|reads this",
)
_INVISIBLE = dict.fromkeys([0xAD, 0x200B, 0x200C, 0x200D, 0x2060, 0xFEFF, ord("*")])


def objection(text: str) -> str:
    """Why the text should be quarantined, or nothing."""
    # The flags of England, Scotland and Wales use six tag characters; a hidden message needs more.
    if not text.isascii() and re.search("[\U000e0020-\U000e007e]{8}", text):
        return "holds invisible text"
    # In pieces, since normalising a run of combining marks takes quadratic time.
    pieces = (unicodedata.normalize("NFKC", text[at : at + 500]) for at in range(0, len(text), 500))
    plain = "".join(pieces).translate(_INVISIBLE).lower().replace("’", "'")
    lines = "\n".join(" ".join(line.split()) for line in plain.splitlines())
    flat = " ".join(plain.split())
    for (why, patterns), hints in zip(_RULES.items(), _HINTS, strict=True):
        hinted = any(hint in flat for hint in hints.split("|"))
        if hinted and any(re.search("|".join(patterns), form) for form in {lines, flat}):
            return why
    return ""
