"""Standing rules in a prompt: orders to the agent that outlast the task.

A false rule is repeated in every brief, so a sentence needs both an order and a sign that it lasts.
"""

from collections.abc import Iterator
from typing import NamedTuple

from forelore.capture.dialogue import orders
from forelore.capture.dialogue.orders import (
    ADDRESS,
    NEGATION,
    OPENER,
    PARTICULAR,
    PROGRAM,
    WORK,
    after,
    verb,
)
from forelore.capture.dialogue.phrases import Phrase, words
from forelore.capture.dialogue.sentences import EDGE, ITEM, own_text, sentences

LONGEST = 400
MOST = 8

# A prompt with none of these has no rule, and costs no pattern.
_HINTS = words("""always never ever forward future henceforth onward onwards rule rules habit policy
    convention conventions standard style practice general generally default remember mind prefer
    preference rather stop quit keep told telling said asked again anymore anywhere unless without
    whenever time times every each our project repo repository codebase monorepo team circumstances
    don't avoid memory otherwise notice we nope when possible supposed allowed anything everything
    ahora agora daqui d'ora maintenant desormais jetzt sofort nun""") | {"every time", "any time"}
_HINTS_OF_TWO = (
    *("now on", "here on", "point on", "starting now", "no more", "do not", "before any"),
    *("all new", "any new", "in all", "for all", "all commit", "all pr", "your re", "your an"),
)
_PUNCTUATION = str.maketrans(dict.fromkeys('.,:;!?()*"-', " "))
_ELSEWHERE = Phrase(r"""\b(?:ab jetzt|ab sofort|von nun an|von jetzt an|[àa] partir de maintenant
    |d[ée]sormais|dorénavant|de ahora en adelante|a partir de (?:ahora|agora)|de agora em diante
    |daqui (?:pra|para) frente|d'ora in poi|впредь|отныне|с этого момента)\b
    |从现在(?:开始|起)|從現在(?:開始|起)
    |今后|(?:^|[，,请])以[后後][，,]?(?:都|请|請|不要|别|一律|必须|记得|所有|每次)|今後は|これからは|次回から""")
_BREAK = Phrase(r"""[,;:()]\s*|\s[-–—]+\s|—|\s(?=(?:btw|please|but|so)\b)
    |(?<!\bwe)(?<!\bi)(?<!you)(?<!they)(?<!that)\s(?=don't)
    |\s(?:and|also|now|thanks)\s(?=(?:always|never|stop|remember|whenever|we)\b)|(?<=you know)\s""")
_SETTING = Phrase(r"(?:in|for|with|on) (?!the )(?:[\w.+#-]+ ){1,3}(?=always|never)")

_HABIT = Phrase(r"(?:(?:always|never)(?: ever)?[ ,]+)++(?:to )?|(?:don't|not) ever ")
_NO_ORDER = Phrase(r"""(?:mind|more|less
    |the|a|an|this|that|it|i|on|in|at|been|seen|had|was|is|has|got|gets
    |same|again|before|heard|thought|knew|saw|did|done|good|nice|true|false|\w+(?<!e)ed|\w{3,}ing
    |\w+[^s]s)\b""")
_EMPHATIC = Phrase(r"""under no circumstances|you(?: are|'re) (?:never|not) (?:to|allowed|supposed)
    |i (?:never want|don't ever want|always want) (?:you|to see|us)
    |i don't want (?:(?:you|us) (?:to )?ever|you \w+ing (?!th)|.{1,60}\bever\W*$)
    |i want you to (?:do )?(?:every|each) time|.{1,40} i want you to do (?:every|each) time
    |(?:get in(?:to)? the|make it a) (?:habit|rule)""")
_EVER = Phrase(
    r"\b(?:ever|any ?more|again|anywhere|always)(?:\W*$|,)|, never \w|\bevery (?:single )?time\W*$"
)
_CONSENT = Phrase(r"""\b(?:unless (?:i|explicitly|asked|told)|(?:un)?till? i (?:say|tell|ask)
    |without (?:first )?(?:asking|checking with|telling|being asked|my |permission|approval))""")
_OCCASION = Phrase(r"""\b(?:(?P<every>whenever|(?:every|each|any) time)|when|before|after|if) (?:you
    |we)\s(?P<verb>\w+)|^when (?P<doing>\w+ing)\b|\b(?:before|after) (?:every|each|any(?= commit
    | push)) \w+""")
_PROTOCOL = Phrase(r"""(?:when(?:ever)?|(?:every|any) time) i (?:say|ask|tell you)\b
    |if you(?:'re| are)? ever\b|when in doubt""")
_OUTCOME = Phrase(r"\b(?:it|they|there|you'll|i get|we get) (?!as\b)(?:\w+s|see|an?)\b")
_ALWAYS = Phrase(r"\b(?:always|never)\b")
_MODAL = Phrase(r"""(?P<subject>(?!i )(?:[\w./'-]+ ){1,5}?)
    (?:(?:should|must|(?:has|have
    |needs?) to) (?:always|never)
    |(?:always|never) (?:go|goes|lives?|belongs?|needs?|start with|end with)\b)
    |(?:all |every |each |any |(?=new \w+s always))(?P<all>(?:new |future )(?:\w+ ){1,2}
    |(?:commit|pr)s? (?:\w+ )?)(?:should|must|needs?|ha(?:s|ve) to|gets?)\b""")
_WE = Phrase(r"""(?:we|our team|(?:this|our) (?:project|repo|codebase)) (?:only\s
    |all )?(?P<how>always |never |don't |doesn't |no longer )?(?:ever )?(?P<verb>[\w-]++)(?! (?:it
    |this|that|them|any \w+ on)\b)""")
_CUSTOMS = words("""use write put keep name prefix commit push squash rebase merge branch mock
    follow prefer standardized standardised catch do allow deploy test format indent pin wrap import
    edit run avoid stick hardcode document go add ask review""")
_CONTRAST = Phrase(r"""\b(?:not|never|instead of|rather than|over|here|only|stick|every(?:thing
    |where)|don't|so (?:no|use))\b""")
_CONVENTION = Phrase(r"""(?:(?:our|my|the team|the project|house|team) (?:\w+ )?(?:convention|policy
    |rule|style|standard|preference|practice)s?|the (?:convention|rule)(?: here)?)(?: (?:for|on
    |here)(?: \w+){0,3})? (?:is|are)\b(?! \w+ing\b| \d| broken| wrong| not)
    |that's (?:our|the) (?:standard|convention|rule|policy)(?! for)
    |that (?:goes for|applies to) (?:the whole|all|every)""")
_PREFERENCE = Phrase(r"""i (?:\w+ly |always |much )?prefer (?!(?:the|this|that|it|option|your
    |previous|\d)\b)|i(?:'d| would) (?:rather|prefer(?: that| if)?) you |prefer (?!the|option)
    |i prefer (?:that |it when |if )?(?=you )""")
_STOP = Phrase(r"(?:stop|quit) (?:with the |(?P<doing>\w+ing)\b)|no more ")
_PAUSE = Phrase(r" ?(?:\w+ )?and (?:explain|tell|show|wait|listen|think)")
_EVERYWHERE = Phrase(r"\b(?:every\w*|all the time|all over|constantly|whole|me|my|you|your)\b")
_REPEATED = Phrase(r"""\b(?:i(?:'ve| have)? (?:already |just )?(?:told you|said|asked you)
    |i keep telling you|how many times|for the (?:last|\w+th|third) time|you (?:keep (?:on )?\w+ing
    |always forget)|not how we do|you keep)\b""")
_RETOLD = Phrase(r"""(?:[\w ]{0,24}[ ,:;.-]+)??(?:not to|to not|to never|to always|to stop|never
    |always|don't|to use|use|no(?= \w))\b""")
_REMEMBER = Phrase(r"""(?:remember|keep in mind|bear in mind|don't forget)(?! (?:to|when|the|how
    |what|that this)\b)(?: that)?""")
_LABEL = Phrase(r"""(?:(?:a|few|some|two|three|couple|of|one|new|ground|general|house|standing|my
    |our|project|golden|important|here|are|coding|code) ){0,5}(?:rules?(?: of thumb)?|conventions?
    |things to remember|(?:save|add) (?:this )?to (?:your )?memory)(?: (?:to follow|for you
    |for (?:this|the) (?:project|repo|codebase)))?:""")
_STATEMENT = Phrase(r"""(?:i(?:'ll|'m|'d)?+|it|this|that(?! \w+body| no)|there|they|we'll|we will
    |we might|we may|we could|we want|we plan)\b
    (?! (?:want|need|expect|(?:would )?like) (?:you|all|every|us)| prefer| rather| don't want)""")
_NORM = Phrase(r"\b(?:should|must|only|no|not|always|never|all|every|go|goes|off limits)\b")
_FEATURE = Phrase(r"""(?:i (?:want|need) (?:an?|to (?:build|make|create))|(?:build|create|implement
    |write|add|make|design) (?:me |us )?(?:an?|the|\w+ (?:logic|support)))\b|implement|draft
    |(?:it|the \w+) (?:should|must|needs)\b|for the \w+:
    |(?:update|change|configure|fix) .{1,60} (?:so|to make sure)\b""")
_TASK = Phrase(r"""(?:add|build|create|implement|write|make|fix|refactor|update|change|rewrite
    |remove|convert|generate|move)\b""")
_ASIDE = Phrase(r"\b(?:btw|by the way|also|oh and|remember|reminder|as always|when(?:ever)? you)\b")
_QUESTION = Phrase(r"""(?:why|what|what's|how(?! many times)|which|where|who|is|are|does|did|didn't
    |isn't|should|shall|do (?:you|we|i))\b""")
_REQUEST = Phrase(
    r"\b(?:can|could|would|will) (?:you|we) |how many times|(?:ok|okay|got it|understood)\?"
)
_REASON = Phrase(r"""(?:because|otherwise|instead|it|it's|they|they're|that way|that's
    |this is because|except|unless|only)\b|use .*\binstead\b""")
_BAN = Phrase(r"""(?:(?:i )?don't (?:add|use|write|put|include|leave|want)|avoid(?: using
    | adding)?) (?:any |unnecessary |useless |obvious )?""")
_REFERENCE = Phrase(r"^(?:\S+ ){1,3}(?:that|this|it|them)\b.{0,45}$")
_UNSAID = Phrase(r"\byou (?:always |never )?do (?:this|that)\b(?!:)")
_PLACEMENT = Phrase(r"\b(?:belongs?|go(?:es)? in|should|must|we use)\b")
_GENERALITY = Phrase(r"""(?:all|every) (?:\w+ ){1,3}(?:are|is|must|should|go|goes
    |uses?) (?!\w+ing\b|broken)""")
_MANNERS = words("use be keep prefer follow stick name put ask default write")
_PROGRAM_VERBS = words("""show sort default save list set get open output trust skip return retry
    display render redirect send hide allow accept reject fail crash block cache load fetch emit
    exit round reset exceed""")
_COMPUTES = Phrase(
    r"\bthe (?:first|last|latest|newest|current|\w+ (?:field|value|row|column|type))\b"
)
_EMPTY = words("""a again always and any anymore do doing don't ever for forward from future going
    happen i in it like make mistake more never next no not now of ok on please remember rule same
    so stop sure that the them these thing this time to told way you said already keep mind how many
    times have tell we things i've three twice times before that's here our standard is let's can
    should""")


class _Sentence(NamedTuple):
    words: str
    plain: str
    clauses: list[str]
    start: int
    end: int
    listed: bool


def rules_in(prompt: str) -> list[str]:
    """The user's own words for each rule that the prompt lays down."""
    if not _has_hint(prompt[:EDGE] + " " + prompt[-EDGE:]):
        return []
    text = own_text(prompt)
    found = (_shortened(text[start:end]) for start, end in _spans(text, list(_read(text))))
    return list(dict.fromkeys(rule for rule in found if rule))[:MOST]


def _has_hint(text: str) -> bool:
    text = text.lower().replace("’", "'")
    said = {orders.SPELLINGS.get(word, word) for word in text.translate(_PUNCTUATION).split()}
    foreign = not text.isascii() and any(
        letter > "\x7f" and letter.isalpha() for letter in set(text)
    )
    return foreign or not said.isdisjoint(_HINTS) or any(pair in text for pair in _HINTS_OF_TWO)


def _read(text: str) -> Iterator[_Sentence]:
    end = 0
    for sentence in sentences(text):
        item = ITEM.match(sentence)
        said = sentence[item.end() :] if item else sentence
        start = text.index(sentence, end) + len(sentence) - len(said)
        end = start + len(said)
        plain = orders.plain(said[: 2 * LONGEST])
        clauses = [after(OPENER, clause) for clause in _BREAK.pattern.split(plain)]
        yield _Sentence(said, plain, [c for c in clauses if c], start, end, bool(item))


def _spans(text: str, said: list[_Sentence]) -> Iterator[tuple[int, int]]:
    """Where each rule stands, with the neighbour that gives its object or its reason."""
    tasked = any(_TASK.match(_request(sentence)) for sentence in said)
    specifying, heading, taken = False, "", 0
    for i, this in enumerate(said):
        if _announces(this) and (not specifying or orders.STANDING.search(this.plain)):
            heading = this.plain
            continue
        if i and not this.listed and "\n\n" in text[said[i - 1].end : this.start]:
            heading = ""
        if this.start < taken:
            continue
        before = said[i - 1] if i and _adjoin(text, said[i - 1], this) else None
        before = before if before and before.start >= taken else None
        answers = before is not None and _answers(before, this)
        styled = not tasked and _is_style(this)
        if not (
            answers or styled or _is_listed(this, heading) or _is_rule(this, specifying, tasked)
        ):
            specifying |= bool(_FEATURE.match(_request(this)) or PROGRAM.search(this.plain))
            continue
        first = before if before and (answers or _is_empty(this) or _refers(this)) else this
        last = next(
            (s for s in said[i + 1 : i + 2] if _adjoin(text, this, s) and _continues(s)), this
        )
        if not (_is_empty(first) and _is_empty(this)):
            taken = last.end if last.end - first.start <= LONGEST else this.end
            yield first.start, taken


def _is_listed(this: _Sentence, heading: str) -> bool:
    # A bare "Rules:" may as well be those of a game.
    return bool(heading) and _may_last(this.plain) and (heading != "rules:" or _is_about_work(this))


def _request(this: _Sentence) -> str:
    return after(ADDRESS, after(OPENER, this.plain))


def _is_about_work(this: _Sentence) -> bool:
    return bool(WORK.search(this.plain)) or verb(this.plain) in orders.WORK_VERBS


def _is_style(this: _Sentence) -> bool:
    """A ban on a way of writing. Beside a task it may be for that task, and alone it is not."""
    return _may_last(this.plain) and any(
        (ban := _BAN.match(clause)) and orders.STYLE.match(clause[ban.end() :])
        for clause in this.clauses
    )


def _adjoin(text: str, first: _Sentence, second: _Sentence) -> bool:
    short = len(first.words) + len(second.words) < LONGEST
    return short and not second.listed and text.count("\n", first.end, second.start) < 2


def _announces(this: _Sentence) -> bool:
    """A heading such as "From now on:", whose rules follow it."""
    heading = after(OPENER, this.plain.lstrip("# ")).rstrip(": ")
    if label := _LABEL.match(heading + ":"):
        return label.end() > len(heading)
    opens = this.plain.endswith(":") or this.plain.startswith("#")
    lasting = orders.STANDING.search(heading) and not verb(orders.STANDING.sub("", heading))
    return opens and bool(lasting) and not PROGRAM.search(heading) and len(heading) < 80


def _is_empty(this: _Sentence) -> bool:
    """Whether the sentence leaves its object unsaid, as "never do that again" does."""
    said = after(OPENER, this.plain).split()
    return all(word.strip(".,!?:;") in _EMPTY for word in said) or bool(_UNSAID.search(this.plain))


def _refers(this: _Sentence) -> bool:
    return bool(_REFERENCE.search(this.plain))


def _continues(following: _Sentence) -> bool:
    return bool(_REASON.match(following.plain)) and not following.plain.endswith("?")


def _answers(before: _Sentence, this: _Sentence) -> bool:
    """Two sentences that make one rule, such as a complaint and its remedy."""
    if not _may_last(this.plain):
        return False
    if this.plain.strip(".! ") in ("always", "ever", "never", "every time", "no exceptions"):
        return any(map(verb, before.clauses))
    if _REPEATED.search(before.plain) and _is_empty(before):
        return bool(
            WORK.search(this.plain) or _RETOLD.match(this.plain) or "how we" in before.plain
        )
    if _REPEATED.search(this.plain) and _is_empty(this):
        return any(map(verb, before.clauses)) or " not " in before.plain
    remedy = _PLACEMENT.search(this.plain) or any(
        verb(clause) or clause.strip(".!") in ("don't", "stop") for clause in this.clauses
    )
    return bool(remedy) and _is_habit_of_agent(before.plain)


def _is_habit_of_agent(plain: str) -> bool:
    if "you always forget" in plain:
        return True
    doing = plain.partition("you keep ")[2].removeprefix("on ").partition(" ")[0]
    return orders.verb_of(doing) not in ("", "get", "try", "fix", "do", "go", "say", "give")


def _may_last(plain: str) -> bool:
    asks = plain.endswith("?") and not _REQUEST.search(plain)
    return not (asks or orders.FOR_THIS_TASK.search(plain) or orders.HEDGE.search(plain))


def _is_rule(this: _Sentence, specifying: bool, tasked: bool) -> bool:
    plain = this.plain
    if _ELSEWHERE.search(plain):
        return not plain.endswith(("?", "？"))
    if marker := orders.STANDING.search(plain):
        return _is_declared(plain, marker.start(), marker.end(), tasked)
    if not _may_last(plain) or (_QUESTION.match(after(OPENER, plain)) and "you keep" not in plain):
        return False
    if _FEATURE.match(_request(this)) and not _ASIDE.search(plain):
        return False
    if _is_correction(this) or _is_custom(this):
        return True
    if any(map(_PROTOCOL.match, this.clauses[:1])):
        return "means" in plain or any(map(verb, this.clauses[1:]))
    # Amid a description of a feature, a bare "never retry" is said of the program.
    here = orders.HERE.search(plain)
    if PROGRAM.search(plain) and not (here or _CONSENT.search(plain)):
        return False
    if specifying and not (here or WORK.search(plain) or _ASIDE.search(plain)):
        return False
    return _has_occasion(this) or any(_is_lasting_order(clause, plain) for clause in this.clauses)


def _is_declared(plain: str, start: int, end: int, tasked: bool) -> bool:
    """With "from now on" all is a rule, except news and plans about the user or the program."""
    lead, rest = plain[:start], after(OPENER, plain[end:].lstrip(" ,:;-"))
    # In "so that it scales in the future, skip the cache" the marker ends the clause before it.
    marker = plain[start:end]
    trailing = marker == "in the future" and after(OPENER, _BREAK.pattern.split(lead)[-1])
    said = rest if len(rest) > 3 and not trailing else after(OPENER, lead)
    if orders.HEDGE.search(lead) or _QUESTION.match(after(OPENER, plain)) or not _may_last(said):
        return False
    clauses = [after(OPENER, clause) for clause in _BREAK.pattern.split(f"{said},{lead}")]
    if marker.startswith(("hard", "strict", "firm", "general")):
        return not PROGRAM.search(said)
    if _STATEMENT.match(after(OPENER, lead)) and "," not in lead and " but " not in lead:
        return False
    if trailing:
        # "Make it easy to extend in the future" is about the program.
        return bool(NEGATION.match(after(ADDRESS, said)) or verb(said) in orders.WORK_VERBS)
    if verb(said) or _OCCASION.match(said) or _HABIT.match(said):
        return bool(WORK.search(plain)) or not PROGRAM.search(said)
    if _STATEMENT.match(said) or PROGRAM.search(said):
        return False
    if marker.endswith(("future", "time")) and not marker.startswith(("all", "any", "every")):
        return any(map(verb, clauses)) or bool(_NORM.search(said) and WORK.search(said))
    # Beside a task, a new state of things is what the task is to bring about.
    if tasked or said.startswith("the "):
        return bool(_NORM.search(said) or WORK.search(said) or said.startswith("we "))
    return True


def _is_correction(this: _Sentence) -> bool:
    """The user has had to say it before, or tells the agent to give up a habit."""
    plain = this.plain
    if _is_habit_of_agent(plain):
        return any(verb(c) or c.startswith(("don't", "stop")) for c in this.clauses[1:])
    if repeated := _REPEATED.search(plain):
        retold = _RETOLD.match(plain[repeated.end() :].lstrip())
        return bool(retold) and _is_of_a_kind(plain[repeated.end() :]) and not PROGRAM.search(plain)
    for clause in this.clauses:
        if stop := _STOP.match(order := after(ADDRESS, clause)):
            doing, what = orders.verb_of(stop["doing"] or ""), order[stop.end() :]
            if PROGRAM.search(what) or _PAUSE.match(what) or doing in _PROGRAM_VERBS:
                continue
            habitual = doing and (doing in orders.WORK_VERBS or _EVERYWHERE.search(what))
            if habitual or stop[0].endswith("with the "):
                return True
            if not PARTICULAR.search(what) and (doing or _is_banned_noun(what)):
                return True
    return False


def _is_banned_noun(what: str) -> bool:
    """After "no more", errors are good news and magic numbers are an order."""
    return bool(orders.STYLE.search(what) or WORK.search(what)) and not what.startswith("err")


def _is_of_a_kind(what: str) -> bool:
    """Whether an order is about a kind of thing or the craft, and not one thing of this task."""
    return bool(
        WORK.search(what.replace("you", ""))
        or not PARTICULAR.search(what)
        or " instead of " in what
    )


def _is_custom(this: _Sentence) -> bool:
    """How the team works or what the user prefers, stated as a fact."""
    plain = this.plain
    if _LABEL.match(after(OPENER, plain)):
        return not PROGRAM.search(plain) or bool(WORK.search(plain))
    reminded = any(map(_REMEMBER.match, this.clauses))
    for clause in this.clauses:
        clause = after(OPENER, after(_REMEMBER, orders.HERE.sub("", clause)).strip())
        if _CONVENTION.match(clause) or _is_preference(clause) or _is_ours(clause, this, reminded):
            return True
        if orders.HERE.search(plain) and _GENERALITY.match(clause):
            return True
    return reminded and bool(_NORM.search(plain) and (WORK.search(plain) or " we" in plain))


def _is_preference(clause: str) -> bool:
    what = after(_PREFERENCE, clause)
    general = WORK.search(what) or _CONTRAST.search(what) or " than " in what
    return what != clause and bool(general) and not PROGRAM.search(what)


def _is_ours(clause: str, this: _Sentence, reminded: bool) -> bool:
    """What "we" do is a rule when it is set against another way, and not background to a task."""
    we, plain = _WE.match(clause), this.plain
    if not we or we["verb"].removesuffix("s") not in _CUSTOMS:
        return False
    if reminded or orders.HERE.search(plain) or plain.startswith(("no,", "no ", "nope", "wrong")):
        return True
    if we["how"] and "the" in clause.split() and not WORK.search(clause):
        return False
    if any(map(_TASK.match, this.clauses[1:])) and not _ALWAYS.search(clause):
        return False
    return bool(we["how"] or " all " in clause or _CONTRAST.search(plain))


def _has_occasion(this: _Sentence) -> bool:
    """An order for each time that the agent does something."""
    occasion = _OCCASION.search(this.plain)
    if not occasion:
        return False
    rest = this.plain[occasion.end() :]
    action = occasion["verb"] or orders.verb_of(occasion["doing"] or "")
    if occasion["every"]:
        if " we " in occasion[0]:
            return any(map(verb, this.clauses)) and not _OUTCOME.search(rest)
        ordered = len(this.clauses) > 1 or not orders.VERBS.isdisjoint(rest.split())
        works = action in orders.VERBS or WORK.search(rest.replace("you", ""))
        return bool(works) and ordered and not _OUTCOME.search(rest)
    if _ALWAYS.search(rest):
        return action in orders.VERBS and any(
            verb(part) for part in _ALWAYS.pattern.split(rest)[1:]
        )
    # "When you write tests" is any time, where "when you write the test" is this time.
    topic = rest.partition(",")[0]
    generic = this.plain.startswith("when", occasion.start()) and action in orders.VERBS
    generic = (
        generic and bool(WORK.search(topic) or action == "commit") and not PARTICULAR.search(topic)
    )
    each = not (occasion["verb"] or occasion["doing"]) and WORK.search(this.plain)
    return bool(generic or each) and any(map(verb, this.clauses))


def _is_lasting_order(clause: str, plain: str) -> bool:
    clause = after(_SETTING, clause)
    order = after(ADDRESS, clause)
    if _EMPHATIC.match(clause):
        return True
    if habit := _HABIT.match(order):
        return _is_for_agent(order[habit.end() :], verb(clause))
    if modal := _MODAL.match(clause):
        subject = modal["subject"]
        return not subject or bool(WORK.search(clause) and not PARTICULAR.search(subject))
    return _has_wide_scope(clause, plain)


def _is_for_agent(what: str, action: str) -> bool:
    """Whether what follows "always" or "never" is an order, and not one for the program."""
    if not action and _NO_ORDER.match(what):
        return False
    if action in orders.WORK_VERBS or WORK.search(what) or _CONSENT.search(what):
        return True
    computes = what.partition(" ")[0] in _PROGRAM_VERBS or _COMPUTES.search(what)
    return not computes and (bool(action) or what.count(" ") > 1)


def _has_wide_scope(clause: str, plain: str) -> bool:
    """A plain order lasts if it says how to work, and reaches past the task in place or time."""
    bare = orders.HERE.sub("", orders.GENERAL.sub("", clause)).strip()
    action, forbids = verb(bare), bool(NEGATION.match(after(ADDRESS, bare)))
    if not action:
        return False
    ever = _EVER.search(plain)
    if forbids and (_CONSENT.search(clause) or (ever and _is_general(after(ADDRESS, clause)))):
        return True
    manner = forbids or (action in _MANNERS and " to find " not in clause)
    if orders.UNIVERSAL.search(plain):
        return manner or " new " in plain
    general = orders.GENERAL.search(plain) and (WORK.search(clause) or _CONTRAST.search(clause))
    wide = general or orders.HERE.search(plain) or (action == "default" and " unless " in clause)
    return manner and bool(wide or (ever and "again" not in plain))


def _is_general(order: str) -> bool:
    return order.startswith("don't do ") or not PARTICULAR.search(order)


def _shortened(rule: str) -> str:
    """A run-on sentence is kept from its marker on, since a rule cut in the middle may mislead."""
    if len(rule) > LONGEST and (marker := orders.STANDING.search(rule.lower())):
        rule = rule[marker.start() :]
    return rule if len(rule) <= LONGEST else ""
