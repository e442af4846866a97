"""One spelling for the ways in which a script lets the same word be written."""

import re
import unicodedata

# Accents, Hebrew points, Arabic vowels with the hamza on a carrier, the tatweel, and the nukta.
_OPTIONAL = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u093c]"
)
INVISIBLE = "\u00ad\u200d\u2060\ufeff"
"""A soft hyphen and the joiners, which editors leave inside words."""

# Letters that people type for one another, and that Unicode does not take apart.
_ALIKE = str.maketrans(
    {
        "ø": "o",
        "ł": "l",
        "đ": "d",
        "ð": "d",
        "ħ": "h",
        "ı": "i",
        "æ": "ae",
        "œ": "oe",
        "þ": "th",
        "ٱ": "ا",
        "ى": "ي",
        "ی": "ي",
        "ے": "ي",
        "ک": "ك",
        "ة": "ه",
        "ە": "ه",
        "ہ": "ه",
        "\u0901": "\u0902",
    }
)
_DIGIT = re.compile(r"[^\D0-9]")
_UNSEEN = str.maketrans("", "", INVISIBLE)


def lowered(word: str) -> str:
    """As a stemmer wants it: composed, in lower case, and with its accents."""
    return unicodedata.normalize("NFKC", word.translate(_UNSEEN)).replace("İ", "i").lower()


def fold(word: str) -> str:
    if word.isascii():
        return word.lower().replace("\\", "/")
    bare = _OPTIONAL.sub("", unicodedata.normalize("NFKD", word.translate(_UNSEEN)))
    folded = unicodedata.normalize("NFC", bare).casefold().translate(_ALIKE)
    return "".join(_DIGIT.sub(lambda digit: str(int(digit[0])), folded).split())
