"""Text in the one form in which it is compared. It is UTF-8, since bytes are quickest to scan."""

import re
import string
import unicodedata
from functools import lru_cache

CLAUSE_END = b"\x00"
"""The word that `clauses` puts between two clauses."""
ITEM_END = b"\x00 \x00"
"""What it puts for a semicolon, after which a headline often goes on to other news."""

# Thai, Lao, Tibetan, Burmese, Khmer, Korean, Japanese and Chinese
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u31ff\u3400-\u9fff"
    "\uac00-\ud7ff\U00020000-\U0003ffff]+"
)
# Bounded, as normalising can be quadratic. `re` searches faster when no repeat comes first.
_NOT_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]{0,1999}")
_ACCENTS = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")
_PLAIN_MARKS = {"‘": "'", "’": "'", "ʼ": "'", "“": '"', "”": '"', "−": "-", "。": ". ", "、": ", "}
# The full stops of "U.S.", "Wall St." and "Inc." end no clause.
_CLAUSE_MARK = re.compile(rb"[,;:!?|.](?<!\b\w\.)(?<!\b\w\w\.)(?<!\binc\.)(?<!\bcorp\.)['\")\]]? ")
# A wire's label for a report, as in "GLOBAL MARKETS-Shares rise", ends in one of these.
_SLUG_END = re.compile(rb"-(?:(?<=markets-)|(?<=stocks-)|(?<=futures-))")

_CONTROLS = bytes([*range(32), 127])
_PUNCTUATION = string.punctuation.encode()
_LOWER_CASE = bytes.maketrans(
    string.ascii_uppercase.encode() + _CONTROLS,
    string.ascii_lowercase.encode() + b" " * len(_CONTROLS),
)
_NO_PUNCTUATION = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))


def fold(text: str) -> bytes:
    """Lower case, with no accents, and with ASCII's spaces, dashes and quotes."""
    if not text.isascii() and not (text := text.replace("’", "'").replace("‘", "'")).isascii():
        text = _NOT_ASCII.sub(_fold_run, text)
    return text.encode().translate(_LOWER_CASE)


def evenly_spaced(folded: bytes) -> bytes:
    return b" ".join(folded.split()) if folded.find(b"  ") >= 0 else folded.strip()


def words(folded: bytes) -> bytes:
    """The words alone, with one space between them and one at each end."""
    spaced = b" " + folded.translate(_NO_PUNCTUATION) + b" "
    # Quicker than splitting and joining, which makes an object of every word.
    while (closer := spaced.replace(b"  ", b" ")) != spaced:
        spaced = closer
    return spaced


def clauses(folded: bytes) -> bytes:
    """As `words`, but with CLAUSE_END where punctuation ends a clause, or else ITEM_END.

    Two spaces follow a slug. No phrase runs over them, but the slug can still be a verb's subject.
    """
    marked = _SLUG_END.sub(b" \x01 ", folded.replace(b"; ", b"; ; "))
    return words(_CLAUSE_MARK.sub(b" \x00 ", marked)).replace(b"\x01", b"")


def is_unspaced(character: str) -> bool:
    """Whether its script runs words together, or joins particles to them as Korean does."""
    return _UNSPACED.match(character) is not None


def _fold_run(run: re.Match[str]) -> str:
    if len(run[0]) == 1:
        folded = _fold_character(run[0])
    else:
        folded = unicodedata.normalize("NFC", "".join(map(_fold_character, run[0])))
    # Spaces round such a run let "FOMC" be a word of "FOMC가".
    return folded if folded.isascii() else _UNSPACED.sub(r" \g<0> ", folded)


@lru_cache(maxsize=16_384)
def _fold_character(character: str) -> str:
    if character in _PLAIN_MARKS:
        return _PLAIN_MARKS[character]
    category = unicodedata.category(character)
    if category == "Cf":  # soft hyphens, joiners and direction marks
        return ""
    if category == "Pd":
        return "-"
    if category[0] == "S":  # "£" and "™" are no part of the word that they touch
        return f" {character} "
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", character).casefold())
    if plain.isascii() or category[0] in "LMN":
        return unicodedata.normalize("NFC", plain)
    return " "
