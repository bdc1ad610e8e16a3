"""Text as words, each with its terms and with what sort of word it is."""

import re
from functools import lru_cache
from typing import NamedTuple

import regex

from memvec.index.terms import TOKEN, fold, token_terms
from memvec.ranking.vocabulary import Sort, sorts_of

_GAPS_AND_TOKENS = regex.compile(f"({TOKEN.pattern})", regex.V1)
_SENTENCE_END = re.compile(r"[.!?\n]")
_APOSTROPHES = ("'", "’")
_LONGEST_WORD = 200


class Word(NamedTuple):
    folded: str
    terms: tuple[str, ...]
    sorts: int
    is_name: bool
    """Capitalised where grammar does not ask for it."""
    is_filler: bool


def words(text: str) -> list[Word]:
    """The words in order, without endings that follow an apostrophe, as in Ankara'da or Bo's."""
    pieces = _GAPS_AND_TOKENS.split(text)
    cased = not is_shouted(text)
    found = []
    for i in range(1, len(pieces), 2):
        gap, token = pieces[i - 1], pieces[i][:_LONGEST_WORD]
        if gap in _APOSTROPHES and i > 1 and _is_ending(pieces[i - 2], token):
            continue
        opens = i == 1 or (gap != " " and bool(_SENTENCE_END.search(gap)))
        found.append(_word(token, cased, opens, pieces[i + 1] in _APOSTROPHES))
    return found


def is_shouted(text: str) -> bool:
    """Whether this is a sentence in capitals, and not merely an acronym or two."""
    return text.isupper() and sum(word.strip("?").isalpha() for word in text.split()) > 2


def _is_ending(host: str, after_apostrophe: str) -> bool:
    """In l'année and O'Brien the word comes after the apostrophe."""
    inflected_name = len(host) > 1 and not host.islower()
    return after_apostrophe.islower() and (inflected_name or len(after_apostrophe) <= 3)


@lru_cache(maxsize=20_000)
def _word(token: str, cased: bool, opens: bool, inflected: bool) -> Word:
    folded = fold(token)
    sorts = sorts_of(folded)
    is_filler = bool(sorts & Sort.FILLER)
    has_inner_capital = token[1:] != token[1:].lower()
    capitalised = token[0].isupper() and (not opens or (inflected and not is_filler))
    is_name = cased and token != "I" and (has_inner_capital or capitalised)
    return Word(folded, token_terms(token), sorts, is_name, is_filler and not is_name)
