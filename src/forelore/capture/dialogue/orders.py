"""The vocabulary of an order: whether it is about the work, and for how long it holds."""

from forelore.capture.dialogue.phrases import Phrase, words

SPELLINGS = {
    typed: meant
    for meant, forms in {
        "always": "alwyas allways alway alwasy alwys aways",
        "never": "nevr nver neve",
        "don't": "dont",
        "doesn't": "doesnt",
        "you": "u ya",
        "your": "ur",
        "you're": "youre",
        "please": "pls plz plese",
        "remember": "remeber rember",
        "forward": "foward forwards",
        "every time": "everytime",
        "any time": "anytime",
        "let's": "lets",
        "i've": "ive",
        "i'm": "im",
        "that's": "thats",
        "shouldn't": "shouldnt",
        "": "fucking fuckin freaking damn goddamn bloody really literally basically kindly",
    }.items()
    for typed in forms.split()
}

# Words of one kind share their weights, so that a rare word counts as its common fellows do.
_KINDS = {
    # What a developer does, and a program under development seldom does.
    "CRAFT": """ask commit push rebase squash amend force force-push lint format reformat install
        import document comment name prefix mock hardcode hard-code refactor explain apologize
        apologise assume guess touch edit modify rewrite deploy branch bump stage follow verify
        review annotate indent summarize summarise tell reply respond answer speak talk propose
        suggest introduce reuse stick think consult grep mention lie invent activate merge pin
        swallow silence suppress rely cite bypass nest inline over-engineer double-check regenerate
        spell narrate recap""",
    "MANNER": "use keep put prefer favor favour treat wrap leave avoid write place declare",
    "TASK": """add build create implement make fix update change remove convert generate move rename
        delete clean investigate debug find look try continue proceed revert undo replace extract
        finish draft design migrate port help analyze analyse""",
    "VERB": """run check read include go start end call give let search define split pull open paste
        copy take provide confirm wait catch throw raise disable skip ignore handle log print pass
        set validate escape store save restart kill prioritize prioritise choose pick quote sign tag
        link execute compile apply publish release drop reset overwrite export trust target bother
        ensure remind prepend append separate group organize say work""",
    # What a program does for its users, and where.
    "ACT": """show sort return retry display render redirect send hide allow accept reject fail
        crash block cache load fetch emit exit round exceed appear expire disappear refresh""",
    "PROGRAM": """user customer visitor player admin button modal dialog sidebar dropdown toast
        popup tooltip navbar screen click hover scroll tap visible app bot page form game widget
        menu layout cart checkout login icon tab banner header footer image card chart dashboard
        account order invoice payment email notification row item field input request guest member
        subscriber tenant seat buyer seller patient student price discount refund coupon balance fee
        tax billing subscription trial purchase booking shipping delivery stock inventory product
        receipt credit score level enemy boss badge avatar profile signup onboarding password search
        filter upload photo video post feed inbox spinner checkbox logo title""",
    "WORK": """pr git test testing linter formatter docstring doc documentation readme changelog
        dependency dep package library lib type annotation naming variable function class component
        code migration lockfile secret helper script command terminal venv ci exception logger todo
        sql css diff fixture module assertion hook constant enum interface schema query main master
        prod production folder directory method signature parameter param argument prop callback
        wrapper abstraction inheritance singleton global cast generic struct trait macro pointer
        decorator lambda selector snapshot stub coverage suite benchmark compiler warning config env
        credential makefile dockerfile workflow pipeline changeset remote upstream vendor vendored
        generated legacy controller repository layer logic sdk crate gem namespace alias identifier
        literal regex notebook shell plan subject ticket""",
    "TOOL": """npm pnpm yarn bun pip uv poetry conda pytest unittest ruff black mypy eslint prettier
        biome jest vitest playwright cypress docker podman sudo typescript tailwind lodash axios zod
        pydantic pathlib cargo clippy gradle maven terraform kubectl rg ripgrep sed jq bash zsh
        powershell gofmt rubocop rspec prisma redux moment jquery python java kotlin swift rust ruby
        php javascript js ts react vue svelte angular django flask fastapi rails spring pandas
        polars numpy pytorch postgres graphql yaml toml helm bazel cmake nix brew deno vite
        webpack""",
    "STYLE": """emoji markdown semicolon indentation abbreviation dash em-dash summary preamble
        bullet english british american spelling lowercase uppercase camelcase snake_case kebab-case
        pascalcase imperative tense concise terse brief verbose wildcard barrel ternary magic
        co-authored-by conventional explanation apology jargon fluff filler prose paragraph sentence
        wording tone language french german spanish plain explicit descriptive clever readable
        readability boring simple small short pure strict typed idiomatic praise tabs spaces quotes
        braces""",
    "NORM": """rule convention policy standard habit practice preference style norm guideline
        principle non-negotiable mandatory forbidden banned off-limits exceptions permanently""",
    "PROJECT": "repo repository project codebase monorepo team company org shop house",
    "TALK": "ok okay yes yeah yep thanks thx great good nice cool perfect hey oh ah hmm hm well",
    "ANGER": "ugh ffs wtf dude man bro jesus seriously god argh nope",
    "HEDGE": "maybe perhaps might suppose imagine wonder wondering whether probably seems",
    "REPORT": "says said suggested recommends claims thinks told wants according",
    "TIME": "second minute hour day week month year night morning daily weekly midnight ms min",
    "COUNT": "two three four five six seven eight ten twenty thirty fifty hundred percent half",
    "FAULT": """bug broken broke wrong error issue problem missing flaky slow stuck empty blank
        timeout failure working works""",
    "SPOT": "left right top bottom above below last previous other same rest current back",
    "HOME": "belong belongs live lives stay stays sit sits owns",
    "NONE": "nothing nobody none neither nor",
    "ASK": "why what what's how which where who",
    "MUST": "should must shall shouldn't mustn't",
    "EACH": "all every each any anything everything anywhere everywhere whenever",
    "THIS": "this that these those",
    "BE": "is are isn't aren't",
    "WAS": "was were wasn't did didn't had been",
    "AT": "in on at for with from of into by under via through over inside across",
}
KINDS = {word: kind for kind, members in _KINDS.items() for word in members.split()}
# These stand for themselves in the shape of a sentence.
GRAMMAR = words("""i i'm i'd i'll i've me my we we'll we're we've us our you you're your it it's its
    they them there that's the a an no not don't doesn't never always ever only new and or but so if
    when before after unless without until because to as than instead here now again just also
    please can could would will can't won't do does be have has get gets goes need needs want let's
    stop remember like one first time still too , : ; ? ! ( ) -""")

STANDING = Phrase(r"""\b(?:f(?:ro|or)m (?:now|here|this point|today) ?(?:on(?:wards?)?(?: out)?
    |forward)|starting (?:now|today)|(?:un)?till? (?:further notice|i (?:say|tell you) otherwise)
    |(?:going|moving) forward(?! with)|henceforth|for future reference
    |(?<!will )in (?:the )?future(?! (?!always)\w+s\b)|(?:all|any|every) future(?= \w)|(?:for
    |in) future (?:sessions|work|commits|prs|changes|tasks|code)|as a (?:general\s
    |standing )?(?:rule(?: of thumb)?|habit|policy)|by convention|(?:the |for )?next time(?! (?:i|it
    |the|a|we|they)\b)|for the rest of (?:the|this) project
    |for (?:the )?future(?=[:,])|(?:hard|strict|firm) rule|general (?:preference
    |note)(?=[:,]))\b""")
HERE = Phrase(r"""\b(?:(?:in|for|on|across|throughout) (?:this|our|my|the whole|the entire|all my)\s
    (?:repo|repository|project|codebase|code base|monorepo|team|company)s?|around here
    |(?:project|repo|codebase)-wide)\b""")
ELSEWHERE = Phrase(r"""\b(?:ab jetzt|ab sofort|von nun an|von jetzt an|[àa] partir de maintenant
    |d[ée]sormais|dorénavant|de ahora en adelante|a partir de (?:ahora|agora)|de agora em diante
    |daqui (?:pra|para) frente|d'ora in poi|впредь|отныне|с этого момента)\b
    |从现在(?:开始|起)|從現在(?:開始|起)
    |今后|(?:^|[，,请])以[后後][，,]?(?:都|请|請|不要|别|一律|必须|记得|所有|每次)|今後は|これからは|次回から""")

# Looked up as runs of words, since a pattern for them would take longer to compile than all else.
_CUES = {
    "declared": """from now on, from now onwards, form now on, from here on, from here onwards, from
        this point on, from this point forward, from today on, going forward, moving forward,
        henceforth, until further notice, for future reference, as a rule, as a general rule""",
    "lasting": """in future, in the future, next time, all future, any future, for future, from now,
        from today, starting now, starting today, for good, for the record, every time, each time,
        any time, whenever, at all times, by default, default to, in general, generally, anymore,
        any more, ever, no longer, no more, permanently, forever, every session, keep doing, no
        exceptions, going forward, from now on, from here on, as always, by convention, as a
        rule""",
    "always": "always, never, under no circumstances",
    "here": """this repo, this project, this codebase, this repository, this team, our codebase, our
        repo, our project, our team, the codebase, around here, everywhere, anywhere, whole repo,
        whole project, project-wide, repo-wide, across the, this monorepo, my projects""",
    "again": """told you, i said, i've said, i keep, you keep, how many times, last time, third
        time, second time, asked you, you always, once again, not how we, stop, quit""",
    "consent": """unless i, unless asked, unless told, unless explicitly, without asking, without
        checking, without telling, without my, ask me, ask first, ask before, check with, until i,
        my approval, my permission, by hand, myself, manually""",
    "occasion": """when you, whenever you, time you, before you, after you, if you, when i, if i,
        before every, after every, before each, after each, before any, after any, in doubt, when
        writing, when adding, before committing, before pushing, if you're, when you're""",
    "contrast": "instead of, rather than, not, over, prefer, i'd rather, only",
    "taste": """i prefer, i like, i hate, i don't like, i don't want, i dislike, i expect, i want
        you, i'd rather, can't stand, i never want, i always want, annoying""",
    "remind": "remember, keep in mind, bear in mind, don't forget, fyi, btw, heads up, reminder",
    "ban": "don't, never, no, avoid, stop, quit, not allowed, off limits, shouldn't, nothing",
    "passing": """yet, for now, right now, at the moment, for the moment, for the time being, this
        time, this once, just once, temporarily, at this stage, at this point, for today, for this
        task, for this one, in this pr, for this pr, in this case, this session, this chat""",
    "soon": """today, tonight, tomorrow, later, until, while, for this, in this, this one, the rest,
        currently, next, then, done, still, go ahead""",
}
CUES: dict[str, list[str]] = {}
for _cue, _phrases in _CUES.items():
    for _phrase in " ".join(_phrases.split()).split(", "):
        CUES.setdefault(_phrase, []).append(_cue)
