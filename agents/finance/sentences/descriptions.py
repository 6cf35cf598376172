"""Words that only describe something, and so do not block a fact."""

from crosswire.agents.finance.sentences.lexicon import UNKNOWN, Term

_IN_A_DESCRIPTION = frozenset(
    {"a", "the", "my", "state", "amount", "years_old", "role", "modifier"}
)
_LONGEST_DESCRIPTION = 4
_PARTICIPLE_ENDINGS = ("ed", "en", "ght", "beat", "lost")


def mark_descriptions(terms: list[Term]) -> None:
    """Unknown words are harmless in "I am a ward sister" and "my pay at the depot is"."""
    room, after_be, is_owed = 0, False, False
    for term in terms:
        tags = term.tags
        if room and (tags == UNKNOWN or (is_owed and "person" in tags)):
            term.tags, room = frozenset({"role"}), room - 1
        elif "aside" in tags or ("a" in tags and after_be):
            room, is_owed = _LONGEST_DESCRIPTION, "verb" in tags
        elif not tags & _IN_A_DESCRIPTION:
            room = 0
        after_be = "be" in tags
    for before, term, after in zip(terms, terms[1:], terms[2:], strict=False):
        if term.text == "one" and "noun" in after.tags:
            term.tags = frozenset({"a"})
        if term.tags != UNKNOWN or after.tags.isdisjoint(("thing", "child")):
            continue
        is_placed = before.tags & {"have", "got", "a", "amount", "modifier"}
        if is_placed and not term.text.endswith(_PARTICIPLE_ENDINGS):
            term.tags = frozenset({"modifier"})  # "I have pancreatic cancer", "two amazing kids"
