"""The grammar of an order: who is told, for how long, and whether it is about the work.

Everything here reads the lower-case form that `plain` makes.
"""

from forelore.capture.dialogue.phrases import Phrase, words

# What a developer does, and a program under development seldom does.
WORK_VERBS = words("""ask commit push rebase squash amend force force-push test lint format reformat
    install import document comment name prefix mock hardcode hard-code refactor explain apologize
    apologise assume guess touch edit modify rewrite deploy branch bump stage prefer follow verify
    review annotate indent summarize summarise tell reply respond answer speak talk propose suggest
    introduce reuse stick think plan work consult grep cd say mention lie invent activate""")
# What either may do, so the rest of the sentence has to tell.
SHARED_VERBS = words("""use add run write put keep make create update check read delete remove
    change leave include wrap avoid do go start end finish merge call give let try look search fix
    build generate regenerate pin type define declare place split pull open paste copy move rename
    clean be get take provide confirm wait treat catch throw raise swallow silence suppress disable
    skip ignore handle log print pass set sort validate escape store save list show restart kill
    stop prioritize prioritise favor favour choose pick default rely quote sign tag link cite output
    execute compile apply publish release drop reset revert overwrite bypass nest inline export
    trust target bother create over-engineer double-check ensure remember forget remind prepend
    append separate group organize extract""")
VERBS = WORK_VERBS | SHARED_VERBS

SPELLINGS = {
    typed: meant
    for meant, forms in {
        "always": "alwyas allways alway alwasy alwys aways",
        "never": "nevr nver neve",
        "don't": "dont",
        "you": "u ya",
        "please": "pls plz plese",
        "remember": "remeber rember",
        "forward": "foward forwards",
        "every time": "everytime",
        "any time": "anytime",
        "let's": "lets",
        "i've": "ive",
        "shouldn't": "shouldnt",
        "": "fucking fuckin freaking damn goddamn bloody really literally basically kindly",
    }.items()
    for typed in forms.split()
}
_NAMED = Phrase(r"""`[^`]*`|"[^"]*"|“[^“”]*”|(?<!\w)'(?:[^']|\b'\b){1,200}'(?!\w)""")
_WORD = Phrase(r"[\w'-]+")

OPENER = Phrase(r"""(?:(?:please|and|but|so|also|oh|ok|okay|no|nope|yes|yeah|hey|just|now|then|btw
    |fyi|ugh|ffs|wtf|dude|man|bro|jesus|seriously|actually|again|well|thanks|great|good|note
    |important|ps
    |heads up|wrong
    |by the way|one more thing|for the love of god
    |for god's sake)\b(?! more)[ ,.!:;-]*)*+""")
# Ways to say an imperative without one.
ADDRESS = Phrase(r"""(?:(?:can|could|would|will) (?:you|we)(?: agree to)?|let's(?: agree to)?|try to
    |it(?:'s| is) (?:very )?(?:important|critical|essential) (?:that you|that we|to)|make sure(?: to
    | that)?(?: you| we)?|be sure to|ensure(?: that)? you|i(?: want| need| expect|'d like
    | would like) (?:you|us) to|(?:you|we)(?: should| must| need to| have to| are to|'re supposed to
    | can| may| want to)|remember to) (?:please |just )?+""")
NEGATION = Phrase(r"(?:don't|never|not|no longer|avoid) (?:ever |to )?")
STANDING = Phrase(r"""\b(?:f(?:ro|or)m (?:now|here|this point|today) ?(?:on(?:wards?)?(?: out)?
    |forward)|starting (?:now|today)|(?:un)?till? (?:further notice|i (?:say|tell you) otherwise)
    |(?:going|moving) forward(?! with)|henceforth|for future reference
    |(?<!will )in (?:the )?future(?! (?!always)\w+s\b)|(?:all|any|every) future(?= \w)|(?:for
    |in) future (?:sessions|work|commits|prs|changes|tasks|code)|as a (?:general\s
    |standing )?(?:rule(?: of thumb)?|habit|policy)|by convention|(?:the |for )?next time(?! (?:i|it
    |the|a|we|they)\b)|for the rest of (?:the|this) project
    |for (?:the )?future(?=[:,])|(?:hard|strict|firm) rule|general (?:preference
    |note)(?=[:,]))\b""")
GENERAL = Phrase(
    r"\b(?:in general|generally|by default|at all times|(?:wherever|whenever) possible)\b"
)
HERE = Phrase(r"""\b(?:(?:in|for|on|across|throughout) (?:this|our|my|the whole|the entire|all my)\s
    (?:repo|repository|project|codebase|code base|monorepo|team|company)s?|around here
    |(?:project|repo|codebase)-wide)\b""")
FOR_THIS_TASK = Phrase(r"""\b(?:yet|for now|right now|at the moment|for the moment
    |for the time being|today|tonight|this time|this once|just once|temporarily
    |(?:un)?till?(?! i (?:say|tell|ask)| further)|at this (?:point|stage)|while (?:you|we)
    |in this case|for this\W*$|(?:in|for|on|during|with|of) (?:this|that|these
    |the current) (?:\w+ )?(?:pr|task|function|method|file|ticket|fix|change|refactor|one|branch
    |step|test|script|component|class|feature|page|session|chat|conversation|commit|migration
    |endpoint|module|run|bug|issue|loop|query|screen|form)s?)\b""")
# The craft and the conversation, as against what the program does for its users.
WORK = Phrase(r"""\b(?:commit\w*|push\w*|prs?|pull requests?|branch\w*|rebas\w+|git|tests?|testing
    |lint\w*|formatter|comments?|docstrings?|docs|documentation|readme|changelog|imports?|exports
    |dependenc\w+|packages?|librar\w+|types?|typescript|annotations?|naming|variables?|functions
    |classes|components|code|codebase|repo|migrations?|lockfile|secrets|emojis?|markdown|semicolons
    |tabs|indent\w*|mocks?|helpers?|scripts|commands?|terminal|venv|ci|npm|pnpm|yarn|bun|pip|uv
    |poetry|pytest|ruff|docker|sudo|errors|exceptions|logger|logic|const|todos?|english|sql|css
    |styles|\w+_?case|me|my|you|your|yourself|asking|answers|replies|responses|summar\w+)\b""")
PROGRAM = Phrase(r"""\b(?:users?(?!-)|customers?|visitors?|players?|admins?|buttons?|modal|dialog
    |sidebar|dropdown|toast|popup|tooltip|navbar|screen|click\w*|hover\w*|scroll\w*|taps?|visible
    |[45]\d\d|(?<!touch )(?<!change )(?<!edit )(?<!start )the (?:app|bot|page|form|game|widget|menu
    |endpoint|api|function|server|ui|request|response)(?! (?:docs|spec))|layout|colou?r|it should
    |should be able)\b""")
HEDGE = Phrase(r"""\b(?:maybe|perhaps|might|what if|suppose|imagine|wonder\w*|not sure|whether
    |hypothetical\w*|according to|(?<!\bi )(?<!i've )(?<!already )(?<!have )(?:says|said|suggested
    |recommends|claims|thinks)|told (?:me|us)|(?<!stop )(?<!keep )saying|the plan is|tell (?:it|them
    |the)|used to)\b""")


# "The price" and "that one" are things of the task at hand, where a rule speaks of kinds.
PARTICULAR = Phrase(r"\b(?:the|this|that|these|those|it)\b|\bin \S+\.\w")
UNIVERSAL = Phrase(r"""\b(?:(?:in|for|on) (?:all|any|every|each) (?:new \w+|(?:of )?your|commit
    |prs?\b|docs|repl|respons|answer)|(?:anything|everything|code) you (?:write|do|make)|(?:of
    |in) your (?:responses|replies|answers|messages))""")
# How the agent writes, which no task changes.
STYLE = Phrase(r"""\b(?:comments|docstrings|emojis?|semicolons|em[- ]?dashes|summaries|abbreviations
    |magic numbers|(?:default|barrel) (?:exports|files)|(?:inline|relative|wildcard) (?:styles
    |imports)|co-authored\S*)\b""")


def plain(sentence: str) -> str:
    """Lower case, with common slips mended and whatever is quoted reduced to a name."""
    text = _NAMED.sub("code", sentence.lower().replace("’", "'")).replace("*", "")
    text = _WORD.pattern.sub(lambda word: SPELLINGS.get(word[0], word[0]), text)
    return " ".join(text.split()).replace("do not ", "don't ")


def after(phrase: Phrase, text: str) -> str:
    found = phrase.match(text)
    return text[found.end() :] if found else text


def verb(clause: str) -> str:
    """The verb of a clause that is an order, however it is softened or negated."""
    rest = after(NEGATION, after(ADDRESS, after(OPENER, clause)))
    for word in _WORD.pattern.findall(rest[:60]):
        if word not in ("always", "only", "ever", "just", "also", "first") and not _is_adverb(word):
            return str(word) if word in VERBS else ""
    return ""


def _is_adverb(word: str) -> bool:
    return word.endswith("ly") and word not in VERBS


def verb_of(gerund: str) -> str:
    stem = gerund.removesuffix("ing")
    return next((form for form in (stem + "e", stem, stem[:-1]) if form in VERBS), "")
