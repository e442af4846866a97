"""The languages that Snowball can stem, and the signs by which a text is taken to be in one.

A statistical identifier would cost every process a second and 100 MB. These signs cost nothing,
and a wrong guess only gives a text some stems that nobody asks for.
"""

import functools
import re
import sys
import threading
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple


class Language(NamedTuple):
    stemmer: str
    script: str
    spelling: str
    """A pattern for words that are spelled as English ones are not."""
    function_words: str


LANGUAGES = {
    "ca": Language("catalan", "LATIN", "[àèòïç·]", """amb aquest aquesta cada com de del dels
        el els en es és la les on per perquè qual quan que què qui són un una"""),
    "cs": Language("czech", "LATIN", "[ěřůčšžý]", """ale co do jak jako je jsou kde kdo kdy
        který která na nebo od po pro proč před se ve za ze že"""),
    "da": Language("danish", "LATIN", "[æøå]", """af at bliver de den der det en er et for fra
        har hvad hvem hver hvor hvordan hvorfor ikke med og om på skal som til vi"""),
    "de": Language("german", "LATIN", "[äöüß]|(?:ung|ungen|keit|lich)$", """am auf aus bei das
        dem den der des die ein eine einem einen einer für hat im in ist mit nach nicht oder sind
        über und vom von wann warum was welche wer werden wie wir wird wo wurde zu zum zur"""),
    "eo": Language("esperanto", "LATIN", "[ĉĝĥĵŝŭ]|ojn?$", """al de en estas kaj kiam kie kiel
        kio kiu kun la ne ni por"""),
    "es": Language("spanish", "LATIN", "[ñáíóú]|ciones$", """al cada cómo con cuál cuándo de
        del dónde el en es está están la las lo los para por qué que quién se son su un una y"""),
    "et": Language("estonian", "LATIN", "[õäöü]|takse$", """ei et iga ja kas kes kui kuidas kus
        miks millal mis ning on see või"""),
    "eu": Language("basque", "LATIN", "tzen$|aren$", """bat da dira ditu du edo eta ez noiz
        nola non nor zer"""),
    "fi": Language("finnish", "LATIN", "[äö]|(?:ssa|lla|taan|ttu|inen|ksi|iin)$", """ei että ja
        joka jos kanssa kuka kun miksi mikä milloin missä miten mitä on ovat tai"""),
    "fr": Language("french", "LATIN", "[éèêàçùîôœ]|^(?:[ld]|qu)'", """au aux avec ce ces chaque
        comment dans de des du en est et la le les ne nous où par pas pour pourquoi quand que
        quel quelle qui se sont sur un une"""),
    "ga": Language("irish", "LATIN", "bhf|(?:aí|adh|aidh)$", """ag agus an ar cad cá cén conas
        gach le leis na ní sa tá"""),
    "hu": Language("hungarian", "LATIN", "[őűáéö]", """a az egy és hogy hogyan hol ki mi
        miért mikor minden nem vagy van vannak"""),
    "id": Language("indonesian", "LATIN", "^(?:meng|peng|meny)|(?:kan|nya)$", """adalah akan apa
        bagaimana dan dari dengan di harus ini itu kami kapan ke mana mengapa pada setiap siapa
        tidak untuk yang"""),
    "it": Language("italian", "LATIN", "[àèìòù]|zion[ei]$|^(?:l|dell)'", """al che chi come con
        cosa da dei del della delle di dove è gli il in la le lo nel nella non ogni per perché
        quale quando si sono su un una vengono viene"""),
    "lt": Language("lithuanian", "LATIN", "[ėįųūąęčšž]", """ar buvo ir iš kad kada kaip kas
        kodėl kur su yra"""),
    "nl": Language("dutch", "LATIN", "ij|heid$", """aan bij dat de die een elke en het hoe in is
        met naar niet om op van voor waar waarom wanneer wat we welke wie worden wordt zijn"""),
    "no": Language("norwegian", "LATIN", "[æøå]", """av blir de den det en er et for fra har hva
        hvem hver hvor hvordan hvorfor ikke med og om på skal som til vi"""),
    "pl": Language("polish", "LATIN", "[łąęśćżźń]|[rcs]z", """co czy dla dlaczego do gdzie jak
        jest kiedy kto który na nie od oraz po przez się są w z że"""),
    "pt": Language("portuguese", "LATIN", "[ãõçêôáíóú]", """ao as cada com como da das de do dos
        é em está estão na não no o onde os para pelo por quais qual quando que quem são um
        uma"""),
    "ro": Language("romanian", "LATIN", "[ășțşţîâ]|ului$|ilor$", """care când ce cine cu cum de
        din este fiecare în la nu pe pentru se și sunt un unde"""),
    "sh": Language("serbian", "LATIN", "[đćčšž]", """da gde gdje iz je kada kako ko koji na od
        sa se su svaki šta što u za zašto"""),
    "st": Language("sesotho", "LATIN", "tsh", "ba bakeng eng hobane hore ho ka kae ke tsa ya"),
    "sv": Language("swedish", "LATIN", "[åäö]", """är att av den det en ett för från har hur inte
        med när och om på ska som till vad var varför varje vem vi vilken"""),
    "tr": Language("turkish", "LATIN", "[ığşçöü]|(?:ları|leri|yor|lir|nir)$", """bir bu da de
        değil hangi her için ile kim mi nasıl ne neden nerede ve veya"""),
    "ru": Language("russian", "CYRILLIC", "[ыэё]", """а без был была были было в во где для до
        если зачем и из или к как какая какие какой когда кто ли мы на наш не но о об от по почему
        при с со у через что это"""),
    "sr": Language("serbian", "CYRILLIC", "[ђјљњћџ]", """где да за зашто из је када како ко који
        на од са се су у шта"""),
    "el": Language("greek", "GREEK", ".", """από για γιατί δεν είναι η και με να ο οι ποιο ποιος
        πότε που πού πώς σε στη στην στο τα τη την της τι το τον του των"""),
    "ar": Language("arabic", "ARABIC", "^ال|ة", """أن أو أين إلى التي الذي على عن في كل كيف لا
        لماذا ما ماذا متى مع من هذا هذه هل هو هي"""),
    "fa": Language("persian", "ARABIC", "[پچژگکی]", """از است این آن با برای به چرا چگونه چه در
        را کجا که می و ها های هر"""),
    "hi": Language("hindi", "DEVANAGARI", "ें$|ों$", """और कब कहाँ का कि की के कैसे को कौन क्या
        क्यों नहीं पर में से है हैं"""),
    "ne": Language("nepali", "DEVANAGARI", "हरू|न्छ$", "कसरी कहाँ किन के छ छन् पनि यो र लागि हो"),
    "ta": Language("tamil", "TAMIL", ".", "அது இது எங்கே எப்படி எப்போது என்ன ஏன் ஒரு மற்றும் யார்"),
    "hy": Language("armenian", "ARMENIAN", ".", "են է երբ և ինչ ինչպես ինչու համար ով որ որտեղ"),
    "yi": Language("yiddish", "HEBREW", "[װױײ]", "און איז דאס די דער וואס זענען ניט פון"),
}  # fmt: skip

OF_SCRIPT = {
    "CYRILLIC": "ru",
    "GREEK": "el",
    "ARABIC": "ar",
    "DEVANAGARI": "hi",
    "TAMIL": "ta",
    "ARMENIAN": "hy",
}
"""Whatever a text's language, a word in such a script has the stem of this one."""

_MOST_GUESSES = 3
_STEMMING = threading.Lock()


def identify(words: Iterable[str], english: Collection[str]) -> list[str]:
    """The likeliest languages of some lowered words, where any is likelier than English."""
    signs: Counter[str] = Counter()
    for word in words:
        signs["en"] += 2 * (word in english)
        for code, weight in _signs_of(word):
            signs[code] += weight
    most = max(signs.values(), default=0)
    if signs["en"] == most:
        return []
    likely = (code for code, count in signs.most_common() if count >= 0.75 * most)
    return [code for code in likely if code != "en"][:_MOST_GUESSES]


@functools.cache
def function_words(code: str) -> frozenset[str]:
    return frozenset(LANGUAGES[code].function_words.split())


def script_of(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0]


def stem(word: str, code: str) -> str:
    # A stemmer keeps state between calls.
    with _STEMMING:
        return str(_stemmer(LANGUAGES[code].stemmer).stemWord(word)) or word


@functools.lru_cache(maxsize=20_000)
def _signs_of(word: str) -> tuple[tuple[str, int], ...]:
    """An ending in plain letters may be chance, so it counts for half."""
    signs = []
    for code, spelling in _spellings(script_of(word)):
        if word in function_words(code):
            signs.append((code, 2))
        elif spelling.search(word):
            signs.append((code, 1 if word.isascii() else 2))
    return tuple(signs)


@functools.cache
def _spellings(script: str) -> list[tuple[str, re.Pattern[str]]]:
    own = ((code, one) for code, one in LANGUAGES.items() if one.script == script)
    return [(code, re.compile(one.spelling)) for code, one in own]


@functools.cache
def _stemmer(name: str) -> Any:
    if sys.version_info >= (3, 15):
        import snowballstemmer

        return snowballstemmer.stemmer(name)
    import Stemmer

    return Stemmer.Stemmer(name, 0)
